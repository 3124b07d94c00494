use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Runtime};
use umfeld_client::{
    Error, Fields, Hub,
    nearby::{Nearby, Options, Sight},
};
use umfeld_model::{
    Time,
    content::{Bloom, TAG_NAMESPACE},
};
use umfeld_tests::{Json, json};

use super::{Venue, mac, nodes, relay::Network};

/// Its clock began an hour ago, and moves only when it is told to.
struct Guest {
    nearby: Nearby,
    runtime: Runtime,
    millis: i64,
    position: Fields,
    /// As it was last saved.
    cache: String,
}

/// Long enough for all that was shown to be forgotten.
const LATER: i64 = 121;

impl Guest {
    fn at(venue: &Venue) -> Self {
        Self::with(venue, Options::default(), "{}")
    }

    fn with(venue: &Venue, options: Options, cache: &str) -> Self {
        let hub = Hub::new(&venue.relay.url, &venue.token, venue.hub.trust()).unwrap();
        Self {
            nearby: Nearby::new(hub, options, serde_json::from_str(cache).unwrap()),
            runtime: Builder::new_current_thread().enable_all().build().unwrap(),
            millis: jiff::Timestamp::now().as_millisecond() - 3_600_000,
            position: Fields::from_iter([("lat", 48.125), ("lon", 11.5)]),
            cache: cache.into(),
        }
    }

    fn look(&mut self, after_s: i64, nodes: Json) -> Result<Sight, Error> {
        self.millis += after_s * 1000;
        let (nodes, now) = (serde_json::from_value(nodes).unwrap(), Time::saturating(self.millis));
        let sight = self.runtime.block_on(self.nearby.look(nodes, &self.position, now));
        self.nearby.changed_cache().into_iter().for_each(|cache| self.cache = serde_json::to_string(cache).unwrap());
        sight
    }

    /// The texts, and a `*` if they come from the cache.
    fn sees(&mut self, after_s: i64, heard: &[(u32, i32)]) -> String {
        let Sight { items, offline, .. } = self.look(after_s, nodes(heard)).unwrap();
        Vec::from_iter(items.iter().map(|found| found.item.data.as_str()).chain(offline.map(|_| "*"))).join(" ")
    }
}

#[test]
fn strangers_stay_on_the_device_and_a_false_positive_is_asked_about_once() {
    let venue = Venue::open();
    let rows = String::from_iter((1..=51).map(|n| format!("{},text,hi\n", mac(n))));
    venue.hub.ask("POST /v1/content.csv", format!("node,type,data\n{rows}")).ok();
    let filter = venue.hub.request(&venue.token, "GET /v1/nearby/filter").send().unwrap().bytes().unwrap();
    let bloom = Bloom::read(filter.into()).unwrap();
    let (by_chance, strangers): (Vec<_>, Vec<_>) = (1000..1600).partition(|&n| bloom.may_hold(&mac(n)));
    let crowd = Vec::from_iter(strangers[..100].iter().chain(&by_chance[..1]).map(|&n| (n, -70)));

    let mut guest = Guest::at(&venue);
    (0..5).for_each(|_| assert_eq!(guest.sees(20, &crowd), ""));
    let alone = venue.relay.sent();
    assert_eq!((alone.matches("POST ").count(), alone.matches(&mac(by_chance[0])).count()), (1, 1), "{alone}");
    assert_eq!(guest.sees(5, &[&crowd[..], &[(1, -50)]].concat()), "hi");
    venue.relay.play(Network::Down);
    assert_eq!(guest.sees(5, &[&crowd[..], &[(1, -50)]].concat()), "hi *");
    venue.relay.play(Network::Good);
    guest.sees(20, &crowd);
    let all = venue.relay.sent();
    assert!(all.contains("\"time\""), "the late visit went too");
    assert_eq!(all.matches("02:00:00:").count(), all.matches(&mac(1)).count(), "{all}");
    assert!(!(all + &alone + &guest.cache).contains("net-") && !alone.contains("48.125"));
}

#[test]
fn a_new_rule_shows_within_the_filters_period_and_a_removed_one_leaves_the_cache_too() {
    let venue = Venue::open();
    let (mut guest, here) = (Guest::at(&venue), [(1, -50)]);
    assert_eq!(guest.sees(0, &here), "");
    let first = venue.add("first", json!({"node": mac(1)}));
    assert_eq!(guest.sees(31, &here), "first");

    // Neither of these changes the filter.
    let second = venue.add("second", json!({"node": mac(1)}));
    venue.hub.ask(&format!("DELETE {first}"), "").ok();
    assert_eq!([1, 15, 15].map(|seconds| guest.sees(seconds, &here))[2], "second");
    assert!(guest.cache.contains("second") && !guest.cache.contains("first"), "{}", guest.cache);

    venue.hub.ask(&format!("DELETE {second}"), "").ok();
    assert_eq!(guest.sees(LATER, &[]), "");
    assert!(!guest.cache.contains("second"), "it goes though its node is not heard");
    venue.relay.play(Network::Down);
    assert_eq!(guest.sees(LATER, &here), "*");
}

#[test]
fn a_prefix_admits_its_names_and_devices_that_advertise() {
    let venue = Venue::open();
    (1..=3).for_each(|n| _ = venue.add(&n.to_string(), json!({"node": mac(n)})));
    venue.add("phone", json!({"node": format!("{TAG_NAMESPACE}:0000000000aa")}));
    let heard = json!([
        {"mac": mac(1), "ssid": "Expo-hall", "rssi_dbm": -40},
        {"mac": mac(2), "ssid": "expö", "rssi_dbm": -50},
        {"mac": mac(3), "name": "expo-tag", "rssi_dbm": -60},
        {"mac": mac(4), "namespace": TAG_NAMESPACE, "instance": "0000000000aa", "rssi_dbm": -70},
    ]);
    let mut guest = Guest::with(&venue, Options { prefix: Some("expo".into()), ..Options::default() }, "{}");
    let found = guest.look(0, heard).unwrap().items;
    assert_eq!(Vec::from_iter(found.iter().map(|found| &found.item.data)), ["1", "3", "phone"]);
    let sent = venue.relay.sent();
    assert!(!sent.contains(&mac(2)) && !sent.contains(&mac(4)), "{sent}");
}

#[test]
fn the_cache_answers_promptly_whatever_is_wrong_with_the_network() {
    let venue = Venue::open();
    venue.add("hi", json!({"node": mac(1)}));
    let (mut guest, here) = (Guest::at(&venue), [(1, -50)]);
    use Network::{Down, Hangs, LoginPage};
    for network in [Down, LoginPage(200), LoginPage(302), LoginPage(403), Hangs("/provisions")] {
        venue.relay.play(Network::Good);
        assert_eq!(guest.sees(16, &here), "hi");
        venue.relay.play(network);
        let began = Instant::now();
        assert_eq!(guest.sees(301, &here), "hi *", "{network:?}");
        assert!(began.elapsed() < Duration::from_secs(15));
        venue.relay.sent();
        assert_eq!((guest.sees(5, &here), venue.relay.sent()), ("hi *".into(), "".into()), "the hub is left alone");
    }
    venue.relay.play(Network::Good);
    venue.hub.ask("DELETE /v1/devices/guest", "").ok();
    assert!(matches!(guest.look(16, nodes(&here)), Err(Error::Refused { status: 401 | 403, .. })));
}

#[test]
fn the_basement_is_cached_at_the_door_and_its_visits_arrive_once_and_late() {
    let venue = Venue::open();
    for (n, name) in [(1, "door"), (2, "cellar"), (3, "vault")] {
        venue.hub.ask("POST /v1/places", json!({"name": name, "nodes": [{"node": mac(n)}]})).ok();
        venue.add(name, json!({"place": name, "nearest": true}));
    }
    let mut guest = Guest::at(&venue);
    assert_eq!(guest.sees(0, &[(1, -50)]), "door");
    venue.relay.play(Network::Down);
    let mut guest = Guest::with(&venue, Options::default(), &guest.cache);
    (0..10).for_each(|_| assert_eq!(guest.sees(5, &[(2, -50), (9, -40)]), "cellar *"));
    assert_eq!(guest.sees(LATER, &[(2, -80), (3, -50)]), "vault *");

    venue.relay.play(Network::Good);
    Guest::with(&venue, Options { is_trial: true, ..Options::default() }, &guest.cache).sees(0, &[(1, -50)]);
    venue.relay.play(Network::Breaks("\"time\""));
    let mut guest = Guest::with(&venue, Options::default(), &guest.cache);
    assert_eq!(guest.sees(0, &[]), "");
    umfeld_tests::eventually("the visit whose answer is lost", || (venue.hits().len() == 2).then_some(()));
    venue.relay.play(Network::Good);
    (0..2).for_each(|_| assert_eq!(guest.sees(5, &[]), ""));
    let mut hits = venue.hits();
    hits.sort();
    assert_eq!(hits, [(mac(1), true), (mac(2), false), (mac(3), false)]);
    assert!(guest.cache.contains("\"late\":[]"));
}

#[test]
fn conditions_hold_offline_as_they_do_at_the_hub() {
    let venue = Venue::open();
    for (text, condition) in [
        ("alone", "not sees('net-2')".into()),
        ("close", format!("rssi('{}') > -60", mac(1))),
        ("zone", "within(48.125, 11.5, 100)".into()),
    ] {
        venue.add(text, json!({"node": mac(1), "where": condition}));
    }
    let mut guest = Guest::at(&venue);
    for (network, mark) in [(Network::Good, ""), (Network::Down, " *")] {
        venue.relay.play(network);
        for (lat, heard, expected) in [(48.125, &[(1, -70)][..], "alone zone"), (49.0, &[(1, -50), (2, -80)], "close")]
        {
            guest.position = Fields::from_iter([("lat", lat), ("lon", 11.5)]);
            assert_eq!(guest.sees(LATER, heard), format!("{expected}{mark}"));
        }
    }
}

#[test]
fn a_long_walk_leaves_a_bounded_cache_with_the_latest_content() {
    let venue = Venue::open();
    let rows = String::from_iter((0..300).map(|n| format!("{},text,stop{n}\n", mac(n))));
    venue.hub.ask("POST /v1/content.csv", format!("node,type,data\n{rows}")).ok();
    let mut guest = Guest::with(&venue, Options { is_trial: true, ..Options::default() }, "{}");
    (0..300).for_each(|n| assert_eq!(guest.sees(LATER, &[(n, -50), (1000 + n, -60)]), format!("stop{n}")));
    venue.relay.play(Network::Down);
    let mut guest = Guest::with(&venue, Options::default(), &guest.cache);
    assert_eq!([0, 100, 299].map(|n| guest.sees(LATER, &[(n, -50)])), ["*", "stop100 *", "stop299 *"]);
    let (position, mut now) = (Fields::new(), guest.millis);
    for _ in 0..400 {
        now += 301_000;
        let heard = serde_json::from_value(nodes(&[(299, -50)])).unwrap();
        guest.runtime.block_on(guest.nearby.look(heard, &position, Time::saturating(now))).unwrap();
    }
    let cache = serde_json::to_value(guest.nearby.changed_cache()).unwrap();
    assert_eq!(["provisions", "late"].map(|key| cache[key].as_array().unwrap().len()), [256, 300]);
}
