//! The GPS sensor with the real gpsd, which has /dev/ttyGPS0, and with the free /dev/ttyGPS1.

use std::{fs, process::Command};

use umfeld_tests::{Json, Receiver, Running, Sandbox, lab};

struct Agent {
    _running: Running,
    receiver: Receiver,
    _sandbox: Sandbox,
}

/// As the unprivileged user.
fn start(sensors: &str) -> Agent {
    let receiver = Receiver::start();
    let config = format!("[sensors.gps]\n{sensors}\n{}", receiver.sink("1s"));
    let sandbox = Sandbox::new(&config).as_user(lab::USER);
    Agent { _running: sandbox.start("run"), receiver, _sandbox: sandbox }
}

impl Agent {
    #[track_caller]
    fn expect(&self, state: &str, reason: &str) -> Json {
        let status = self.receiver.next_status("gps", state);
        assert!(status["reason"].as_str().unwrap().contains(reason), "{status}");
        status
    }

    /// The walk goes 0.00001 degrees north each second.
    #[track_caller]
    fn expect_track(&self, how: &str) {
        self.expect("working", how);
        let mut before = None;
        for _ in 0..3 {
            // gpsd's first reports come before it has seen a whole cycle of sentences.
            let is_whole = |values: &Json| values["alt_m"].is_f64() && values["speed_mps"].is_f64();
            let values = &self.receiver.next("a fix", |it| is_whole(&it["values"]))["values"];
            let second = values["fix_time"].as_str().unwrap().strip_prefix("2026-01-01T12:00:");
            let second: f64 = second.unwrap().trim_end_matches('Z').parse().unwrap();
            let lat = values["lat"].as_f64().unwrap();
            assert!((lat - 48.1 - second * 1e-5).abs() < 1e-7, "{values}");
            let rest = ["lon", "alt_m", "speed_mps", "heading_deg"].map(|key| &values[key]);
            assert_eq!(rest, [&11.5, &520.0, &1.111, &0.0].map(|&it| Json::from(it)).each_ref());
            assert_ne!(before.replace(second), Some(second));
        }
    }
}

fn stop_gpsd() {
    lab::sh("id=$(pidof gpsd); kill $id; while grep -qs 'State:.[^Z]' /proc/$id/status; do sleep 0.1; done");
}

#[test]
#[ignore = "needs the radio lab"]
fn the_track_arrives_from_gpsd_and_from_a_port_through_every_trouble() {
    lab::run(&[("PARTS", "gps")], || {
        let (auto, named) = (start(""), start(r#"source = "gpsd""#));
        auto.expect_track("gpsd");
        named.expect_track("gpsd");

        let root = Sandbox::new("[sensors.gps]\nsource = \"/dev/ttyGPS0\"");
        root.run("read gps --json").fails_with("/dev/ttyGPS0 is in use by gpsd");

        // "auto" moves to the free receiver, and leaves the other for gpsd to come back to.
        stop_gpsd();
        named.expect("absent", "closed the connection");
        auto.expect("absent", "closed the connection");
        auto.expect_track("serial port");
        let arguments = ["--foreground", "--nowait", "--readonly", "/dev/ttyGPS0"];
        let _gpsd = root.spawn(Command::new("gpsd").args(arguments));
        named.expect_track("gpsd");
        root.configure("[sensors.gps]\nsource = \"/dev/ttyGPS1\"");
        root.run("read gps --json").fails_with("/dev/ttyGPS1 is in use by umfeld");
        drop((auto, named));

        lab::sh("chgrp dialout /dev/ttyGPS1; chmod 660 /dev/ttyGPS1");
        let serial = start(r#"source = "/dev/ttyGPS1""#);
        let remedy = &serial.expect("denied", "Permission denied")["remedy"];
        assert!(remedy.as_str().unwrap().contains("usermod -aG dialout"), "{remedy}");
        // The user cannot see what root has open, and still keeps off a locked port.
        let locked = fs::File::open("/dev/ttyGPS1").unwrap();
        locked.lock().unwrap();
        lab::sh("chmod 666 /dev/ttyGPS1");
        let user = root.as_user(lab::USER);
        user.run("read gps --json").fails_with("in use by another program");
        drop(locked);
        serial.expect_track("serial port");
    });
}
