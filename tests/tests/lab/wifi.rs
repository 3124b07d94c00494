//! The Wi-Fi sensor, and the joined access point in `network`.

use std::{fs, os::unix::process::CommandExt};

use nix::unistd::Group;
use umfeld_tests::{
    Json, Receiver, Running, Sandbox, eventually, json,
    lab::{self, sh},
};

const LISTENING: &str = "listening to other programs' scans";
/// The number of wlan0's switch. Blocking all Wi-Fi would silence the access points too.
const SWITCH: &str = "$(cat /sys/class/ieee80211/phy0/rfkill*/index)";

fn access_points() -> Vec<Json> {
    let node = |number: u8, ssid: &str, dbm: i8, mhz: u16, security: &str| {
        let mac = format!("02:1a:b0:00:00:0{number}");
        json!({"mac": mac, "ssid": ssid, "rssi_dbm": dbm, "freq_mhz": mhz, "security": security})
    };
    let mut not_utf8 = node(5, "lab-\u{fffd}\u{fffd}\0\u{fffd}", -49, 2437, "open");
    not_utf8["ssid_hex"] = "6c61622dfffe00e9".into();
    vec![
        node(1, "lab-open", -30, 2412, "open"),
        node(2, "lab-wpa2-5g", -35, 5180, "wpa2"),
        node(3, "", -40, 2437, "wpa2"),
        node(4, "lab-wpa3", -45, 2462, "wpa3"),
        not_utf8,
    ]
}

/// A scan's nodes in order, less their ages, which are checked.
fn nodes(record: &Json) -> Option<Vec<Json>> {
    let mut nodes = record["nodes"].as_array()?.clone();
    for node in &mut nodes {
        let age = node.as_object_mut().unwrap().remove("age_s");
        assert!(age.and_then(|age| age.as_u64()).is_some_and(|age| age <= 15), "{record}");
    }
    nodes.sort_by_key(|node| node["mac"].to_string());
    Some(nodes)
}

/// The running agent, and the endpoint that it sends to.
struct Agent {
    running: Running,
    receiver: Receiver,
    sandbox: Sandbox,
}

impl Agent {
    fn start(user: u32, group: u32, more_config: &str) -> Self {
        let receiver = Receiver::start();
        let config = format!("[sensors.wifi]\nevery = \"5s\"\n{more_config}\n{}", receiver.sink("1s"));
        let sandbox = Sandbox::new(&config).as_user(user);
        Self { running: sandbox.spawn(sandbox.command("run").gid(group)), receiver, sandbox }
    }

    #[track_caller]
    fn hears(&self, expected: &[Json]) {
        let what = format!("a scan of {}", Json::from(expected));
        self.receiver.next(&what, |record| nodes(record).is_some_and(|nodes| nodes == expected));
    }

    /// Waits for the state, and checks that its reason or remedy has each of the `phrases`.
    #[track_caller]
    fn becomes(&self, state: &str, phrases: &[&str]) {
        let status = self.receiver.next_status("wifi", state).to_string();
        assert!(phrases.iter().all(|phrase| status.contains(phrase)), "{status}");
    }

    #[track_caller]
    fn works(&self, how: &str) {
        self.becomes("working", &[how]);
        self.hears(&access_points());
    }

    /// Has `scanner` run until the agent has overheard all access points.
    #[track_caller]
    fn overhears(&self, scanner: &str) {
        let before = self.receiver.records().len();
        eventually("an overheard scan", || {
            // A pause, so that the scans are not taken for parts of one.
            sh(&format!("{scanner} || true; sleep 3"));
            let records = self.receiver.records();
            records[before..].iter().filter_map(nodes).find(|nodes| *nodes == access_points())
        });
        self.works(LISTENING);
    }

    #[track_caller]
    fn recovers_from_a_block(&self, how: &str) {
        sh(&format!("rfkill block {SWITCH}"));
        self.becomes("blocked", &["wlan0 is blocked by rfkill", "rfkill unblock"]);
        sh(&format!("rfkill unblock {SWITCH}"));
        self.works(how);
    }

    fn open_files(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.running.child.id())).unwrap().count()
    }

    /// Checks that no trouble has passed for "nothing nearby".
    #[track_caller]
    fn stop(self) {
        self.running.stop();
        let records = self.receiver.records();
        assert!(records.iter().all(|record| record["nodes"] != json!([])), "{records:#?}");
    }
}

#[test]
#[ignore = "needs the radio lab"]
fn without_a_network_manager() {
    lab::run(&[("PARTS", "wifi")], || {
        let agent = Agent::start(0, 0, "[sensors.network]\nevery = \"1s\"");
        agent.works("nl80211");
        let files = agent.open_files();
        agent.recovers_from_a_block("nl80211");
        leaves_alone_what_someone_took_down(&agent);
        reports_the_joined_access_point(&agent);
        eventually("no more open files than at first", || (agent.open_files() <= files).then_some(()));
        agent.stop();

        listens_without_privileges();
        names_the_security_that_hostapd_offers();
        leaves_out_cached_networks();
    });
}

fn leaves_alone_what_someone_took_down(agent: &Agent) {
    sh("ip link set wlan0 down");
    agent.becomes("blocked", &["wlan0 is down", "ip link set wlan0 up"]);
    sh(&format!("rfkill block {SWITCH}; rfkill unblock {SWITCH}"));
    // Time for the next attempts, which must change nothing.
    let seen = agent.receiver.records().len();
    eventually("twelve readings", || (agent.receiver.records().len() > seen + 12).then_some(()));
    assert_eq!(sh("ip link show dev wlan0 up"), "");

    sh("iw phy phy0 set netns name aps");
    agent.becomes("absent", &["no Wi-Fi adapter"]);
    sh("ip netns exec aps iw phy phy0 set netns 1; ip link set wlan0 up");
    agent.works("nl80211");
}

fn reports_the_joined_access_point(agent: &Agent) {
    let joined = |record: &Json| {
        let mut values = record["values"].as_object().unwrap().clone();
        values.retain(|key, _| key.starts_with("ap_"));
        (record["sensor"] == "network").then_some(Json::from(values))
    };
    let lab_open =
        Some(json!({"ap_mac": "02:1a:b0:00:00:01", "ap_ssid": "lab-open", "ap_rssi_dbm": -30, "ap_freq_mhz": 2412}));
    assert!(agent.receiver.records().iter().filter_map(joined).all(|keys| keys == json!({})));
    eventually("wlan0 to join", || {
        let link = sh("timeout 15 iw dev wlan0 connect -w lab-open 2412 || true; iw dev wlan0 link");
        link.contains("Connected to").then_some(())
    });
    agent.receiver.next("the joined access point", |record| joined(record) == lab_open);
    agent.hears(&access_points());

    let read = |arguments| joined(&agent.sandbox.run(arguments).records()[0]);
    eventually("it in a single reading", || (read("read network --json") == lab_open).then_some(()));
    sh("mkdir /tmp/root; ln -s /proc /sys /tmp/root");
    assert_eq!(read("read network --json --root /tmp/root"), Some(json!({})));

    sh("iw dev wlan0 disconnect");
    agent.receiver.next("no access point", |record| joined(record) == Some(json!({})));
}

fn listens_without_privileges() {
    // The kernel still lists the access points, but from too long ago.
    sh("until iw dev wlan0 scan | grep -q lab-open; do sleep 1; done; sleep 4");
    let read = |config| Sandbox::new(config).as_user(lab::USER).run("read wifi --json");
    read("[sensors.wifi]\nmax_age = \"3s\"").fails_with("denied");
    let cached = read("[sensors.wifi]\nmax_age = \"1m\"").records().remove(0);
    assert!(cached["nodes"].as_array().unwrap().iter().all(|it| it["age_s"].as_u64() >= Some(4)));
    read("[sensors.wifi]\nadapter = \"wlan7\"").fails_with("no Wi-Fi interface is named wlan7");

    let agent = Agent::start(lab::USER, lab::USER, "adapter = \"wlan0\"");
    agent.becomes("denied", &["CAP_NET_ADMIN"]);
    agent.overhears("iw dev wlan0 scan");
    agent.stop();
}

fn names_the_security_that_hostapd_offers() {
    let offer = |number: u8, settings: &[&str]| {
        let commands = settings.iter().map(|setting| format!("set {setting}"));
        for command in ["disable".into()].into_iter().chain(commands).chain(["enable".into()]) {
            assert_eq!(sh(&format!("hostapd_cli -i wlan{number} {command}")), "OK\n", "{command}");
        }
    };
    let rsn = ["wpa 2", "rsn_pairwise CCMP", "ieee80211w 2"];
    offer(1, &[&rsn[..], &["wpa_key_mgmt OWE"]].concat());
    offer(2, &["wpa 3", "wpa_pairwise CCMP"]);
    offer(3, &["wpa_key_mgmt WPA-EAP", "ieee8021x 1", "eap_server 1"]);
    offer(4, &["wpa_key_mgmt 'WPA-PSK SAE'", "wpa_passphrase radio-lab", "ieee80211w 1"]);
    offer(5, &[&rsn[..], &["wpa_key_mgmt WPA-EAP-SHA256", "ieee8021x 1", "eap_server 1"]].concat());
    let expected = ["owe", "wpa-wpa2", "wpa2-enterprise", "wpa2-wpa3", "wpa3-enterprise"];
    let agent = Agent::start(0, 0, "");
    agent.receiver.next("the new modes", |record| {
        nodes(record).is_some_and(|nodes| nodes.iter().map(|it| &it["security"]).eq(&expected))
    });
}

/// As when the device has moved on: the kernel's list is full, and the air is empty.
fn leaves_out_cached_networks() {
    sh("until iw dev wlan0 scan | grep -q lab-open; do sleep 1; done
        for number in 1 2 3 4 5; do hostapd_cli -i wlan$number disable; done");
    let scan = Sandbox::new("[sensors.wifi]\nmax_age = \"1m\"").run("read wifi --json").records();
    assert_eq!(scan[0]["nodes"], json!([]));
    assert!(sh("iw dev wlan0 scan dump").contains("lab-open"));
}

#[test]
#[ignore = "needs the radio lab"]
fn under_network_manager() {
    lab::run(&[("PARTS", "wifi"), ("MANAGER", "nm"), ("POLKIT", "allow")], || {
        let agent = Agent::start(lab::USER, lab::USER, "");
        agent.works("through NetworkManager");
        agent.recovers_from_a_block("through NetworkManager");

        // Back to the stock policy, which refuses a user who has no login session.
        sh("rm /usr/share/polkit-1/rules.d/10-radio-lab.rules");
        agent.becomes("waiting", &["NetworkManager refuses", "polkit"]);
        agent.overhears("nmcli device wifi rescan");
        agent.stop();

        let agent = Agent::start(0, 0, "");
        agent.works("nl80211");
        agent.stop();
    });
}

#[test]
#[ignore = "needs the radio lab"]
fn under_iwd() {
    lab::run(&[("PARTS", "wifi"), ("MANAGER", "iwd")], || {
        let netdev = Group::from_name("netdev").unwrap().unwrap().gid.as_raw();
        let agent = Agent::start(lab::USER, netdev, "");
        agent.works("through iwd");
        agent.recovers_from_a_block("through iwd");
        agent.stop();

        let agent = Agent::start(lab::USER, lab::USER, "");
        agent.becomes("waiting", &["iwd refuses", "netdev"]);
        agent.overhears("iwctl station wlan0 scan");
        agent.stop();

        let agent = Agent::start(0, 0, "");
        agent.works("nl80211");
        agent.stop();
    });
}
