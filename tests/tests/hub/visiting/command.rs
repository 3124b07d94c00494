//! `umfeld nearby` on recorded scans. The radio lab has it on radios.

use std::{fs, os::unix::fs::PermissionsExt};

use umfeld_model::content::TAG_NAMESPACE;
use umfeld_tests::{Json, Sandbox, json};

use super::{Venue, mac, nodes, relay::Network};

impl Venue {
    /// The hub is the config's sink.
    fn laptop(&self, more: &str) -> Sandbox {
        Sandbox::new(&format!("[sinks.hub]\nurl = '{}/v1/records'\ntoken = '{}'\n{more}", self.relay.url, self.token))
    }
}

fn scan(heard: &[(u32, i32)]) -> Json {
    json!({"sensor": "wifi", "nodes": nodes(heard)})
}

fn look(laptop: &Sandbox, options: &str, records: &[Json]) -> Vec<Json> {
    let lines = String::from_iter(records.iter().map(|record| format!("{record}\n")));
    laptop.feed(&format!("nearby --scan - {options}"), lines).records()
}

#[test]
fn it_looks_up_each_scan_and_keeps_a_private_cache_for_each_hub() {
    let venue = Venue::open();
    venue.add("hi", json!({"node": mac(1)}));
    let (laptop, here) = (venue.laptop(""), scan(&[(1, -50), (2, -40)]));
    let views = look(&laptop, "--trial", &[scan(&[(2, -40)]), here.clone()]);
    assert_eq!(json!([views[0]["disclosed"], views[1]["items"]]), json!([0, [{"type": "text", "data": "hi"}]]));
    assert_eq!(look(&laptop, "--trial --watch", &vec![here.clone(); 4]).len(), 1, "only changes");
    let mut old = here.clone();
    old["time"] = (jiff::Timestamp::now().as_second() - 600).into();
    assert_eq!(look(&laptop, "--why", &[old])[0]["items"][0]["why"]["node"], mac(1));
    assert_eq!(venue.hits(), [(mac(1), false)]);
    for file in fs::read_dir(laptop.path("state")).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    venue.relay.play(Network::Down);
    let ran = laptop.feed("nearby --scan -", here.to_string());
    assert!(ran.stderr.contains("offline") && ran.records()[0]["items"][0]["data"] == "hi");
    laptop.write("token", &venue.token);
    look(&laptop, &format!("--hub {} --token-file token", venue.hub.url), &[scan(&[])]);
    assert_eq!(venue.hits().len(), 1, "a visit goes only to the address where it was meant to");
    laptop.feed("nearby --scan -", "\n{").fails_with("line 2");
    laptop.feed("nearby --scan -", "").fails_with("no scan");
}

#[test]
fn opted_out_networks_private_zones_and_the_exact_position_stay_on_the_device() {
    let venue = Venue::open();
    venue.add("zoned", json!({"node": mac(1), "where": "within(49, 11, 5000)"}));
    venue.add("always", json!({"node": mac(2)}));
    let at = |lat: f64, n| json!({"sensor": "wifi", "values": {"lat": lat, "lon": 11}, "nodes": nodes(&[(n, -50)])});
    for table in ["privacy", "sinks.hub.privacy"] {
        let laptop =
            venue.laptop(&format!("[{table}]\ngrid_m = 1000\nzones = [{{lat = 48, lon = 11, radius_m = 200}}]"));
        let opted_out = json!({"sensor": "wifi", "nodes": [{"mac": mac(2), "ssid": "home_nomap"}]});
        assert_eq!(look(&laptop, "--anywhere", &[opted_out])[0]["items"], json!([]));
        assert_eq!(look(&laptop, "", &[at(49.001234, 1)])[0]["items"][0]["data"], "zoned");
        let sent = venue.relay.sent();
        assert!(sent.contains("\"lat\"") && !sent.contains("49.001234") && !sent.contains(&mac(2)), "{sent}");

        assert_eq!(look(&laptop, "--anywhere --trial", &[at(48.0, 2)])[0]["items"][0]["data"], "always");
        venue.relay.sent();
        for private in [at(48.0, 2), scan(&[(2, -50)])] {
            let view = look(&laptop, "", &[private]).remove(0);
            assert!(view["items"][0]["data"] == "always" && view["offline"].to_string().contains("private zones"));
        }
        assert_eq!(venue.relay.sent(), "");
        let (mut inside, mut outside) = (at(48.0, 2), at(49.0, 9));
        inside["time"] = (jiff::Timestamp::now().as_second() - 20).into();
        outside["sensor"] = "ble".into();
        assert!(look(&laptop, "", &[inside, outside])[1]["offline"].is_null());
        assert!(!venue.relay.sent().contains(&mac(2)), "nor later");
    }
}

#[test]
fn it_publishes_to_a_node_in_range_and_manages_its_own_rules() {
    let venue = Venue::open();
    let others = venue.add("not ours", json!({"node": mac(7)}));
    let (laptop, beacon) = (venue.laptop(""), "00010203040506070809:0a0b0c0d0e0f");
    let rotating =
        |n, signal| json!({"mac": mac(n), "namespace": beacon[..20], "instance": beacon[21..], "rssi_dbm": signal});
    let ble = json!({"sensor": "ble", "nodes": [rotating(8, -65), rotating(9, -45)]});
    let mut wifi = scan(&[(1, -70), (2, -50), (3, -80), (4, -90)]);
    wifi["nodes"][3]["ssid"] = "net-3".into();
    laptop.write("scans", format!("{wifi}\n{ble}\n"));
    let publish = |options: &str, answer: &str| laptop.feed(&format!("nearby publish --scan scans {options}"), answer);
    let heard = Json::from_iter(publish("", "").records().iter().map(|node| node["node"].clone()));
    assert_eq!(heard, json!([beacon, mac(2), mac(1), mac(3), mac(4)]));

    let node = |options: &str, answer| publish(&format!("--text hi {options}"), answer).records()[0]["node"].clone();
    let chosen =
        [node("", "3\n"), node("", "NET-2\n"), node("", "\n"), node("--strongest", ""), node("--to net-1", "")];
    assert_eq!(json!(chosen), json!([mac(1), mac(2), beacon, beacon, mac(1)]));
    let own = node("--here", "");
    assert!(own.as_str().unwrap().starts_with(TAG_NAMESPACE) && own == node("--here", ""));
    publish("--text hi", "").fails_with("no answer");
    publish("--text hi", "0\n").fails_with("nothing in range");
    publish("--text hi --to net-3", "").fails_with("more than one");
    publish("--url javascript:x --strongest", "").fails_with("https://");
    publish("--image scans --strongest", "").fails_with("no PNG");
    let png = |size: usize| laptop.write("a.png", [&b"\x89PNG"[..], &vec![0; size - 4]].concat());
    png((256 << 10) + 1);
    publish("--image a.png --strongest", "").fails_with("256 KiB");

    png(256 << 10);
    let all =
        "--text a --url https://a.example --image a.png --email a@a.example --phone 030123 --fbprofile a --twprofile a";
    let id = publish(&format!("{all} --to 02-00-00-00-00-05"), "").records()[0]["id"].as_str().unwrap().to_owned();
    let found = || look(&laptop, "", &[scan(&[(5, -50)])]).remove(0)["items"].as_array().unwrap().clone();
    assert!(found()[2]["data"].as_str().unwrap().starts_with("data:image/png;base64,iVBOR"));
    for (command, items, rules) in [("off", 0, 8), ("on", 7, 8), ("remove", 0, 7)] {
        laptop.run(&format!("nearby {command} {id}")).ok();
        assert_eq!((found().len(), laptop.run("nearby list").records().len()), (items, rules));
    }
    laptop.run(&format!("nearby off {}", &others[12..])).fails_with("another owner's");
}
