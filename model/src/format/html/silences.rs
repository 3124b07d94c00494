//! The gaps, as a timeline and a table.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    fmt::{self, Write},
};

use super::{escaped, moment, span};
use crate::{
    Record, Text, Time, counted,
    gaps::{Gap, Gaps, UNEXPLAINED},
    grouped,
};

/// The longest so many are drawn, and listed.
const MAX_DRAWN: usize = 5000;
const MAX_LISTED: usize = 1000;
const MAX_LANES: usize = 64;

#[derive(Default)]
pub struct Silences {
    finder: Gaps,
    longest: Vec<Gap>,
    pub count: u64,
    pub unexplained: u64,
    /// Each sensor's first and last reading.
    lanes: BTreeMap<Text, Option<(Time, Time)>>,
}

impl Silences {
    pub fn note(&mut self, record: &Record) {
        self.finder.push(record);
        let settled: Vec<_> = self.finder.settled().collect();
        self.add(settled);
        self.note_reading(record);
    }

    /// With [`Self::add`], for whoever finds the gaps in another way.
    pub fn note_reading(&mut self, record: &Record) {
        if !matches!(&*record.sensor, "status" | "mark")
            && let Some(lane) = self.lane(&record.sensor)
        {
            let (from, until) = lane.unwrap_or((record.time, record.time));
            *lane = Some((from.min(record.time), until.max(record.time)));
        }
    }

    pub fn finish(&mut self) {
        let rest = std::mem::take(&mut self.finder).finish();
        self.add(rest);
        self.keep_longest();
    }

    fn lane(&mut self, sensor: &Text) -> Option<&mut Option<(Time, Time)>> {
        (self.lanes.len() < MAX_LANES || self.lanes.contains_key(sensor))
            .then(|| self.lanes.entry(sensor.clone()).or_default())
    }

    pub fn add(&mut self, gaps: Vec<Gap>) {
        for gap in gaps {
            self.count += 1;
            self.unexplained += u64::from(gap.state() == UNEXPLAINED);
            self.lane(&gap.sensor);
            self.longest.push(gap);
        }
        if self.longest.len() > 2 * MAX_DRAWN {
            self.keep_longest();
        }
    }

    fn keep_longest(&mut self) {
        self.longest.sort_by_key(|gap| Reverse(gap.millis()));
        self.longest.truncate(MAX_DRAWN);
    }

    /// The longest few thousand.
    pub fn gaps(&self) -> &[Gap] {
        &self.longest
    }

    /// `whole_list` is markup that names where all gaps can be had.
    pub fn write(&self, times: (Time, Time), whole_list: &str, out: &mut String) -> fmt::Result {
        self.timeline(times, out)?;
        let mut listed: Vec<_> = self.longest.iter().take(MAX_LISTED).collect();
        if listed.is_empty() {
            return out.write_str("<p>No sensor fell silent for longer than its period allows.</p>\n");
        }
        if self.count > listed.len() as u64 {
            let (all, [drawn, listed]) =
                (counted(self.count, "gap"), [self.longest.len(), listed.len()].map(|n| grouped(n as u64)));
            writeln!(out, "<p>Of {all}, the longest {drawn} are drawn and {listed} listed. {whole_list} has all.</p>")?;
        }
        listed.sort_by_key(|gap| gap.from);
        out.write_str(r#"<div class="scroll" tabindex="0"><table id="gaps"><thead><tr><th>From<th class="number">Length<th>Sensor<th>Reason<tbody>"#)?;
        for gap in listed {
            let (from, length, sensor) = (moment(gap.from), span(gap.millis()), escaped(&gap.sensor));
            writeln!(
                out,
                r#"<tr><td>{from}<td class="number">{length}<td>{sensor}<td class="prose">{}"#,
                escaped(&gap.reason())
            )?;
        }
        out.write_str("</table></div>\n")
    }

    fn timeline(&self, (start, end): (Time, Time), out: &mut String) -> fmt::Result {
        let share = |time: Time| {
            (time.min(end).max(start).millis() - start.millis()) as f64 * 100.0
                / (end.millis() - start.millis()).max(1) as f64
        };
        let bar = |class: &str, from: Time, until: Time| {
            // However short, it stays in sight.
            let width = (share(until) - share(from)).max(0.25);
            format!(
                r#"<rect class="{class}" x="{:.3}%" width="{width:.3}%" height="100%">"#,
                share(from).min(100.0 - width)
            )
        };
        out.write_str(r#"<div id="timeline">"#)?;
        for (sensor, readings) in &self.lanes {
            write!(out, r#"<bdi>{}</bdi><svg role="img" aria-label="Readings and gaps">"#, escaped(sensor))?;
            if let Some((from, until)) = *readings {
                write!(out, "{}</rect>", bar("readings", from, until))?;
            }
            for gap in self.longest.iter().filter(|gap| gap.sensor == *sensor) {
                let class = if gap.state() == UNEXPLAINED { "unexplained" } else { "explained" };
                let title = format!("{}, {}: {}", moment(gap.from), span(gap.millis()), gap.reason());
                write!(out, "{}<title>{}</title></rect>", bar(class, gap.from, gap.until), escaped(&title))?;
            }
            out.write_str("</svg>\n")?;
        }
        writeln!(
            out,
            concat!(
                r#"<p class="axis"><span>{}</span><span>{}</span></p></div><p class="legend"><span class="readings">Readings</span>"#,
                r#"<span class="explained">Gap with a reason</span><span class="unexplained">Unexplained gap</span></p>"#
            ),
            moment(start),
            moment(end)
        )
    }
}
