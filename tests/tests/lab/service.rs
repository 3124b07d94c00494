//! The Debian package from installation to purge, under a real systemd.

use std::{
    fs,
    panic::catch_unwind,
    path::Path,
    process::{Command, Output},
    sync::Once,
    thread::sleep,
    time::{Duration, Instant},
};

use umfeld_tests::{Json, Receiver, json_lines, lab, lab::sh, of_sensor, package::build_deb, states};

const DEB: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/umfeld-in-the-lab.deb");
const CONFIG: &str = "/etc/umfeld/umfeld.toml";
const MEMBER: &str = "setpriv --reuid=lab --regid=lab --groups=umfeld env HOME=/tmp/home";
const STRANGER: &str = "setpriv --reuid=lab --regid=lab --clear-groups env HOME=/tmp/home";

/// Like `eventually`, but it gives up soon enough to leave the later parts their turn.
#[track_caller]
fn soon<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            println!("  waited {:.0?} for {what}", began.elapsed());
            return found;
        }
        assert!(began.elapsed().as_secs() < 120, "gave up waiting for {what}");
        sleep(Duration::from_millis(500));
    }
}

/// Process 1 of its own namespaces, with none of the units that would boot a machine.
struct Systemd(String);

impl Systemd {
    fn boot() -> Self {
        sh("rm -rf /{etc,lib}/systemd/system/*.wants /lib/systemd/system-generators /usr/sbin/policy-rc.d
            ln -s /dev/null /etc/systemd/system/tmp.mount
            modprobe rfkill; chmod 664 /dev/rfkill # as udev does
            install -d -o lab /tmp/home
            container=lab unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=basic.target &>/tmp/systemd.log &
            echo $! >/tmp/unshare.pid");
        soon("systemd", || Path::new("/run/systemd/private").exists().then_some(()));
        let systemd = Self(sh("id=$(</tmp/unshare.pid); cat /proc/$id/task/$id/children").trim().into());
        systemd.ok("systemctl start systemd-journald");
        systemd
    }

    fn run(&self, script: &str) -> Output {
        let inside = ["nsenter", "-t", &self.0, "--mount", "--pid", "bash", "-ec", script];
        Command::new("timeout").args(["-k5", "240"]).args(inside).output().unwrap()
    }

    #[track_caller]
    fn ok(&self, script: &str) -> String {
        let output = self.run(script);
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
    }

    #[track_caller]
    fn refuses(&self, script: &str, words: &str) {
        let output = self.run(script);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(words), "{script}: {output:?}");
    }

    fn property(&self, name: &str) -> String {
        self.ok(&format!("systemctl show --value -p {name} umfeld")).trim().into()
    }

    fn records(&self) -> Vec<Json> {
        json_lines(&self.ok(&format!("{MEMBER} umfeld export 2>/dev/null")))
    }

    #[track_caller]
    fn await_record(&self, sensor: &str, wanted: impl Fn(&Json) -> bool) -> Json {
        soon(sensor, || of_sensor(&self.records(), sensor).into_iter().find(|record| wanted(record)).cloned())
    }

    /// Runs `umfeld watch` on a terminal until it shows `word`, and then quits it.
    #[track_caller]
    fn await_on_screen(&self, user: &str, word: &str) {
        self.ok(&format!(
            "rm -f /tmp/screen
            {{ timeout 90 sh -c 'until grep -qs {word} /tmp/screen; do sleep 0.5; done' || true; echo q; }} |
                TERM=xterm script -qefc 'stty cols 100 rows 30; {user} umfeld watch' /tmp/screen
            grep -q {word} /tmp/screen"
        ));
    }

    #[track_caller]
    fn await_state(&self, sensor: &str, state: &str) {
        let status = || json_lines(&self.ok(&format!("{MEMBER} umfeld status --json 2>/dev/null"))).remove(0);
        soon(&format!("{sensor} to be {state}"), || (status()["sensors"][sensor]["state"] == state).then_some(()));
    }
}

type Part = (&'static str, fn(&Systemd));

/// Installs the package in the lab, and runs each part. A boot is dear, so one that fails does not stop the rest.
fn with_the_package(devices: &str, parts: &[Part]) {
    static BUILT: Once = Once::new();
    if !lab::is_inside() {
        BUILT.call_once(|| build_deb(Path::new(DEB)));
    }
    lab::run(&[("PARTS", devices)], || {
        let (began, systemd) = (Instant::now(), Systemd::boot());
        let fails = |&(name, part): &Part| {
            println!("== {name} (at {:.0?})", began.elapsed());
            let failed = catch_unwind(|| part(&systemd)).is_err();
            if failed {
                let told = systemd.run("journalctl -u umfeld -n 30 -o cat; tail /tmp/systemd.log; umfeld status");
                println!("{}", String::from_utf8_lossy(&told.stdout));
            }
            failed.then_some(name)
        };
        assert_eq!(fails(&("installation", starts_when_installed)), None);
        assert_eq!(Vec::from_iter(parts.iter().filter_map(fails)), [""; 0]);
        println!("== done (at {:.0?})", began.elapsed());
    });
}

/// Without radios, whose emulation slows everything.
#[test]
#[ignore = "needs the radio lab, systemd and dpkg-dev"]
fn the_package_from_installation_to_purge() {
    with_the_package(
        "",
        &[
            ("reload", reloads),
            ("the group", lets_its_group_look),
            ("the watchdog", outlives_a_hang),
            ("root", lets_root_stand_in),
            ("purge", keeps_the_outbox_when_purged),
        ],
    );
}

#[test]
#[ignore = "needs the radio lab, systemd and dpkg-dev"]
fn the_sandbox_lets_every_device_through() {
    with_the_package("wifi ble power", &[("radios", reads_the_radios), ("serial ports", reads_a_plugged_in_receiver)]);
}

fn starts_when_installed(systemd: &Systemd) {
    // Reading about all the host's packages is slow here, so dpkg knows only of those that this one needs.
    systemd.ok(r"mkdir -p /tmp/dpkg/{info,updates}; echo 1 >/tmp/dpkg/info/format
        sed -En '/^Package: (adduser|libc6|libgcc-s1)$/,/^$/p' /var/lib/dpkg/status >/tmp/dpkg/status
        mount --bind /tmp/dpkg /var/lib/dpkg");
    systemd.ok(&format!("dpkg --no-triggers -i {DEB}"));
    assert_eq!([systemd.property("ActiveState"), systemd.property("UnitFileState")], ["active", "enabled"]);
}

fn reloads(systemd: &Systemd) {
    let (shipped, receiver) = (fs::read_to_string(CONFIG).unwrap(), Receiver::start());
    fs::write(CONFIG, "[sensors.wify]").unwrap();
    systemd.refuses("systemctl reload umfeld", "umfeld.service");

    let more = r#"
        [sensors.exec.child]
        command = ["sed", "-n", 's/^CapEff:\s*/capabilities=x/p', "/proc/self/status"]
        [sensors.exec.unlisted]
        command = ["sh", "-c", 'echo refusals=$(cat /dev/unlisted 2>&1 | grep -c "not permitted")']
        [sinks.log]
        url = "file:///var/lib/umfeld/log.jsonl"
        every = "1h"
        "#;
    fs::write(CONFIG, shipped + more + &receiver.sink("2s") + "token = 's3cret'").unwrap();
    systemd.ok("mknod -m 666 /dev/unlisted c 60 0; systemctl reload umfeld");
    assert_eq!(receiver.any("the device", |record| record["sensor"] == "unlisted")["values"]["refusals"], 1);
    assert_eq!(
        receiver.any("the command", |record| record["sensor"] == "child")["values"]["capabilities"],
        "x0000000000000000"
    );
    let own = systemd.ok(&format!("cat /proc/{}/status", systemd.property("MainPID")));
    assert!(own.contains("CapEff:\t0000000000001000") && own.contains("Seccomp:\t2"), "{own}");
    // The later parts deliver to it.
    std::mem::forget(receiver);
}

fn reads_the_radios(systemd: &Systemd) {
    fs::write(CONFIG, "[sensors]\nwifi.every = '10s'\nble.every = '10s'\nbattery = {}").unwrap();
    systemd.ok("systemctl reload umfeld");
    let has_nodes = |count| move |record: &Json| record["nodes"].as_array().is_some_and(|nodes| nodes.len() == count);
    systemd.await_record("wifi", has_nodes(5));
    systemd.await_record("ble", has_nodes(3));
    systemd.await_record("battery", |record| record["values"]["level_pct"] == 73.0);
    let open = format!("ls -l /proc/{}/fd | grep /dev/rfkill", systemd.property("MainPID"));
    soon("the agent to listen for blocks", || systemd.run(&open).status.success().then_some(()));
    // Raising the interface takes the capability.
    sh("rfkill block $(cat /sys/class/ieee80211/phy0/rfkill*/index)");
    systemd.await_state("wifi", "blocked");
    sh("rfkill unblock wifi");
    systemd.await_state("wifi", "working");
    // Emulated beacons would slow all that follows.
    sh("kill $(pidof hostapd)");
}

/// A USB gadget on a virtual bus plays the receiver. Each driver is loaded only after the service's start.
fn reads_a_plugged_in_receiver(systemd: &Systemd) {
    fs::write(CONFIG, "[sensors.gps]").unwrap();
    systemd.ok("systemctl reload umfeld");
    systemd.await_state("gps", "absent");
    sh("modprobe dummy_hcd; modprobe g_serial");
    // A port that the host hangs up must be opened anew.
    let feeder = sh("exec 3>&1 &>/dev/null
        while sleep 1; do
            { stty raw -echo <&1; while read -r line; do
                echo \"$line\" || break; [[ $line != ?GPRMC* ]] || sleep 1
            done </run/lab/track.nmea; } 1<>/dev/ttyGS0 || true
        done 3>&- &
        echo $! >&3");
    for (module, driver, port) in
        [("cdc_acm", "cdc_acm", "ttyACM0"), ("usbserial vendor=0x0525 product=0xa4a7", "usbserial_generic", "ttyUSB0")]
    {
        sh(&format!("modprobe {module}"));
        soon(port, || Path::new("/dev").join(port).exists().then_some(()));
        sh(&format!("chgrp dialout /dev/{port}; chmod 660 /dev/{port} # as udev does"));
        systemd.await_state("gps", "working");
        sh(&format!("cd /sys/bus/usb/drivers/{driver}; set -- 1-1:*; echo $1 >unbind"));
        systemd.await_state("gps", "absent");
    }
    sh(&format!("kill {feeder}"));
    systemd.await_record("gps", |record| record["values"]["lon"] == 11.5);
}

fn lets_its_group_look(systemd: &Systemd) {
    let said = systemd.ok(&format!("{MEMBER} umfeld mark north gate; {MEMBER} umfeld status"));
    assert!(said.contains("asking the system service") && said.contains("is running") && !said.contains("s3cret"));
    systemd.await_record("mark", |record| record["values"]["text"] == "north gate");
    systemd.refuses(&format!("{MEMBER} cat {CONFIG}"), "Permission denied");
    systemd.refuses(&format!("{MEMBER} ls /var/lib/umfeld"), "Permission denied");
    let put = r#"put <<<'{"sensor":"door","values":{"open":true}}'"#;
    for command in [put, "consent", "resend log", "quarantine drop log", "flush", "doctor", "check"] {
        systemd.refuses(&format!("{MEMBER} umfeld {command}"), "with sudo");
    }
    systemd.refuses(&format!("{STRANGER} umfeld status"), "sudo adduser $USER umfeld");
    systemd.await_on_screen(MEMBER, "running,");
    systemd.await_on_screen(STRANGER, "adduser");

    let own = "mkdir -p ~/.config/umfeld; touch ~/.config/umfeld/umfeld.toml; umfeld status; umfeld status --service";
    let said = systemd.ok(&format!("{MEMBER} bash -ec '{own}; rm -r ~/.config'"));
    assert!(said.contains("using your own outbox") && said.contains("is not running") && said.contains("is running"));
}

fn outlives_a_hang(systemd: &Systemd) {
    systemd.ok("mkdir /etc/systemd/system/umfeld.service.d
        printf '[Service]\\nWatchdogSec=10s\\nRestartSec=0' >/etc/systemd/system/umfeld.service.d/hurry.conf
        systemctl daemon-reload; systemctl restart umfeld; sleep 12");
    assert_eq!(systemd.property("NRestarts"), "0");
    systemd.ok(&format!("kill -STOP {}", systemd.property("MainPID")));
    let is_back = || systemd.property("NRestarts") == "1" && systemd.property("ActiveState") == "active";
    soon("the restart", || is_back().then_some(()));
    assert!(states(&systemd.records(), "agent").contains(&"unclean_exit"));
}

fn lets_root_stand_in(systemd: &Systemd) {
    assert!(systemd.ok("umfeld check").contains("/etc/umfeld/umfeld.toml is valid"));
    systemd.ok("umfeld flush; grep 'north gate' /var/lib/umfeld/log.jsonl");
    systemd.refuses("umfeld run", "another agent is already running");

    systemd.ok("systemctl stop umfeld");
    systemd.refuses(&format!("{MEMBER} umfeld status --service"), "sudo systemctl start umfeld");
    // Starting a scan takes the capability.
    sh("modprobe mac80211_hwsim radios=1; ip link set wlan0 up");
    let said = systemd.ok("umfeld doctor; umfeld flush");
    assert!(said.contains("nl80211"), "{said}");
    assert_eq!(systemd.ok("find /var/lib/umfeld ! -user umfeld"), "");
    systemd.ok(&format!("rm {CONFIG}; umfeld init; grep '^.sensors.wifi' {CONFIG}; systemctl start umfeld"));
}

fn keeps_the_outbox_when_purged(systemd: &Systemd) {
    let said = systemd.ok("dpkg --no-triggers --purge umfeld");
    assert!(said.contains("/var/lib/umfeld is kept"), "{said}");
    assert!(Path::new("/var/lib/umfeld/outbox").exists() && !Path::new("/etc/umfeld").exists());
    assert_eq!(systemd.property("ActiveState"), "inactive");
}
