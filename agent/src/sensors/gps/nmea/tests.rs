use super::{
    super::{fix::assert_sane, mutated},
    framing::checksum,
    *,
};

const EPOCH: [&str; 7] = [
    "GNRMC,120000.50,A,3351.0000,S,07030.0000,W,10.0,90.5,010126,,,A",
    "GNVTG,91.0,T,,M,11.0,N,20.4,K,A",
    "GNGGA,120000.50,3351.0000,S,07030.0000,W,1,12,0.9,-3.5,M,47.0,M,,",
    "GNGNS,120000.50,3351.0000,S,07030.0000,W,ANA,19,0.9,-3.5,47.0,,",
    "GNGLL,3351.0000,S,07030.0000,W,120000.50,A,A",
    "GNGST,120000.50,9,,,,0.3,0.4,1.0",
    "GNZDA,120001.00,01,01,2026,00,00",
];

fn line(body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    [b"$", body, format!("*{:02X}\r\n", checksum(body)).as_bytes()].concat()
}

fn lines<T: AsRef<[u8]>>(bodies: impl IntoIterator<Item = T>) -> Vec<u8> {
    bodies.into_iter().flat_map(line).collect()
}

fn decode_in_pieces(bytes: &[u8], size: usize) -> (Vec<Fix>, Counts) {
    let (mut decoder, mut reports) = (Decoder::default(), Vec::new());
    bytes.chunks(size).for_each(|piece| decoder.push(piece, Uptime::ZERO, &mut reports));
    decoder.finish(&mut reports);
    (reports.iter().filter_map(|report| report.fix).collect(), decoder.counts)
}

fn decode(bytes: &[u8]) -> Vec<Fix> {
    decode_in_pieces(bytes, usize::MAX).0
}

fn times(bodies: &[String]) -> Vec<String> {
    let show = |fix: &Fix| fix.time.map_or("no date".into(), String::from);
    decode(&lines(bodies)).iter().map(show).collect()
}

fn gga(time: &str) -> String {
    format!("GPGGA,{time},4806.0,N,01130.0,E,1,08,0.9,520.0,M,47.0,M,,")
}

fn rmc(time: &str, date: &str) -> String {
    format!("GPRMC,{time},A,4806.0,N,01130.0,E,0.0,,{date},,")
}

#[test]
fn the_sentences_of_one_moment_make_one_fix() {
    let [fix] = decode(&lines(EPOCH))[..] else { panic!("not one fix") };
    assert_eq!(
        serde_json::to_string(&fix.values()).unwrap(),
        r#"{"lat":-33.85,"lon":-70.5,"alt_m":-3.5,"speed_mps":5.144,"heading_deg":90.5,"accuracy_m":0.5,"satellites":19,"fix_time":"2026-01-01T12:00:00.500Z"}"#
    );
}

#[test]
fn the_date_moves_on_at_midnight_before_a_sentence_says_so() {
    assert_eq!(
        times(&[gga("235958"), rmc("235959", "311226"), gga("235960"), gga("000000.0")]),
        ["no date", "2026-12-31T23:59:59.000Z", "2026-12-31T23:59:59.999Z", "2027-01-01T00:00:00.000Z"]
    );
    let a_day_later = times(&[rmc("230000", "280228"), gga("100000"), gga("200000"), gga("010000")]);
    assert_eq!(a_day_later[3], "2028-03-01T01:00:00.000Z");
}

#[test]
fn a_date_from_after_midnight_does_not_move_a_fix_from_before() {
    let zda = "GPZDA,000000,01,01,2027,,".to_owned();
    assert_eq!(times(&[gga("235958"), zda, gga("235959")]), ["2026-12-31T23:59:58.000Z", "2026-12-31T23:59:59.000Z"]);
}

#[test]
fn dates_stay_as_written_across_a_week_rollover() {
    assert_eq!(
        times(&[rmc("235941", "060419"), gga("235942"), rmc("235942", "210899"), gga("235943")]),
        ["2019-04-06T23:59:41.000Z", "1999-08-21T23:59:42.000Z", "1999-08-21T23:59:43.000Z"]
    );
}

#[test]
fn what_is_not_a_measured_position_is_no_fix() {
    for body in [
        "GPRMC,120000,V,4806.0,N,01130.0,E,0.0,,010126,,",
        "GPRMC,120000,A,4806.0,N,01130.0,E,0.0,,010126,,,E",
        "GPRMC,120000,A,0000.0,N,00000.0,E,0.0,,010126,,,A",
        "PGRMC,120000,A,4806.0,N,01130.0,E,0.0,,010126,,,A",
        "GPGGA,120000,4806.0,N,01130.0,E,0,08,0.9,520.0,M,,M,,",
        "GPGGA,120000,4806.0,N,01130.0,E,6,08,0.9,520.0,M,,M,,",
        "GPGGA,120000,4876.0,N,01130.0,E,1,08,0.9,520.0,M,,M,,",
        "GPGGA,120000,4806.0,,01130.0,E,1,08,0.9,520.0,M,,M,,",
        "GNGNS,120000,4806.0,N,01130.0,E,NNN,08,0.9,520.0,,,",
    ] {
        assert_eq!(decode(&line(body)), [], "{body}");
    }
}

#[test]
fn a_missing_checksum_passes_only_from_a_receiver_that_sends_none() {
    let bare = format!("${}\r\n", gga("120001")).into_bytes();
    assert_eq!(decode(&bare).len(), 1);
    assert_eq!(decode(&bare[..bare.len() - 16]), []);
    let (fixes, counts) = decode_in_pieces(&[line(gga("120000")), bare].concat(), 9);
    assert_eq!((fixes.len(), counts), (1, Counts { sentences: 1, damaged: 1 }));
}

#[test]
fn damaged_streams_never_panic_and_decode_alike_however_they_are_cut() {
    let (mut rng, mut fixes) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..2000 {
        // Damage under a right checksum reaches the fields, and damage on top of it the framing.
        let damage = |body: &str| match rng.u8(..3) {
            0 => line(body),
            1 => line(mutated(body, &mut rng)),
            _ => mutated(str::from_utf8(&line(body)).unwrap(), &mut rng),
        };
        let stream = EPOCH.map(damage).concat();
        let whole = decode_in_pieces(&stream, usize::MAX);
        assert_eq!(whole, decode_in_pieces(&stream, rng.usize(1..40)));
        whole.0.iter().for_each(assert_sane);
        fixes += whole.0.len();
    }
    assert!(fixes > 1000, "only {fixes} fixes got through");
}
