//! `decode nmea` on the logs of gpsd's regression suite.

use std::{collections::HashMap, fs};

use umfeld_tests::{Sandbox, json_lines, public_data};

/// Our key, the answer's key, and the tolerance.
const KEYS: [(&str, &str, f64); 5] = [
    ("lat", "lat", 1e-7),
    ("lon", "lon", 1e-7),
    ("alt_m", "alt", 0.01),
    ("speed_mps", "speed", 0.002),
    ("heading_deg", "track", 0.01),
];

#[test]
#[ignore = "needs the public test data"]
fn every_log_gives_the_known_fixes_and_no_others() {
    let (folder, sandbox) = (public_data("nmea"), Sandbox::without_config());
    let read = |name: &str| json_lines(&fs::read_to_string(folder.join(name)).unwrap());
    let (mut checked, mut faults) = (0, Vec::new());
    for entry in read("index.jsonl") {
        let log = entry["log"].as_str().unwrap();
        let ran = sandbox.spawn(sandbox.command("decode nmea").arg(folder.join(log))).wait();
        let records = ran.records();
        let is_split = records.windows(2).any(|pair| pair[0]["time"] == pair[1]["time"]);
        assert!(!is_split, "{log} has two records for one fix");
        // Where a receiver's clock steps back, the answer is the last fix with that time.
        let mut fixes: HashMap<_, _> =
            records.iter().map(|it| (it["time"].as_str().unwrap(), it["values"].clone())).collect();
        for answer in read(entry["expected"].as_str().unwrap()) {
            let time = answer["time"].as_str().unwrap();
            let values = fixes.remove(time).unwrap_or_default();
            for (key, their_key, tolerance) in KEYS {
                let Some(known) = answer[their_key].as_f64() else { continue };
                if values[key].as_f64().is_none_or(|ours| (ours - known).abs() > tolerance) {
                    faults.push(format!("{log} {time}: {key} is {}, not {known}", values[key]));
                }
            }
            checked += 1;
        }
        let optional = entry["optional_epochs"].as_array().unwrap();
        let extra = fixes.keys().filter(|time| !optional.contains(&time[11..23].into()));
        faults.extend(extra.map(|time| format!("{log} {time}: no such fix")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(checked, 1143);
}
