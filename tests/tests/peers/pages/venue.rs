//! An owner's way from an empty place to its public page.

use umfeld_tests::{Hub, json};

use super::{ODD, browser::Browser, record};

/// A BMP of noise, which is neither small nor of a type that an item takes.
fn photo() -> Vec<u8> {
    let (side, mut rng) = (1200, fastrand::Rng::with_seed(1));
    let head = [54 + 3 * side * side, 0, 54, 40, side, side, 24 << 16 | 1, 0, 0, 0, 0, 0, 0].map(u32::to_le_bytes);
    [&b"BM"[..], head.as_flattened(), &Vec::from_iter((0..3 * side * side).map(|_| rng.u8(..)))].concat()
}

pub fn step_through(hub: &Hub, browser: &Browser) {
    let hear = |dbm: i32| {
        let mut scan = record(0, "ble", json!({}));
        let beacon = json!({"namespace": "00112233445566778899", "instance": "aabbccddeeff", "rssi_dbm": dbm});
        scan["nodes"] = json!([{"mac": "02:00:00:00:00:01", "name": ODD, "rssi_dbm": -60}, beacon]);
        scan["device"] = "hand".into();
        hub.upload(&[scan]);
    };
    let file = |name, bytes: &[u8]| {
        std::fs::write(hub.sandbox.path(name), bytes).unwrap();
        hub.sandbox.path(name).display().to_string()
    };
    let expect = |condition: &str| {
        browser.expect(&format!("document.readyState == 'complete' && !$('.odd') && {condition}"));
        browser.expect_no_sideways_scrolling();
    };
    hear(-80);
    browser.open(&format!("{}/content", hub.url));
    browser.fill("[name=name]", &format!("{ODD}\n"));
    browser.fill("[name=device]", "h");
    browser.fill("body:has(.heard) [name=label]", "door");
    hear(-40);
    expect("$('.heard li')?.textContent.includes('aabbccddeeff')");
    browser.click(".heard button");
    expect("$('.relabel input')?.value == 'door' && $('.heard .badge')");

    browser.click("#add");
    browser.fill("[name=data]", "Welcome");
    browser.click("[name=more]");
    browser.fill(".entry + .entry select", "Image");
    browser.fill(".entry + .entry [type=file]", &file("photo.bmp", &photo()));
    expect("$('.picture')?.naturalWidth > 300 && $('[name=nearest]').checked");
    browser.click("#save");
    expect("$('.brief')?.textContent.includes('Welcome')");
    browser.click("#public");
    expect("$('p.item')?.textContent == 'Welcome' && $('.picture').naturalWidth > 300");

    browser.open(&format!("{}/content/rules", hub.url));
    browser.click("summary");
    browser.fill("[type=file]", &file("rules.csv", b"node;type;data\n020000000001;text;Imported"));
    expect("$('#news .good') && $$('.listing tbody tr').length == 2");
    browser.open(&format!("{}/content/walk?device=hand", hub.url));
    expect("$$('.found p.item').map((item) => item.textContent).join() == 'Welcome,Imported'");
    for page in ["", "/visits", "/unheard", "/owners", "/app", "/rule?device=hand"] {
        browser.open(&format!("{}/content{page}", hub.url));
        expect("$('h1')");
    }
}
