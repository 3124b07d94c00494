//! Links, and the trust that they carry.

use std::{fs, path::Path, thread};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use umfeld_tests::{Answer, Hub, Json, Sandbox, json, json_lines};

fn code_of(link: &str) -> &str {
    link.trim().rsplit('/').next().unwrap().split('#').next().unwrap()
}

fn redeem(hub: &Hub, link: &str, device: &str) -> Answer {
    hub.ask_as("", "POST /v1/enrol", json!({"code": code_of(link), "secret": format!("{device:x<16}")}))
}

fn token(welcome: &Json) -> &str {
    welcome["token"].as_str().unwrap()
}

fn holds(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds(&entry.path(), text)),
        Err(_) => fs::read(path).unwrap_or_default().windows(text.len()).any(|bytes| bytes == text.as_bytes()),
    }
}

#[test]
fn a_link_serves_one_device_however_often_that_asks() {
    let mut hub = Hub::start();
    let made = hub.run("enrol P08..P10 --group pilot --qr codes").ok();
    assert!(made.stderr.contains("only this machine can reach"), "{made:?}");
    let (labels, links): (Vec<_>, Vec<_>) = made.stdout.lines().map(|line| line.split_once('\t').unwrap()).unzip();
    assert_eq!(labels, ["P08", "P09", "P10"]);
    assert_eq!(fs::read_dir(hub.sandbox.path("codes")).unwrap().count(), 3);

    let answers = thread::scope(|scope| {
        let (hub, link) = (&hub, links[0]);
        ["a", "b", "c", "d"].map(|it| scope.spawn(move || (it, redeem(hub, link, it)))).map(|it| it.join().unwrap())
    });
    let (mut won, lost): (Vec<_>, Vec<_>) = answers.into_iter().partition(|(_, answer)| answer.status == 200);
    assert_eq!(won.len(), 1);
    lost.iter().for_each(|(_, answer)| answer.is_refusal(410, "has been used"));
    let (winner, welcome) = won.pop().map(|(winner, answer)| (winner, answer.json())).unwrap();
    assert_eq!(welcome["device"], "P08");

    hub.kill();
    hub.resume();
    assert_eq!(redeem(&hub, links[0], winner).json(), welcome);
    assert_eq!(hub.get("/v1/fleet")[0]["group"], "pilot");
    hub.ask_as(token(&welcome), "GET /v1/devices/P09", "").is_refusal(403, "is for the device");
    for route in ["POST /v1/enrolments", "GET /v1/fleet", "GET /v1/configs", "PUT /v1/configs/default"] {
        hub.ask_as(token(&welcome), route, "").is_refusal(403, "admin");
    }
    hub.run("token revoke P08").ok();
    redeem(&hub, links[0], winner).is_refusal(410, "has been used");

    hub.run("enrol --revoke P09").ok();
    redeem(&hub, links[1], "a").is_refusal(404, "revoked");
    let short = hub.run("enrol --expires-in 1ms").ok().stdout;
    let listed = json_lines(&hub.run("enrol --list --json").ok().stdout);
    assert_eq!(Vec::from_iter(listed.iter().map(|it| it["label"].as_str())), [Some("P08"), Some("P10"), None]);
    redeem(&hub, &short, "a").is_refusal(410, "expired");
    let second = redeem(&hub, &hub.run("enrol P08").ok().stdout, "a").json();
    assert!(second["device"].as_str().unwrap().starts_with("P08-"), "{second}");
    assert!(![code_of(links[2]), token(&second)].iter().any(|secret| holds(&hub.path(""), secret)));
}

#[test]
fn erasure_leaves_no_byte_of_the_name_and_can_be_confirmed() {
    let hub = Hub::start();
    let [gone, kept] = ["Quirin", "Other"].map(|it| redeem(&hub, &hub.run(&format!("enrol {it}")).stdout, it).json());
    hub.run("enrol Quirin").ok();
    hub.run("devices move Quirin --group of-Quirin").ok();
    hub.ask("PUT /v1/configs/device:Quirin", "# for Quirin\n[sensors.cpu]").ok();
    hub.ask_as(token(&gone), "GET /v1/config?running=a&reason=Quirin", "").ok();
    assert!(holds(&hub.path(""), "Quirin"));

    hub.ask_as(token(&gone), "DELETE /v1/devices/Quirin", "").ok();
    assert!(!holds(&hub.path(""), "Quirin"));
    hub.ask_as(token(&gone), "GET /v1/erasure", "").ok();
    hub.run("token revoke Other").ok();
    hub.ask_as(token(&kept), "GET /v1/erasure", "").is_refusal(401, "no erased device");
    hub.run("devices move Quirin --group a").fails_with("no device");
    assert_ne!(redeem(&hub, &hub.run("enrol Quirin").stdout, "new").json()["device"], "Quirin");
}

#[test]
fn a_device_gets_its_own_config_or_its_groups_or_the_default() {
    let hub = Hub::start();
    let welcome = redeem(&hub, &hub.run("enrol P01 --group pilot").stdout, "a").json();
    let poll = || hub.request(token(&welcome), "GET /v1/config");
    Answer::to(poll()).is_refusal(404, "no config");
    for (whom, sensor) in [("default", "cpu"), ("group:pilot", "load"), ("device:P01", "memory")] {
        hub.ask(&format!("PUT /v1/configs/{whom}"), format!("[sensors.{sensor}]")).ok();
        assert!(Answer::to(poll()).text.contains(&format!("[sensors.{sensor}]")));
    }
    let tag = poll().send().unwrap().headers()["etag"].clone();
    assert_eq!(Answer::to(poll().header("if-none-match", &tag)).status, 304);
    assert_eq!(hub.run("config show --device P01").ok().stdout, "[sensors.memory]");
    hub.run("config remove --device P01").ok();
    assert!(Answer::to(poll().header("if-none-match", &tag)).text.contains("[sensors.load]"));
    hub.run("devices move P01 --no-group").ok();
    assert!(Answer::to(poll()).text.contains("[sensors.cpu]"));
    assert!(!holds(&hub.path(""), token(&welcome)));

    for (text, fault) in [
        ("[sensors.cpu]\nevery = 1s", "line 2, column 9"),
        ("\n[sinks.hub]\nurl = 'https://example.org'", "line 3, column 1: the hub sets `sinks.hub.url`"),
        ("device = 'all'", "the hub sets `device`"),
        ("config_url = 'https://example.org'", "the hub sets `config_url`"),
        ("sinks = 1", "must be tables"),
        ("\n", "empty"),
    ] {
        hub.ask("PUT /v1/configs/default", text).is_refusal(400, fault);
    }
    let mut random = fastrand::Rng::with_seed(1);
    let pieces =
        ["[sinks.hub]", "[[sinks]]", "[config_url]", "sensors=[1]", "where=1", "a=1979-05-27", "é", "a={b=[]}"];
    for _ in 0..60 {
        let text = Vec::from_iter((0..3).filter_map(|_| random.choice(pieces))).join("\n");
        assert!(matches!(hub.ask("PUT /v1/configs/default", text).status, 200 | 400));
        Answer::to(poll()).ok();
    }
}

#[test]
fn links_and_devices_outlast_the_renewal_of_a_private_authoritys_certificate() {
    let files = Sandbox::without_config();
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Campus");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let issue = |host: &str| {
        let key = KeyPair::generate().unwrap();
        let cert = CertificateParams::new([host.into()]).unwrap().signed_by(&key, &authority).unwrap();
        let (cert, key) = (files.write("cert.pem", cert.pem()), files.write("key.pem", key.serialize_pem()));
        format!("--cert {} --key {}", cert.display(), key.display())
    };
    Hub::with(&issue("127.0.0.1")).run("enrol").fails_with("give its issuer's with --ca");
    let ca = files.write("ca.pem", authority.pem());
    let mut hub = Hub::with(&format!("{} --ca {}", issue("127.0.0.1"), ca.display()));
    hub.ask("PUT /v1/configs/default", "[sensors.memory]").ok();
    let [first, second] = [(); 2].map(|()| (Sandbox::without_config(), hub.run("enrol").ok().stdout));
    let enrol = |(device, link): &(Sandbox, String)| device.run(&format!("enrol --config umfeld.toml --yes {link}"));
    enrol(&first).ok();

    hub.stop();
    issue("127.0.0.1");
    hub.resume();
    let other = format!("{}#ca={}", second.1.split('#').next().unwrap(), "0".repeat(64));
    enrol(&(Sandbox::without_config(), other)).fails_with("no trusted authority");
    enrol(&second).ok();
    first.0.feed("put", umfeld_tests::numbered("door", 0..1)).ok();
    first.0.run("flush").ok();
    assert_eq!(umfeld_tests::of_sensor(&hub.history(""), "door").len(), 1);

    hub.stop();
    issue("elsewhere.test");
    hub.resume();
    hub.run("enrol").fails_with("the certificate is not for 127.0.0.1");
}

#[test]
fn links_name_the_public_url_and_the_app_is_served() {
    let files = Sandbox::without_config();
    let apk = files.write("app.apk", "PK");
    let hub = Hub::with(&format!("--tls --public-url https://hub.example.org/study/ --apk {}", apk.display()));
    let made = hub.run("enrol").ok();
    assert!(made.stdout.starts_with("https://hub.example.org/study/enrol/") && made.stderr.is_empty(), "{made:?}");
    assert!(made.stdout.ends_with(&format!("#pin={}\n", hub.pin.as_ref().unwrap())));
    assert_eq!(hub.ask_as("", "GET /umfeld.apk", "").ok().text, "PK");
    hub.run("serve --public-url https://0.0.0.0:7878").fails_with("no device can connect");
    hub.run("serve --public-url http://hub.example.org").fails_with("only by https://");
}
