//! Feature columns, sorted once for the stump search.
//!
//! A column consists of up to two runs that lead towards 0: its negative values in ascending order,
//! and its positive values in descending order. One side of every split is a prefix of a run, so
//! zeros are never visited, and dense and sparse input give the same runs.

use rayon::prelude::*;

use crate::graph::Csr;
use crate::{Control, Error, Result};

/// Marks a row after which the value changes, so that a stump can split there.
pub(super) const SPLIT: u32 = 1 << 31;

pub(super) struct Run {
    pub feature: u32,
    /// Whether a prefix lies above its threshold.
    pub falling: bool,
    pub rows: Vec<u32>,
    /// One for each row that is marked with [`SPLIT`].
    pub thresholds: Vec<f64>,
}

/// A decision stump that predicts `inside` on `rows`, and the opposite on all other rows.
pub(super) struct Stump<'a> {
    pub feature: u32,
    pub threshold: f64,
    /// They may be marked with [`SPLIT`].
    pub rows: &'a [u32],
    pub inside: f32,
    /// The weighted mean of stump x target.
    pub edge: f32,
}

/// Sorted features. Of equally good stumps, the one whose column comes first in `order` wins.
pub struct Columns {
    pub(super) n_rows: usize,
    pub(super) runs: Vec<Run>,
}

impl Columns {
    /// From finite values in row-major order.
    pub fn dense<T: Copy + Into<f64> + Sync>(
        values: &[T],
        order: &[u32],
        control: &Control,
    ) -> Result<Self> {
        let n_rows = values.len().checked_div(order.len()).unwrap_or(0);
        Self::sort(n_rows, order, control, |feature| {
            let column = values[feature..].iter().step_by(order.len());
            column.map(|&value| value.into()).zip(0..n_rows as u32)
        })
    }

    /// From finite values in compressed sparse columns, with no row twice in a column.
    pub fn sparse(
        n_rows: usize,
        (offsets, rows, values): (&[u32], &[u32], &[f64]),
        order: &[u32],
        control: &Control,
    ) -> Result<Self> {
        let well_formed = offsets.len() == order.len() + 1
            && offsets.is_sorted()
            && offsets[order.len()] as usize == rows.len()
            && rows.len() == values.len()
            && rows.iter().all(|&row| (row as usize) < n_rows);
        if !well_formed {
            return Err(Error::invalid("X", "is not in compressed sparse columns"));
        }
        Self::sort(n_rows, order, control, |feature| {
            let span = offsets[feature] as usize..offsets[feature + 1] as usize;
            span.map(|entry| (values[entry], rows[entry]))
        })
    }

    fn sort<Entries: Iterator<Item = (f64, u32)>>(
        n_rows: usize,
        order: &[u32],
        control: &Control,
        column: impl Fn(usize) -> Entries + Sync,
    ) -> Result<Self> {
        Csr::check_size("rows", n_rows)?;
        if n_rows == 0 {
            return Err(Error::invalid("X", "is empty"));
        }
        if order.iter().any(|&feature| feature as usize >= order.len()) {
            return Err(Error::invalid("order", "must list the columns"));
        }
        control.begin("sorting features", order.len());
        let sorted = order.par_iter().map(|&feature| {
            control.advance(1)?;
            let entries = column(feature as usize).filter(|&(value, _)| value != 0.0);
            Ok(runs_of(feature, entries.collect(), n_rows))
        });
        let runs = sorted.collect::<Result<Vec<_>>>()?;
        let runs = runs.into_iter().flatten().collect();
        Ok(Self { n_rows, runs })
    }
}

fn runs_of(feature: u32, mut entries: Vec<(f64, u32)>, n_rows: usize) -> Vec<Run> {
    entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let zero = (entries.len() < n_rows).then_some(0.0);
    let n_negative = entries.partition_point(|entry| entry.0 < 0.0);
    let (negative, positive) = entries.split_at_mut(n_negative);
    let after_negative = zero.or(positive.first().map(|entry| entry.0));
    positive.reverse();
    let runs = [
        Run::new(feature, false, negative, after_negative),
        Run::new(feature, true, positive, zero),
    ];
    let can_split = |run: &Run| !run.thresholds.is_empty();
    runs.into_iter().filter(can_split).collect()
}

impl Run {
    /// `beyond` is the column's next value after the last entry, if a split there is allowed.
    fn new(feature: u32, falling: bool, entries: &[(f64, u32)], beyond: Option<f64>) -> Self {
        let mut thresholds = Vec::new();
        let mark = |(position, &(value, row)): (usize, &(f64, u32))| match entries
            .get(position + 1)
            .map(|next| next.0)
            .or(beyond)
        {
            Some(next) if next != value => {
                thresholds.push(between(value.min(next), value.max(next)));
                row | SPLIT
            }
            _ => row,
        };
        let rows = entries.iter().enumerate().map(mark).collect();
        thresholds.shrink_to_fit();
        Self {
            feature,
            falling,
            rows,
            thresholds,
        }
    }
}

/// The midpoint, unless the values are so close that it rounds up to `high`.
fn between(low: f64, high: f64) -> f64 {
    let middle = low.midpoint(high);
    if middle < high { middle } else { low }
}
