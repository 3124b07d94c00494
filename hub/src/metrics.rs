//! Counts since the start, in Prometheus's text format.

use std::{
    fmt::Write,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use umfeld_model::api::Receipt;

use crate::{Hub, now};

#[derive(Default)]
pub struct Counter(AtomicU64);

#[derive(Default)]
pub struct Metrics {
    accepted: Counter,
    duplicates: Counter,
    rejected: Counter,
    pub events: Counter,
    pub failed_chores: Counter,
    /// By the first digit of the status, from 1.
    pub responses: [Counter; 5],
}

impl Counter {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Metrics {
    pub fn note_upload(&self, receipt: &Receipt) {
        self.accepted.add(receipt.accepted);
        self.duplicates.add(receipt.duplicates);
        self.rejected.add(receipt.rejected.len() as u64);
    }
}

impl Hub {
    pub(crate) fn metrics_text(&self) -> String {
        let (metrics, live) = (&self.metrics, self.live.lock());
        let ((devices, silent), subscriptions, notifications) =
            (live.devices.count(now()), live.broker.len(), live.broker.notifications);
        drop(live);
        let mut text = String::new();
        let mut family = |name: &str, about: &str, samples: &[(&str, u64)]| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            _ = writeln!(text, "# HELP umfeld_{name} {about}\n# TYPE umfeld_{name} {kind}");
            samples.iter().for_each(|(labels, value)| _ = writeln!(text, "umfeld_{name}{labels} {value}"));
        };
        let outcomes = [
            (r#"{outcome="accepted"}"#, metrics.accepted.get()),
            (r#"{outcome="duplicate"}"#, metrics.duplicates.get()),
            (r#"{outcome="rejected"}"#, metrics.rejected.get()),
        ];
        let classes =
            [2, 3, 4, 5].map(|class| (format!(r#"{{class="{class}xx"}}"#), metrics.responses[class - 1].get()));
        family("records_total", "Records that were uploaded.", &outcomes);
        family("events_total", "Events that were published.", &[("", metrics.events.get())]);
        family("notifications_total", "Notifications that were made.", &[("", notifications)]);
        family(
            "responses_total",
            "Answers to requests.",
            &classes.each_ref().map(|(labels, value)| (labels.as_str(), *value)),
        );
        family("failed_chores_total", "Failed checkpoints and other upkeep.", &[("", metrics.failed_chores.get())]);
        family("devices", "Devices that the hub knows.", &[("", devices as u64)]);
        family("silent_devices", "Devices that are overdue.", &[("", silent as u64)]);
        family("subscriptions", "Subscriptions.", &[("", subscriptions as u64)]);
        family(
            "unflushed_bytes",
            "Records in the log that Parquet files lack.",
            &[("", self.history.unflushed_bytes() as u64)],
        );
        family("healthy", "1 if the hub takes uploads.", &[("", self.check_health().is_ok().into())]);
        text
    }
}
