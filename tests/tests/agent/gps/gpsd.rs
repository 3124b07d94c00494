use std::{thread::sleep, time::Duration};

use jiff::{SignedDuration, Timestamp};
use nix::sys::signal::Signal;
use umfeld_tests::{Json, Receiver, Sandbox, json};

use super::{expect, mocks::Gpsd, next_fix, start};

fn one_device() -> Json {
    json!([{"class": "DEVICE", "path": "/dev/ttyUSB0", "activated": "2026-01-01T12:00:00.000Z"}])
}

fn tpv(lat: f64, time: Timestamp) -> Option<Json> {
    Some(json!({"class": "TPV", "device": "/dev/ttyUSB0", "mode": 3, "time": format!("{time:.3}"),
        "lat": lat, "lon": 11.5, "altHAE": 567.0, "altMSL": 520.0}))
}

fn time(text: &Json) -> Timestamp {
    text.as_str().unwrap().parse().unwrap()
}

fn states(receiver: &Receiver) -> Vec<Json> {
    let records = receiver.records().into_iter();
    let own = records.filter(|record| record["values"]["subject"] == "gps");
    own.map(|mut record| record["values"]["state"].take()).collect()
}

#[test]
fn each_trouble_of_gpsd_has_its_state_and_ends_unaided() {
    let (sandbox, gpsd) = (Sandbox::without_config(), Gpsd::start(json!([])));
    let (_agent, receiver) = start(&sandbox, &gpsd.source);
    expect(&receiver, "absent", "has no receiver", "gpsdctl add");

    gpsd.send(|| Some(json!({"class": "TPV", "mode": 1, "lat": 0.0, "lon": 0.0})));
    gpsd.list(one_device());
    expect(&receiver, "waiting", "no fix yet", "view of the sky");
    gpsd.send(|| tpv(48.1, Timestamp::now()));
    assert_eq!(next_fix(&receiver)["alt_m"], 520.0);

    let last = Timestamp::now();
    gpsd.send(move || tpv(48.2, last));
    expect(&receiver, "stale", "repeats an old fix", "restart gpsd");
    let repeated = receiver.records().into_iter().filter(|record| record["values"]["lat"] == 48.2);
    assert!(repeated.count() <= 1);
    gpsd.send(|| tpv(48.3, Timestamp::now()));
    assert_eq!(next_fix(&receiver)["lat"], 48.3);

    drop(gpsd);
    expect(&receiver, "absent", "closed the connection", "start gpsd");
    assert_eq!(states(&receiver), ["absent", "waiting", "working", "stale", "working", "absent"]);
}

#[test]
fn a_fix_that_was_old_before_the_start_is_never_recorded() {
    let (sandbox, gpsd) = (Sandbox::without_config(), Gpsd::start(one_device()));
    let old = Timestamp::now() - SignedDuration::from_mins(10);
    gpsd.send(move || tpv(48.1, old));
    let (_agent, receiver) = start(&sandbox, &gpsd.source);
    expect(&receiver, "stale", "repeats an old fix", "cable");
    assert!(receiver.records().iter().all(|record| record["sensor"] == "status"));
}

#[test]
fn jitter_repeats_no_fix_and_leaves_the_state_alone() {
    let (sandbox, gpsd) = (Sandbox::without_config(), Gpsd::start(one_device()));
    // On average one for each tick, but never when the tick is.
    let mut beats = [true, false, false, true, true, false].into_iter().cycle();
    gpsd.send(move || tpv(48.1, Timestamp::now()).filter(|_| beats.next().unwrap()));
    let (_agent, receiver) = start(&sandbox, &format!("{}\nevery = \"200ms\"", gpsd.source));
    let times: Vec<_> = (0..20).map(|_| time(&next_fix(&receiver)["fix_time"])).collect();
    assert!(times.is_sorted_by(|a, b| a < b), "{times:?}");
    assert_eq!(states(&receiver), ["working"]);
}

#[test]
fn a_date_that_is_1024_weeks_early_is_corrected_kept_and_flagged() {
    let (gpsd, rollover) = (Gpsd::start(one_device()), SignedDuration::from_hours(1024 * 7 * 24));
    gpsd.send(move || tpv(48.1, Timestamp::now() - rollover));
    let sandbox = Sandbox::new(&format!("[sensors.gps]\n{}", gpsd.source));
    let record = sandbox.run("read gps --json").records().remove(0);
    let values = &record["values"];
    assert_eq!(values["week_rollover"], true);
    assert_eq!(time(&values["fix_time"]), time(&values["fix_time_raw"]) + rollover);
    assert!(time(&record["time"]).duration_since(time(&values["fix_time"])).as_secs().abs() < 10);
}

/// To the agent, being stopped looks like a suspend in which the receiver went on sending.
#[test]
fn fixes_that_piled_up_while_the_agent_slept_are_not_passed_off_as_new() {
    let (sandbox, gpsd) = (Sandbox::without_config(), Gpsd::start(one_device()));
    gpsd.send(|| tpv(48.1, Timestamp::now()));
    let (agent, receiver) = start(&sandbox, &format!("{}\nevery = \"50ms\"", gpsd.source));
    next_fix(&receiver);
    for (seconds, lat) in [(3, 48.2), (7, 48.3)] {
        agent.signal(Signal::SIGSTOP);
        sleep(Duration::from_millis(500));
        gpsd.send(|| tpv(10.0, Timestamp::now()));
        sleep(Duration::from_secs(seconds));
        gpsd.send(|| None);
        sleep(Duration::from_millis(200));
        agent.signal(Signal::SIGCONT);
        sleep(Duration::from_millis(500));
        gpsd.send(move || tpv(lat, Timestamp::now()));
        receiver.next("a new fix", |record| record["values"]["lat"] == lat);
    }
    assert!(receiver.records().iter().all(|record| record["values"]["lat"] != 10.0));
}
