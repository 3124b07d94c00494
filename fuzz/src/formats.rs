//! The forms of a record. Whatever is read must be written, and read again as the same.

use umfeld_model::{
    Record, Time,
    filter::{Filter, Latest},
    format::{Elements, Format, packed, read_osmand, read_owntracks, read_record, write_json},
    geo::Point,
    input::read_line,
    limits, row,
};
use unsigned_varint::encode;

use crate::{Target, assert_sound, texts};

const LINES: &[&str] = &[
    r#"{"sensor":"door","values":{"open":true,"note":"a\"\\é","unknown":null},"time":1798873200.5}"#,
    r#"{"sensor":"edges","values":{"a":-9223372036854775808,"b":1e300,"c":-0.0,"d":5e-324}}"#,
    r#"{"sensor":"gps","time":"2027-01-02T08:00:00+01:00","values":{"lat":48.1000001,"lon":11.5}}"#,
    r#"{"sensor":"ble","time":1798873200123,"nodes":[]}"#,
    r#"{"device":"laptop","run":"9f2c41d07be3a658","seq":42,"sensor":"wifi","values":{},"nodes":[
        {"mac":"02:1a:b0:00:00:01","ssid":"lab","rssi_dbm":-30,"freq_mhz":2412,"age_s":1},
        {"mac":"02:1a:b0:00:00:02","ssid":"","rssi_dbm":-71,"freq_mhz":5180}]}"#,
    r#"{"device":"laptop","run":"9f2c41d07be3a658","seq":43,"sensor":"wifi","values":{},"nodes":[
        {"mac":"02:1a:b0:00:00:03","rssi_dbm":-28},{"mac":"02:1a:b0:00:00:01","rssi_dbm":-33}]}"#,
];

pub const FILTER: Target = Target {
    name: "filter",
    seeds: || {
        texts(&[
            "(open and note != 'it''s') or `door`.open is not null",
            "sensor not in ('a', \"b\") && !within(48.1, 11.5, 200) || rssi('02:1a:b0:00:00:01') >= -70 and sees('lab')",
        ])
    },
    check: |input| match String::from_utf8_lossy(input).parse::<Filter>() {
        Ok(filter) => {
            let (mut record, mut latest) = (Record::default(), Latest::default());
            for line in LINES {
                read_line(line.as_bytes(), Time::default(), &mut record).unwrap();
                filter.judge(&record, &latest, 0);
                latest.note(&record, 1);
            }
            assert_eq!(filter.to_string().parse(), Ok(filter));
        }
        Err(error) => assert!(!error.excerpt().concat().contains(umfeld_model::steers_terminal)),
    },
};

pub const PUT: Target = Target {
    name: "put",
    seeds: || texts(LINES),
    check: |line| {
        let Some(record) = record_in(line) else { return };
        assert_sound(&record.values, &record.nodes);
        let mut json = Vec::new();
        write_json(&record, &mut json);
        if json.len() <= limits::LINE_BYTES {
            assert_eq!(record_in(&json).as_ref(), Some(&record));
        }
        assert_row_keeps(&record);
    },
};

/// `json` and `typed-kv`, as the hub reads them.
pub const ARRAY: Target = Target {
    name: "array",
    seeds: || arrays().map(|format| format.encode(&samples())).into(),
    check: |json| {
        let records = elements_in(json);
        records.iter().for_each(|record| assert_sound(&record.values, &record.nodes));
        for written in arrays().map(|format| format.encode(&records)) {
            if written.len() <= limits::LINE_BYTES {
                assert_eq!(elements_in(&written), records);
            }
        }
    },
};

/// The input is a message of OwnTracks, and a body and a query of OsmAnd, all at once.
pub const TRACKERS: Target = Target {
    name: "trackers",
    seeds: || {
        texts(&[
            r#"{"_type":"location","topic":"owntracks/jo/phone","tst":1798873200,"created_at":1798873260,"lat":48.1,
                "lon":11.5,"alt":520,"vel":36,"cog":90,"acc":5,"batt":80,"bs":2,"p":95.1,"conn":"w","BSSID":"2:1a:b0:0:0:1"}"#,
            r#"{"_type":"transition","tid":"jp","tst":1798873200,"event":"enter","desc":"Home"}"#,
            r#"{"device_id":"1","location":{"timestamp":"2027-01-02T07:00:00Z","extras":{"alarm":"sos"},
                "coords":{"latitude":48.1,"longitude":11.5,"speed":-1},"battery":{"level":0.5,"is_charging":true}}}"#,
            "id=1&timestamp=1798873200&location=48.1,11.5&speed=19.4&batt=80&wifi=02-1a-b0-00-00-01,-70&cell=262,01,7,9",
        ])
    },
    check: |body| {
        let (query, now) = (String::from_utf8_lossy(body), Time::default());
        let reports = [read_owntracks(body, now), read_osmand("", body, now), read_osmand(&query, b"", now)];
        for record in reports.into_iter().flatten().flat_map(|report| report.records) {
            assert_sound(&record.values, &record.nodes);
            let is_place = Point::of(&record.values).is_some_and(|at| (at.lat, at.lon) != (0.0, 0.0));
            assert_eq!(is_place, record.sensor == "gps");
            assert_row_keeps(&record);
        }
    },
};

pub const ROW: Target = Target {
    name: "row",
    seeds: || samples().iter().map(row_of).collect(),
    check: |bytes| {
        let mut record = Record::default();
        if row::read(bytes, &mut record).is_ok() {
            assert_row_keeps(&record);
        }
    },
};

/// The input is a document, the body of a batch, and JSON lines to pack, all at once.
pub const PACKED: Target = Target {
    name: "packed",
    seeds: || {
        let samples = samples();
        let groups = samples.chunks(1).chain(samples.chunks(2)).chain([&samples[..]]);
        let documents = Vec::from_iter(groups.map(|records| packed::PACKED.encode(records)));
        let body = |document: &Vec<u8>| {
            let (_, rest) = unsigned_varint::decode::u64(&document[packed::MAGIC.len()..]).unwrap();
            rest[..rest.len() - 4].to_vec()
        };
        let lines = Vec::from_iter(LINES.iter().map(|line| line.replace('\n', ""))).join("\n");
        documents.iter().map(body).chain([documents.concat(), lines.into()]).collect()
    },
    check: |input| {
        assert!(packed::end_of_last_batch(input).is_none_or(|end| end <= input.len()));
        for document in [input, &batch_around(input)] {
            if let Ok(records) = packed::decode(document, 1 << 20) {
                for record in &records {
                    let mut maps = record.nodes.iter().flatten().chain([&record.values]);
                    assert!(maps.all(|fields| fields.repeated_key().is_none()));
                }
                assert_packing_keeps(&records);
            }
        }
        if input.starts_with(b"{") {
            let lines = input.split(|&byte| byte == b'\n');
            assert_packing_keeps(&Vec::from_iter(lines.filter_map(record_in)));
        }
    },
};

fn record_in(line: &[u8]) -> Option<Record> {
    let mut record = Record::default();
    read_line(line, Time::default(), &mut record).ok().map(|()| record)
}

fn arrays() -> [Format; 2] {
    ["json", "typed-kv"].map(|name| name.parse().unwrap())
}

fn elements_in(json: &[u8]) -> Vec<Record> {
    let read = |element| {
        let mut record = Record::default();
        read_record(element, Time::default(), &mut record).ok().map(|()| record)
    };
    Elements::of(json).into_iter().flatten().flatten().filter_map(read).collect()
}

fn samples() -> Vec<Record> {
    LINES.iter().map(|line| record_in(line.as_bytes()).unwrap()).collect()
}

fn row_of(record: &Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    row::write(record, &mut bytes);
    bytes
}

fn assert_row_keeps(record: &Record) {
    // Reading reuses a record, and must leave nothing of what it held.
    let (values, nodes) = ([("old", 1)], vec![[("old", 2)].into_iter().collect(); 2]);
    let mut reused = Record { seq: 7, values: values.into_iter().collect(), nodes: Some(nodes), ..record.clone() };
    row::read(&row_of(record), &mut reused).unwrap();
    assert_eq!(&reused, record);
}

fn assert_packing_keeps(records: &[Record]) {
    assert_eq!(packed::decode(&packed::PACKED.encode(records), u64::MAX).unwrap(), records);
}

/// With the right length and checksum, which no fuzzer would guess.
fn batch_around(body: &[u8]) -> Vec<u8> {
    let mut batch = [packed::MAGIC, encode::usize(body.len(), &mut encode::usize_buffer()), body].concat();
    batch.extend(crc32fast::hash(&batch).to_le_bytes());
    batch
}
