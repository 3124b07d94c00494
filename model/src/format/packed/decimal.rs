//! Floats that are short decimals, as whole numbers of their last digit.

use super::table::{cell_float, float_cell, join_sign, split_sign};

/// Scale 0 leaves a float's cell as it is. Scale `n` counts in units of `n - 1` decimals.
pub const SCALES: usize = 17;

const POWERS: [f64; SCALES - 1] =
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The first scale that gives back every cell exactly.
pub fn scale_for(cells: impl Iterator<Item = i64> + Clone) -> usize {
    let fits = |&scale: &usize| cells.clone().all(|cell| unscaled(scaled(cell, scale), scale) == cell);
    (1..SCALES).find(fits).unwrap_or(0)
}

pub fn scaled(cell: i64, scale: usize) -> i64 {
    let Some(decimals) = scale.checked_sub(1) else { return cell };
    join_sign(cell < 0, (cell_float(cell).abs() * POWERS[decimals] + 0.5) as i64)
}

pub fn unscaled(number: i64, scale: usize) -> i64 {
    let Some(decimals) = scale.checked_sub(1) else { return number };
    let (is_negative, units) = split_sign(number);
    join_sign(is_negative, float_cell(units as f64 / POWERS[decimals]))
}
