//! Text from the machine itself: a command's output, the kernel's files and the config.

use std::{fs, time::Duration};

use tokio::runtime::{Builder, LocalRuntime};
use umfeld::{
    clock::{Clock, SystemTimepiece},
    config::{self, Config},
    sensors::{Context, Position, Reading},
};
use umfeld_model::check_name;

use crate::{SCRATCH, Target, assert_sound, private::exec, texts};

pub const EXEC: Target = Target {
    name: "exec",
    seeds: || {
        texts(&[
            "\u{feff}a=1\r\n# note\nb = -2.5\nc=true\nd=x=y\ne=\"7\"\nsim=89490200001234567890123\nf=\n",
            r#"{"a":{"b":1e30,"c":[2,null,18446744073709551615]},"nodes":[{"m":"x"}]}"#,
            r#"[{"a":[true]},{}]"#,
        ])
    },
    check: |output| {
        if let Ok(reading) = exec::parse(&String::from_utf8_lossy(output)) {
            assert_sound(&reading.values, &reading.nodes);
        }
    },
};

/// The input is a file's content at one reading after another, with NULs between them.
pub const PROC: Target = Target {
    name: "proc",
    seeds: || {
        texts(&[
            "cpu  4 1 2 9 1 0 0 0\ncpu0 2 1 1 4 1\ncpu1 2 0 1 5\nintr 7\n\0cpu  9 1 3 20 0 1 1 1\ncpu0 7 1 2 9 0\n",
            "MemTotal: 800 kB\nMemFree: 100 kB\nMemAvailable: 400 kB\nSwapTotal: 0 kB\n",
            "\n\n lo: 1 1 0 0 0 0 0 0 1 1 0 0\neth0:90 2 0 0 0 0 0 0 70 1 0 0\n\0\n\neth0:5 3 0 0 0 0 0 0 80 2 0 1\n",
        ])
    },
    check: |input| {
        for reading in readings("cpu", "per_core = true", "stat", input) {
            let maps = reading.nodes.iter().flatten().chain([&reading.values]);
            for (key, value) in maps.flat_map(|fields| fields.iter()) {
                assert!(!key.ends_with("_pct") || (0.0..=100.0).contains(&value.as_f64().unwrap()));
            }
        }
        for reading in readings("memory", "", "meminfo", input) {
            assert!(reading.values.get("total_bytes").is_some());
        }
        for [before, now] in readings("network", "", "net/dev", input).array_windows() {
            let mut pairs = before.values.iter().zip(now.values.iter());
            assert!(pairs.all(|(before, now)| before.1.as_f64() <= now.1.as_f64()), "a total fell");
        }
    },
};

/// Reading a config starts nothing, so the commands, files and hosts that it names are not touched.
pub const CONFIG: Target = Target {
    name: "config",
    seeds: || {
        let pages = [
            include_str!("../../docs/bluetooth.md"),
            include_str!("../../docs/config.md"),
            include_str!("../../docs/gps.md"),
            include_str!("../../docs/sinks.md"),
            include_str!("../../docs/wifi.md"),
        ];
        let blocks = pages.iter().flat_map(|page| page.split("```"));
        let files = [include_str!("../../config/laptop.toml"), include_str!("../../config/own-data.toml")];
        blocks.filter_map(|block| block.strip_prefix("toml")).chain(files).map(Vec::from).collect()
    },
    check: |text| match Config::parse(&String::from_utf8_lossy(text), &SCRATCH.join("fuzz.toml")) {
        Ok(config) => {
            config.doubts();
            assert!(config.sinks.iter().all(|sink| check_name(&sink.name).is_ok()));
            for (at, sensor) in config.sensors.iter().enumerate() {
                assert!(check_name(&sensor.name).is_ok() && sensor.every >= sensor.kind.fastest);
                assert!(config.sensors[..at].iter().all(|other| other.name != sensor.name));
            }
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    },
};

fn readings(sensor: &str, settings: &str, file: &str, contents: &[u8]) -> Vec<Reading> {
    thread_local! {
        static EVENT_LOOP: (LocalRuntime, Clock) = {
            fs::create_dir_all(SCRATCH.join("proc/net")).unwrap();
            let runtime = Builder::new_current_thread().enable_io().build_local(Default::default()).unwrap();
            let clock = runtime.block_on(async { Clock::start(SystemTimepiece::new().unwrap()) });
            (runtime, clock)
        };
    }
    let mut sensor = config::sensor(sensor, settings).unwrap().sensor;
    EVENT_LOOP.with(|(runtime, clock)| {
        let (root, position) = (SCRATCH.clone(), Position::default());
        let cx = Context { clock: clock.clone(), root, position, every: Duration::ZERO };
        let read = |content| {
            fs::write(cx.root.join("proc").join(file), content).unwrap();
            let reading = runtime.block_on(sensor.read(&cx)).ok()?;
            assert_sound(&reading.values, &reading.nodes);
            Some(reading)
        };
        contents.splitn(3, |&byte| byte == 0).filter_map(read).collect()
    })
}
