use reqwest::Url;
use umfeld_tests::{Answer, Hub, Json, json};

use super::{ODD, Session, between, encoded, header, shows};
use crate::record;

const BEACON: &str = "00112233-4455-6677-8899-aabbccddeeff:7:8";
const ROUTER: &str = "02:00:00:00:00:01";
const PIXEL: &str = "data:image/png;base64,iVBORw0KGgo=";

fn owner<'a>(hub: &'a Hub, name: &str, scopes: &[&str]) -> Session<'a> {
    Session::new(hub, &hub.token(json!({"name": name, "scopes": scopes})))
}

/// Gives the address that a form leads on to.
#[track_caller]
fn send(session: &Session, path: &str, pairs: &[(&str, &str)]) -> String {
    let answer = session.form(path, pairs).send().unwrap();
    assert_eq!(answer.status(), 303, "{}", answer.text().unwrap());
    header(&answer, "location").into()
}

/// The beacon under two addresses, and a weaker router.
fn hear(hub: &Hub, device: &str, seconds: i64) {
    let beacon = |mac, dbm| json!({"mac": mac, "uuid": &BEACON[..36], "major": 7, "minor": 8, "rssi_dbm": dbm});
    let mut scan = record(device, 1, seconds, "ble", json!({}));
    let router = json!({"mac": ROUTER, "name": ODD, "rssi_dbm": -70});
    scan["nodes"] = json!([router, beacon("42:00:00:00:00:01", -60), beacon("42:00:00:00:00:02", -45), {"mac": "odd"}]);
    hub.upload(&[scan]);
}

fn picks(page: &str) -> Vec<&str> {
    page.split(r#"name="pick" value=""#).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

#[test]
fn an_owner_picks_nodes_from_a_scan_and_walks_the_floor() {
    let hub = Hub::start();
    let venue = owner(&hub, "venue", &["content", "read"]);
    hear(&hub, "hand", -3);
    hear(&hub, "drawer", -3600);
    let hall = send(&venue, "/content", &[("name", "Hall")]);
    let listening = |device| format!("{hall}&device={device}");
    assert_eq!(picks(&shows(venue.get(&listening("hand")), 200, " s ago")), [BEACON, ROUTER]);
    assert!(picks(&shows(venue.get(&listening("drawer")), 200, "out of date")).is_empty());
    shows(venue.post(&hall, &[("node", "lobby"), ("label", "door")]), 400, r#"value="door""#);
    send(&venue, &hall, &[("node", "0200.0000.0099"), ("label", "door")]);
    send(&venue, "/content/rule", &[("place", "Hall"), ("type", "text"), ("data", "Hello"), ("active", "on")]);
    shows(venue.get("/content"), 200, "1 node not heard lately");
    shows(venue.get("/content/unheard"), 200, "door");
    assert!(!venue.get("/content/walk?device=hand").ok().text.contains("Hello"));

    send(&venue, &format!("{}&replace=02:00:00:00:00:99", listening("hand")), &[("node", ""), ("pick", BEACON)]);
    assert_eq!(hub.get("/v1/places")[0]["nodes"], json!([{"node": BEACON, "label": "door"}]));
    shows(venue.get("/content/unheard"), 200, "No node has been silent");
    let walk = shows(venue.get("/content/walk?device=hand"), 200, "Hello");
    assert!(between(&walk, r#"class="why""#, "</p>").contains("-45"), "{walk}");
    assert!(hub.history("sensor=nearby-hit").is_empty(), "a walk is no visit");

    for visitor in 1..=5 {
        shows(venue.get("/content/visits?place=Hall"), 200, "5 minutes<b>hidden");
        let beacon = json!({"uuid": &BEACON[..36], "major": 7, "minor": 8});
        hub.ask("POST /v1/nearby", json!({"nodes": [beacon], "visitor": visitor.to_string()})).ok();
    }
    shows(venue.get("/content/visits?place=Hall&every=hour"), 200, "5 minutes<b>5</b>");
}

#[test]
fn only_its_owner_and_the_admin_reach_a_place_or_rule() {
    let hub = Hub::start();
    let ([own, other], admin) =
        (["a", "b"].map(|name| owner(&hub, name, &["content"])), Session::new(&hub, &hub.admin));
    hear(&hub, "hand", 0);
    assert_eq!(header(&own.request("/").send().unwrap(), "location"), "/content");
    let place = send(&own, "/content", &[("name", "Hall")]);
    let fields = [("place", "Hall"), ("type", "text"), ("data", "secret"), ("active", "on")];
    send(&own, "/content/rule", &fields);
    let before = (hub.get("/v1/content"), hub.get("/v1/places"));
    let id = before.0[0]["id"].as_str().unwrap();
    let rule = format!("/content/rule?id={id}");
    let lists = ["", "/rules", "/table", "/unheard", "/visits"].map(|page| format!("/content{page}?owner=a"));
    let single = [place.clone(), place.replace('?', "/code?"), rule.clone(), format!("/content/visits?rule={id}")];
    for page in lists.iter().chain(&single) {
        shows(other.get(page), 403, "another owner");
        [&own, &admin].iter().for_each(|session| _ = session.get(page).ok());
    }
    for form in
        [&place, &rule, &lists[0], &lists[2], "/content/rule?owner=a", "/content/rule/switch", "/content/rule/remove"]
    {
        shows(other.post(form, &[&fields[..], &[("id", id), ("name", "Mine")]].concat()), 403, "another owner");
    }
    assert_eq!((hub.get("/v1/content"), hub.get("/v1/places")), before);
    assert!(!other.get("/content/rules").ok().text.contains("secret"));
    assert!(picks(&shows(own.get(&format!("{place}&device=hand")), 200, "With the scope")).is_empty());
    shows(
        Session::new(&hub, &hub.token(json!({"device": "own"}))).get("/content/walk?device=hand"),
        403,
        "for the device",
    );
    for refused in [own.get("/content/owners"), own.get("/content/app"), own.post("/content/app", &[])] {
        shows(refused, 403, "`admin`");
    }
    shows(admin.get("/content/owners"), 200, "owner=a");

    assert_eq!(
        send(&own, "/content/rule/switch", &[("id", id), ("to", "off"), ("next", "//a.invalid")]),
        "/content/rules"
    );
    shows(own.get(&place), 200, "Switch on");
    shows(own.post(&place, &[("remove", "place")]), 409, "has 1 rule");
    assert_eq!(send(&admin, "/content/rule/remove", &[("id", id)]), place);
    send(&own, &place, &[("remove", "place")]);
}

#[test]
fn a_places_page_is_public_and_its_content_stays_text() {
    let hub = Hub::start();
    let (venue, stranger) = (owner(&hub, "proprietor", &["content", "read"]), Session::without_login(&hub));
    hear(&hub, ODD, 0);
    let place = send(&venue, "/content", &[("name", ODD)]);
    send(&venue, &place, &[("pick", ROUTER), ("label", "<img src=x>backstage")]);
    let write = |items: &[(&'static str, &str)], more: &[(&str, &str)]| {
        let items = items.iter().flat_map(|&(kind, data)| [("type", kind), ("data", data)]);
        venue.post("/content/rule", &Vec::from_iter(items.chain([("place", ODD)]).chain(more.iter().copied())))
    };
    let refused = shows(write(&[("text", "</textarea><img src=x>"), ("url", "javascript:x")], &[]), 400, "Item 2: ");
    assert!(refused.contains("javascript:x</textarea>") && refused.matches("aria-invalid").count() == 1);
    shows(write(&[("image", "data:image/svg+xml;base64,AAAA")], &[]), 400, "Item 1: ");
    shows(write(&[("text", "a")], &[("where", "n <")]), 400, r#"value="n &lt;""#);
    let large = format!("data:image/png;base64,{}", "/".repeat(340_000));
    assert_eq!(write(&[("image", large.as_str()); 3], &[]).status, 303);
    assert_eq!(write(&[("text", "conditional")], &[("active", "on"), ("where", "a = '<img src=x>'")]).status, 303);
    let items =
        [("text", ODD), ("url", "https://a.invalid/\"><b"), ("image", "https://b.invalid/i.png"), ("image", PIXEL)];
    let ways = [("email", "a@b.invalid"), ("phone", "+49 30 123"), ("fbprofile", "venue"), ("twprofile", "@venue")];
    assert_eq!(write(&[items, ways].concat(), &[("active", "on")]).status, 303);

    let answer = stranger.request(&place.replace("/content/place?id=", "/p/")).send().unwrap();
    assert!(answer.status() == 200 && !answer.headers().contains_key("set-cookie"));
    let public = answer.text().unwrap();
    let all = |start| Vec::from_iter(public.split(start).skip(1).map(|rest| rest.split('"').next().unwrap()));
    let web = ["https://a.invalid/%22%3E%3Cb", "https://b.invalid/i.png"];
    let rest = ["mailto:a@b.invalid", "tel:+4930123", "https://facebook.com/venue", "https://x.com/venue"];
    assert_eq!((all("item\" href=\""), all(" src=\"")), ([&web[..], &rest].concat(), vec![PIXEL]));
    for secret in ["proprietor", ROUTER, "backstage", "conditional", "<script"] {
        assert!(!public.contains(secret), "{secret}");
    }
    let (code, visits) = (place.replace('?', "/code?"), format!("/content/visits?{}", encoded(&[("place", ODD)])));
    let pages = ["/content", "/content/rules", "/content/walk", &place, &code, &visits];
    for page in pages.map(|page| venue.get(page).ok().text).into_iter().chain([public, refused]) {
        assert!(page.contains("&lt;img src=x") && !page.contains("<img src=x"), "{page}");
    }
    shows(stranger.get("/p/0123456789abcdef"), 404, "no such place");
}

#[test]
fn a_table_comes_in_and_its_rules_are_listed_a_hundred_at_a_time() {
    let hub = Hub::start();
    let admin = Session::new(&hub, &hub.admin);
    let import =
        |rows: String| Answer::to(admin.form("/content/table?owner=a", &[]).body(format!("node,type,data\n{rows}")));
    shows(import("lobby,text,x".into()), 400, "Line 2");
    shows(import((0..250).map(|n| format!("0200000000{n:02x},text,Stand {n}\n")).collect()), 200, "Imported 250 rules");
    let pages = std::iter::successors(Some(admin.get("/content/rules?owner=a").text), |page| {
        Some(admin.get(&page.split_once(r#"rel="next" href=""#)?.1.split_once('"')?.0.replace("&amp;", "&")).text)
    });
    assert_eq!(Vec::from_iter(pages.map(|page| page.matches("<tr class").count())), [100, 100, 50]);
    let found =
        |wanted| admin.get(&format!("/content/rules?owner=a&q={wanted}")).ok().text.matches("<tr class").count();
    assert_eq!(["02-00-00-00-00-0A", "STAND+249", "nothing"].map(found), [1, 1, 0]);
    assert_eq!(admin.get("/content/table?owner=a").ok().text.lines().count(), 1 + 250);
}

#[test]
fn the_link_for_the_app_has_the_pin_and_a_token_that_only_looks_up() {
    let hub = Hub::with("--tls");
    let admin = Session::new(&hub, &hub.admin);
    let sheet = shows(admin.post("/content/app", &[]), 200, "<svg");
    let link =
        Url::parse(&format!("umfeld://nearby?{}", between(&sheet, "umfeld://nearby?", "<").replace("&amp;", "&")));
    let values = Json::from_iter(link.unwrap().query_pairs());
    assert_eq!((&values["hub"], &values["pin"]), (&json!(hub.url), &json!(hub.pin)));
    let token = values["token"].as_str().unwrap();
    hub.ask_as(token, "POST /v1/nearby", json!({"nodes": []})).ok();
    hub.ask_as(token, "GET /v1/content", "").is_refusal(403, "`content`");
    hub.ask_as(token, "GET /v1/records", "").is_refusal(403, "`read`");
    shows(admin.post("/content/app", &[]), 409, "There is a token named");
}
