use fastrand::Rng;

use super::{
    range::Writer,
    stream::{Stream, Topic},
    *,
};
use crate::{Fields, Text, Value, limits, row, sample};

#[track_caller]
fn round_trip(records: &[Record]) -> Vec<u8> {
    let document = PACKED.encode(records);
    assert!(decode(&document, u64::MAX).unwrap() == records);
    document
}

fn framed(body: &[u8]) -> Vec<u8> {
    let mut batch = Vec::new();
    frame::write(body, &mut batch);
    batch
}

fn scan(nodes: impl IntoIterator<Item = Fields>) -> Record {
    Record { nodes: Some(nodes.into_iter().collect()), ..Record::default() }
}

#[test]
fn any_records_read_back_exactly() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..400 {
        let unrelated = Vec::from_iter((0..rng.usize(..12)).map(|_| sample::record(&mut rng)));
        round_trip(&unrelated);
        round_trip(&sample::series(&mut rng));
    }
}

#[test]
fn a_long_document_is_a_row_of_batches_that_leave_as_they_fill() {
    let values = Fields::from_iter([("text", "x".repeat(100_000))]);
    let records = Vec::from_iter((0..200).map(|seq| Record { seq, values: values.clone(), ..Record::default() }));
    let (mut encoder, mut early) = ((PACKED.encoder)(), Vec::new());
    records.iter().for_each(|record| encoder.push(record, &mut early));
    assert_eq!(decode(&early, u64::MAX).unwrap().len(), 2 * 83);

    let document = round_trip(&records);
    assert_eq!(end_of_last_batch(&document[1..document.len() - 1]), Some(early.len() - 1));
    // Each batch is below this limit, and the document is not.
    assert_eq!(decode(&document, 2 * weight::FULL), Err(Error::TooHeavy));
}

#[test]
fn the_heaviest_records_that_a_row_can_hold_read_back() {
    let mut longest = Vec::from(crate::words::WORDS);
    longest.sort_by_key(|word| std::cmp::Reverse(word.len()));
    let long_words = Fields::from_iter(longest[..105].iter().map(|&word| (word, true)));
    let key = |n: usize| Text::from_iter([n >> 14, n >> 7, n].map(|digit| (digit as u8 & 127) as char));
    let own_keys = |node: usize| Fields::from_iter((0..52).map(|at| (key(node * 52 + at), true)));
    let mut rng = Rng::with_seed(6);
    let noise = Text::from_iter((0..(2 << 20) - 16).map(|_| rng.char('\0'..='\x7f')));
    for record in [
        scan(vec![long_words; limits::NODES]),
        scan((0..limits::NODES).map(own_keys)),
        Record { values: Fields::from_iter([("x", noise)]), ..Record::default() },
    ] {
        let mut stored = Vec::new();
        row::write(&record, &mut stored);
        assert!((2_080_000..=2 << 20).contains(&stored.len()), "{}", stored.len());
        round_trip(&[Record::default(), record]);
    }
}

#[test]
fn the_usual_orders_of_nodes_cost_next_to_nothing() {
    // Each node has a key of its own, a level that drifts, and a place in a list that is not shown.
    let size = |arrange: fn(&mut [(String, i64)], &mut Rng)| {
        let (mut rng, mut other_rng) = (Rng::with_seed(7), Rng::with_seed(8));
        let mut list = Vec::from_iter((0..100).map(|_| (format!("{:08x}", rng.u32(..)), rng.i64(0..20))));
        let scans = (0..50).map(|_| {
            list.iter_mut().for_each(|node| node.1 += rng.i64(-1..=1));
            let mut nodes = list.clone();
            arrange(&mut nodes, &mut other_rng);
            let node = |(tag, level): (String, i64)| [("level", Value::from(level)), ("tag", tag.into())];
            scan(nodes.into_iter().map(node).map(Fields::from_iter))
        });
        round_trip(&Vec::from_iter(scans)).len()
    };
    let stable = size(|_, _| {});
    assert!(stable < 1700, "{stable} bytes; the ids and levels alone take 1,430");
    assert!(size(|nodes, _| nodes.sort()) < stable * 21 / 20);
    assert!(size(|nodes, _| nodes.sort_by_key(|node| -node.1)) < stable * 21 / 20);
    assert!(size(|nodes, rng| rng.shuffle(nodes)) > stable * 2);
}

#[test]
fn a_batch_that_is_cut_or_damaged_anywhere_is_refused() {
    let batch = round_trip(&sample::series(&mut Rng::with_seed(9))[..3]);
    for at in 0..batch.len() {
        assert_eq!(Batch::read(&mut &batch[..at], u64::MAX).err(), Some(Error::CutShort));
        let mut damaged = batch.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(decode(&damaged, u64::MAX).is_err());
    }
    assert_eq!(decode(b"{}", u64::MAX), Err(Error::NotPacked));
    assert_eq!(decode(b"\xb5UP\x02", u64::MAX), Err(Error::Version(2)));
    assert_eq!(decode(b"\xb5UP\x01\x81\x80\x80\x08", u64::MAX), Err(Error::TooLong));
}

#[test]
fn any_body_with_a_right_checksum_is_refused_or_gives_sound_records() {
    let (mut rng, mut accepted) = (Rng::with_seed(10), 0);
    for _ in 0..150 {
        let batch = PACKED.encode(sample::series(&mut rng).iter().take(6));
        let (body, _) = frame::read(&batch).unwrap();
        for _ in 0..100 {
            let (mut body, at) = (body.to_vec(), rng.usize(..body.len()));
            match rng.u8(..4) {
                0 => body[at] ^= 1 << rng.u8(..8),
                1 => rng.fill(&mut body[at..]),
                2 => body[at..].fill(rng.u8(..)),
                _ => body.truncate(at),
            }
            body.resize(body.len() + rng.usize(..2) * 200, 0);
            let Ok(records) = decode(&framed(&body), u64::MAX) else { continue };
            for record in &records {
                let mut maps = record.nodes.iter().flatten().chain([&record.values]);
                assert!(maps.all(|fields| fields.repeated_key().is_none()));
            }
            let weight: u64 = records.iter().map(weight::of_record).sum();
            assert!(weight <= weight::PER_BYTE * body.len() as u64);
            round_trip(&records);
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted} is too few to show that damage reaches the last columns");
}

#[test]
fn a_few_bytes_cannot_unpack_to_much() {
    let one_text = Fields::from_iter([("text", "x".repeat(1000))]);
    for records in [vec![Record::default(); 20_000], vec![scan(vec![one_text; 5000])]] {
        let batch = round_trip(&records);
        let (body, _) = frame::read(&batch).unwrap();
        assert_eq!(decode(&framed(&body[..body.len() - 1]), u64::MAX), Err(Error::TooHeavy));
    }

    for (records, fault) in [(1 << 40, Error::TooHeavy), (-1, Error::Malformed("a number is out of range"))] {
        let mut stream = Stream::new(Writer::new(), 0);
        stream.number(Topic::Count, records);
        let mut body = stream.coder.finish();
        body.resize(1 << 20, 0);
        assert_eq!(decode(&framed(&body), u64::MAX), Err(fault));
    }
}

#[test]
fn records_that_break_the_rules_are_refused() {
    let with = |values| Record { values, ..Record::default() };
    for (record, fault) in [
        (with(Fields::from_iter([("x", Value::from(1)), ("x", true.into())])), "a key is given twice"),
        (with((0..=2 * limits::KEYS).map(|n| (n.to_string(), 1)).collect()), "a map has too many keys"),
        (scan(vec![Fields::new(); limits::NODES + 1]), "a scan has too many nodes"),
    ] {
        assert_eq!(decode(&PACKED.encode([&record]), u64::MAX), Err(Error::Malformed(fault)));
    }
}
