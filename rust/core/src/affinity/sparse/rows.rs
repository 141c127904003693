//! Validated sparse rows, their exact distances, and duplicate detection.

use rayon::prelude::*;

use crate::affinity::duplicates::confirm_duplicates;
use crate::affinity::points::{MAX_MAGNITUDE, unit_for};
use crate::graph::Csr;
use crate::rng::mix;
use crate::{Error, Result};

/// A row of finite non-zero values, with strictly increasing column indices.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Row<'a> {
    pub columns: &'a [u32],
    pub values: &'a [f64],
}

impl Row<'_> {
    /// The scale factor that keeps the row's squares from overflowing or underflowing.
    pub fn unit(self) -> f64 {
        unit_of(self.values)
    }

    /// The norm after multiplying by `unit`.
    pub fn norm(self, unit: f64) -> f64 {
        squares(self.values, unit).sqrt()
    }

    /// Returns the squared distance after multiplying by `unit`, and whether the rows share a
    /// column. It sums squared differences in column order, so it is symmetric and avoids
    /// cancellation.
    pub fn squared_distance(self, other: Self, unit: f64) -> (f64, bool) {
        let (mut ours, mut theirs, mut sum, mut overlap) = (0, 0, 0.0, false);
        while ours < self.columns.len() && theirs < other.columns.len() {
            let order = self.columns[ours].cmp(&other.columns[theirs]);
            let first = if order.is_le() {
                self.values[ours]
            } else {
                0.0
            };
            let second = if order.is_ge() {
                other.values[theirs]
            } else {
                0.0
            };
            sum += ((first - second) * unit).powi(2);
            overlap |= order.is_eq();
            ours += usize::from(order.is_le());
            theirs += usize::from(order.is_ge());
        }
        let rest = squares(&self.values[ours..], unit) + squares(&other.values[theirs..], unit);
        (sum + rest, overlap)
    }

    fn hash(self) -> u64 {
        let entries = self.columns.iter().zip(self.values);
        entries.fold(0, |hash, (&column, value)| {
            mix(mix(hash ^ u64::from(column)) ^ value.to_bits())
        })
    }
}

fn squares(values: &[f64], unit: f64) -> f64 {
    values.iter().map(|value| (value * unit).powi(2)).sum()
}

fn unit_of(values: &[f64]) -> f64 {
    unit_for(
        values
            .iter()
            .fold(0.0, |max_abs, value| value.abs().max(max_abs)),
    )
}

/// A matrix in compressed sparse rows.
#[derive(Debug, Clone)]
pub struct SparseRows {
    offsets: Vec<u32>,
    pub(super) columns: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    /// Checks that each row's column indices increase strictly, and that its values are finite and
    /// non-zero.
    pub fn new(offsets: &[u32], columns: &[u32], values: &[f64]) -> Result<Self> {
        let ends_well = offsets.last().map(|&end| end as usize) == Some(columns.len());
        if !ends_well || !offsets.is_sorted() || columns.len() != values.len() {
            return Err(Error::invalid(
                "indptr",
                "must rise to the number of entries",
            ));
        }
        Csr::check_size("rows", offsets.len() - 1)?;
        for (row, ends) in offsets.windows(2).enumerate() {
            let span = ends[0] as usize..ends[1] as usize;
            let (columns, values) = (&columns[span.clone()], &values[span]);
            if !columns.is_sorted_by(|a, b| a < b) {
                return Err(Error::invalid(
                    "indices",
                    format!("of row {row} must rise strictly"),
                ));
            }
            for (column, &value) in columns.iter().zip(values) {
                if !(value != 0.0 && value.abs() <= MAX_MAGNITUDE) {
                    let problem = format!(
                        "has {value:e} at row {row}, column {column}; stored features must be \
                         finite, not 0, and at most {MAX_MAGNITUDE:e} in size"
                    );
                    return Err(Error::invalid("X", problem));
                }
            }
        }
        Ok(Self {
            offsets: offsets.to_vec(),
            columns: columns.to_vec(),
            values: values.to_vec(),
        })
    }

    /// Returns, for each row, the index of the first identical row, which may be the row itself.
    pub fn first_duplicates(&self) -> Vec<u32> {
        let hashes = (0..self.len())
            .into_par_iter()
            .map(|row| self.row(row).hash());
        confirm_duplicates(hashes.collect(), &|a, b| self.row(a) == self.row(b))
    }

    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn row(&self, row: usize) -> Row<'_> {
        let span = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        Row {
            columns: &self.columns[span.clone()],
            values: &self.values[span],
        }
    }

    pub(super) fn unit(&self) -> f64 {
        unit_of(&self.values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_arrays_are_refused() {
        assert!(SparseRows::new(&[], &[], &[]).is_err());
        assert!(SparseRows::new(&[0, 2, 1], &[0], &[1.0]).is_err());
        assert!(SparseRows::new(&[0, 2], &[1, 1], &[1.0, 1.0]).is_err());
        assert!(SparseRows::new(&[0, 1], &[1], &[f64::NAN]).is_err());
    }

    #[test]
    fn duplicates_point_to_their_first_occurrence() {
        let rows = SparseRows::new(&[0, 1, 1, 2, 3, 3], &[7, 8, 7], &[2.0; 3]).unwrap();
        assert_eq!(rows.first_duplicates(), [0, 1, 2, 0, 1]);
    }
}
