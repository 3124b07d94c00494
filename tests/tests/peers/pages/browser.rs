//! Headless Chromium, driven through chromedriver.

use std::{process::Command, time::Duration};

use reqwest::blocking::Client;
use umfeld_client::Trust;
use umfeld_tests::{Answer, Json, Running, Sandbox, eventually, json};

pub struct Browser {
    http: Client,
    session: String,
    _driver: Running,
    _sandbox: Sandbox,
}

impl Browser {
    pub fn start() -> Self {
        let sandbox = Sandbox::without_config();
        let driver = sandbox.spawn(Command::new("chromedriver").arg("--port=0").env("TMPDIR", sandbox.path("")));
        let port = eventually("chromedriver", || {
            Some(driver.stdout().split_once("successfully on port ")?.1.split_once('.')?.0.to_owned())
        });
        let mut flags = vec!["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"];
        flags.extend(["--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"]);
        flags.extend(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        flags.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let http = Client::builder().use_preconfigured_tls(Trust::Pin([0; 32]).tls().with_no_client_auth());
        let http = http.no_proxy().timeout(Duration::from_secs(120)).build().unwrap();
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self { http, session, _driver: driver, _sandbox: sandbox };
        let logs = json!({"browser": "WARNING", "performance": "ALL"});
        let wishes = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": logs});
        let opened = browser.tell("", json!({"capabilities": {"alwaysMatch": wishes}}));
        browser.session += &format!("/{}", opened["sessionId"].as_str().unwrap());
        browser.resize(1280);
        browser
    }

    #[track_caller]
    pub fn tell(&self, path: &str, message: Json) -> Json {
        Answer::to(self.http.post(format!("{}{path}", self.session)).body(message.to_string())).json()["value"].take()
    }

    pub fn resize(&self, width: u32) {
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.tell("/goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": screen}));
    }

    pub fn open(&self, url: &str) {
        self.tell("/url", json!({"url": url}));
    }

    /// In the JavaScript, `$` finds an element and `$$` all.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Json {
        let finders = "const $ = (it) => document.querySelector(it), $$ = (it) => [...document.querySelectorAll(it)];";
        self.tell("/execute/sync", json!({"script": format!("{finders} return {expression}"), "args": []}))
    }

    #[track_caller]
    pub fn expect(&self, condition: &str) {
        eventually(condition, || (self.value(&format!("Boolean({condition})")) == true).then_some(()));
    }

    /// Clicks with the mouse, or drags if `by` is not 0. Unlike an element's id, a spot outlasts a refresh.
    #[track_caller]
    pub fn drag(&self, selector: &str, by: i32) {
        self.expect(&format!("document.readyState == 'complete' && $({selector:?})"));
        let spot = self.value(&format!(
            "[$({selector:?})].map((it) => (it.scrollIntoView({{block: 'center'}}), it.getBoundingClientRect()))
                .map((box) => [box.x + box.width / 2, box.y + box.height / 2].map(Math.round))[0]"
        ));
        let steps = json!([
            {"type": "pointerMove", "x": spot[0], "y": spot[1], "duration": 0},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "origin": "pointer", "x": by, "y": 0, "duration": 0},
            {"type": "pointerUp", "button": 0},
        ]);
        self.tell("/actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.drag(selector, 0);
    }

    /// A line break is the Enter key.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.expect(&format!("document.readyState == 'complete' && $({selector:?})"));
        let found = self.tell("/element", json!({"using": "css selector", "value": selector}));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.tell(&format!("/element/{id}/value"), json!({"text": text}));
    }

    #[track_caller]
    pub fn expect_no_sideways_scrolling(&self) {
        let excess = self.value("document.documentElement.scrollWidth - document.documentElement.clientWidth");
        assert_eq!(excess, 0, "{}", self.value("location.href"));
    }

    /// The console has no warning, and no request went elsewhere.
    #[track_caller]
    pub fn expect_clean(&self, origins: &[&str]) {
        assert_eq!(self.tell("/se/log", json!({"type": "browser"})), json!([]));
        let log = self.tell("/se/log", json!({"type": "performance"}));
        let events = log.as_array().unwrap().iter().map(|entry| entry["message"].as_str().unwrap().parse::<Json>());
        let asked =
            events.filter_map(|event| Some(event.unwrap()["message"]["params"]["request"]["url"].as_str()?.to_owned()));
        let asked = Vec::from_iter(asked.filter(|url| !url.starts_with("data:") && !url.starts_with("chrome")));
        let is_allowed = |url: &String| origins.iter().any(|origin| url.starts_with(origin));
        assert!(!asked.is_empty() && asked.iter().all(is_allowed), "{asked:?}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = self.http.delete(&self.session).send();
    }
}
