//! `umfeld nearby` on the radios and a real hub, as an unprivileged user. It shares the boot of `everything`.

use std::{
    fs::{self, File},
    io::Read,
};

use umfeld_model::content::TAG_NAMESPACE;
use umfeld_tests::{Hub, Json, Sandbox, eventually, json, json_lines, lab};

fn texts(view: &Json) -> String {
    Vec::from_iter(view["items"].as_array().unwrap().iter().map(|item| item["data"].as_str().unwrap())).join(" ")
}

fn advertised() -> String {
    fs::read_to_string("/run/advertised").unwrap_or_default()
}

fn on_a_terminal(laptop: &Sandbox, arguments: &str) -> String {
    let (terminal, mut shown) = (nix::pty::openpty(None, None).unwrap(), Vec::new());
    assert!(laptop.command(arguments).stdout(terminal.slave).status().unwrap().success());
    // A terminal ends with an error.
    _ = File::from(terminal.master).read_to_end(&mut shown);
    String::from_utf8(shown).unwrap()
}

pub fn finds_content_and_advertises() {
    let hub = Hub::start();
    let sink =
        format!("[sinks.hub]\nurl = '{}/v1/records'\ntoken = '{}'\n", hub.url, hub.token(json!({"device": "a"})));
    let laptop = Sandbox::new(&format!("device = 'a'\n{sink}")).as_user(lab::USER);
    let publish = |options: &str| laptop.run(&format!("nearby publish {options}")).records().remove(0)["node"].take();
    assert_eq!(publish("--to lab-open --text open"), "02:1a:b0:00:00:01");
    publish("--to 00112233-4455-6677-8899-aabbccddeeff:1:42 --text beacon");
    let own = publish("--here --text laptop");
    assert_eq!(texts(&laptop.run("nearby").records()[0]), "open beacon");
    let shown = on_a_terminal(&laptop, "nearby");
    assert_eq!(["text      open", "text      beacon"].map(|line| shown.matches(line).count()), [1, 1], "{shown}");

    let advertiser = laptop.start("nearby advertise eighteen-and-four-more");
    let line = eventually("the advertisement", || Some(advertised()).filter(|line| line.contains('/')));
    let frame = format!("0303aafe1716aafe00ee{TAG_NAMESPACE}{}0000", &own.as_str().unwrap()[21..]);
    let name = hex::encode("umfeld-eighteen-and-four-more");
    assert!(line.ends_with(&format!(" {frame} / 1e09{name}\n")) && !line.starts_with("00:1a:b0"), "{line}");

    // A radio does not hear itself, so the same bytes come from another device.
    lab::sh("cp /run/beacons /tmp/beacons; sed 's/^[^ ]*/1a:1a:b0:00:00:05/' /run/advertised >>/run/beacons");
    let watcher = laptop.start("nearby --watch");
    let shows = |expected: &str| {
        let last = || json_lines(watcher.stdout().rsplit_once('\n')?.0).pop();
        eventually(expected, || last().filter(|view| texts(view) == expected));
    };
    shows("open laptop beacon");
    lab::sh("rfkill block bluetooth");
    watcher.await_message("rfkill unblock bluetooth");
    advertiser.await_message("not advertising");
    shows("open");
    lab::sh("rfkill unblock bluetooth");
    eventually("it to resume", || (advertiser.stderr().matches("advertising as").count() == 2).then_some(()));
    eventually("the advertisement again", || advertised().contains(&frame).then_some(()));
    drop(watcher);
    advertiser.stop();
    eventually("the advertisement to end", || advertised().is_empty().then_some(()));

    // Scans that only a running agent has show that it is asked, and that the radios are left alone.
    let agent = laptop.start_agent();
    let scans =
        [json!({"sensor": "wifi", "nodes": []}), json!({"sensor": "ble", "nodes": [{"mac": "02:1a:b0:00:00:01"}]})];
    laptop.feed("put", format!("{}\n{}\n", scans[0], scans[1])).ok();
    assert_eq!(texts(&laptop.run("nearby").records()[0]), "open");
    agent.stop();
    lab::sh("cp /tmp/beacons /run/beacons");
}
