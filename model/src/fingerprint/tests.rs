use super::*;
use crate::{Time, Value, input::read_line};

fn scan(sensor: &str, label: &str, heard: &[(&str, i32)]) -> Record {
    let nodes = Vec::from_iter(heard.iter().map(|(mac, dbm)| format!(r#"{{"mac":"{mac}","rssi_dbm":{dbm}}}"#)));
    record(&format!(r#"{{"sensor":"{sensor}","values":{{{label}}},"nodes":[{}]}}"#, nodes.join(",")))
}

fn record(line: &str) -> Record {
    let mut record = Record::default();
    read_line(line.as_bytes(), Time::MIN, &mut record).unwrap();
    record
}

fn print(heard: &[(&str, i32)]) -> Print {
    Print::of(&scan("wifi", "", heard))
}

fn survey(scans: &[Record]) -> Survey {
    Survey::new(&Vec::from_iter(scans.iter().map(|scan| Sample::of(scan).unwrap().unwrap())))
}

fn place(estimate: Option<Estimate>) -> String {
    estimate
        .filter(|found| found.is_known)
        .map_or("unknown".into(), |found| found.label.get("place").unwrap().to_string())
}

#[test]
fn count_similarity_follows_its_formula() {
    let counts = |scans: &[&[&str]]| {
        let prints = scans.iter().map(|ids| print(&Vec::from_iter(ids.iter().map(|id| (*id, -50)))));
        Counts::of(&Vec::from_iter(prints))
    };
    let (one, other) = (counts(&[&["a", "b"], &["a", "c"], &["a"], &["a"]]), counts(&[&["a", "b", "d"], &["a"]]));
    assert_eq!([one.similarity(&other), other.similarity(&one)], [6.0 * 2.0 / 4.0 + 2.0; 2]);
    assert_eq!(one.similarity(&Counts::default()), 0.0);
}

#[test]
fn ranks_handle_ties_and_partial_overlap() {
    assert_eq!(ranks(&[-20.0, -90.0, -40.0]), [1.0, 3.0, 2.0]);
    assert_eq!(ranks(&[-50.0, -40.0, -50.0, -60.0]), [2.5, 1.0, 2.5, 4.0]);
    let with = |heard: &[(&str, i32)]| rank_correlation(&print(&[("a", -20), ("b", -90), ("c", -40)]), &print(heard));
    assert_eq!(with(&[("z", -10), ("c", -60), ("b", -61), ("a", -30)]), Some(1.0));
    assert_eq!(with(&[("b", -30), ("c", -60)]), Some(-1.0));
    assert!((with(&[("a", -50), ("b", -70), ("c", -50)]).unwrap() - 0.75f64.sqrt()).abs() < 1e-12);
    assert_eq!([with(&[]), with(&[("a", -50)]), with(&[("a", -50), ("b", -50)])], [None; 3]);
}

#[test]
fn a_beacon_is_known_by_its_identity_and_an_address_in_any_spelling() {
    let beacon = |mac: &str, dbm| {
        format!(
            r#"{{"mac":"{mac}","rssi_dbm":{dbm},"uuid":"00112233-4455-6677-8899-aabbccddeeff","major":1,"minor":2}}"#
        )
    };
    let ble = |nodes: String| Print::of(&record(&format!(r#"{{"sensor":"ble","nodes":[{nodes}]}}"#)));
    let twice = beacon("02:00:00:00:00:01", -80) + "," + &beacon("02:00:00:00:00:02", -60);
    assert_eq!(ble(twice), ble(beacon("02:00:00:00:00:03", -60)));
    assert_eq!(print(&[("02-00-00-00-00-0A", -50)]), print(&[("02:00:00:00:00:0a", -50)]));
}

#[test]
fn a_scan_from_elsewhere_is_unknown_even_with_the_surveyors_hotspot() {
    let mut survey = survey(&[
        scan("wifi", r#""place":"lab""#, &[("hotspot", -40), ("a", -60), ("b", -75), ("c", -88)]),
        scan("ble", r#""place":"shed""#, &[("only", -60)]),
    ]);
    let mut at = |heard: &[(&str, i32)]| place(survey.locate(&[print(heard)], None));
    assert_eq!(at(&[("a", -66), ("b", -80), ("c", -95)]), "lab");
    assert_eq!(at(&[("hotspot", -25), ("x", -60), ("y", -85)]), "unknown");
    assert_eq!(at(&[("hotspot", -25)]), "unknown");
    assert_eq!(survey.locate(&[print(&[("x", -50)])], None), None);
    assert_eq!(place(survey.locate(&[Print::of(&scan("ble", "", &[("only", -65)]))], None)), "shed");
}

#[test]
fn a_device_at_a_doorway_stays_where_it_was() {
    let mut survey = survey(&[
        scan("wifi", r#""place":"lab""#, &[("a", -50), ("b", -70), ("c", -88)]),
        scan("wifi", r#""place":"hall""#, &[("a", -70), ("b", -50), ("c", -88)]),
    ]);
    let (doorway, lab) = ([print(&[("a", -60), ("b", -59), ("c", -88)])], Fields::from_iter([("place", "lab")]));
    assert_eq!([None, Some(&lab)].map(|before| place(survey.locate(&doorway, before))), ["hall", "lab"]);
    let inside = [print(&[("a", -68), ("b", -53), ("c", -88)])];
    assert_eq!(place(survey.locate(&inside, Some(&lab))), "hall");
    let [doorway, inside] = [doorway, inside].map(|prints| survey.locate(&prints, None).unwrap().confidence);
    assert!(doorway < 0.6 && inside > 0.85, "{doorway}, {inside}");
}

#[test]
fn a_position_lies_between_the_spots_of_one_floor_also_across_the_date_line() {
    let mut survey = survey(&[
        scan("wifi", r#""floor":"G","x":0,"y":0,"lat":1,"lon":179.9"#, &[("a", -50), ("b", -70)]),
        scan("wifi", r#""floor":"G","x":4,"y":2,"lat":1,"lon":-179.7"#, &[("a", -70), ("b", -50)]),
        scan("wifi", r#""floor":1,"x":99,"y":99"#, &[("a", -70), ("b", -70), ("c", -50)]),
    ]);
    let mut expected = Fields::from_iter([("floor", "G")]);
    expected.extend([("x", 2.0), ("y", 1.0), ("lat", 1.0), ("lon", -179.9)]);
    assert_eq!(survey.locate(&[print(&[("a", -60), ("b", -60)])], None).unwrap().label, expected);
}

#[test]
fn the_unit_of_the_coordinates_does_not_matter() {
    let at = |unit: f64| {
        let spot = |n: i32| {
            let label = format!(r#""x":{:e},"y":0"#, f64::from(n) * unit);
            scan("wifi", &label, &[("a", -40 - 4 * n), ("b", -85 + 4 * n), ("c", -60 - n * n % 7)])
        };
        let found =
            survey(&Vec::from_iter((0..12).map(spot))).locate(&[print(&[("a", -56), ("b", -73), ("c", -64)])], None);
        found.unwrap().label.get("x").unwrap().as_f64().unwrap() / unit
    };
    assert!((at(1.0) - 3.5).abs() < 0.5, "{}", at(1.0));
    assert!([1e-5, 1e4].iter().all(|unit| (at(*unit) - at(1.0)).abs() < 1e-4));
}

#[test]
fn a_bad_label_is_named() {
    for (label, fault) in
        [(r#""x":1"#, "go together"), (r#""x":"1","y":2"#, "numbers"), (r#""lat":91,"lon":0"#, "Earth")]
    {
        assert!(Sample::of(&scan("wifi", label, &[])).unwrap_err().contains(fault), "{label}");
    }
    assert_eq!(Sample::of(&scan("wifi", r#""fix_age_s":1"#, &[])), Ok(None));
}

#[test]
fn any_scans_give_a_guess_exactly_when_they_share_a_node() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut draw = || {
        let node = |random: &mut fastrand::Rng| {
            let mut node = Fields::from_iter([("mac", random.u8(..40))]);
            let signals = [f64::from(random.i8(..)), -random.f64() * 100.0, 1e300, -1e300, f64::NAN];
            node.add("rssi_dbm", signals[random.usize(..5)]);
            node
        };
        let nodes = Some((0..random.usize(..6)).map(|_| node(&mut random)).collect());
        let values = ["floor", "x", "y"].map(|key| (key, Value::from(random.u8(..3)))).into_iter().collect();
        Record { sensor: if random.bool() { "wifi" } else { "ble" }.into(), values, nodes, ..Record::default() }
    };
    for _ in 0..200 {
        let scans = Vec::from_iter((0..10).map(|_| draw()));
        let (mut survey, query) = (survey(&scans), Print::of(&draw()));
        let shares = |own: Print| own.radio == query.radio && own.shared_with(&query).next().is_some();
        let is_shared = scans.iter().map(Print::of).any(shares);
        let [found, again] = [(); 2].map(|()| survey.locate(std::slice::from_ref(&query), None));
        assert_eq!((found.is_some(), &found), (is_shared, &again));
        let Some(Estimate { label, confidence, .. }) = found else { continue };
        assert!((0.0..=1.0).contains(&confidence) && (0.0..=2.0).contains(&label.get("x").unwrap().as_f64().unwrap()));
    }
}
