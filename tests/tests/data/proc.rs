//! Copies of other machines' `/proc` and `/sys`.

use std::fs;

use umfeld_tests::{Json, Ran, Receiver, Sandbox, json, json_lines, public_data};

fn cases_with(part: &str) -> Vec<Json> {
    let mut cases = json_lines(&fs::read_to_string(public_data("proc/expected.jsonl")).unwrap());
    cases.retain(|case| !case[part].is_null());
    cases
}

fn read(sensor: &str, case: &str) -> Ran {
    let sandbox = Sandbox::new("[sensors.cpu]\nper_core = true");
    sandbox.spawn(sandbox.command(&format!("read {sensor} --root")).arg(public_data("proc").join(case))).wait()
}

fn assert_near(found: &Json, expected: f64, case: &Json) {
    assert!((found.as_f64().unwrap() - expected).abs() <= 0.006, "{found} is not {expected} in {}", case["case"]);
}

#[test]
#[ignore = "needs the public test data"]
fn cpu_since_boot() {
    let cases = cases_with("stat");
    assert_eq!(cases.len(), 9);
    for case in cases {
        let record = read("cpu", case["case"].as_str().unwrap()).records().remove(0);
        let sum = |names: &str| names.split(' ').map(|name| case["stat"]["cpu"][name].as_f64().unwrap()).sum::<f64>();
        let share = |names| 100.0 * sum(names) / sum("user nice system idle iowait irq softirq steal");
        assert_near(&record["values"]["usage_pct"], 100.0 - share("idle iowait"), &case);
        assert_near(&record["values"]["user_pct"], share("user nice"), &case);
        assert_near(&record["values"]["system_pct"], share("system irq softirq"), &case);
        assert_near(&record["values"]["iowait_pct"], share("iowait"), &case);
        assert_eq!(record["values"]["cores"], case["stat"]["cpus"]);
        assert_eq!(record["nodes"].as_array().unwrap().len(), case["stat"]["cpus"]);
    }
}

#[test]
#[ignore = "needs the public test data"]
fn cpu_between_two_readings() {
    let cases = cases_with("busy_pct_since_t0");
    assert_eq!(cases.len(), 2);
    for case in cases {
        let receiver = Receiver::start();
        let sandbox = Sandbox::new(&format!("[sensors.cpu]\nevery = \"50ms\"\n{}", receiver.sink("50ms")));
        let stat = |name: &str| fs::read(public_data("proc").join(name).join("proc/stat")).unwrap();
        let second = case["case"].as_str().unwrap();
        let path = sandbox.write("root/proc/stat", stat(&second.replace("-t1", "-t0")));
        let _agent = sandbox.start("run --root root");
        receiver.next("the first reading", |record| record["sensor"] == "cpu");
        fs::rename(sandbox.write("next", stat(second)), path).unwrap();
        let record = receiver.next("the second reading", |record| record["values"]["usage_pct"].is_number());
        assert_near(&record["values"]["usage_pct"], case["busy_pct_since_t0"].as_f64().unwrap(), &case);
        assert_eq!(record["values"]["cores"], case["stat"]["cpus"]);
    }
}

#[test]
#[ignore = "needs the public test data"]
fn memory() {
    let cases = cases_with("meminfo_kb");
    assert_eq!(cases.len(), 6);
    let keys = ["total", "free", "available", "buffers", "cached", "swap_total", "swap_free"];
    let labels = ["MemTotal", "MemFree", "MemAvailable", "Buffers", "Cached", "SwapTotal", "SwapFree"];
    for case in cases {
        let known = |(key, label)| Some((format!("{key}_bytes"), json!(case["meminfo_kb"][label].as_u64()? * 1024)));
        let expected = Json::Object(keys.into_iter().zip(labels).filter_map(known).collect());
        assert_eq!(read("memory", case["case"].as_str().unwrap()).records()[0]["values"], expected);
    }
}

#[test]
#[ignore = "needs the public test data"]
fn battery() {
    assert_eq!(cases_with("power_supply").len(), 3);
    let values = |case| read("battery", case).records()[0]["values"].take();
    let laptop = json!({"level_pct": 98.0, "charging": false, "plugged": false, "power_w": 4.83, "voltage_v": 12.229});
    assert_eq!(values("procfs"), laptop);
    assert_eq!(values("i3status-charge-only"), json!({"level_pct": 30.64, "charging": false}));
    read("battery", "i3status-trackpad").fails_with("absent");
}
