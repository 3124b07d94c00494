//! Both Bluetooth sensors against BlueZ, as an unprivileged user, in one boot.

use std::{
    fs,
    process::{Child, Command, Stdio},
};

use nix::sys::signal::Signal;
use umfeld_tests::{Json, Receiver, Running, Sandbox, eventually, json, lab};

const BLE: &str = "[sensors.ble]\nevery = '4s'\nwindow = '2s'\n";
const CLASSIC: &str = "[sensors.bluetooth]\nevery = '20s'\nwindow = '13s'\nadapter = 'hci0'\n";

const IBEACON: &str = "c0:1a:b0:00:00:01";
const UID: &str = "c0:1a:b0:00:00:02";
const URL: &str = "c0:1a:b0:00:00:03";
const PHONE: &str = "4a:1a:b0:00:00:04";
/// A part of the link, as busctl prints it.
const EXAMPLE: &str = "101 120 97 109 112 108 101";

#[test]
#[ignore = "needs the radio lab"]
fn bluetooth_sensors_report_what_is_in_range_and_recover_unaided() {
    lab::run(&[("PARTS", "ble")], || {
        lab::sh(&format!(
            "sed -i '1s/$/ connectable/; 3s/$/ connectable/' /run/beacons
            echo '{PHONE} -60 02011a 07ff4c001002440c 04094d6961 connectable' >>/run/beacons"
        ));
        let agent = Agent::start(BLE);
        agent.hears_the_three_beacons();
        assert!(!lab::sh("cat /mnt/out/lab-logs/ble-controller.log").contains("command 0401"));
        agent.reports_nothing_from_the_cache();
        agent.joins_the_frames_and_addresses_of_a_beacon();
        let files = agent.fewest_open_files();
        agent.outlasts_a_radio_that_is_off();
        let bluetoothd = agent.outlasts_a_restart_of_bluetoothd();
        agent.outlasts_a_stuck_controller();
        // Each of those made it reconnect. A task that lived on would hold its connection open.
        agent.await_bus_connections(2);
        eventually("files to be closed", || (agent.fewest_open_files() <= files).then_some(()));
        agent.leaves_nothing_running_once_the_sensor_is_removed();

        both_sensors_share_an_adapter();
        drop(bluetoothd);
        an_adapter_without_classic_is_absent_and_still_hears_beacons();
    });
}

struct Agent {
    running: Running,
    receiver: Receiver,
    sandbox: Sandbox,
}

impl Agent {
    fn start(sensors: &str) -> Self {
        let receiver = Receiver::start();
        let sandbox = Sandbox::new(&format!("{sensors}{}", receiver.sink("1s"))).as_user(lab::USER);
        Self { running: sandbox.start("run"), receiver, sandbox }
    }

    /// Waits for a scan whose nodes pass the check, and gives them.
    #[track_caller]
    fn scan(&self, sensor: &str, what: &str, check: impl Fn(&[Json]) -> bool) -> Vec<Json> {
        let nodes = |record: &Json| record["nodes"].as_array().unwrap().clone();
        nodes(&self.receiver.next(what, |record| record["sensor"] == sensor && check(&nodes(record))))
    }

    #[track_caller]
    fn hears(&self, macs: &[&str]) -> Vec<Json> {
        let all = |nodes: &[Json]| nodes.iter().map(|node| &node["mac"]).eq(macs);
        self.scan("ble", &format!("a scan of {macs:?}"), all)
    }

    fn hears_the_three_beacons(&self) {
        assert_eq!(
            self.hears(&[IBEACON, UID, URL]),
            [
                json!({"mac": IBEACON, "rssi_dbm": -55, "kind": "ibeacon", "tx_power_dbm": -59,
                    "uuid": "00112233-4455-6677-8899-aabbccddeeff", "major": 1, "minor": 42,
                    "distance_m": 0.63, "zone": "near"}),
                json!({"mac": UID, "rssi_dbm": -65, "kind": "eddystone_uid", "tx_power_dbm": -20,
                    "namespace": "00010203040506070809", "instance": "0a0b0c0d0e0f",
                    "distance_m": 1.58, "zone": "near"}),
                json!({"mac": URL, "rssi_dbm": -75, "kind": "eddystone_url", "tx_power_dbm": -20,
                    "url": "https://example.com/lab", "distance_m": 5.01, "zone": "far"}),
            ]
        );
    }

    fn reports_nothing_from_the_cache(&self) {
        // One beacon leaves. Another stays, but advertises no data any more.
        lab::sh(&format!(
            "cp /run/beacons /tmp/beacons
            sed -i -e '/^{IBEACON}/Id' -e 's/^{URL}.*/{URL} -70 020106 connectable/I' /run/beacons"
        ));
        self.hears(&[UID]);
        let cache = lab::sh("busctl call org.bluez / org.freedesktop.DBus.ObjectManager GetManagedObjects");
        assert!(cache.contains("C0:1A:B0:00:00:01") && cache.contains(EXAMPLE), "{cache}");
        lab::sh(": >/run/beacons");
        self.hears(&[]);
        lab::sh("cp /tmp/beacons /run/beacons");
        self.hears_the_three_beacons();
    }

    fn joins_the_frames_and_addresses_of_a_beacon(&self) {
        lab::sh(&format!(
            "touch /tmp/ble-no-filter
            sed -n 's/^{IBEACON}/c0:1a:b0:00:00:09/Ip' /tmp/beacons >>/run/beacons
            echo '{UID} -65 020106 1116aafe 2000 0bb8 1500 00000045 00000258' >>/run/beacons"
        ));
        self.scan("ble", "a new address, and an id with its telemetry", |nodes| {
            matches!(nodes, [uid, _, moved] if uid["instance"] == "0a0b0c0d0e0f"
                && uid["battery_mv"] == 3000 && moved["mac"] == "c0:1a:b0:00:00:09")
        });
        lab::sh("rm /tmp/ble-no-filter; cp /tmp/beacons /run/beacons");
        self.hears_the_three_beacons();
    }

    /// Breaks something in the middle of a scan, awaits the status, mends it, and awaits beacons.
    fn outlasts<T>(&self, fault: &str, state: &str, remedy: &str, mend: impl FnOnce() -> T) -> T {
        let before = self.receiver.records().len();
        await_adapter("Discovering", true);
        lab::sh(fault);
        let status = self.receiver.next_status("ble", state);
        assert!(status["remedy"].as_str().unwrap().contains(remedy), "{status}");
        let mended = mend();
        self.receiver.next_status("ble", "working");
        self.hears_the_three_beacons();

        let during = self.receiver.records().split_off(before);
        let in_trouble = (during.iter().skip_while(|record| record["values"]["state"] != state))
            .take_while(|record| record["values"]["state"] != "working");
        assert_eq!(in_trouble.filter(|record| record["sensor"] == "ble").count(), 0);
        mended
    }

    fn outlasts_a_radio_that_is_off(&self) {
        let unblock = || lab::sh("rfkill unblock bluetooth");
        self.outlasts("rfkill block bluetooth", "blocked", "rfkill unblock", unblock);
        let power = "busctl set-property org.bluez /org/bluez/hci0 org.bluez.Adapter1 Powered b";
        let power_on = || lab::sh(&format!("{power} true"));
        self.outlasts(&format!("{power} false"), "blocked", "power on", power_on);
    }

    fn outlasts_a_restart_of_bluetoothd(&self) -> Bluetoothd {
        let kill = format!("kill -9 {}", process_of("org.bluez").unwrap());
        self.outlasts(&kill, "absent", "enable --now bluetooth", || Bluetoothd::start("dual"))
    }

    fn outlasts_a_stuck_controller(&self) {
        let mend = || lab::sh("rm /tmp/ble-stuck");
        self.outlasts("touch /tmp/ble-stuck", "failed", "bluetoothctl power off", mend);
    }

    /// The least of several looks, since a file may be open for a moment.
    fn fewest_open_files(&self) -> usize {
        let folder = format!("/proc/{}/fd", self.running.child.id());
        (0..20).map(|_| fs::read_dir(&folder).unwrap().count()).min().unwrap()
    }

    fn await_bus_connections(&self, count: usize) {
        let pid = Some(self.running.child.id());
        let is_agent = |name: &&str| name.starts_with(':') && process_of(name) == pid;
        eventually(&format!("{count} connections to D-Bus"), || {
            (ask_bus("ListNames").split('"').filter(is_agent).count() == count).then_some(())
        });
    }

    fn leaves_nothing_running_once_the_sensor_is_removed(self) {
        self.sandbox.configure(&self.receiver.sink("1s"));
        await_adapter("Discovering", true);
        self.running.signal(Signal::SIGHUP);
        self.await_bus_connections(0);
        await_adapter("Discovering", false);
        let threads = lab::sh(&format!("cat /proc/{}/task/*/comm || true", self.running.child.id()));
        assert!(!threads.contains("btleplug"), "{threads}");
        self.running.stop();
        let records = self.receiver.records();
        assert!(!records.iter().any(|record| record.to_string().contains(PHONE)));
    }
}

fn both_sensors_share_an_adapter() {
    let agent = Agent::start(&format!("{BLE}all = true\n{CLASSIC}"));
    let devices = [
        json!({"mac": "00:1a:b0:00:01:01", "rssi_dbm": -50, "name": "lab-phone",
            "class": 0x5a_020c, "major_class": "phone"}),
        json!({"mac": "00:1a:b0:00:01:02", "rssi_dbm": -70, "name": "lab-headset",
            "class": 0x24_0404, "major_class": "audio_video"}),
    ];
    agent.scan("bluetooth", "both classic devices", |nodes| nodes == devices);
    lab::sh("sed -i 2d /run/classic-devices");
    let nodes = agent.hears(&[PHONE, IBEACON, UID, URL]);
    assert_eq!(nodes[0], json!({"mac": PHONE, "rssi_dbm": -60, "name": "Mia", "kind": "none"}));
    agent.scan("bluetooth", "the headset to leave", |nodes| nodes == &devices[..1]);

    for status in agent.receiver.records().iter().map(|record| &record["values"]) {
        let ours = status["subject"] == "ble" || status["subject"] == "bluetooth";
        assert!(!ours || status["state"] == "working", "{status}");
    }
}

fn an_adapter_without_classic_is_absent_and_still_hears_beacons() {
    let _bluetoothd = Bluetoothd::start("le");
    let agent = Agent::start(&format!("{BLE}{CLASSIC}"));
    let status = agent.receiver.next_status("bluetooth", "absent");
    assert_eq!(status["reason"], "hci0 scans for Low Energy only");
    agent.hears_the_three_beacons();
}

struct Bluetoothd(Child);

impl Bluetoothd {
    fn start(mode: &str) -> Self {
        fs::write("/tmp/main.conf", format!("[General]\nControllerMode = {mode}\n")).unwrap();
        let child = Command::new("/usr/libexec/bluetooth/bluetoothd")
            .args(["--nodetach", "--configfile", "/tmp/main.conf"])
            .stderr(Stdio::null())
            .spawn();
        let bluetoothd = Self(child.unwrap());
        await_adapter("Powered", true);
        bluetoothd
    }
}

impl Drop for Bluetoothd {
    /// An orderly end, which powers the adapter off: its mode can change only then.
    fn drop(&mut self) {
        lab::sh(&format!("kill {}", self.0.id()));
        _ = self.0.wait();
    }
}

fn await_adapter(property: &str, value: bool) {
    let get = format!(
        "busctl --auto-start=no get-property org.bluez /org/bluez/hci0 org.bluez.Adapter1 \
        {property} || true"
    );
    eventually(property, || (lab::sh(&get).trim() == format!("b {value}")).then_some(()));
}

fn ask_bus(question: &str) -> String {
    lab::sh(&format!("busctl call org.freedesktop.DBus / org.freedesktop.DBus {question} || true"))
}

fn process_of(name: &str) -> Option<u32> {
    ask_bus(&format!("GetConnectionUnixProcessID s {name}")).strip_prefix("u ")?.trim().parse().ok()
}
