//! The pages, as far as they need no browser.

mod content;

use reqwest::{
    Url,
    blocking::{Client, RequestBuilder, Response},
    redirect::Policy,
};
use umfeld_tests::{Answer, Events, Hub, json};

use crate::record;

const ODD: &str = r#"<img src=x>"'&/../?#%2e"#;

/// A browser's cookie. It follows no redirection.
struct Session<'a> {
    hub: &'a Hub,
    http: Client,
    cookie: String,
}

impl<'a> Session<'a> {
    fn without_login(hub: &'a Hub) -> Self {
        let http = Client::builder().use_preconfigured_tls(hub.trust().tls().with_no_client_auth());
        Self { hub, http: http.no_proxy().redirect(Policy::none()).build().unwrap(), cookie: String::new() }
    }

    fn new(hub: &'a Hub, token: &str) -> Self {
        let session = Self::without_login(hub);
        let answer = session.form("/login", &[("token", token)]).send().unwrap();
        Self { cookie: header(&answer, "set-cookie").split(';').next().unwrap().into(), ..session }
    }

    fn request(&self, path: &str) -> RequestBuilder {
        self.http.get(format!("{}{path}", self.hub.url)).header("cookie", &self.cookie).header("accept", "text/html")
    }

    fn form(&self, path: &str, pairs: &[(&str, &str)]) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.hub.url)).header("cookie", &self.cookie).body(encoded(pairs))
    }

    fn get(&self, path: &str) -> Answer {
        Answer::to(self.request(path))
    }

    fn post(&self, path: &str, pairs: &[(&str, &str)]) -> Answer {
        Answer::to(self.form(path, pairs))
    }
}

fn encoded(pairs: &[(&str, &str)]) -> String {
    Url::parse_with_params("x:", pairs).unwrap().query().unwrap_or_default().into()
}

fn header<'a>(answer: &'a Response, name: &str) -> &'a str {
    answer.headers()[name].to_str().unwrap()
}

#[track_caller]
fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    page.split_once(start).unwrap_or_else(|| panic!("no {start} in {page}")).1.split_once(end).unwrap().0
}

#[track_caller]
fn shows(answer: Answer, status: u16, words: &str) -> String {
    let is_page = answer.text.starts_with("<!DOCTYPE html>");
    assert!(answer.status == status && is_page && answer.text.contains(words), "no {status} {words:?}: {answer:?}");
    answer.text
}

#[test]
fn a_session_outlasts_a_restart_and_ends_with_a_logout_or_its_token() {
    let mut hub = Hub::with("--tls");
    let stranger = Session::without_login(&hub);
    for page in ["/device?id=a", "/device/gaps", "/enrolment", "/configs/edit", "/subscriptions/events", "/tokens"] {
        assert!(header(&stranger.request(page).send().unwrap(), "location").starts_with("/login?next="), "{page}");
    }
    shows(stranger.get("/login"), 200, "admin.token");
    shows(stranger.post("/login", &[("token", "guess")]), 401, "The token is unknown");
    for (next, taken) in [("/tokens?q=a", "/tokens?q=a"), ("//a.invalid", "/"), ("/\\a.invalid", "/"), ("/\t/a", "/")] {
        let answer = stranger.form("/login", &[("token", &hub.admin), ("next", next)]).send().unwrap();
        assert_eq!(header(&answer, "location"), taken);
        let cookie = header(&answer, "set-cookie");
        assert!(cookie.ends_with("Max-Age=604800; HttpOnly; SameSite=Lax; Secure") && !cookie.contains(&hub.admin));
    }
    let cookie = Session::new(&hub, &hub.admin).cookie;
    hub.restart_both_ways();
    let admin = Session { cookie, ..Session::without_login(&hub) };
    shows(admin.get("/"), 200, "No device has reported yet");
    assert_eq!(admin.get("/v1/devices").status, 401);

    let made = shows(admin.post("/tokens", &[("name", "guest"), ("scope", "read")]), 200, "only this once");
    let guest = Session::new(&hub, between(&made, r#"class="secret">"#, "<"));
    shows(guest.get("/"), 200, "guest");
    admin.post("/tokens/revoke", &[("name", "guest")]);
    assert_eq!(guest.get("/").status, 303);
    admin.post("/logout", &[]);
    assert_eq!(admin.get("/").status, 303);
}

#[test]
fn no_other_site_can_post_and_errors_are_pages() {
    let hub = Hub::start();
    let admin = Session::new(&hub, &hub.admin);
    let make = |name, value: &str| Answer::to(admin.form("/tokens", &[("name", "new")]).header(name, value));
    for (name, value) in [("sec-fetch-site", "same-site"), ("origin", "http://127.0.0.1:1"), ("origin", "null")] {
        shows(make(name, value), 403, "another site");
    }
    shows(make("origin", &hub.url), 200, "only this once");
    shows(make("sec-fetch-site", "same-origin"), 409, r#"value="new""#);
    shows(admin.get("/nowhere"), 404, "Log out");
    shows(admin.get("/logout"), 405, "method");
    shows(admin.get("/device?id=a&from=soon"), 400, "not a time");
    shows(admin.post("/subscriptions", &[("topic", "a"), ("where", "n <")]), 400, r#"value="n &lt;""#);
    let page = admin.request("/").send().unwrap();
    let policy = header(&page, "content-security-policy");
    assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
    assert!(!policy.contains("unsafe") && !policy.contains("http"));
    assert_eq!(header(&page, "referrer-policy"), "same-origin");
    hub.run("serve --tiles https://a.invalid/map.png").fails_with("{z}");
}

#[test]
fn pages_show_no_more_than_the_token_may_see() {
    let hub = Hub::start();
    let status = |seq, at, state| {
        record("a", seq, at, "status", json!({"subject": "cpu", "state": state, "reason": "classified", "every_s": 1}))
    };
    let mut scan = record("a", 1, -3, "wifi", json!({"lat": 48.1234, "lon": 11.5}));
    scan["nodes"] = json!([{"mac": "02:00:00:00:00:01", "ssid": "at-home", "rssi_dbm": -40}]);
    let fix = record("a", 2, -2, "gps", json!({"lat": 48.1234, "lon": 11.5, "speed_mps": 3}));
    let cpu = record("a", 5, -1, "cpu", json!({"cores": 2}));
    hub.upload(&[status(3, -60, "failed"), scan, fix, cpu, record("b", 1, 0, "cpu", json!({"cores": 4}))]);
    let everything = |session: &Session| {
        let pages = ["/", "/device?id=a", "/device/table?id=a", "/device/gaps?id=a"];
        pages.map(|page| session.get(page).ok().text).concat()
    };
    let token = hub.token(json!({"name": "coy", "hide": ["gps.*", "ssid", "reason"]}));
    let (admin, coy) = (Session::new(&hub, &hub.admin), Session::new(&hub, &token));
    let (all, some) = (everything(&admin), everything(&coy));
    for secret in ["at-home", "48.1234", "speed_mps", "classified", "id=\"map\"", "Erase"] {
        assert!(all.contains(secret) && !some.contains(secret), "{secret}");
    }
    assert!(some.contains("02:00:00:00:00:01") && !coy.get("/?q=failed").text.contains("id=a"));
    for page in ["/tokens", "/enrolment", "/configs", "/configs/edit?for=default", "/device/erase?id=a"] {
        shows(coy.get(page), 403, "`admin`");
    }
    let forms = ["/tokens", "/tokens/revoke", "/enrolment", "/enrolment/revoke", "/device/erase"];
    for form in forms.into_iter().chain(["/configs/edit", "/configs/remove", "/configs/move"]) {
        shows(coy.post(form, &[("id", "a"), ("name", "a")]), 403, "`admin`");
    }
    let own = Session::new(&hub, &hub.token(json!({"device": "b"})));
    assert!(!shows(own.get("/"), 200, "id=b").contains("id=a"));
    for page in ["/device?id=a", "/device/table?id=a", "/device/gaps?id=a", "/device/erase?id=a"] {
        shows(own.get(page), 403, "is for the device");
    }

    let id = hub.subscribe(&token, json!({"topic": "device/a"}));
    assert_eq!(own.get(&format!("/subscriptions/events?id={id}")).status, 404);
    let mut tail = Events::open(coy.request(&format!("/subscriptions/events?id={id}")));
    hub.upload(&[record("a", 6, 0, "cpu", json!({"cores": 8}))]);
    let heard = tail.next().unwrap().1.to_string();
    assert!(heard.contains("cpu.cores") && !heard.contains("48.1234"));
    assert_eq!(hub.get(&format!("/v1/subscriptions/{id}"))["stored"], 1);
    coy.post("/logout", &[]);
    hub.upload(&[record("a", 7, 0, "cpu", json!({"cores": 9}))]);
    assert_eq!(tail.next(), None);
}

#[test]
fn a_line_breaks_at_a_gap_whose_reason_is_on_the_page_and_in_the_table() {
    let hub = Hub::start();
    let status = |seq, at, state| {
        record("a", seq, at, "status", json!({"subject": "t", "state": state, "reason": "unplugged", "every_s": 10}))
    };
    let readings = (0..100).chain(103..200).map(|n| record("a", n, n as i64 * 10 - 2000, "t", json!({"c": n})));
    let statuses = [status(900, -2000, "working"), status(901, -1005, "absent"), status(902, -975, "working")];
    hub.upload(&Vec::from_iter(readings.chain(statuses)));
    let admin = Session::new(&hub, &hub.admin);
    let lines = |range: &str| {
        let page = admin.get(&format!("/device?id=a&last={range}")).ok().text;
        (between(&page, r#"class="line" d=""#, "\"").matches('M').count(), page.contains("absent: unplugged"))
    };
    assert_eq!(["1h", "20m", "15m"].map(lines), [(2, true), (2, true), (1, false)]);
    let table = admin.get("/device/gaps?id=a&last=20m").ok().text;
    assert!(table.lines().count() == 2 && table.contains("absent: unplugged"), "{table}");
    assert_eq!(admin.get("/device/table?id=a&sensor=t").ok().text.lines().count(), 1 + 197);
}

#[test]
fn names_stay_text_and_an_erasure_needs_the_name() {
    let hub = Hub::start();
    let admin = Session::new(&hub, &hub.admin);
    let told = |subject, state| json!({"subject": subject, "state": state, "reason": ODD, "remedy": ODD, "every_s": 1});
    let mut scan = record(ODD, 1, -1, ODD, json!({ODD: 1, "lat": 1, "lon": 2}));
    scan["nodes"] = json!([{"mac": ODD, "ssid": ODD, "kind": ODD}]);
    let statuses = [told(ODD, ODD), told("config", ODD), told("agent", "paused")];
    let statuses = (3..).zip(statuses).map(|(seq, values)| record(ODD, seq, -50, "status", values));
    let mark = record(ODD, 2, -1, "mark", json!({"text": ODD, "lat": 1, "lon": 2}));
    hub.upload(&Vec::from_iter(statuses.chain([scan, mark])));
    hub.token(json!({"device": ODD, "hide": [ODD]}));
    let id = hub.subscribe(&hub.admin, json!({"topic": "<img src=x>", "where": "a = '<img src=x>'", "client": ODD}));
    let group = format!("group:{ODD}");
    assert_eq!(admin.post("/configs/edit", &[("for", &group), ("text", "# </textarea><img src=x>")]).status, 303);
    let sheet = admin.post("/enrolment", &[("labels", "<img src=x>"), ("group", ODD)]).ok().text;
    let query = encoded(&[("id", ODD), ("sensor", ODD), ("q", ODD), ("for", &group)]);
    let searched = ["/", "/device", "/device/erase", "/configs/edit"].map(|page| format!("{page}?{query}"));
    let lists = ["/", "/tokens", "/subscriptions", "/enrolment", "/configs"].map(String::from);
    let pages = searched.into_iter().chain(lists).chain([format!("/subscriptions/tail?id={id}")]);
    for page in pages.map(|page| admin.get(&page).ok().text).chain([sheet]) {
        assert!(page.contains("&lt;img src=x") && !page.contains("<img src=x"), "{page}");
    }
    let table = admin.request(&format!("/device/table?{query}")).send().unwrap();
    let file = between(header(&table, "content-disposition"), "filename=\"", ".csv\"");
    assert!(file.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{file}");

    shows(admin.post("/device/erase", &[("id", ODD), ("name", "other")]), 400, "not the device");
    shows(admin.post("/device/erase", &[("id", ODD), ("name", ODD)]), 200, "Erased");
    shows(admin.get(&format!("/device?{query}")), 404, "no device");
}

#[test]
fn a_link_leads_from_the_sheet_to_a_device_whose_rollout_shows() {
    let hub = Hub::start();
    let (admin, participant) = (Session::new(&hub, &hub.admin), Session::without_login(&hub));
    shows(admin.post("/configs/edit", &[("for", "default"), ("text", "a = 1\r\nb =")]), 400, "Line 2");
    admin.post("/configs/edit", &[("for", "default"), ("text", "[sensors.cpu]\r\n")]);
    assert_eq!(hub.get("/v1/configs/default")["text"], "[sensors.cpu]\n");
    let sheet = shows(admin.post("/enrolment", &[("labels", "P01..P03")]), 200, "3 new links");
    let code = between(&sheet, "/enrol/", "<");
    for _ in 0..2 {
        shows(participant.get(&format!("/enrol/{code}")), 200, "umfeld://enrol");
    }
    let welcome = hub.ask_as("", "POST /v1/enrol", json!({"code": code, "secret": "sixteen characters"})).json();
    shows(participant.get(&format!("/enrol/{code}")), 410, "has been used");
    assert_eq!(shows(admin.get("/enrolment?q=used"), 200, "id=P01").matches("<tr class").count(), 1);
    shows(admin.get("/configs"), 200, "1 pending");

    let version = hub.get("/v1/configs/default")["version"].as_str().unwrap().to_owned();
    let poll = format!("GET /v1/config?unused={version}&verdict=failed&reason=misspelt");
    hub.ask_as(welcome["token"].as_str().unwrap(), &poll, "").ok();
    for page in ["/?q=attention", "/device?id=P01", "/configs/edit?for=default"] {
        shows(admin.get(page), 200, "misspelt");
    }
    admin.post("/configs/move", &[("devices", "P01"), ("group", "pilot")]);
    shows(admin.get("/?q=pilot"), 200, "id=P01");
}

#[test]
fn a_large_fleet_comes_a_hundred_at_a_time() {
    let hub = Hub::start();
    hub.upload(&Vec::from_iter((0..250).map(|n| record(&format!("D{n:03}"), 1, 0, "cpu", json!({})))));
    let admin = Session::new(&hub, &hub.admin);
    let rows = |query| admin.get(&format!("/?{query}")).ok().text.matches("<tr class").count();
    assert_eq!(["", "page=3", "page=99", "page=-1", "q=d24", "q=nobody"].map(rows), [100, 50, 50, 100, 10, 0]);
}
