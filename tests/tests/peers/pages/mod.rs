//! The hub's pages and the agent's `html` format, in a browser.

mod browser;
mod venue;

use browser::Browser;
use umfeld_model::Time;
use umfeld_tests::{Hub, Json, Sandbox, json};

/// Markup that would show itself, and too long for a phone.
const ODD: &str = r#"<img/src=x/class=odd>"'&?WWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWWW"#;

fn record(seconds: i64, sensor: &str, values: Json) -> Json {
    let time = Time::saturating(jiff::Timestamp::now().as_millisecond() + seconds * 1000).to_string();
    json!({"time": time, "sensor": sensor, "values": values})
}

/// Ten minutes eastward from Munich's Marienplatz, with a gap.
fn walk() -> Vec<Json> {
    let place = |n: i64| json!({"lat": 48.1374, "lon": 11.5755 + n as f64 * 1e-4, "speed_mps": n % 7});
    let told = json!({"subject": "gps", "state": "throttled", "reason": ODD, "every_s": 10});
    let mut scan = record(-5, "wifi", place(30));
    scan["nodes"] = json!([{"mac": "02:01", "ssid": ODD, "rssi_dbm": -40}, {"mac": "02:02", "ssid": "café"}]);
    let fixes = (0..30).chain(40..60).map(|n| record(n * 10 - 600, "gps", place(n)));
    let last = [scan, record(-4, ODD, json!({ODD: 1})), record(-3, "mark", json!({"text": ODD}))];
    [record(-600, "status", told)].into_iter().chain(fixes).chain(last).collect()
}

fn upload(hub: &Hub, mut records: Vec<Json>) {
    records.iter_mut().for_each(|record| record["device"] = ODD.into());
    hub.upload(&records);
}

fn log_in(hub: &Hub) -> Browser {
    let browser = Browser::start();
    browser.open(&hub.url);
    browser.fill("[name=token]", &format!("{}\n", hub.admin));
    browser.expect("$('h1')?.textContent == 'Fleet'");
    browser
}

fn pan_and_zoom(browser: &Browser) {
    let view =
        || ["x", "width"].map(|part| browser.value(&format!("$('#map').viewBox.baseVal.{part}")).as_f64().unwrap());
    let whole = view();
    browser.click("#closer");
    let closer = view();
    assert_eq!(closer[1], whole[1] / 2.0);
    browser.drag("#map", 60);
    assert!(view()[0] < closer[0] && view()[1] == closer[1]);
    browser.click("#whole");
    assert_eq!(view(), whole);
    browser.expect("$('#scale').textContent.endsWith(' m')");
}

#[test]
#[ignore = "needs chromium and chromium-driver"]
fn the_pages_follow_the_hub_and_fit_a_phone() {
    let mut hub = Hub::start();
    let browser = log_in(&hub);
    upload(&hub, walk());
    browser.fill("[name=q]", "throttled");
    browser.click(".listing a");
    browser.click(".segments a");
    browser.expect("$('[aria-label^=gps] .line')?.getAttribute('d').match(/M/g).length == 2");
    upload(&hub, vec![record(0, "gps", json!({"lat": 48.138, "lon": 11.582, "speed_mps": 42.5}))]);
    browser.expect("$('.chart:has([aria-label^=gps]) b').textContent == '42.5' && !$('.odd')");
    let device = browser.value("location.search").as_str().unwrap().to_owned();
    browser.drag(".chart svg", 40);
    browser.expect("$('.charts') && $('.charts').dataset.to - $('.charts').dataset.from < 450e3");
    browser.open(&format!("{}/device{device}&from=2020-01-01T00:00", hub.url));
    pan_and_zoom(&browser);

    browser.open(&format!("{}/subscriptions", hub.url));
    browser.click("summary");
    browser.fill("[name=topic]", "shop/#\n");
    browser.expect("$('#tail-state')?.textContent == 'live'");
    hub.publish(&format!("shop/{ODD}"), json!({ODD: ODD}));
    browser.expect(&format!("$('#tail b')?.textContent.endsWith({ODD:?}) && !$('.odd')"));
    browser.resize(360);
    browser.expect_no_sideways_scrolling();

    hub.token(json!({"device": ODD, "hide": [ODD]}));
    hub.ask("PUT /v1/configs/default", "[sensors.cpu]").ok();
    browser.open(&format!("{}/enrolment", hub.url));
    browser.fill("[name=labels]", &format!("{ODD}\n"));
    browser.expect("$('.sheet code') && document.readyState == 'complete'");
    let inks = browser.value("$$('.sheet svg > *').map((shape) => getComputedStyle(shape).fill)");
    assert_eq!(inks, json!(["rgb(255, 255, 255)", "rgb(0, 0, 0)"]));
    browser.expect_no_sideways_scrolling();
    let link = browser.value("$('.sheet code').textContent.replace(location.origin, '')");
    let own = [format!("/device{device}"), format!("/device/erase{device}"), link.as_str().unwrap().into()];
    let others = ["/", "/login", "/enrolment", "/configs", "/configs/edit?for=default", "/tokens", "/subscriptions"];
    venue::step_through(&hub, &browser);
    for page in own.iter().map(String::as_str).chain(others) {
        browser.open(&format!("{}{page}", hub.url));
        browser.expect("$('h1') && !$('.odd')");
        browser.expect_no_sideways_scrolling();
    }
    browser.click(".listing button");
    browser.tell("/alert/accept", json!({}));
    browser.expect("$('#subscriptions') && !$('.listing')");
    browser.expect_clean(&[&hub.url]);

    hub.kill();
    browser.fill("[name=q]", "a");
    browser.expect("!$('#stale').hidden");
}

#[test]
#[ignore = "needs chromium and chromium-driver"]
fn tiles_lie_where_the_track_is() {
    // Any server will do, and a second hub has a picture.
    let server = Hub::start();
    let hub = Hub::with(&format!("--tiles {}/static/icon.svg?{{z}}/{{x}}/{{y}} --tiles-credit Mapmakers", server.url));
    upload(&hub, walk());
    let browser = log_in(&hub);
    browser.click(".listing a");
    browser.expect("$('#tiles image') && $('#track').textContent.includes('Mapmakers')");
    let start = browser.value(
        "$$('#tiles image').flatMap((tile) => {
            const [{x, y}, box] = [$('path.track').getPointAtLength(0), tile.getBBox()];
            const [z, column, row] = tile.href.baseVal.split('?')[1].split('/').map(Number);
            return [(column + (x - box.x) / box.width) / 2 ** z, (row + (y - box.y) / box.height) / 2 ** z];
        })",
    );
    // By every tile, the track begins at the same point of Web Mercator's unit square.
    let north = (std::f64::consts::FRAC_PI_4 + 48.1374_f64.to_radians() / 2.0).tan().ln();
    let expected = [(11.5755 + 180.0) / 360.0, 0.5 - north / std::f64::consts::TAU];
    for (found, expected) in start.as_array().unwrap().iter().zip(expected.iter().cycle()) {
        assert!((found.as_f64().unwrap() - expected).abs() < 1e-8, "{found} for {expected}");
    }
    browser.expect_clean(&[&hub.url, &server.url]);
}

#[test]
#[ignore = "needs chromium and chromium-driver"]
fn the_exported_page_works_from_a_file() {
    let (sandbox, browser) = (Sandbox::without_config(), Browser::start());
    let lines = walk().into_iter().filter(|record| record["sensor"] != "status").map(|record| format!("{record}\n"));
    sandbox.feed("put", String::from_iter(lines)).ok();
    let file =
        format!("file://{}", sandbox.write("survey.html", sandbox.run("export --format html").ok().stdout).display());
    browser.open(&file);
    pan_and_zoom(&browser);
    browser
        .expect(&format!("$$('#radios tbody tr').length == 2 && $('#radios td').textContent == {ODD:?} && !$('.odd')"));
    browser.fill("#search", "café");
    browser.expect("$$('#radios tbody tr').length == 1");
    browser.resize(360);
    browser.expect_no_sideways_scrolling();
    browser.expect_clean(&[&file]);
}
