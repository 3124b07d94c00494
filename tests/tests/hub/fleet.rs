//! The real agent, enrolled at the real hub.

use std::{fs, os::unix::fs::PermissionsExt};

use umfeld_tests::{Hub, Json, Sandbox, eventually, json_lines, numbered, of_sensor, states};

const STUDY: &str = "[config_url]\nevery = '1s'\n[sensors.memory]\nevery = '1s'\n[privacy]\npseudonyms = true\n\
                     [sinks.hub]\nevery = '1s'\nsensors = ['memory']\nwhere = 'total_bytes > 0'\n";

/// Gives the version.
fn set(hub: &Hub, config: &str) -> Json {
    hub.ask("PUT /v1/configs/default", config).json()["version"].take()
}

fn enrolled(hub: &Hub, label: &str) -> Sandbox {
    let device = Sandbox::without_config();
    device.run(&format!("enrol --config umfeld.toml --yes {}", hub.run(&format!("enrol {label}")).ok().stdout)).ok();
    device
}

#[track_caller]
fn await_state(hub: &Hub, state: &str) -> Json {
    eventually(state, || Some(hub.get("/v1/fleet")[0].take()).filter(|member| member["config_state"] == state))
}

fn proposal(device: &Sandbox) -> String {
    json_lines(&device.run("consent --json").ok().stdout)[0]["proposal"]["id"].as_str().unwrap().into()
}

#[test]
fn a_device_enrols_consents_follows_changes_and_withdraws_offline() {
    let (mut hub, device) = (Hub::with("--tls"), Sandbox::new("# mine\n"));
    let version = set(&hub, STUDY);
    let link = hub.run("enrol P01").ok().stdout;
    device.run(&format!("enrol {link}")).fails_with("--force");
    let shown = device.run(&format!("enrol --force {link}")).ok();
    assert!(shown.stdout.contains("waits for your consent") && shown.stdout.contains("memory"), "{shown:?}");
    assert_eq!(fs::read_to_string(device.path("umfeld.toml.before")).unwrap(), "# mine\n");
    assert_eq!(device.path("umfeld.toml.token").metadata().unwrap().permissions().mode() & 0o077, 0);
    Sandbox::without_config().run(&format!("enrol {link}")).fails_with("has been used");
    await_state(&hub, "waiting_for_consent");
    device.run(&format!("consent --decline {}", proposal(&device))).ok();
    await_state(&hub, "declined");
    device.run("consent --again --yes").ok();

    let agent = device.start_agent();
    assert_eq!(await_state(&hub, "current")["running_version"], version);
    eventually("readings, and status records through both filters", || {
        let records = hub.history("device=P01");
        (!of_sensor(&records, "memory").is_empty() && states(&records, "config").contains(&"working")).then_some(())
    });
    assert_eq!(hub.get("/v1/devices/P01")["config_version"], version);
    let slower = set(&hub, &STUDY.replace("memory]\nevery = '1s'", "memory]\nevery = '2s'"));
    assert_eq!(await_state(&hub, "current")["running_version"], slower);

    hub.stop();
    agent.stop();
    let agent = device.start_agent();
    assert_eq!(device.status()["config"]["version"], slower);
    device.run("withdraw").fails_with("nothing has changed");
    device.run("withdraw --yes --timeout 1ms").fails_with("has not confirmed");
    eventually("collecting to end", || device.status()["sensors"].get("memory").is_none().then_some(()));
    agent.kill();
    hub.resume();
    let _agent = device.start_agent();
    eventually("the erasure", || hub.get("/v1/fleet").as_array().unwrap().is_empty().then_some(()));
    assert!(device.run("withdraw --yes").ok().stderr.contains("has erased"));
    assert!(hub.history("").is_empty() && device.status()["sensors"].get("memory").is_none());
}

#[test]
fn a_revoked_token_does_not_pass_for_an_erasure() {
    let hub = Hub::start();
    set(&hub, STUDY);
    let (revoked, erased) = (enrolled(&hub, "P01"), enrolled(&hub, "P02"));
    hub.run("token revoke P01").ok();
    revoked.run("withdraw --yes").fails_with("may still hold its records");
    hub.ask("DELETE /v1/devices/P02", "").ok();
    erased.run("withdraw --yes").ok();
}

#[test]
fn a_config_that_is_invalid_or_cuts_the_device_off_is_given_up_with_the_reason() {
    let hub = Hub::start();
    let good = set(&hub, STUDY);
    let device = enrolled(&hub, "P01");
    let _agent = device.start_agent();
    await_state(&hub, "current");
    for (config, reason) in [
        (STUDY.replace("[sensors.memory]\nevery", "[sensors.memory]\nevry"), "did you mean `every`"),
        (STUDY.replacen("'1s'", "'30d'", 1), "less than once a week"),
        (format!("{STUDY}headers = {{ {} }}", huge_headers()), "rolled back, because uploads fail"),
        (STUDY.replacen("'1s'", &format!("'1s'\nheaders = {{ {} }}", huge_headers()), 1), "because polling fails"),
    ] {
        set(&hub, &config);
        let member = await_state(&hub, "failed");
        assert!(member["config_reason"].as_str().unwrap().contains(reason), "{member}");
        assert_eq!(member["running_version"], good);
        eventually("the old config", || (device.status()["config"]["version"] == good).then_some(()));
    }
    assert!(hub.run("devices").ok().stdout.contains("failed: it was rolled back"));

    // The hub is no such proxy. The owner's yes does not keep the config in force.
    set(&hub, &format!("{STUDY}timeout = '1s'\nproxy = '{}'", hub.url.replace("http", "socks5")));
    await_state(&hub, "waiting_for_consent");
    device.run("consent --yes").ok();
    assert_eq!(await_state(&hub, "failed")["running_version"], good);
    set(&hub, &format!("# mended\n{STUDY}"));
    await_state(&hub, "current");
}

/// More than the hub's server takes.
fn huge_headers() -> String {
    Vec::from_iter((0..120).map(|number| format!("x-{number} = 'a'"))).join(", ")
}

#[test]
fn no_config_goes_beyond_what_the_owner_agreed_to() {
    let hub = Hub::start();
    let agreed = set(&hub, STUDY);
    let device = enrolled(&hub, "P01");
    let (_agent, mark) = (device.start_agent(), device.path("mark"));
    await_state(&hub, "current");
    for (config, state) in [
        (format!("{STUDY}[sensors.exec.a]\ncommand = ['touch', {mark:?}]"), "failed"),
        (format!("{STUDY}[sinks.a]\nurl = 'file://{}'", mark.display()), "failed"),
        (format!("{STUDY}[sinks.a]\nurl = '{}/other'\ntoken_file = 'umfeld.toml'", hub.url), "failed"),
        (format!("{STUDY}[sinks.a]\nurl = '{}/other'", hub.url), "waiting_for_consent"),
        (format!("{STUDY}[sensors.cpu]"), "waiting_for_consent"),
        (STUDY.replace("pseudonyms = true", ""), "waiting_for_consent"),
        (STUDY.replace("where = 'total_bytes > 0'", ""), "waiting_for_consent"),
    ] {
        set(&hub, &config);
        device.run("consent");
        assert_eq!(await_state(&hub, state)["running_version"], agreed, "{config}");
        let status = device.status();
        assert_eq!(status["config"]["version"], agreed);
        assert!(status["sensors"].as_object().unwrap().len() == 1 && status["sinks"].as_object().unwrap().len() == 1);
    }
    assert!(!mark.exists());
}

#[test]
fn the_file_for_the_hub_is_checked_and_previewed_as_it_is() {
    let example = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../config/study.toml")).unwrap();
    let (hub, desk) = (Hub::start(), Sandbox::new(&example));
    let checked = desk.run("check --platform android").ok();
    let version = hub.run(&format!("config set {}", desk.path("umfeld.toml").display())).ok().stdout;
    assert!(checked.stdout.contains(&format!("version: {version}")) && checked.stderr.is_empty(), "{checked:?}");
    let timed = numbered("door", 0..1).replacen('{', r#"{"time":"2027-01-02T07:00:00Z","#, 1);
    desk.write("day.jsonl", timed);
    assert!(desk.run("run --replay day.jsonl").ok().stdout.contains("hub"));
    desk.configure("[sinks.hub]\n[sensors.exec.a]\ncommand = ['true']");
    assert!(desk.run("check").ok().stderr.contains("sensors.exec.a: devices refuse"));
    desk.configure("[sinks.hub]\n\nevry = '1m'");
    desk.run("check").fails_with("umfeld.toml:3:1");
}
