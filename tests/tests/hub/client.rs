//! The client library.

use std::{ops::Range, sync::mpsc, thread, time::Duration};

use tokio::time::{sleep, timeout};
use umfeld_client::{
    Connection, Error, Fields, Next, Trust,
    api::{Event, Notification, Span, Terms},
};
use umfeld_tests::{Hub, Receiver, Reply, json};

const LIMIT: Duration = Duration::from_secs(60);

fn client(hub: &Hub, token: &str) -> umfeld_client::Hub {
    umfeld_client::Hub::new(&hub.url, token, hub.trust()).unwrap()
}

/// The harness blocks, so it stays outside the event loop.
fn finish<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { timeout(LIMIT, work).await.expect("it ends") })
}

fn terms() -> Terms {
    Terms { topic: "t".into(), ..Terms::default() }
}

fn events(numbers: Range<i64>) -> Vec<Event> {
    numbers
        .map(|n| Event { topic: "t".into(), properties: Fields::from_iter([("n", n)]), ..Event::default() })
        .collect()
}

fn number(notification: &Notification) -> i64 {
    notification.properties.get("n").unwrap().as_f64().unwrap() as i64
}

#[test]
fn a_hub_that_is_killed_in_mid_stream_costs_nothing_and_repeats_nothing() {
    let mut hub = Hub::with("--tls --checkpoint-every 300ms");
    let (id, listener) = (hub.subscribe(&hub.admin, json!({"topic": "t"})), client(&hub, &hub.admin));
    let ((tell, told), (note, changes)) = (mpsc::channel(), mpsc::channel());
    let listening = async move {
        let listening = listener.listen(&id).heartbeat_every(Duration::from_millis(400));
        let listening = listening.on_missed(|missed| panic!("{missed:?}"));
        let mut listening = listening.on_connection(move |change| note.send(change).unwrap());
        let listener = async move |_, notification: Notification| {
            sleep(Duration::from_millis(1)).await;
            tell.send(number(&notification)).unwrap();
            if number(&notification) == 999 { Next::Stop } else { Next::Continue }
        };
        listening.run(listener).await
    };
    let listening = thread::spawn(|| finish(async { tokio::spawn(listening).await.unwrap() }));
    let mut numbers = Vec::new();
    for round in 0..4 {
        finish(client(&hub, &hub.admin).publish_all(&events(round * 250..round * 250 + 250))).unwrap();
        while numbers.len() < round as usize * 250 + 50 {
            numbers.push(told.recv_timeout(LIMIT).unwrap());
        }
        if round < 3 {
            hub.kill();
            hub.resume();
        }
    }
    listening.join().unwrap().unwrap();
    numbers.extend(told);
    assert_eq!(numbers, Vec::from_iter(0..1000));
    assert!(changes.iter().filter(|change| matches!(change, Connection::Up)).count() >= 4);
    assert_eq!(hub.get("/v1/subscriptions")[0]["stored"], 0);
}

#[test]
fn heartbeats_go_on_beside_a_slow_listener_and_confirm_only_what_it_has_handled() {
    let hub = Hub::start();
    let client = client(&hub, &hub.admin);
    finish(async {
        let id = client.subscribe(&terms()).await.unwrap().id;
        client.publish_all(&events(0..3)).await.unwrap();
        let listener = async |_, notification: Notification| {
            if number(&notification) == 0 {
                return Next::Continue;
            }
            sleep(Duration::from_secs(2)).await;
            let state = client.subscription(&id).await.unwrap();
            assert_eq!((state.away, state.stored), (false, 2));
            Next::Abort
        };
        client.listen(&id).heartbeat_every(Duration::from_millis(500)).run(listener).await.unwrap();
        let mut again = Vec::new();
        let listener = async |id, notification: Notification| {
            again.push((id, number(&notification)));
            Next::Abort
        };
        client.listen(&id).run(listener).await.unwrap();
        assert_eq!(again[0].1, 1);
        let listener = async |_, notification: Notification| {
            assert_eq!(number(&notification), 2);
            Next::Stop
        };
        client.listen(&id).after(again[0].0).run(listener).await.unwrap();
    });
}

#[test]
fn it_tells_of_what_was_missed_and_of_a_subscription_or_token_that_is_gone() {
    let hub = Hub::start();
    let (admin, ann) = (client(&hub, &hub.admin), client(&hub, &hub.token(json!({"name": "ann"}))));
    finish(async {
        let brief = Terms { keep_for: Some(Span(Duration::from_millis(1))), ..terms() };
        let (brief, lasting) = (ann.subscribe(&brief).await.unwrap().id, ann.subscribe(&terms()).await.unwrap().id);
        admin.publish_all(&events(0..2)).await.unwrap();
        sleep(Duration::from_millis(20)).await;
        let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
        let mut listening = ann.listen(&brief).on_missed(|missed| tell.send(missed.at_least).unwrap());
        let (ended, ()) = tokio::join!(listening.run(async |_, _| ()), async {
            assert_eq!(told.recv().await, Some(2));
            ann.unsubscribe(&brief).await.unwrap();
        });
        assert!(
            ended.as_ref().is_err_and(|error| error.is_gone() && error.to_string().contains("no such subscription"))
        );

        let revoke = || admin.send(admin.request(umfeld_client::Method::DELETE, &["v1", "tokens", "ann"]));
        let ended = ann.listen(&lasting).run(async |_, _| drop(revoke().await)).await;
        assert!(ended.is_err_and(|error| error.is_gone() && error.to_string().contains("revoked")));
    });
}

#[test]
fn the_same_terms_find_the_same_clients_subscription_again() {
    let hub = Hub::start();
    let (admin, ann) = (client(&hub, &hub.admin), client(&hub, &hub.token(json!({"name": "ann"}))));
    finish(async {
        let own = Terms { filter: "n > 1".parse().ok(), max_age: Some(Span(Duration::from_millis(61_001))), ..terms() };
        let (for_ann, mut ids) = (Terms { client: Some("ann".into()), ..own.clone() }, Vec::new());
        for (client, terms) in [(&ann, &own), (&admin, &own), (&ann, &terms()), (&admin, &for_ann), (&admin, &own)] {
            ids.push(client.resume_or_subscribe(terms).await.unwrap().id);
        }
        assert_eq!(ids[..2], ids[3..]);
        assert_eq!((admin.subscriptions().await.unwrap().len(), ann.subscriptions().await.unwrap().len()), (3, 2));
    });
}

#[test]
fn failures_name_their_cause_and_a_portal_is_no_hub() {
    let (hub, plain, portal) = (Hub::with("--tls"), Hub::start(), Receiver::start());
    for (url, trust, cause) in [
        (&hub.url, Trust::Pin([1; 32]), "TLS: the certificate is not the pinned one"),
        (&hub.url, Trust::System, "TLS: no trusted authority"),
        (&plain.url.replace("http", "https"), hub.trust(), "TLS: the other end does not speak TLS"),
    ] {
        let error = finish(umfeld_client::Hub::new(url, "t", trust).unwrap().subscriptions()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let lost = || umfeld_client::Hub::new(&portal.url, "t", Trust::System).unwrap();
    portal.answer_always(Reply::status(200).without_storing().body("<html>"));
    assert_eq!(finish(lost().publish(&events(0..1)[0])), Err(Error::NotAHub(200)));
    assert_eq!(finish(lost().unsubscribe("1")), Err(Error::NotAHub(200)));
    portal.answer_always(Reply::status(400).body(&json!({"error": "x".repeat(3 << 20)}).to_string()));
    assert_eq!(finish(lost().unsubscribe("1")), Err(Error::NotAHub(400)));
}
