//! The hub as a library.

use std::{borrow::Cow, sync::mpsc};

use umfeld_hub::{
    Flow, Hub, Interceptor, Server, Settings,
    access::Client,
    events::{Delivery, Role},
};
use umfeld_model::api::{Event, Notification, Terms};
use umfeld_tests::{Json, json};

use crate::record;

struct Watcher(mpsc::Sender<String>);

impl Interceptor for Watcher {
    fn on_event(&self, event: &mut Event, from: &str) -> Flow {
        self.0.send(format!("{from} {}", event.topic)).unwrap();
        Flow::Pass
    }
}

struct Meddler;

impl Interceptor for Meddler {
    fn on_event(&self, event: &mut Event, _: &str) -> Flow {
        event.properties.add("checked", true);
        event.to = (event.topic == "private").then(|| vec!["bob".into()]);
        if event.topic == "spam" { Flow::Drop } else { Flow::Pass }
    }

    fn on_delivery(&self, notification: &mut Cow<Notification>, to: &Client) -> Flow {
        notification.to_mut().properties.add("for", to.name.clone());
        Flow::Pass
    }
}

#[tokio::test]
async fn interceptors_watch_change_drop_and_choose_recipients() {
    let (folder, (watcher, watched)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let settings = Settings { listen: "127.0.0.1:0".parse().unwrap(), ..Settings::new(folder.path()) };
    let hub = Hub::open(settings.clone(), vec![Box::new(Watcher(watcher)), Box::new(Meddler)]).await.unwrap();
    let server = Server::bind(&hub).await.unwrap();
    let (token, _) = hub.issue(Client { device: Some("a".into()), ..Client::named("") }).await.unwrap();
    let device = umfeld_client::Hub::new(&server.url(), &token, Default::default()).unwrap();
    let (serving, admin, mut listeners) = (tokio::spawn(server.run()), Client::admin(), Vec::new());
    for name in ["ann", "bob"] {
        let terms =
            Terms { topic: "#".into(), filter: "checked".parse().ok(), client: Some(name.into()), ..Terms::default() };
        let id = hub.subscribe(&admin, terms).await.unwrap().id;
        listeners.push(hub.listen(&admin, &id, Role::Onlooker).unwrap());
    }
    hub.publish(&["spam", "private"].map(|topic| Event { topic: topic.into(), ..Event::default() })).await.unwrap();
    device.post::<Json>(&["v1", "records"], &record("a", 0, 0, "door", json!({"open": true}))).await.unwrap();

    let mut told = Vec::new();
    for listener in &mut listeners {
        for delivery in listener.next().await.unwrap() {
            let Delivery::Notification(_, json) = delivery else { panic!("{delivery:?}") };
            let notification: Json = serde_json::from_slice(&json).unwrap();
            told.push(json!([notification["properties"]["for"], notification["topic"]]));
        }
    }
    assert_eq!(Json::from(told), json!([["ann", "device/a"], ["bob", "private"], ["bob", "device/a"]]));
    assert_eq!(Vec::from_iter(watched.try_iter()), ["hub spam", "hub private", "a device/a"]);
    hub.stop();
    serving.await.unwrap();
    hub.close().await.unwrap();
    assert!(Hub::open(settings, Vec::new()).await.unwrap().device("a").is_some(), "the folder is free again");
}
