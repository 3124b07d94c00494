//! Uploads as OwnTracks, OsmAnd and Traccar Client make them.

use umfeld_tests::{Answer, Hub, Json, Sandbox, json, of_sensor};

const TIME: u64 = 1_700_000_000;

fn location(topic: &str) -> Json {
    json!({"_type": "location", "topic": topic, "tid": "jp", "tst": TIME, "lat": 48.1, "lon": 11.5, "vel": 36, "batt": 80})
}

/// The device of each position.
fn positions(hub: &Hub) -> Vec<String> {
    let mut devices =
        Vec::from_iter(of_sensor(&hub.history(""), "gps").iter().map(|fix| fix["device"].as_str().unwrap().into()));
    devices.sort();
    devices
}

#[test]
fn owntracks_is_stored_once_and_nothing_that_it_sends_blocks_its_queue() {
    let hub = Hub::start();
    let token = hub.token(json!({"device": "phone"}));
    let post = |password: &str, body: &str| {
        let request = hub.request("", "POST /v1/owntracks").basic_auth("jo", Some(password));
        Answer::to(request.header("X-Limit-U", "jo").header("X-Limit-D", "other").body(body.to_owned()))
    };
    let others = ["lwt", "waypoint", "waypoints", "status", "card", "steps", "new"];
    let others = others.map(|kind| json!({"_type": kind, "tst": TIME, "lat": 1, "lon": 2}));
    let entered = json!({"_type": "transition", "tst": TIME, "event": "enter", "desc": "Home", "lat": 1, "lon": 2});
    let unfixed = json!({"_type": "location", "tst": 0, "lat": 0, "lon": 0});
    for message in [location("a/b/c"), location("a/b/c"), entered, unfixed].into_iter().chain(others) {
        assert_eq!(post(&token, &message.to_string()).ok().text, "[]");
    }
    assert_eq!(post(&token, "").ok().text, "[]");
    let context = hub.get("/v1/devices/phone")["context"].take();
    assert_eq!(context["gps"]["values"], json!({"lat": 48.1, "lon": 11.5, "speed_mps": 10.0}));
    assert_eq!(context["battery"]["values"], json!({"level_pct": 80.0}));
    assert_eq!(context["region"]["values"], json!({"name": "Home", "inside": true}));
    assert_eq!(hub.history("").len(), 3);

    post(&token, r#"{"_type":"encrypted","data":"AAAA"}"#).is_refusal(400, "remove the app's encryption key");
    post("wrong", "").is_refusal(401, "unknown");
    post(&hub.token(json!({"name": "reader"})), "").is_refusal(403, "scope `write`");
}

#[test]
fn with_a_token_for_any_device_the_app_names_it() {
    let hub = Hub::start();
    let post = |query: &str| hub.request(&hub.admin, &format!("POST /v1/owntracks{query}"));
    let message = location("owntracks/c/topic").to_string();
    Answer::to(post("?u=x&d=y").header("X-Limit-U", "a").header("X-Limit-D", "header").body(message.clone())).ok();
    Answer::to(post("?u=b&d=query").body(message.clone())).ok();
    Answer::to(post("").body(message)).ok();
    hub.ask("GET /v1/osmand?id=van&lat=1&lon=2", "").ok();
    // The token is never taken for a name.
    hub.ask_as("", "POST /v1/osmand", format!("id={}&lat=1&lon=2", hub.admin)).is_refusal(400, "names no device");
    assert_eq!(positions(&hub), ["a-header", "b-query", "c-topic", "van"]);
}

#[test]
fn osmand_takes_the_token_wherever_an_app_can_put_it() {
    let hub = Hub::start();
    let token = hub.token(json!({"device": "phone"}));
    let form = format!("lat=48.1&lon=11.5&speed=19.44&timestamp={TIME}");
    let coords = json!({"latitude": 48.1, "longitude": 11.5, "speed": 10, "heading": -1});
    let json = json!({"device_id": token, "location": {"timestamp": "2023-11-14T22:13:20.000Z", "coords": coords}});
    let uploads = [
        (format!("GET /v1/osmand/{token}?id=1&{form}000"), String::new()),
        (format!("POST /v1/osmand/{token}"), format!("id=1&{form}")),
        (format!("POST /v1/osmand?token={token}"), format!("id=1&{form}")),
        (format!("POST /v1/osmand/?deviceid={token}&{form}"), String::new()),
        ("POST /v1/osmand".into(), format!("id={token}&{form}")),
        ("POST /v1/osmand".into(), json.to_string()),
    ];
    for (number, (route, body)) in uploads.iter().enumerate() {
        assert_eq!(hub.ask_as("", route, body).json()["duplicates"], u64::from(number > 0), "{route}");
    }
    hub.ask_as("", "POST /v1/osmand", format!("id=phone&{form}")).is_refusal(401, "unknown");
    hub.ask_as("", "POST /v1/osmand", &form).is_refusal(401, "/v1/osmand/TOKEN");
    hub.ask_as(&token, "GET /v1/osmand?lat=48,1&lon=11,5", "").is_refusal(400, "no number");
    hub.ask_as(&token, "GET /v1/osmand?lat=0&lon=0", "").ok();
    assert_eq!(positions(&hub), ["phone"]);
}

#[test]
fn the_agents_own_tracker_sinks_give_the_position_back() {
    let hub = Hub::start();
    let [first, second] = ["first", "second"].map(|device| hub.token(json!({"device": device})));
    let agent = Sandbox::new(&format!(
        "[sinks.a]\nurl = \"{0}/v1/owntracks\"\nformat = \"owntracks\"\nusername = \"jo\"\npassword = \"{first}\"\n\
         [sinks.b]\nurl = \"{0}/v1/osmand\"\nformat = \"osmand\"\ntoken = \"{second}\"",
        hub.url
    ));
    let fix =
        json!({"lat": 48.1, "lon": -11.5, "alt_m": 520.0, "speed_mps": 10.0, "heading_deg": 90.0, "accuracy_m": 4.0});
    let mut sent = json!({"sensor": "gps", "time": TIME, "values": fix});
    sent["values"]["battery_pct"] = json!(80);
    agent.feed("put", sent.to_string()).ok();
    agent.run("flush").ok();
    for device in ["first", "second"] {
        let context = hub.get(&format!("/v1/devices/{device}"))["context"].take();
        assert_eq!((&context["gps"]["values"], &context["gps"]["time"]), (&fix, &json!("2023-11-14T22:13:20.000Z")));
        assert_eq!(context["battery"]["values"]["level_pct"], 80.0);
    }
}
