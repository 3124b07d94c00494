//! The built `umfeld-hub`, serving a data folder of its own on loopback.

use std::{
    env, fs,
    io::{BufRead, BufReader, Lines},
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use reqwest::blocking::{Client, RequestBuilder, Response};
use umfeld_client::Trust;

use crate::{Json, Ran, Running, Sandbox, eventually, json, json_lines};

/// `UMFELD_HUB_BIN` puts another build, such as a release, under test.
pub fn hub_program() -> PathBuf {
    let beside_tests = || env::current_exe().unwrap().ancestors().nth(2).unwrap().join("umfeld-hub-under-test");
    env::var_os("UMFELD_HUB_BIN").map_or_else(beside_tests, PathBuf::from)
}

pub struct Hub {
    /// `None` while it is down.
    pub running: Option<Running>,
    /// The data folder is `data` in it.
    pub sandbox: Sandbox,
    pub url: String,
    pub admin: String,
    pub pin: Option<String>,
    options: String,
    http: Option<Client>,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub text: String,
}

/// An open stream of server-sent events.
pub struct Events(Lines<BufReader<Response>>);

impl Hub {
    pub fn start() -> Self {
        Self::with("")
    }

    /// With further options of `serve`.
    pub fn with(options: &str) -> Self {
        Self::at("127.0.0.1:0", options)
    }

    /// Off loopback, only in a network namespace of the test's own.
    pub fn at(address: &str, options: &str) -> Self {
        let (sandbox, url, options) = (Sandbox::without_config(), address.into(), options.into());
        let mut hub = Self { running: None, sandbox, url, admin: String::new(), pin: None, options, http: None };
        hub.resume();
        hub
    }

    /// Starts it again, on the same port.
    pub fn resume(&mut self) {
        let address = self.url.rsplit('/').next().unwrap();
        let mut running = self.sandbox.spawn(&mut self.command(&format!("serve --listen {address} {}", self.options)));
        eventually("the hub to listen", || {
            assert!(running.child.try_wait().unwrap().is_none(), "the hub has ended");
            running.stderr().contains("listening on").then_some(())
        });
        let read = |name| fs::read_to_string(self.path(name)).unwrap();
        let (address, admin): (Json, _) = (read("address.json").parse().unwrap(), read("admin.token"));
        (self.url, self.admin) = (address["url"].as_str().unwrap().into(), admin.trim().into());
        self.pin = address["pin_sha256"].as_str().map(Into::into);
        let http = Client::builder().use_preconfigured_tls(self.trust().tls().with_no_client_auth());
        self.http = Some(http.no_proxy().timeout(Duration::from_secs(60)).build().unwrap());
        self.running = Some(running);
    }

    pub fn trust(&self) -> Trust {
        self.pin.as_ref().map_or(Trust::Pin([0; 32]), |pin| Trust::pin(pin).unwrap())
    }

    pub fn kill(&mut self) {
        self.running.take().unwrap().kill();
    }

    pub fn stop(&mut self) {
        self.running.take().unwrap().stop();
    }

    /// Once with a kill and once with a checkpoint, so that the state comes from the log and from the store.
    pub fn restart_both_ways(&mut self) {
        self.kill();
        self.resume();
        self.stop();
        self.resume();
    }

    /// In the data folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path("data").join(name)
    }

    /// `umfeld-hub` on this data folder, with these arguments, split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(hub_program());
        command.current_dir(self.sandbox.path("")).env_clear().stdin(Stdio::null());
        command.args(arguments.split_whitespace()).args(["--data-dir", "data"]);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.sandbox.spawn(&mut self.command(arguments)).wait()
    }

    /// `route` is such as `GET /healthz`. An empty token is left out.
    pub fn request(&self, token: &str, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        let request = self.http.as_ref().unwrap().request(method.parse().unwrap(), format!("{}{path}", self.url));
        if token.is_empty() { request } else { request.bearer_auth(token) }
    }

    pub fn ask_as(&self, token: &str, route: &str, body: impl ToString) -> Answer {
        Answer::to(self.request(token, route).body(body.to_string()))
    }

    /// As the admin, like the rest.
    pub fn ask(&self, route: &str, body: impl ToString) -> Answer {
        self.ask_as(&self.admin, route, body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Json {
        self.ask(&format!("GET {path}"), "").json()
    }

    /// Gives the receipt.
    #[track_caller]
    pub fn upload(&self, records: &[Json]) -> Json {
        self.ask("POST /v1/records", String::from_iter(records.iter().map(|record| format!("{record}\n")))).json()
    }

    #[track_caller]
    pub fn history(&self, query: &str) -> Vec<Json> {
        json_lines(&self.ask(&format!("GET /v1/records?{query}"), "").ok().text)
    }

    /// Gives the secret.
    #[track_caller]
    pub fn token(&self, client: Json) -> String {
        self.ask("POST /v1/tokens", client).json()["token"].as_str().unwrap().into()
    }

    /// Gives the id.
    #[track_caller]
    pub fn subscribe(&self, token: &str, terms: Json) -> String {
        self.ask_as(token, "POST /v1/subscriptions", terms).json()["id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn publish(&self, topic: &str, properties: Json) {
        self.ask("POST /v1/events", json!({"topic": topic, "properties": properties})).ok();
    }

    #[track_caller]
    pub fn listen(&self, token: &str, id: &str, last_event_id: Option<u64>) -> Events {
        let request = self.request(token, &format!("GET /v1/subscriptions/{id}/events"));
        Events::open(last_event_id.into_iter().fold(request, |request, seen| request.header("Last-Event-ID", seen)))
    }
}

impl Answer {
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self { status: response.status().as_u16(), text: response.text().unwrap() }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!((200..300).contains(&self.status), "{self:?}");
        self
    }

    #[track_caller]
    pub fn json(self) -> Json {
        self.ok().text.parse().unwrap()
    }

    #[track_caller]
    pub fn is_refusal(&self, status: u16, cause: &str) {
        let error = self.text.parse::<Json>().ok().and_then(|problem| Some(problem["error"].as_str()?.to_owned()));
        assert!(
            self.status == status && error.is_some_and(|error| error.contains(cause)),
            "no {status} {cause:?}: {self:?}"
        );
    }
}

impl Events {
    #[track_caller]
    pub fn open(request: RequestBuilder) -> Self {
        Self(BufReader::new(request.send().unwrap().error_for_status().unwrap()).lines())
    }
}

/// Each event's id and data. It ends with the stream, and fails after some quiet keep-alives.
impl Iterator for Events {
    type Item = (u64, Json);

    fn next(&mut self) -> Option<Self::Item> {
        let (mut id, mut comments) = (0, 0);
        loop {
            match self.0.next()?.ok()?.split_once(':') {
                Some(("id", value)) => id = value.trim().parse().unwrap(),
                Some(("data", value)) => return Some((id, value.parse().unwrap())),
                Some(("", _)) => comments += 1,
                _ => {}
            }
            assert!(comments < 4, "no event came");
        }
    }
}
