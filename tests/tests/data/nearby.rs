//! How many lookups the Bloom filter saves on real Wi-Fi walks. `--nocapture` shows the table.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
};

use umfeld_model::{
    Record, Text, Time,
    content::{Bloom, Steady},
    input::read_line,
    node,
};
use umfeld_tests::{Hub, Sandbox, json_lines, public_data};

use crate::walks::scans_in;

struct Walk {
    lines: String,
    /// The addresses of each look, with those that linger from the looks before.
    looks: Vec<Vec<Text>>,
    addresses: BTreeSet<Text>,
    /// Three of them, at random.
    chosen: Vec<Text>,
}

impl Walk {
    fn read(name: &str, rng: &mut fastrand::Rng) -> Self {
        let (lines, mut steady) = (scans_in(&public_data(&format!("survey/walks/{name}.jsonl.gz"))), Steady::default());
        let look = |line: &str| {
            let mut scan = Record::default();
            read_line(line.as_bytes(), Time::MIN, &mut scan).unwrap();
            Vec::from_iter(steady.hear(scan.nodes.unwrap(), scan.time).iter().flat_map(node::ids))
        };
        let looks = Vec::from_iter(lines.lines().map(look));
        let addresses = BTreeSet::from_iter(looks.concat());
        Self { chosen: rng.choose_multiple(addresses.iter().cloned(), 3), lines, looks, addresses }
    }

    /// The looks that need a request, without and with a memory of false positives, and the strangers disclosed.
    fn cost(&self, bloom: &Bloom, with_content: &[Text]) -> [usize; 3] {
        let passing = HashSet::<_>::from_iter(self.addresses.iter().filter(|address| bloom.may_hold(address)));
        let strangers = passing.iter().filter(|address| !with_content.contains(address)).count();
        let (mut asked, mut cost) = (HashSet::new(), [0, 0, strangers]);
        for look in &self.looks {
            let passed = Vec::from_iter(look.iter().filter(|address| passing.contains(address)));
            let news = passed.iter().filter(|address| asked.insert(**address) || with_content.contains(address));
            cost[1] += usize::from(news.count() > 0);
            cost[0] += usize::from(!passed.is_empty());
        }
        cost
    }
}

fn filter(keys: &[&[Text]]) -> Bloom {
    Bloom::of(keys.iter().copied().flatten().map(Text::as_str), false, false)
}

#[test]
#[ignore = "needs the public test data"]
fn the_filter_and_the_memory_of_false_positives_save_most_lookups_where_there_is_no_content() {
    let mut rng = fastrand::Rng::with_seed(1);
    let index = json_lines(&fs::read_to_string(public_data("survey/walks/index.jsonl")).unwrap());
    let walks = Vec::from_iter(index.iter().map(|entry| Walk::read(entry["walk"].as_str().unwrap(), &mut rng)));
    let address = |_| node::mac(&format!("{:012x}", rng.u64(..1 << 48))).unwrap();
    let (elsewhere, chosen) = (
        Vec::from_iter((0..1_000_000).map(address)),
        Vec::from_iter(walks.iter().flat_map(|walk| walk.chosen.clone())),
    );
    let looks: usize = walks.iter().map(|walk| walk.looks.len()).sum();
    let addresses: usize = walks.iter().map(|walk| walk.addresses.len()).sum();

    println!("{looks} scans, {addresses} addresses");
    println!(
        "| rules elsewhere | nodes with content | saved by the filter | with the memory | at best | strangers kept |"
    );
    for own in [&[][..], &chosen] {
        let is_idle = |look: &&Vec<Text>| !look.iter().any(|address| own.contains(address));
        let best = 100.0 * walks.iter().flat_map(|walk| &walk.looks).filter(is_idle).count() as f64 / looks as f64;
        let is_stranger = |address: &&Text| !own.contains(address);
        let strangers = walks.iter().flat_map(|walk| &walk.addresses).filter(is_stranger).count();
        for rules in [30, 1000, 1_000_000] {
            let bloom = filter(&[&elsewhere[..rules], own]);
            let costs = Vec::from_iter(walks.iter().map(|walk| walk.cost(&bloom, own)));
            let spared =
                |at: usize, of| 100.0 - 100.0 * costs.iter().map(|cost| cost[at]).sum::<usize>() as f64 / of as f64;
            let (alone, with_memory, kept) = (spared(0, looks), spared(1, looks), spared(2, strangers));
            println!("| {rules} | {} | {alone:.0} % | {with_memory:.0} % | {best:.0} % | {kept:.1} % |", own.len());
            assert!(with_memory >= alone && with_memory >= best / 2.0 && kept >= 98.0);
        }
    }

    // The count is that of the real programs.
    let (hub, walk) = (Hub::start(), &walks[0]);
    let keys = [&elsewhere[..1000], &walk.chosen[..1]];
    let rows = String::from_iter(keys.concat().iter().map(|node| format!("{node},text,hi\n")));
    hub.ask("POST /v1/content.csv", format!("node,type,data\n{rows}")).ok();
    let laptop = Sandbox::new(&format!("[sinks.hub]\nurl = '{}/v1/records'\ntoken = '{}'", hub.url, hub.admin));
    let views = laptop.feed("nearby --scan -", &walk.lines).records();
    assert_eq!(views.iter().filter(|view| view["disclosed"] != 0).count(), walk.cost(&filter(&keys), keys[1])[1]);
}
