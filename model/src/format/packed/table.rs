//! Rows of keys and values, with every value as a 64-bit cell.

use std::cmp::Ordering;

use crate::Text;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Int,
    /// The cell is the [`float_cell`].
    Float,
    /// The cell is the place in the batch's texts.
    Text,
}

pub const KINDS: [Kind; 4] = [Kind::Bool, Kind::Int, Kind::Float, Kind::Text];

/// A sign and a magnitude as one number, which keeps order and keeps -0 apart from 0.
pub fn join_sign(is_negative: bool, magnitude: i64) -> i64 {
    if is_negative { !magnitude } else { magnitude }
}

pub fn split_sign(number: i64) -> (bool, i64) {
    (number < 0, join_sign(number < 0, number))
}

pub fn float_cell(float: f64) -> i64 {
    join_sign(float.is_sign_negative(), float.abs().to_bits() as i64)
}

pub fn cell_float(cell: i64) -> f64 {
    let (is_negative, magnitude) = split_sign(cell);
    f64::from_bits(u64::from(is_negative) << 63 | magnitude as u64)
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Column {
    pub key: Text,
    pub kind: Kind,
}

/// One sensor's `values`, or its nodes.
#[derive(Default)]
pub struct Table {
    pub columns: Vec<Column>,
    /// The columns that a row has, in the order of its keys.
    pub shapes: Vec<Box<[u32]>>,
    pub rows: Vec<Row>,
    /// Row by row.
    pub cells: Vec<i64>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub shape: u32,
    pub first_cell: u32,
}

/// The column by which scans list their nodes.
#[derive(Clone, Copy)]
pub struct Sorting {
    pub column: u32,
    pub descends: bool,
}

impl Table {
    /// Each of a row's columns, with its cell.
    pub fn row(&self, row: u32) -> impl ExactSizeIterator<Item = (u32, i64)> {
        let Row { shape, first_cell } = self.rows[row as usize];
        let cells = &self.cells[first_cell as usize..];
        self.shapes[shape as usize].iter().copied().zip(cells.iter().copied())
    }

    pub fn cell(&self, row: u32, column: u32) -> Option<i64> {
        self.row(row).find(|&(other, _)| other == column).map(|(_, cell)| cell)
    }

    /// For each column: the rows that have it, each with the place of its cell.
    pub fn places(&self) -> Vec<Vec<(u32, u32)>> {
        let mut places = vec![Vec::new(); self.columns.len()];
        for (row, &Row { shape, first_cell }) in (0..).zip(&self.rows) {
            for (place, &column) in (first_cell..).zip(&self.shapes[shape as usize]) {
                places[column as usize].push((row, place));
            }
        }
        places
    }

    /// Orders two cells of a column. A missing one comes first.
    pub fn compare(&self, column: u32, cells: [Option<i64>; 2], texts: &[Text]) -> Ordering {
        match (self.columns[column as usize].kind, cells) {
            (Kind::Text, [Some(a), Some(b)]) => texts[a as usize].cmp(&texts[b as usize]),
            (_, [a, b]) => a.cmp(&b),
        }
    }

    /// Puts the rows of a scan in the order that is expected of them. Ties stay as they are.
    pub fn sort(&self, rows: &mut [u32], sorting: Option<Sorting>, texts: &[Text]) {
        let Some(Sorting { column, descends }) = sorting else { return };
        let mut keyed: Vec<_> = rows.iter().map(|&row| (self.cell(row, column), row)).collect();
        keyed.sort_by(|a, b| self.compare(column, if descends { [b.0, a.0] } else { [a.0, b.0] }, texts));
        rows.iter_mut().zip(keyed).for_each(|(place, (_, row))| *place = row);
    }
}
