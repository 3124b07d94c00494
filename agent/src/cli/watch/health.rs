//! The sensors, the sinks and the outbox, with trouble first.

use std::time::Duration;

use ratatui::{
    style::Stylize,
    text::{Line, Span},
};
use umfeld_journal::Ledger;
use umfeld_model::{Time, grouped, printable};

use super::{
    follow::Scene,
    text::{Verdict, age, heading, safe, show_age},
};
use crate::{
    agent::{SensorStatus, Status},
    config::units::{show_duration, show_size},
    sensors::{Condition, State},
};

/// A reading may take one and a half periods, and this much more. At 1 Hz that is the life of a fix.
const SLACK: Duration = Duration::from_millis(3500);

/// Goes by the age of the last reading, whatever the sensor claims.
pub fn judge(sensor: &SensorStatus, now: Time) -> (Verdict, Condition) {
    let every = sensor.every_s.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or_default();
    let is_fresh = |time| age(time, now).is_some_and(|age| age <= every + every / 2 + SLACK);
    match (sensor.condition.state, sensor.last_reading) {
        (State::Working, Some(time)) if is_fresh(time) => (Verdict::Fresh, sensor.condition.clone()),
        (State::Working, Some(_)) => {
            let reason = format!("a reading is due every {}, and none has come", show_duration(every));
            (Verdict::Trouble, Condition::new(State::Stale, reason, "if this lasts, check the device and its driver"))
        }
        (State::Working, None) => (Verdict::Waiting, Condition::new(State::Waiting, "taking its first reading", "")),
        (State::Waiting | State::Throttled, _) => (Verdict::Waiting, sensor.condition.clone()),
        _ => (Verdict::Trouble, sensor.condition.clone()),
    }
}

/// Unless `in_full`, the sensors that work share a line.
pub fn sensors(scene: &Scene, status: &Status, in_full: bool, width: u16, now: Time) -> Vec<Line<'static>> {
    let mut judged: Vec<_> = status.sensors.iter().map(|(name, sensor)| (judge(sensor, now), name, sensor)).collect();
    judged.sort_by_key(|((verdict, _), ..)| *verdict);
    let (mut lines, mut brief) = (vec![heading("Sensors", width)], Vec::new());
    lines.extend(privacy(scene, status, width, now));
    for ((verdict, condition), name, sensor) in judged {
        let ago = sensor.last_reading.map(|time| show_age(time, now));
        let verdict = if scene.doubt(now).is_some() { Verdict::Unknown } else { verdict };
        if verdict >= Verdict::Fresh && !in_full {
            brief.push(verdict.label(&format!("{name} {:3}", ago.unwrap_or_default())));
            continue;
        }
        let last = ago.map_or(String::new(), |ago| format!("; last reading {ago} ago"));
        let label = verdict.label(&format!("{name} {}:", condition.state));
        lines.extend(explained(label, &(condition.reason + &last), &condition.remedy, width));
    }
    lines.extend(flow(brief, "", width));
    if status.sensors.is_empty() {
        lines.push("The config names none.".into());
    }
    lines
}

/// In a private zone every sensor works, and yet nothing is saved.
fn privacy(scene: &Scene, status: &Status, width: u16, now: Time) -> Vec<Line<'static>> {
    let Some(Condition { state, reason, remedy }) = status.privacy.as_ref().map(|privacy| &privacy.condition) else {
        return Vec::new();
    };
    let verdict = match state {
        State::Working => return Vec::new(),
        _ if scene.doubt(now).is_some() => Verdict::Unknown,
        State::Waiting => Verdict::Waiting,
        _ => Verdict::Trouble,
    };
    explained(verdict.label("privacy:"), reason, remedy, width)
}

pub fn sinks(scene: &Scene, status: &Status, width: u16, now: Time) -> Vec<Line<'static>> {
    let outbox = &status.outbox;
    let title = format!("Sinks (outbox: {} of {})", show_size(outbox.size_bytes), show_size(outbox.max_size_bytes));
    let mut lines = vec![heading(&title, width)];
    if let Some(error) = &outbox.error {
        let (label, reason) = (Verdict::Trouble.label("outbox"), format!("new records are dropped: {error}"));
        lines.extend(explained(label, &reason, "free space on the disk, or repair it", width));
    }
    let mut sinks: Vec<_> = status.sinks.iter().collect();
    sinks.sort_by_key(|(_, sink)| matches!(sink.condition.state, State::Working | State::Waiting));
    for (name, sink) in sinks {
        let Condition { state, reason, remedy } = &sink.condition;
        let (label, is_well) = (format!("{name} {state}"), matches!(state, State::Working | State::Waiting));
        let label = if is_well { safe(&label).bold() } else { Verdict::Trouble.label(&label) };
        lines.extend(flow([label].into_iter().chain(ledger(sink.ledger)), "  ", width));
        if !is_well || !sink.waiting_for.is_empty() {
            lines.extend(explained(" ".into(), reason, remedy, width));
        } else if let Some((error, seen)) = scene.sink_errors.get(name) {
            lines.extend(explained(
                " ".into(),
                &format!("last error, {} ago: {error}", show_age(*seen, now)),
                "",
                width,
            ));
        }
    }
    if status.sinks.is_empty() {
        let kept =
            format!("None: {} kept for `umfeld export`", umfeld_model::counted(outbox.without_sink.queued, "record"));
        lines.extend(flow(
            [Some(kept.into()), loss(outbox.without_sink.dropped, "dropped")].into_iter().flatten(),
            "",
            width,
        ));
    }
    lines
}

fn ledger(Ledger { offered, delivered, queued, quarantined, dropped }: Ledger) -> impl Iterator<Item = Span<'static>> {
    let sums =
        [format!("{} of {} delivered", grouped(delivered), grouped(offered)), format!("{} queued", grouped(queued))];
    sums.into_iter().map(Span::from).chain(loss(quarantined, "quarantined")).chain(loss(dropped, "dropped"))
}

fn loss(count: u64, how: &str) -> Option<Span<'static>> {
    (count > 0).then(|| Verdict::Trouble.label(&format!("{} {how}", grouped(count))))
}

pub fn explained(label: Span<'static>, reason: &str, remedy: &str, width: u16) -> Vec<Line<'static>> {
    let words = |text: &str| -> Vec<Span> {
        printable(text).to_string().split(' ').map(|word| word.to_owned().into()).collect()
    };
    let mut lines = wrap([label].into_iter().chain(words(reason)), " ", "  ", width);
    if !remedy.is_empty() {
        lines.extend(wrap(["  remedy:".bold()].into_iter().chain(words(remedy)), " ", "    ", width));
    }
    lines
}

fn flow(items: impl IntoIterator<Item = Span<'static>>, indent: &'static str, width: u16) -> Vec<Line<'static>> {
    wrap(items, "  ", indent, width)
}

/// Breaks lines between items only.
fn wrap(
    items: impl IntoIterator<Item = Span<'static>>,
    gap: &'static str,
    indent: &'static str,
    width: u16,
) -> Vec<Line<'static>> {
    let mut lines: Vec<Line> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.width() + gap.len() + item.width() <= width.into() => line.extend([gap.into(), item]),
            Some(_) => lines.push(vec![indent.into(), item].into()),
            None => lines.push(item.into()),
        }
    }
    lines
}
