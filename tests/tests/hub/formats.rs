use umfeld_tests::{Answer, Hub, json, numbers};

use crate::record;

#[test]
fn arrays_and_indented_records_are_read_and_a_bad_element_is_named() {
    let hub = Hub::start();
    let plain = |n| record("a", n, n as i64 - 10, "door", json!({"n": n}));
    let typed =
        |value| json!({"id": "a", "sensor": "door", "content": [{"name": "n", "type": "long", "value": value}]});
    let array = json!([plain(0), {"sensor": "door"}, typed("x"), typed("2")]);
    let receipt = hub.ask("POST /v1/records", format!("{array:#}")).json();
    assert_eq!((&receipt["accepted"], &receipt["rejected"][0]["index"]), (&json!(2), &json!(1)));
    assert_eq!(receipt["rejected"][1], json!({"index": 2, "reason": r#""n" has the value "x", which is no long"#}));
    assert_eq!(hub.ask("POST /v1/records", format!("{:#}", plain(1))).json()["accepted"], 1);

    hub.ask("POST /v1/records", format!("[{}", plain(3))).is_refusal(400, "cut short");
    let wide = Vec::from_iter(format!("\u{feff}{}", plain(3)).encode_utf16().flat_map(u16::to_le_bytes));
    Answer::to(hub.request(&hub.admin, "POST /v1/records").body(wide)).is_refusal(415, "UTF-16");
    assert_eq!(numbers(&hub.history("")), [0, 1, 2]);
}
