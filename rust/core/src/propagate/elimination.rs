//! Gaussian elimination without subtraction (Grassmann, Taksar and Heyman 1985).
//!
//! A group of nodes that is connected to the rest by weights of 1e-50 looks singular to any
//! iterative solver, because those weights vanish when added to a degree. Here each pivot is the
//! sum of the rest of its row, so they keep their full precision.

use rayon::prelude::*;

use crate::linalg::{SparseMatrix, add_product};
use crate::{Control, Result};

/// The maximum number of rows to eliminate, which takes 72 MB and a few seconds.
pub const MAX_ROWS: usize = 3000;
/// Replaces a value that would overflow. Many such values can be added without overflow.
pub const HUGE: f64 = 1e290;

/// The number of iterations after which elimination is faster, or `None` if the system is too large
/// for it.
pub fn step_budget(n_rows: usize) -> Option<usize> {
    (n_rows <= MAX_ROWS).then_some(50 + n_rows / 4)
}

/// Solves (exit_i + sum_j c_ij) x_i = sum_j c_ij x_j + source_i, given each row's exit and source.
pub fn eliminate<const W: usize>(
    transitions: &SparseMatrix,
    exits: impl Iterator<Item = (f64, [f64; W])>,
    control: &Control,
) -> Result<Vec<[f64; W]>> {
    // A row holds its sources, its exit and then the matrix entries. The last column is eliminated
    // first.
    let (n_rows, lead) = (transitions.n_rows(), W + 1);
    let width = lead + n_rows;
    let mut table = vec![0.0; n_rows * width];
    for (index, (row, (exit, sources))) in table.chunks_mut(width).zip(exits).enumerate() {
        row[..W].copy_from_slice(&sources);
        row[W] = exit;
        let (columns, values) = transitions.exact().row(index);
        for (&column, &value) in columns.iter().zip(values) {
            row[lead + column as usize] += value;
        }
    }
    for last in (0..n_rows).rev() {
        control.check()?;
        let (rest, pivot) = table.split_at_mut(last * width);
        let pivot = &mut pivot[..lead + last];
        let total: f64 = pivot[W..].iter().sum();
        if total > 0.0 {
            (pivot.iter_mut()).for_each(|value| *value = (*value / total).clamp(-HUGE, HUGE));
        }
        rest.par_chunks_mut(width)
            .with_min_len(128)
            .for_each(|row| {
                let share = row[lead + last];
                if share > 0.0 {
                    (row.iter_mut().zip(&*pivot))
                        .for_each(|(value, added)| *value += share * added);
                }
            });
    }
    let mut solution: Vec<[f64; W]> = Vec::with_capacity(n_rows);
    for row in table.chunks(width) {
        let known = row[lead..].iter().zip(&solution);
        let sources = std::array::from_fn(|lane| row[lane]);
        solution.push(known.fold(sources, |sum, (&share, x)| add_product(sum, [share; W], *x)));
    }
    Ok(solution)
}
