use ratatui::{
    Terminal,
    backend::TestBackend,
    buffer::Buffer,
    crossterm::event::{KeyCode, KeyEvent},
    style::Color,
};
use serde_json::json;
use umfeld_model::{Fields, Record, Time, Value, steers_terminal};

use super::{draw::draw, follow::Scene, survey::Survey, view::View};
use crate::{
    agent::PrivacyStatus,
    sensors::{Condition, State},
};

fn at(second: i64) -> Time {
    Time::saturating(1_800_000_000_000 + second * 1000)
}

/// An agent whose `gps` claims to work and last read at second 0, as heard at second `heard`.
fn scene(heard: i64, reason: &str) -> Scene {
    let ledger = json!({"offered": 0, "delivered": 0, "queued": 0, "quarantined": 0, "dropped": 0});
    let status = json!({
        "device": reason, "running": true,
        "sensors": {"gps": {"state": "working", "reason": reason, "last_reading": at(0), "every_s": 1.0}},
        "sinks": {"cloud": {"offered": 3, "delivered": 1, "queued": 1, "quarantined": 0, "dropped": 1,
            "state": "failed", "reason": reason, "remedy": reason, "configured": true}},
        "outbox": {"size_bytes": 0, "undelivered_bytes": 0, "max_size_bytes": 1, "without_sink": ledger},
    });
    let mut scene = Scene::default();
    (scene.status, scene.survey) =
        (Some((serde_json::from_value(status).unwrap(), at(heard))), Survey::of_run("b".into()));
    let values = Fields::from_iter([("lat", 48.1), ("lon", 11.5)]);
    scene.survey.note(&Record { sensor: "gps".into(), time: at(0), values, ..Record::default() }, at(0));
    scene
}

fn scan(run: &str, second: i64, nodes: &[(&str, i32)]) -> Record {
    let node = |&(name, dbm): &(&str, i32)| {
        Fields::from_iter([("mac", Value::from(name)), ("ssid", name.into()), ("rssi_dbm", dbm.into())])
    };
    let nodes = Some(nodes.iter().map(node).collect());
    Record { run: run.into(), sensor: "wifi".into(), time: at(second), nodes, ..Record::default() }
}

fn drawn(scene: &Scene, view: &mut View, (width, height): (u16, u16), second: i64) -> Buffer {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| draw(frame, scene, view, at(second))).unwrap().buffer.clone()
}

fn text(buffer: &Buffer) -> String {
    buffer.content.iter().map(|cell| cell.symbol()).collect()
}

#[test]
fn green_needs_a_recent_reading_and_an_agent_that_answers() {
    let shown = |heard, now| {
        let buffer = drawn(&scene(heard, "fine"), &mut View::default(), (80, 24), now);
        let is_green = buffer.content.iter().any(|cell| cell.fg == Color::Green);
        assert_eq!(is_green, text(&buffer).contains('●'));
        (is_green, text(&buffer))
    };
    assert!(shown(4, 4).0);
    for (heard, now, expected) in [(6, 6, "! gps stale:"), (0, 4, "does not answer"), (-60, -60, "! no fix")] {
        let (is_green, text) = shown(heard, now);
        assert!(!is_green && text.contains(expected), "{text}");
    }
}

#[test]
fn what_privacy_withholds_is_said() {
    let shown = |state| {
        let mut scene = scene(0, "fine");
        let condition = Condition::new(state, "why", "");
        scene.status.as_mut().unwrap().0.privacy = Some(PrivacyStatus { condition, withheld: Default::default() });
        text(&drawn(&scene, &mut View::default(), (80, 24), 0))
    };
    assert!(shown(State::Waiting).contains("○ privacy: why"));
    assert!(shown(State::Failed).contains("! privacy: why"));
    assert!(!shown(State::Working).contains("privacy"));
}

#[test]
fn counts_and_histories_do_not_depend_on_the_order_of_reading() {
    let mut records = [
        scan("a", -90_000, &[("old", -50), ("elsewhere", -50)]),
        scan("b", -2, &[("old", -100), ("gone", -30)]),
        scan("b", -1, &[]),
        scan("b", 0, &[("old", -30), ("fresh", -65)]),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        rng.shuffle(&mut records);
        let mut scene = scene(0, "fine");
        records.iter().for_each(|record| scene.survey.note(record, at(0)));
        let text = text(&drawn(&scene, &mut View::default(), (50, 24), 0));
        let expected =
            ["5 rows; 0% of 3 scans", "3 wifi (2 new)", "2 now, 1 before", "▁ █   0s   old", "▄   0s + fresh"];
        assert!(expected.iter().all(|part| text.contains(part)), "{text}");
    }
}

#[test]
fn no_name_key_or_size_breaks_the_screen() {
    use KeyCode::{Backspace, Char, Down, End, Enter, Esc, PageDown, PageUp, Tab};
    let mut rng = fastrand::Rng::with_seed(2);
    let odd = |rng: &mut fastrand::Rng| -> String {
        let parts =
            ["\x1b[2J", "\u{9b}", "\n", "\u{202e}", "咖啡", "👩‍👩‍👧", "e\u{301}", "\u{200b}", " ", "net", "\0", "لا"];
        (0..rng.usize(..30)).map(|_| rng.choice(parts).unwrap()).collect()
    };
    for _ in 0..30 {
        let (mut scene, mut view) = (scene(0, &odd(&mut rng)), View::default());
        let names: Vec<_> = (0..rng.usize(..100)).map(|_| (odd(&mut rng), rng.i32(..) >> rng.u32(..32))).collect();
        scene.survey.note(&scan("b", 0, &names.iter().map(|(name, dbm)| (&**name, *dbm)).collect::<Vec<_>>()), at(0));
        for _ in 0..20 {
            let keys = [Char('m'), Char('d'), Char('咖'), Backspace, Enter, Esc, Tab, Down, End, PageDown, PageUp];
            view.press(KeyEvent::from(rng.choice(keys).unwrap()));
            let buffer = drawn(&scene, &mut view, (rng.u16(..110), rng.u16(..30)), rng.i64(0..8));
            assert!(!text(&buffer).contains(steers_terminal));
        }
    }
}
