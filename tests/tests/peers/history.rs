//! DuckDB and pandas read the hub's history as it is.

use std::process::Command;

use umfeld_tests::{Hub, json};

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/analysts/bin/python");
const MANUAL: &str = include_str!("../../../docs/history.md");
/// They follow the manual's examples, and use their names.
const CHECKS: &str = r#"
assert fixes["lat"].tolist() == [48.0, 48.5] and fixes["alt_m"].isna().tolist() == [True, False], fixes
assert str(fixes["time"][0]) == "2025-01-02 07:00:00+00:00" and set(fixes["device"]) == {"a"}, fixes
assert fixes["counter"].tolist() == [-2**63, 2**63 - 1], fixes
assert track == [("a", 2, 48.25)] and counts == [("gps", 2), ("wifi", 4)], (track, counts)
assert strongest == [("02:01", -40), ("02:02", -70)], strongest
scans = pandas.read_parquet("history/wifi")["nodes"].tolist()
assert scans[1] is None and len(scans[2]) == 0, scans
assert [scans[0][0]["ssid"], scans[3][0]["ssid"], scans[0][0]["rssi_dbm"]] == [None, "lab", -50], scans
for path in __import__("glob").glob("history/*/*.parquet"):
    assert "leaver" not in pandas.read_parquet(path).to_csv(), path
"#;

#[test]
#[ignore = "needs duckdb, pandas and pyarrow in the venv target/analysts"]
fn the_manuals_examples_see_every_column_and_no_erased_device() {
    let mut hub = Hub::start();
    let record = |device, seq: u8, sensor, values, nodes| {
        let time = format!("2025-01-02T07:00:0{seq}Z");
        json!({"device": device, "run": "r", "seq": seq, "time": time, "sensor": sensor, "values": values, "nodes": nodes})
    };
    hub.upload(&[
        record("a", 0, "gps", json!({"lat": 48, "counter": i64::MIN}), json!(null)),
        record("a", 1, "wifi", json!({}), json!([{"mac": "02:01", "rssi_dbm": -50}])),
        record("a", 2, "wifi", json!({}), json!(null)),
        record("a", 3, "wifi", json!({}), json!([])),
    ]);
    hub.stop();
    hub.resume();
    let nodes = json!([{"mac": "02:01", "ssid": "lab", "rssi_dbm": -40}, {"mac": "02:02", "rssi_dbm": -70.0}]);
    hub.upload(&[
        record("a", 4, "gps", json!({"lat": 48.5, "alt_m": 520.5, "counter": i64::MAX, "Time": 1}), json!(null)),
        record("a", 5, "wifi", json!({}), nodes),
        record("leaver", 0, "gps", json!({"lat": 1.5}), json!(null)),
    ]);
    hub.run("erase leaver").ok();
    let examples = String::from_iter(MANUAL.split("```python").skip(1).map(|rest| rest.split("```").next().unwrap()));
    hub.sandbox.spawn(Command::new(PYTHON).args(["-c", &(examples + CHECKS)]).current_dir(hub.path(""))).wait().ok();
}
