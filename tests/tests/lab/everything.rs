//! All sensors at once, from the real stacks to an HTTP endpoint.

use umfeld_tests::{Json, Receiver, Sandbox, json, lab, of_sensor};

fn config(receiver: &Receiver) -> String {
    let sensors = "[sensors.wifi]\nevery = \"10s\"\n[sensors.ble]\nevery = \"10s\"\n[sensors.gps]\n[sensors.battery]\n[sensors.light]\n";
    sensors.to_owned() + &receiver.sink("2s")
}

fn column(record: &Json, key: &str) -> Vec<String> {
    let mut column: Vec<_> = record["nodes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|node| node[key].as_str())
        .map(String::from)
        .collect();
    column.sort();
    column
}

fn delivers_everything(sandbox: &Sandbox, receiver: &Receiver) {
    let agent = sandbox.start("run");
    let stamped = |record: &Json| record["values"]["lon"] == 11.5 && record["values"]["fix_age_s"].is_number();
    let wifi = receiver.any("five access points, with a position", |record| {
        record["sensor"] == "wifi" && column(record, "mac").len() == 5 && stamped(record)
    });
    assert_eq!(column(&wifi, "mac"), (1..=5).map(|n| format!("02:1a:b0:00:00:0{n}")).collect::<Vec<_>>());
    let ble = receiver.any("three beacons, with a position", |record| {
        record["sensor"] == "ble" && column(record, "mac").len() == 3 && stamped(record)
    });
    assert_eq!(column(&ble, "kind"), ["eddystone_uid", "eddystone_url", "ibeacon"]);

    let values = |sensor: &str| receiver.any(sensor, |record| record["sensor"] == sensor)["values"].take();
    assert_eq!(
        values("battery"),
        json!({"level_pct": 73.0, "charging": false, "plugged": false, "power_w": 8.0, "voltage_v": 11.4})
    );
    assert_eq!(values("light"), json!({"illuminance_lux": 320.0}));
    let scans = sandbox.status()["sensors"]["wifi"]["scans"].take();
    assert!((1..=scans["total"].as_u64().unwrap()).contains(&scans["with_position"].as_u64().unwrap()), "{scans}");
    agent.stop();
    sandbox.run("flush").ok();

    let records = receiver.records();
    let track = of_sensor(&records, "gps");
    assert!(track.len() >= 3);
    for fix in track {
        let second: f64 = fix["values"]["fix_time"].as_str().unwrap()[17..19].parse().unwrap();
        assert!((fix["values"]["lat"].as_f64().unwrap() - (48.1 + second * 1e-5)).abs() < 1e-7, "{fix}");
    }
    assert_eq!(sandbox.ledger("cloud")[1..], [0, 0, 0]);
}

#[test]
#[ignore = "needs the radio lab"]
fn as_root() {
    lab::run(&[], || {
        let receiver = Receiver::start();
        delivers_everything(&Sandbox::new(&config(&receiver)), &receiver);
    });
}

#[test]
#[ignore = "needs the radio lab"]
fn as_an_unprivileged_user_under_network_manager() {
    lab::run(&[("MANAGER", "nm"), ("POLKIT", "allow")], || {
        let receiver = Receiver::start();
        delivers_everything(&Sandbox::new(&config(&receiver)).as_user(lab::USER), &receiver);
        crate::nearby::finds_content_and_advertises();
        crate::uplink::follows_network_manager_and_the_battery();
    });
}
