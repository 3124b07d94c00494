//! How a writer finds the same node in different scans, and the order that scans list them in.
//!
//! A scan is a list that its source keeps, such as the kernel's, perhaps sorted by one key. The
//! roster is a guess at that list. Any guess decodes rightly; a good one makes order almost free.

use std::{
    cmp::{Ordering, Reverse},
    collections::BinaryHeap,
    ops::Range,
};

use super::{
    table::{Sorting, Table},
    write::Set,
};
use crate::Text;

/// Only so many of the first columns, and so many scans, are tried.
const COLUMNS_TRIED: usize = 16;
const SCANS_TRIED: usize = 4;

pub struct Roster {
    pub sorting: Option<Sorting>,
    /// For each row, its node's place in the roster.
    pub places: Vec<u32>,
    pub len: usize,
}

impl Roster {
    pub fn of(table: &Table, scans: &[Range<u32>], texts: &[Text]) -> Self {
        let sorting = sorting(table, scans, texts);
        let (nodes, len) = identify(table, scans, naming_column(table, scans));
        let is_tie = |row| sorting.is_none_or(|by| table.cell(row - 1, by.column) == table.cell(row, by.column));
        let ties = scans.iter().flat_map(|scan| scan.clone().skip(1)).filter(|&row| is_tie(row));
        let pairs = ties.map(|row| (nodes[row as usize - 1], nodes[row as usize]));
        let places = arrange(len, pairs.collect());
        Self { sorting, places: nodes.iter().map(|&node| places[node as usize]).collect(), len }
    }
}

fn spread<T>(all: impl ExactSizeIterator<Item = T>) -> impl Iterator<Item = T> {
    let step = all.len().div_ceil(SCANS_TRIED).max(1);
    all.step_by(step)
}

/// The first of the columns that score highest, if that is above zero.
fn best_column(table: &Table, mut score: impl FnMut(u32) -> i64) -> Option<u32> {
    let scores = (0..table.columns.len().min(COLUMNS_TRIED) as u32).map(|at| (-score(at), at));
    scores.min().filter(|&(loss, _)| loss < 0).map(|(_, column)| column)
}

/// The column whose values differ within a scan, and come again in the next.
fn naming_column(table: &Table, scans: &[Range<u32>]) -> Option<u32> {
    best_column(table, |column| {
        let score = |pair: &[Range<u32>]| {
            let [before, mut now] = [0, 1].map(|at| {
                let cells = pair[at].clone().filter_map(|row| table.cell(row, column));
                let mut cells: Vec<_> = cells.collect();
                cells.sort_unstable();
                cells
            });
            let all = now.len();
            now.dedup();
            let again = now.iter().filter(|cell| before.binary_search(cell).is_ok());
            again.count() as i64 - (all - now.len()) as i64
        };
        spread(scans.windows(2)).map(score).sum()
    })
}

/// The column that rises or falls through each scan, with few exceptions.
fn sorting(table: &Table, scans: &[Range<u32>], texts: &[Text]) -> Option<Sorting> {
    let rises_and_falls = |column| {
        let rows = spread(scans.iter()).flat_map(|scan| scan.clone().skip(1));
        rows.fold((0, 0), |(rises, falls), row| {
            match table.compare(column, [row - 1, row].map(|row| table.cell(row, column)), texts) {
                Ordering::Less => (rises + 1, falls),
                Ordering::Equal => (rises, falls),
                Ordering::Greater => (rises, falls + 1),
            }
        })
    };
    let column = best_column(table, |column| {
        let (rises, falls): (i64, i64) = rises_and_falls(column);
        rises.max(falls) - 8 * rises.min(falls)
    })?;
    let (rises, falls) = rises_and_falls(column);
    Some(Sorting { column, descends: falls > rises })
}

/// Numbers each row's node in order of appearance, and counts the nodes.
fn identify(table: &Table, scans: &[Range<u32>], column: Option<u32>) -> (Vec<u32>, usize) {
    let (mut names, mut nodes) = (Set::default(), Vec::with_capacity(table.rows.len()));
    // For each node, the end of the last scan that had it.
    let mut seen_until = Vec::new();
    for scan in scans {
        for row in scan.clone() {
            let named = column.and_then(|column| table.cell(row, column));
            let named = named.map(|name| names.insert_full(Ok(name)).0);
            // One without a name of its own is known by its place in the scan.
            let node = named
                .filter(|&node| seen_until.get(node) != Some(&scan.end))
                .unwrap_or_else(|| names.insert_full(Err(row - scan.start)).0);
            seen_until.resize(names.len(), 0);
            seen_until[node] = scan.end;
            nodes.push(node as u32);
        }
    }
    (nodes, names.len())
}

/// Gives each node a place, such that the first of a pair comes before the second. Where pairs
/// contradict each other, the node with the fewest against it goes next.
fn arrange(nodes: usize, mut pairs: Vec<(u32, u32)>) -> Vec<u32> {
    const NONE: u32 = u32::MAX;
    pairs.sort_unstable();
    let mut against = vec![0u32; nodes];
    pairs.iter().for_each(|&(_, second)| against[second as usize] += 1);
    let mut queue: BinaryHeap<_> = (0..nodes).map(|node| Reverse((against[node], node as u32))).collect();
    let (mut places, mut next) = (vec![NONE; nodes], 0);
    while let Some(Reverse((_, node))) = queue.pop() {
        if places[node as usize] != NONE {
            continue;
        }
        (places[node as usize], next) = (next, next + 1);
        let later = &pairs[pairs.partition_point(|pair| pair.0 < node)..];
        for same in later.chunk_by(PartialEq::eq).take_while(|same| same[0].0 == node) {
            let second = same[0].1;
            against[second as usize] -= same.len() as u32;
            queue.push(Reverse((against[second as usize], second)));
        }
    }
    places
}
