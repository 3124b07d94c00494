use super::*;
use crate::{format::write_json, sample};

fn read(line: &str) -> Result<Record, String> {
    let mut record = Record::default();
    read_line(line.as_bytes(), Time::saturating(7), &mut record).map_err(|error| error.0)?;
    Ok(record)
}

#[test]
fn any_record_reads_back_exactly_from_its_json() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut back = Record::default();
    for _ in 0..3000 {
        let record = sample::record(&mut rng);
        let mut line = Vec::new();
        write_json(&record, &mut line);
        read_line(&line, Time::MIN, &mut back).unwrap();
        assert_eq!(back, record);
    }
}

#[test]
fn a_changed_line_reads_the_same_into_a_used_record() {
    const BITS: &str = r#"{|}|[|]|,|:|"|\|\u00e9|\ud800|é|-|0|9|.|e|null|true|"x":null,|"nodes":null,|"run":"r",| |	|"#;
    let bits = Vec::from_iter(BITS.split('|').chain(["\r", "\x0c", "\0"]));
    let (mut rng, mut used, mut good) = (fastrand::Rng::with_seed(5), Record::default(), 0);
    for _ in 0..10_000 {
        let mut line = Vec::new();
        write_json(&sample::record(&mut rng), &mut line);
        let mut line = match rng.u8(..4) {
            0 => r#"{"sensor":"a","values":{"x":-1.5,"y":true,"z":10}}"#.into(),
            1 => r#"{ "nodes" : [ { "x" : "y" } , { } ] , "sensor" : "b" }"#.into(),
            _ => String::from_utf8(line).unwrap(),
        };
        for _ in 0..rng.u8(..3) {
            let start = line.floor_char_boundary(rng.usize(..=line.len()));
            let end = line.floor_char_boundary(start + rng.usize(..3));
            line.replace_range(start..end, bits[rng.usize(..bits.len())]);
        }
        let outcome = read_line(line.as_bytes(), Time::saturating(7), &mut used).map(|()| used.clone());
        assert_eq!(outcome.as_ref().ok(), read(&line).as_ref().ok(), "{line}");
        good += usize::from(outcome.is_ok());
    }
    assert!((3000..7000).contains(&good), "{good}");
}

#[test]
fn times_may_be_text_seconds_milliseconds_or_missing() {
    for (given, millis) in [
        (r#""2027-01-02T08:00:00.5+01:00""#, 1_798_873_200_500),
        ("1798873200.5", 1_798_873_200_500),
        ("1798873200500", 1_798_873_200_500),
        ("null", 7),
    ] {
        let record = read(&format!(r#"{{"sensor":"a","time":{given},"values":{{"x":null}}}}"#)).unwrap();
        assert_eq!((record.time.millis(), record.values.len()), (millis, 0));
    }
}

#[test]
fn a_bad_line_is_refused_with_its_cause() {
    let many_keys: String = (0..5000).map(|n| format!(r#""k{n}":1,"#)).collect();
    for (line, cause) in [
        (r#"{"values":{}}"#, "missing field `sensor`"),
        (r#"{"sensor":"a"}"#, "missing field `values`"),
        (r#"{"sensor":"a","run":"b","values":{}}"#, "needs its `seq`"),
        (r#"{"sensor":"","values":{}}"#, "name is empty"),
        (r#"{"sensor":"a","value":{}}"#, "unknown field `value`"),
        (r#"{"sensor":"a","values":{"x":[1]}}"#, "values are flat"),
        (r#"{"sensor":"a\"","nodes":[{"x":-89490200001234567890123}]}"#, "give it as a string"),
        (r#"{"sensor":"a","values":{"x":1,"x":2}}"#, r#""x" is given twice"#),
        (r#"{"sensor":"a","values":{},"values":{}}"#, "given twice"),
        (r#"{"sensor":"a","values":{"x":18446744073709551615}}"#, "give it as a string"),
        (r#"{"sensor":"a","values":{},"time":"2027-01-02 07:00"}"#, "no zone"),
        (r#"{"sensor":"a","values":{},"time":20270102}"#, "in the years 1990 to 2099"),
        (r#"{"sensor":"a","values":{}} x"#, "trailing characters, at column 28"),
        (&format!(r#"{{"sensor":"a","values":{{{many_keys}"z":1}}}}"#), "limit of 4096 keys"),
        (&format!(r#"{{"sensor":"a","nodes":[{}{{}}]}}"#, "{},".repeat(10_000)), "limit of 10000 nodes"),
    ] {
        let error = read(line).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
