//! The APK's own arm64 library under qemu-user, called through JNI, on musl made to look like bionic.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Child, Stdio},
    sync::{LazyLock, mpsc},
    thread,
    time::Duration,
};

use umfeld_tests::{Json, eventually, json, of_sensor};

use crate::{
    apk::PLAIN,
    like_android::{LikeAndroid, MOZILLA_ROOT, endpoint},
    tools::{printed, python_fixture, scratch},
};

static JVM: LazyLock<PathBuf> = LazyLock::new(|| {
    printed(python_fixture("build_jvm.py").arg(scratch("jvm")));
    scratch("jvm")
});

/// A phone that is awake and online, whose owner agrees to the config that was pushed.
struct Phone {
    jvm: Child,
    lines: mpsc::Receiver<String>,
    config: String,
    _surroundings: LikeAndroid,
}

fn facts() -> Json {
    json!({"sdk": 26, "exempt": true, "screen_on": true})
}

/// The action of a screen's button to agree.
fn agreement(part: &Json) -> Option<&Json> {
    match part {
        Json::Object(fields) if fields.contains_key("agree") => Some(part),
        Json::Object(fields) => fields.values().find_map(agreement),
        _ => part.as_array()?.iter().find_map(agreement),
    }
}

impl Phone {
    fn open(config: &str) -> Self {
        let mut phone = Self::boot(config, |folder| fs::create_dir(folder));
        phone.open_core();
        phone
    }

    fn boot(config: &str, make_folder: fn(&Path) -> io::Result<()>) -> Self {
        let surroundings = LikeAndroid::new("");
        let folder = surroundings.sandbox.path("no_backup");
        make_folder(&folder).unwrap();
        let mut command = surroundings.emulate(&*JVM);
        let mut jvm =
            command.args([PLAIN.library(), folder]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, lines)) = (BufReader::new(jvm.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { jvm, lines, config: config.into(), _surroundings: surroundings }
    }

    fn open_core(&mut self) {
        self.command(&format!("open {}", facts()));
    }

    fn command(&mut self, line: &str) {
        writeln!(self.jvm.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn tell(&mut self, event: Json) {
        self.command(&format!("tell {event}"));
    }

    /// Waits for a line with this text, and leaves the orders before it undone.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        eventually(text, || self.lines.try_iter().find(|line| line.contains(text)))
    }

    /// Carries out orders until `is_done`, which sees each.
    #[track_caller]
    fn run_until(&mut self, what: &str, mut is_done: impl FnMut(&str) -> bool) {
        eventually(what, || {
            let Ok(line) = self.lines.try_recv() else {
                // A timer that rings early does no harm.
                self.tell(json!({"event": "timer"}));
                thread::sleep(Duration::from_millis(50));
                return None;
            };
            let order = line.strip_prefix("order ").unwrap_or_else(|| panic!("{line}")).parse().unwrap();
            self.answer(&order).into_iter().for_each(|event| self.tell(event));
            is_done(&line).then_some(())
        })
    }

    fn answer(&self, order: &Json) -> Option<Json> {
        let data = |data: Json| json!({"event": "data", "call": order["call"], "data": data});
        Some(match (order["do"].as_str()?, order["probe"].as_str()) {
            ("crash", _) => panic!("{order}"),
            ("start", Some("facts.read" | "facts.watch")) => data(facts()),
            ("start", Some("network.watch")) => data(json!({"id": 1, "validated": true})),
            ("close", _) => json!({"event": "closed", "call": order["call"]}),
            ("read", _) if order["source"]["from"] == "pushed" => {
                json!({"event": "read", "source": order["source"], "bytes": self.config})
            }
            ("read", _) => json!({"event": "read", "source": order["source"]}),
            ("show", _) => json!({"event": "tap", "action": agreement(order)?}),
            ("start_service", _) => json!({"event": "service_started", "start": 1, "cause": order["cause"]}),
            ("foreground", _) => json!({"event": "foreground", "types": order["types"], "allowed": true}),
            _ => return None,
        })
    }
}

impl Drop for Phone {
    fn drop(&mut self) {
        _ = self.jvm.kill();
        _ = self.jvm.wait();
    }
}

#[test]
#[ignore = "needs the cross toolchain and user namespaces"]
fn the_core_starts_gives_orders_and_refuses_a_stopped_handle() {
    let mut phone = Phone::open("");
    phone.expect("facts.watch");
    phone.command("tell {");
    phone.expect("thrown Rust error: not an event");
    phone.command("stop");
    phone.tell(json!({"event": "timer"}));
    phone.expect("thrown Rust error: the core with handle 1 is not running");

    drop(phone.jvm.stdin.take());
    assert!(phone.jvm.wait().unwrap().success());
}

#[test]
#[ignore = "needs the cross toolchain and user namespaces"]
fn a_panic_is_unwound_and_reported_to_java() {
    let mut phone = Phone::boot("", |folder| fs::create_dir(folder));
    phone.command("break clocks");
    phone.open_core();
    let crash = phone.expect(r#""do":"crash""#);
    assert!(crash.contains("called `Result::unwrap()`"), "{crash}");
    phone.tell(json!({"event": "timer"}));
    phone.expect("thrown Rust error: the core with handle 1 is not running");
}

#[test]
#[ignore = "needs the cross toolchain and user namespaces"]
fn an_unreadable_folder_is_named_to_java() {
    let mut phone = Phone::boot("", |folder| symlink(folder, folder));
    phone.open_core();
    let crash = phone.expect(r#""do":"crash""#);
    assert!(crash.contains(r#""why":"cannot read "#) && crash.contains("deployment.json: "), "{crash}");
    phone.tell(json!({"event": "timer"}));
    phone.expect("thrown Rust error: the core with handle 1 is not running");
}

#[test]
#[ignore = "needs the cross toolchain and user namespaces"]
fn it_collects_and_delivers_over_tls_to_a_name_without_etc() {
    let (receiver, authority) = endpoint("study");
    let config = format!("{}ca = '''\n{authority}'''\n[sensors.memory]\nevery = '1s'", receiver.sink("2s"));
    let mut phone = Phone::open(&config);
    phone.tell(json!({"event": "shown"}));
    phone.run_until("a reading to arrive", |_| !of_sensor(&receiver.records(), "memory").is_empty());
    assert!(of_sensor(&receiver.records(), "memory")[0]["values"]["total_bytes"].as_u64() > Some(1 << 20));
}

#[test]
#[ignore = "needs the cross toolchain and user namespaces"]
fn it_has_mozillas_roots() {
    for (authority, verdict) in [(MOZILLA_ROOT, "BadSignature"), ("study", "UnknownIssuer")] {
        let (receiver, _) = endpoint(authority);
        let mut phone = Phone::open(&format!("{}[sensors.memory]\nevery = '1s'", receiver.sink("2s")));
        phone.tell(json!({"event": "shown"}));
        phone.run_until("the status screen to name the verdict", |order| order.contains(verdict));
        assert!(receiver.requests().is_empty());
    }
}
