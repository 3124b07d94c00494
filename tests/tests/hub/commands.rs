//! `umfeld subscribe` and `umfeld publish`.

use std::{
    io::{BufRead, BufReader, Write},
    ops::Range,
    process::{Command, Stdio},
};

use umfeld_tests::{Hub, Json, Receiver, Reply, Sandbox, eventually, json, json_lines};

/// A device whose config sends to the hub, with the token of `name`.
fn enrolled(hub: &Hub, name: &str) -> Sandbox {
    let pin = hub.pin.as_ref().map(|pin| format!("pin_sha256 = '{pin}'")).unwrap_or_default();
    let sandbox = Sandbox::new(&format!("[sinks.hub]\nurl = '{}/v1/records'\ntoken_file = 'token'\n{pin}", hub.url));
    sandbox.write("token", hub.token(json!({"device": name})));
    sandbox
}

fn as_admin(hub: &Hub, arguments: &str) -> Command {
    let mut command = hub.sandbox.command(arguments);
    command.envs([("UMFELD_HUB", &hub.url), ("UMFELD_TOKEN", &hub.admin)]);
    command
}

fn lines(numbers: Range<u64>) -> String {
    numbers.map(|n| format!("{}\n", json!({"topic": "t", "properties": {"n": n}}))).collect()
}

fn numbers(printed: &str) -> Vec<u64> {
    json_lines(printed).iter().map(|line| line["properties"]["n"].as_u64().unwrap()).collect()
}

#[test]
fn enrolled_devices_need_no_option_and_a_single_run_leaves_nothing() {
    let hub = Hub::with("--tls");
    let [ann, bob] = ["ann", "bob"].map(|name| enrolled(&hub, name));
    let counting = ann.start("subscribe door/* --where open --max-repeats 1 --notify-false --count 2");
    let endless = bob.start("subscribe door/#");
    [&counting, &endless].iter().for_each(|running| running.await_message("listening to"));
    bob.run(r#"publish door/a open=true n=1 by=007 --data {"any":[1]} --to ann"#).ok();
    bob.run("publish door/a open=true n=2").ok();
    bob.run("publish door/a open=false n=3").ok();
    let told = counting.wait().records();
    let expected = json!({"topic": "door/a", "matched": true, "time": told[0]["time"], "from": "bob",
        "properties": {"open": true, "n": 1, "by": "007"}, "data": {"any": [1]}});
    assert_eq!((&told[0], &told[1]["matched"], told.len()), (&expected, &json!(false), 2));
    eventually("both lines", || (endless.stdout().lines().count() == 2).then_some(()));
    assert_eq!(numbers(&endless.stop().stdout), [2, 3]);
    assert_eq!(hub.get("/v1/subscriptions"), json!([]));
}

#[test]
fn with_keep_the_same_command_goes_on_where_it_left_off() {
    let hub = Hub::start();
    let (ann, command) = (enrolled(&hub, "ann"), "subscribe t --offline keep --keep-for 90m --max-age 1h");
    let first = ann.start(command);
    first.await_message("listening to");
    ann.feed("publish", lines(0..10_000)).ok();
    eventually("a line", || (!first.stdout().is_empty()).then_some(()));
    let mut printed = first.stop().stdout;
    ann.feed("publish", lines(10_000..10_003)).ok();
    printed += &ann.run(&format!("{command} --count {}", 10_002 - printed.lines().count())).ok().stdout;
    let listed = ann.run("subscribe --list").records();
    assert_eq!((listed.len(), &listed[0]["stored"], &listed[0]["keep_for"]), (1, &json!(1), &json!("1h 30m")));
    let id = listed[0]["id"].as_str().unwrap();
    let last = ann.start(&format!("subscribe --resume {id}"));
    eventually("a line", || (!last.stdout().is_empty()).then_some(()));
    ann.run(&format!("subscribe --remove {id}")).ok();
    printed += &last.wait().fails_with("no such subscription").stdout;
    assert_eq!(numbers(&printed), Vec::from_iter(0..10_003));
}

#[test]
fn both_work_in_a_pipe_that_trickles_and_then_closes() {
    let hub = Hub::start();
    let mut subscriber = as_admin(&hub, "subscribe t").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    eventually("it to listen", || (hub.get("/v1/subscriptions")[0]["away"] == false).then_some(()));
    let mut publisher = hub.sandbox.spawn(as_admin(&hub, "publish").stdin(Stdio::piped()));
    let mut input = publisher.child.stdin.take().unwrap();
    input.write_all(lines(0..1).as_bytes()).unwrap();
    assert_eq!(numbers(&BufReader::new(subscriber.stdout.take().unwrap()).lines().next().unwrap().unwrap()), [0]);
    input.write_all(lines(1..2).trim_end().as_bytes()).unwrap();
    drop(input);
    publisher.wait().ok();
    assert!(subscriber.wait().unwrap().success());
    assert_eq!(hub.get("/v1/subscriptions"), json!([]));
}

#[test]
fn publishing_stops_at_a_bad_line_and_names_it() {
    let hub = Hub::start();
    let (ann, id) = (enrolled(&hub, "ann"), hub.subscribe(&hub.admin, json!({"topic": "t"})));
    for (bad, cause) in [
        (r#"{"topic":"a/*"}"#, "wildcard"),
        (r#"{"topic":"device/ann"}"#, "only the hub"),
        (r#"{"\u001b[2J":1}"#, r"unknown field `\u{1b}[2J`"),
        (&"x".repeat(2 << 20), "limit of 1 MiB"),
    ] {
        let input = format!("\u{feff}{}\r\n{bad}\n{}", lines(0..5), lines(5..9));
        ann.feed("publish", input).fails_with("stopped at line 7").fails_with(cause);
    }
    ann.feed("publish --to nobody", lines(0..1)).ok();
    assert_eq!(hub.get(&format!("/v1/subscriptions/{id}"))["stored"], 4 * 5);
}

#[test]
fn options_name_the_hub_and_a_sinks_token_goes_to_no_other() {
    let (hub, other) = (Hub::with("--tls"), Receiver::start());
    other.answer_always(Reply::status(404));
    let (ann, url) = (enrolled(&hub, "ann"), hub.url.as_str());
    ann.run(&format!("publish t --hub {}", other.url)).fails_with("no token for this hub");
    ann.run(&format!("publish t --hub {url}/")).ok();
    assert!(other.requests().is_empty());

    let run = |options: &str| hub.sandbox.run(&format!("subscribe --token-file data/admin.token {options}"));
    run("--list").fails_with("no hub is known");
    run("--list --where a").fails_with("cannot be used with");
    run(&format!("--list --hub {url}")).fails_with("no trusted authority");
    run(&format!("--list --hub {url} --ca data/admin.token")).fails_with("no PEM certificate");
    let webhook = format!("t --webhook {} --client ann --hub {url}", other.url);
    let made = [format!("--pin {}", hub.pin.as_ref().unwrap()), "--ca data/tls.pem".into()]
        .map(|trust| run(&format!("{webhook} {trust}")).records().remove(0)["id"].take());
    let listed = Json::from(ann.run("subscribe --list").records());
    assert_eq!(([&made[0], &made[1]], &listed[0]["offline"]), ([&listed[0]["id"]; 2], &json!("keep")));
}
