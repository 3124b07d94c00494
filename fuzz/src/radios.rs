//! What receivers and strangers' radios send.

use std::time::Duration;

use umfeld::sensors::{
    bluetooth::{Advertisement, Sighting, Wanted, Window},
    gps::{Fix, Report, gpsd, nmea},
};
use umfeld_model::{Time, Value};

use crate::{
    Target, assert_sound,
    private::{elements::Elements, security},
    texts,
};

pub const NMEA: Target = Target {
    name: "nmea",
    seeds: || {
        // Without checksums, so that changed sentences still count.
        let bare = "$GPZDA,235959.50,31,12,2026,00,00\n\
            $GNRMC,235959.50,A,4806.0000,S,01130.0000,W,2.1,359.9,311226,,,D\n\
            $GPGGA,235959.50,4806.0000,S,01130.0000,W,1,08,0.9,520.0,M,47.0,M,,\n\
            $GPGST,235959.50,1.0,2.0,1.0,10.0,1.5,2.5,3.0\n\
            $GNGNS,000000,4806.0,N,01130.0,E,AN,12,0.7,-3.5,47.0,,\n\
            $GPVTG,12.5,T,,M,2.1,N,3.9,K,A\n\
            $GPGLL,4806.0,N,01130.0,E,000001,A,A\n";
        texts(&[bare, &include_str!("../../tests/radio-lab/track.nmea")[..600]])
    },
    check: |log| {
        let whole = decode_nmea([log]);
        whole.0.iter().flat_map(|report| &report.fix).for_each(assert_on_earth);
        let in_parts = decode_nmea(log.chunks(1 + log.len() % 61));
        assert_eq!(whole, in_parts, "it matters where a read ends");
    },
};

pub const GPSD: Target = Target {
    name: "gpsd",
    seeds: || {
        texts(&[
            r#"{"class":"SKY","device":"a","uSat":7,"satellites":[{"used":true},{"used":false}]}
               {"class":"TPV","device":"a","mode":3,"time":"2007-05-19T07:00:00.000Z","lat":48.1,"lon":11.5,"altHAE":567.0,"altMSL":520.0,"track":0.5,"speed":1.1,"eph":17.1}"#,
            r#"{"class":"TPV","mode":2,"status":1,"lat":-89.9,"lon":179.9,"alt":5,"epx":3,"epy":4}"#,
            r#"{"class":"DEVICES","devices":[{"path":"a","activated":"2027-01-02T07:00:00Z"}]}
               {"class":"DEVICE","path":"a","activated":0}"#,
        ])
    },
    check: |stream| {
        let mut decoder = gpsd::Decoder::default();
        for line in stream.split(|&byte| byte == b'\n') {
            if let Some(gpsd::Event::Position(Some(fix))) = decoder.push(line) {
                assert_on_earth(&fix);
            }
        }
    },
};

pub const BLE: Target = Target {
    name: "ble",
    seeds: || {
        from_hex(&[
            "020106 1aff4c000215 00112233445566778899aabbccddeeff 0001 0002 c5",
            "1bff1801beac 00112233445566778899aabbccddeeff 0001 0002 c5 00",
            "1516aafe00ee 00112233445566778899aabbccddeeff 0916aafe10ee03616207",
            "1116aafe2000 0bb8fe80000100000000007b 0d16aafe30ee 0011223344556677",
            "11ff990403 500a0bc3500001000203e80bb8 0409616263",
            "1bff990405 07d04e20c3500001000203e8af560100020211223344ff",
            "1216d2fc40 02ca09 02cb09 3a01 3c0103 530161",
        ])
    },
    check: |bytes| {
        assert_sound(&Advertisement::parse(bytes).node(), &None);
        // A scan merges what it hears, from one address and from several.
        let mut window = Window::new(Wanted::LowEnergy);
        for part in bytes.split(|&byte| byte == 0xa5) {
            window.hear(Sighting {
                mac: [part.len() as u8 % 3; 6],
                rssi_dbm: part.last().map(|&byte| byte.cast_signed().into()),
                class: None,
                advertisement: Advertisement::parse(part),
            });
        }
        let reading = window.reading();
        assert_sound(&reading.values, &reading.nodes);
    },
};

pub const WIFI: Target = Target {
    name: "wifi",
    seeds: || {
        from_hex(&[
            "00036c6162 3018 0100 000fac04 0100 000fac04 0200 000fac02 000fac08 8000",
            "00020000 dd16 0050f201 0100 0050f202 0100 0050f202 0100 0050f201",
            "0000 dd06 506f9a29 0100 dd04 506f9a1c 4400",
        ])
    },
    check: |bytes| {
        let elements = Elements(bytes);
        assert!(elements.clone().ssid().is_none_or(|ssid| ssid.len() <= 32));
        let framed: usize = elements.clone().map(|(_, body)| 2 + body.len()).sum();
        assert_eq!(elements.clone().are_whole(), framed > 0 && framed == bytes.len());

        let is_open = |privacy| security::name(privacy, elements.clone()).is_some_and(|it| it.contains("open"));
        let has_rsn = elements.clone().any(|(id, _)| id == 48);
        let is_wrong = is_open(true) || has_rsn && is_open(false);
        assert!(!is_wrong, "a secured network is called open");
    },
};

fn decode_nmea<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> (Vec<Report>, nmea::Counts) {
    let (mut decoder, mut reports) = (nmea::Decoder::default(), Vec::new());
    parts.into_iter().for_each(|part| decoder.push(part, Duration::ZERO, &mut reports));
    decoder.finish(&mut reports);
    (reports, decoder.counts)
}

fn assert_on_earth(fix: &Fix) {
    let values = fix.live_values(Time::saturating(1_798_873_200_000));
    assert_sound(&values, &None);
    let number = |key| values.get(key).and_then(Value::as_f64);
    let (lat, lon) = (number("lat").unwrap(), number("lon").unwrap());
    assert!(lat.abs() <= 90.0 && lon.abs() <= 180.0 && (lat, lon) != (0.0, 0.0));
    assert!(number("speed_mps").is_none_or(|speed| speed >= 0.0));
    assert!(number("heading_deg").is_none_or(|heading| (0.0..=360.0).contains(&heading)));
    assert!(number("accuracy_m").is_none_or(|error| error > 0.0));
    assert!(fix.time_of_day.is_none_or(|millis| (0..86_400_000).contains(&millis)));
    assert!(fix.time.is_none_or(|time| time.to_string().parse() == Ok(time)));
}

fn from_hex(seeds: &[&str]) -> Vec<Vec<u8>> {
    seeds.iter().map(|seed| hex::decode(seed.replace(' ', "")).unwrap()).collect()
}
