//! The clients for nearby content, against the real hub.

mod command;
mod library;
mod relay;

use relay::Relay;
use umfeld_tests::{Hub, Json, json};

struct Venue {
    hub: Hub,
    relay: Relay,
    /// That of the device `guest`.
    token: String,
}

fn mac(n: u32) -> String {
    let [_, a, b, c] = n.to_be_bytes();
    format!("02:00:00:{a:02x}:{b:02x}:{c:02x}")
}

fn nodes(heard: &[(u32, i32)]) -> Json {
    heard.iter().map(|&(n, signal)| json!({"mac": mac(n), "ssid": format!("net-{n}"), "rssi_dbm": signal})).collect()
}

impl Venue {
    fn open() -> Self {
        let hub = Hub::start();
        Self { relay: Relay::to(&hub.url), token: hub.token(json!({"device": "guest"})), hub }
    }

    /// Gives the rule's path.
    fn add(&self, text: &str, mut rule: Json) -> String {
        rule["items"] = json!([{"type": "text", "data": text}]);
        format!("/v1/content/{}", self.hub.ask("POST /v1/content", rule).json()["id"].as_str().unwrap())
    }

    /// For each hit, its node and whether it was live.
    fn hits(&self) -> Vec<(String, bool)> {
        let hit = |hit: &Json| (hit["values"]["node"].as_str().unwrap().into(), hit["values"]["live"] == true);
        self.hub.history("device=guest").iter().map(hit).collect()
    }
}
