//! Real Wi-Fi walks in `packed`.

use std::{
    fs::{self, File},
    io::read_to_string,
    path::Path,
    process::Command,
};

use flate2::read::GzDecoder;
use umfeld_tests::{Json, Sandbox, json_lines, public_data};

/// Lines for `umfeld put`, with keys in the order of the `wifi` sensor.
pub fn scans_in(walk: &Path) -> String {
    let events = json_lines(&read_to_string(GzDecoder::new(File::open(walk).unwrap())).unwrap());
    let line = |scan: &Json| {
        let time = scan["t_ms"].as_i64().unwrap();
        let node = |ap: &Json| {
            let [mac, ssid, rssi, freq] = ["bssid", "ssid", "rssi", "freq"].map(|key| &ap[key]);
            let age = (time - ap["seen_ms"].as_i64().unwrap()) / 1000;
            format!(r#"{{"mac":{mac},"ssid":{ssid},"rssi_dbm":{rssi},"freq_mhz":{freq},"age_s":{age}}}"#)
        };
        let nodes = Vec::from_iter(scan["aps"].as_array().unwrap().iter().map(node)).join(",");
        format!("{{\"sensor\":\"wifi\",\"time\":{time},\"nodes\":[{nodes}]}}\n")
    };
    events.iter().filter(|event| event["type"] == "wifi").map(line).collect()
}

#[test]
#[ignore = "needs the public test data, and xz"]
fn each_walk_reads_back_exactly_from_a_third_of_the_size_of_xz() {
    let (folder, mut readings) = (public_data("survey/walks"), 0);
    for entry in json_lines(&fs::read_to_string(folder.join("index.jsonl")).unwrap()) {
        let (walk, sandbox) = (entry["walk"].as_str().unwrap(), Sandbox::new(""));
        sandbox.feed("put", scans_in(&folder.join(format!("{walk}.jsonl.gz")))).ok();
        let lines = sandbox.run("export --format jsonl").ok().stdout;
        let packed = sandbox.command("export --format packed").output().unwrap().stdout;
        assert!(sandbox.feed("decode packed -", &packed).ok().stdout == lines, "{walk}");
        let count = lines.matches(r#""mac":"#).count();
        readings += count;

        let xz = Command::new("xz").arg("-c").arg(sandbox.write("walk.jsonl", lines)).output();
        let (packed, xz) = (packed.len(), xz.unwrap().stdout.len());
        let ratio = packed as f64 / xz as f64;
        println!("{walk}: {count} readings, packed {packed} bytes, xz {xz}, ratio {ratio:.3}");
        assert!(ratio <= 0.33, "{walk}");
    }
    assert_eq!(readings, 104_865);
}
