//! The real activity, read and tapped by its visible text.

mod consent;
mod first_run;
mod hub;
mod nearby;
mod status;

use umfeld_tests::{Json, Phone, Receiver, json};

const BATTERY: &str = "[sensors.battery]\nevery = \"1m\"\n";
const WIFI: &str = "[sensors.wifi]\nevery = \"2m\"\n";

trait Owner {
    fn push(&mut self, config: &str);
    fn title(&mut self) -> String;
    fn sees(&mut self, text: &str);
    fn sees_no(&mut self, text: &str);
    fn notification(&mut self) -> Json;
    fn collects(&mut self) -> bool;
}

impl Owner for Phone {
    /// With adb, and then opens the app.
    fn push(&mut self, config: &str) {
        self.write("external/umfeld.toml", config);
        self.call("Activities.open", ());
    }

    fn title(&mut self) -> String {
        self.texts().remove(0)
    }

    #[track_caller]
    fn sees(&mut self, text: &str) {
        let shown = self.texts().join("\n");
        assert!(shown.contains(text), "no {text:?} in:\n{shown}");
    }

    #[track_caller]
    fn sees_no(&mut self, text: &str) {
        let shown = self.texts().join("\n");
        assert!(!shown.contains(text), "{text:?} in:\n{shown}");
    }

    fn notification(&mut self) -> Json {
        self.call("Notifications.shown", ())[0].clone()
    }

    fn collects(&mut self) -> bool {
        self.call("Services.list", ()) != json!({})
    }
}

/// A phone on which the first run has only consent to ask for.
fn permissive() -> Phone {
    let mut phone = Phone::new(34);
    phone.call("Owner.exempt", [true]);
    for name in ["ACCESS_FINE_LOCATION", "ACCESS_COARSE_LOCATION", "ACCESS_BACKGROUND_LOCATION", "POST_NOTIFICATIONS"] {
        phone.call("Owner.grant", [name]);
    }
    phone
}

/// Such a phone, collecting with `sensors` and showing its status.
fn collecting(sensors: &str, receiver: &Receiver) -> Phone {
    let mut phone = permissive();
    phone.push(&(sensors.to_owned() + &receiver.sink("1m")));
    phone.tap("Agree and start");
    assert_eq!(phone.title(), "Collecting");
    phone
}
