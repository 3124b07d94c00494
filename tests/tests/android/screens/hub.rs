//! Joining the real hub, and leaving it.

use umfeld_tests::{Hub, Json, Phone, of_sensor};

use super::{BATTERY, Owner, permissive};

fn standing(hub: &Hub) -> Json {
    hub.get("/v1/fleet")[0]["config_state"].take()
}

fn go_on(phone: &mut Phone) {
    phone.tap("Continue");
    phone.pass("2s");
}

#[test]
#[ignore = "needs a JDK and libandroid-json-java"]
fn a_link_leads_to_consent_and_a_withdrawal_waits_for_the_hubs_word() {
    let (mut phone, mut hub) = (permissive(), Hub::with("--tls"));
    let made = hub.ask("POST /v1/enrolments", r#"{"labels":["P07"]}"#).json()["links"][0].take();
    phone.call("Owner.view", [made["app_link"].clone()]);
    phone.sees(&hub.url);
    assert!(hub.get("/v1/enrolments")[0]["device"].is_null());
    go_on(&mut phone);
    phone.sees("no config for this device yet");
    hub.ask("PUT /v1/configs/default", format!("{BATTERY}[sinks.hub]\nevery = '1m'")).ok();
    phone.tap("OK");
    go_on(&mut phone);
    assert_eq!(standing(&hub), "waiting_for_consent");
    phone.tap("Decline");
    phone.pass("2s");
    assert_eq!(standing(&hub), "declined");

    phone.tap("Paste a link");
    phone.call("Ui.type", [made["link"].clone()]);
    phone.tap("Open");
    go_on(&mut phone);
    assert!(!phone.collects());
    phone.tap("Agree and start");
    phone.pass("3m");
    assert_eq!(standing(&hub), "current");
    assert!(!of_sensor(&hub.history("device=P07"), "battery").is_empty());

    hub.stop();
    phone.tap("Withdraw");
    phone.tap("Withdraw and erase");
    phone.pass("1m");
    phone.sees("has not yet confirmed");
    assert!(!phone.path("data/no_backup/state").exists());
    phone.call("AppProcess.reboot", [60_000]);
    phone.pass("1m");
    assert_eq!(phone.notification()["title"], "You have withdrawn");
    hub.resume();
    phone.pass("20m");
    assert_eq!(hub.get("/v1/tokens").as_array().unwrap().len(), 1, "only the admin's is left");
    assert!(hub.history("").is_empty() && !phone.collects() && !phone.path("data/no_backup/state").exists());
    phone.call("Activities.open", ());
    phone.sees("has confirmed that your records there are erased");
    phone.tap("Done");
    phone.sees("Choose a config file");
}
