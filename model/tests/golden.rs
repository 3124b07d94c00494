//! A batch that version 1 of `packed` wrote. Neither file may ever change.

use umfeld_model::format::{Format, packed};

#[test]
fn the_golden_batch_gives_its_known_records() {
    let records = packed::decode(include_bytes!("golden/v1.packed"), packed::MAX_WEIGHT).unwrap();
    let lines = String::from_utf8(Format::default().encode(&records)).unwrap();
    assert_eq!(lines, include_str!("golden/v1.jsonl"));
}
