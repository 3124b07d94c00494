//! The stretch of time that a device's page shows.

use maud::{Markup, html};
use umfeld_model::{Time, TimeError, duration, format::html::moment};

use crate::{
    Refusal, now,
    refusal::Result,
    web::{inputs::Inputs, parts::link},
};

const CHOICES: [&str; 6] = ["15m", "1h", "6h", "24h", "7d", "60d"];
const USUAL: &str = "24h";

pub struct Range {
    pub from: Time,
    pub to: Time,
    /// How long it is, if it moves with the clock.
    pub last: Option<String>,
}

impl Range {
    pub fn of(query: &Inputs) -> Result<Self> {
        // A browser's field for a time has no zone.
        let time = |text: &str| match text.parse::<Time>() {
            Err(TimeError::NoZone) => format!("{text}Z").parse(),
            parsed => parsed,
        };
        let (from, to) = (query.parsed("from", time)?, query.parsed("to", time)?);
        let last = query.given("last").unwrap_or(USUAL);
        let length = duration(last).map_err(Refusal::invalid)?.as_millis() as i64;
        let last = (from.is_none() && to.is_none()).then(|| last.into());
        let to = to.unwrap_or_else(now);
        match from.unwrap_or(Time::saturating(to.millis() - length)) {
            from if from < to => Ok(Self { from, to, last }),
            _ => Err(Refusal::invalid("the range must begin before it ends")),
        }
    }

    pub fn millis(&self) -> i64 {
        self.to.millis() - self.from.millis()
    }

    /// With a device and this range in its query.
    pub fn link(&self, path: &str, device: &str, sensor: &str) -> String {
        match &self.last {
            Some(last) => link(path, &[("id", device), ("sensor", sensor), ("last", last)]),
            None => {
                let [from, to] = [self.from, self.to].map(|time| time.to_string());
                link(path, &[("id", device), ("sensor", sensor), ("from", &from), ("to", &to)])
            }
        }
    }

    /// Each end by so many halves of its length.
    fn moved(&self, from: i64, to: i64) -> Self {
        let by = |time: Time, halves: i64| Time::saturating(time.millis() + halves * self.millis() / 2);
        Self { from: by(self.from, from), to: by(self.to, to), last: None }
    }

    pub fn chooser(&self, device: &str) -> Markup {
        let field = |time| moment(time).replace(' ', "T");
        let moves = [("←", "Earlier", -1, -1), ("−", "Zoom out", -1, 1), ("→", "Later", 1, 1)];
        html! {
            .bar.range {
                nav.segments aria-label="Range" {
                    @for choice in CHOICES {
                        @let is_chosen = self.last.as_deref() == Some(choice);
                        a href=(link("/device", &[("id", device), ("last", choice)])) aria-current=[is_chosen.then_some("true")] { (choice) }
                    }
                }
                nav.segments aria-label="Move" {
                    @for (sign, label, from, to) in moves {
                        a href=(self.moved(from, to).link("/device", device, "")) title=(label) aria-label=(label) { (sign) }
                    }
                }
                form.bar {
                    input type="hidden" name="id" value=(device);
                    input type="datetime-local" name="from" step="1" value=(field(self.from)) aria-label="From, in UTC";
                    input type="datetime-local" name="to" step="1" value=(field(self.to)) aria-label="To, in UTC";
                    button { "Show" }
                    small { "UTC" }
                }
            }
        }
    }
}
