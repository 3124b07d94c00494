//! Codes the cells of a column, each from what the earlier ones suggest.
//!
//! Every row has an owner, such as the node that it describes. A cell is predicted from its
//! owner's last cell, with odds that depend on the cells above it and to its left.

use super::{
    Result,
    quantities::{PREDICTORS, Quantities},
    range::{Coder, Odds},
    stream::{Numbers, Stream, Topic, below},
};

/// How many cells a writer looks at to choose a predictor.
const TRIAL: usize = 2048;

/// A cell of the column at hand. A reader starts with 0, and ends with the right one.
pub struct Cell {
    pub row: u32,
    pub value: i64,
}

impl Cell {
    /// A column that has a cell in each row.
    pub fn all(values: impl IntoIterator<Item = i64>) -> Vec<Self> {
        (0..).zip(values).map(|(row, value)| Self { row, value }).collect()
    }
}

/// The rows of a table, as its columns see them.
pub struct Rows {
    rows: Vec<Row>,
    /// By owner.
    last: Vec<Last>,
    pass: u32,
}

pub struct Row {
    pub owner: u32,
    /// Of its record, in milliseconds.
    pub time: i64,
    /// Whether one of its cells so far differs from its owner's last.
    pub has_changed: bool,
}

/// An owner's last cell.
#[derive(Clone, Copy, Default)]
pub struct Last {
    /// Tells this pass over a column from earlier ones, so that none has to clear these.
    pass: u32,
    pub value: i64,
    pub change: i64,
    pub time: i64,
}

impl Rows {
    /// From each row's owner and time.
    pub fn new(rows: impl IntoIterator<Item = (u32, i64)>) -> Self {
        let row = |(owner, time)| Row { owner, time, has_changed: false };
        let rows: Vec<_> = rows.into_iter().map(row).collect();
        let owners = rows.iter().map(|row| row.owner as usize + 1).max().unwrap_or(0);
        Self { rows, last: vec![Last::default(); owners], pass: 0 }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Shows `code` each value, with its row and its owner's last cell, and keeps what it returns.
    #[inline]
    fn walk(
        &mut self,
        cells: &mut [Cell],
        mut code: impl FnMut(i64, &mut Row, Option<&Last>) -> Result<i64>,
    ) -> Result<()> {
        self.pass += 1;
        for cell in cells {
            let row = &mut self.rows[cell.row as usize];
            let slot = &mut self.last[row.owner as usize];
            let last = Some(&*slot).filter(|last| last.pass == self.pass);
            cell.value = code(cell.value, row, last)?;
            let change = last.map_or(0, |last| cell.value.wrapping_sub(last.value));
            *slot = Last { pass: self.pass, value: cell.value, change, time: row.time };
        }
        Ok(())
    }

    /// Cells that each pick one of so many `choices`, best numbered in order of first use.
    pub fn choices<C: Coder>(&mut self, stream: &mut Stream<C>, cells: &mut [Cell], choices: usize) -> Result<()> {
        if choices <= 1 {
            // Every cell is 0, if there is such a choice.
            return if cells.is_empty() { Ok(()) } else { below(0, choices).map(drop) };
        }
        let (mut odds, mut others) = ([[Odds::EVEN; 3]; 3], Numbers::NEW);
        // For each choice, the one that came after it the last time.
        let mut followers = vec![None; choices];
        let (mut above, mut unused, mut guessed_above) = (0, 0, 0);
        self.walk(cells, |value, row, last| {
            let guesses = [last.map(|last| last.value), followers[above], Some(unused)];
            let hit = (0..3).find(|&at| {
                guesses[at].is_some_and(|guess| {
                    !guesses[..at].contains(&Some(guess))
                        && stream.coder.bit(&mut odds[guessed_above][at], value == guess)
                })
            });
            let guess = hit.and_then(|at| guesses[at]);
            let value = guess.unwrap_or_else(|| others.code(&mut stream.coder, value));
            followers[above] = Some(value);
            above = below(value, choices)?;
            (unused, guessed_above) = (unused.max(value + 1), hit.unwrap_or(1));
            row.has_changed |= last.is_some_and(|last| last.value != value);
            Ok(value)
        })
    }

    /// Cells that are quantities. They are coded as so many steps above the least.
    pub fn numbers<C: Coder>(&mut self, stream: &mut Stream<C>, cells: &mut [Cell]) -> Result<()> {
        let (base, step) = if C::READS { (0, 0) } else { to_steps(cells) };
        let (base, step) = (stream.number(Topic::Base, base), stream.number(Topic::Step, step));
        if step != 0 {
            let best = if C::READS { 0 } else { self.best_predictor(cells)? };
            let predictor = PREDICTORS[stream.index(Topic::Option, best, PREDICTORS.len())?];
            let mut model = Quantities::new(predictor);
            self.walk(cells, |value, row, last| Ok(model.code(&mut stream.coder, value, row, last)))?;
        }
        for cell in cells {
            cell.value = cell.value.wrapping_mul(step).wrapping_add(base);
        }
        Ok(())
    }

    fn best_predictor(&mut self, cells: &mut [Cell]) -> Result<usize> {
        let (trial, mut costs) = (cells.len().min(TRIAL), [0; PREDICTORS.len()]);
        self.walk(&mut cells[..trial], |value, row, last| {
            for (cost, predictor) in costs.iter_mut().zip(PREDICTORS) {
                *cost += last.map_or(0, |last| predictor.cost(value, last, row.time));
            }
            Ok(value)
        })?;
        Ok((0..costs.len()).min_by_key(|&at| costs[at]).unwrap_or(0))
    }
}

/// Turns values into steps above the least, and gives that least and the step.
fn to_steps(cells: &mut [Cell]) -> (i64, i64) {
    let base = cells.iter().map(|cell| cell.value).min().unwrap_or(0);
    let mut step = 0;
    for cell in cells.iter() {
        let mut other = cell.value.abs_diff(base);
        while other != 0 && step != 1 {
            (step, other) = (other, step % other);
        }
    }
    for cell in cells {
        let distance = cell.value.abs_diff(base);
        cell.value = if step > 1 { distance / step } else { distance } as i64;
    }
    (base, step as i64)
}
