use umfeld_tests::{Sandbox, json};

use super::mocks::sentence;

const TRACK: &str = include_str!("../../../radio-lab/track.nmea");

fn gga(time: &str) -> String {
    sentence(&format!("GPGGA,{time},4806.0,N,01130.0,E,1,08,0.9,520.0,M,47.0,M,,"))
}

#[test]
fn a_log_gives_one_record_for_each_fix_however_it_was_saved() {
    let sandbox = Sandbox::without_config();
    sandbox.write("walk.nmea", TRACK);
    let records = sandbox.run("decode nmea walk.nmea").records();
    assert_eq!(records.len(), 60);
    assert_eq!(records[59]["sensor"], "gps");
    assert_eq!(records[59]["time"], "2026-01-01T12:00:59.000Z");
    assert_eq!(
        records[59]["values"],
        json!({"lat": 48.10059, "lon": 11.5, "alt_m": 520.0, "speed_mps": 1.111, "heading_deg": 0.0,
            "accuracy_m": 4.5, "satellites": 8, "fix_time": "2026-01-01T12:00:59.000Z"})
    );

    let utf16 = format!("\u{feff}{TRACK}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let each_line = |form: fn(&str) -> String| TRACK.lines().map(form).collect::<String>().into();
    let binary = [b"\xb5\x62$\x00\xff", TRACK.trim_end().as_bytes()].concat();
    let logged = each_line(|line| format!("NMEA,{line},1767268800000\r\n"));
    let forms: [Vec<u8>; 4] = [utf16, binary, logged, each_line(|line| format!("{line}\r"))];
    for form in forms {
        let same = sandbox.feed("decode nmea -", form).records();
        assert!(same.iter().map(|it| &it["values"]).eq(records.iter().map(|it| &it["values"])));
    }
}

#[test]
fn times_cross_midnight_and_what_is_skipped_is_counted() {
    let log = [
        sentence("GPRMC,235956,V,,,,,,,060180,,"),
        gga("235957"),
        gga("235958").replace("520", "521"),
        sentence("GPRMC,235959,A,4806.0,N,01130.0,E,0.0,,311299,,"),
        gga("000000"),
    ];
    let ran = Sandbox::without_config().feed("decode nmea -", log.concat());
    for count in ["fixes: 2", "damaged sentences: 1", "without a fix: 1", "first date: 1"] {
        assert!(ran.stderr.contains(count), "{ran:?}");
    }
    let times: Vec<_> = ran.records().iter().map(|record| record["time"].clone()).collect();
    assert_eq!(times, ["1999-12-31T23:59:59.000Z", "2000-01-01T00:00:00.000Z"]);
}

#[test]
fn a_file_without_nmea_or_without_dates_is_refused_with_the_cause() {
    let sandbox = Sandbox::without_config();
    sandbox.feed("decode nmea -", "<gpx>$5</gpx>").fails_with("no NMEA sentences");
    sandbox.feed("decode nmea -", gga("120000")).fails_with("no date");
    sandbox.feed("decode nmea -", "").fails_with("is empty");
    sandbox.run("decode nmea missing.nmea").fails_with("missing.nmea");
}
