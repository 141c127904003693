//! Rows of finite features, and the exact distance by which all searches rank neighbours.

use std::sync::Arc;

use rayon::prelude::*;

use crate::graph::Csr;
use crate::linalg::Real;
use crate::simd::{InstructionSet, prefetch};
use crate::{Error, Result};

/// Beyond this, the difference of two features could overflow.
pub(super) const MAX_MAGNITUDE: f64 = 1e300;

/// Returns a power of two that scales features of up to `max_abs` so that their squares neither
/// overflow nor underflow.
pub(super) fn unit_for(max_abs: f64) -> f64 {
    2_f64.powi((400.0 - max_abs.log2()).clamp(-1000.0, 1000.0) as i32)
}

/// A validated row-major matrix, or some of its rows.
#[derive(Clone)]
pub struct Points<'a, T> {
    values: &'a [T],
    dimension: usize,
    selection: Option<Arc<[u32]>>,
    max_abs: f64,
    unit: f64,
    /// The instruction set that kernels use on these points.
    pub set: InstructionSet,
}

impl<'a, T: Real> Points<'a, T> {
    /// Checks that `values` are finite rows of `dimension` columns.
    pub fn new(values: &'a [T], dimension: usize) -> Result<Self> {
        if dimension == 0 || !values.len().is_multiple_of(dimension) {
            let problem = format!("has {} values in {dimension} columns", values.len());
            return Err(Error::invalid("X", problem));
        }
        Csr::check_size("rows", values.len() / dimension)?;
        let set = InstructionSet::detect();
        // Absolute values sort like their bit patterns, with NaN above all others.
        let magnitude = |value: &T| value.to_f64().abs().to_bits();
        let largest = |chunk: &[T]| {
            set.vectorize(
                #[inline(always)]
                || {
                    chunk
                        .iter()
                        .fold(0, |max_abs, value| magnitude(value).max(max_abs))
                },
            )
        };
        let max_abs = values.par_chunks(1 << 16).map(largest).max().unwrap_or(0);
        if max_abs > MAX_MAGNITUDE.to_bits() {
            let is_bad = |value| magnitude(value) > MAX_MAGNITUDE.to_bits();
            let position = values.iter().position(is_bad).unwrap_or(0);
            let (row, column) = (position / dimension, position % dimension);
            let problem = format!(
                "has {:e} at row {row}, column {column}; features must be finite, and at most \
                 {MAX_MAGNITUDE:e} in size",
                values[position].to_f64()
            );
            return Err(Error::invalid("X", problem));
        }
        Ok(Self::from_validated(
            values,
            dimension,
            f64::from_bits(max_abs),
        ))
    }

    /// Wraps rows that [`Self::new`] has already validated and whose `max_abs` is known, without
    /// reading them again.
    pub(super) fn from_validated(values: &'a [T], dimension: usize, max_abs: f64) -> Self {
        Self {
            values,
            dimension,
            selection: None,
            max_abs,
            unit: unit_for(max_abs),
            set: InstructionSet::detect(),
        }
    }

    /// The given rows of these points, in the given order.
    pub fn select(&self, rows: &[u32]) -> Result<Self> {
        if let Some(row) = rows.iter().find(|&&row| row as usize >= self.len()) {
            let problem = format!("holds {row}, but there are {} rows", self.len());
            return Err(Error::invalid("rows", problem));
        }
        let stored = rows.iter().map(|&row| self.stored_row(row as usize) as u32);
        Ok(Self {
            selection: Some(stored.collect()),
            ..self.clone()
        })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        let all = self.values.len() / self.dimension;
        self.selection.as_ref().map_or(all, |rows| rows.len())
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of columns.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        &self.values[self.stored_row(row) * self.dimension..][..self.dimension]
    }

    /// Prefetches the first cache lines of a row.
    #[inline(always)]
    pub(super) fn prefetch(&self, row: usize) {
        let values = self.row(row);
        for position in (0..values.len()).step_by(64 / size_of::<T>()).take(8) {
            prefetch(values, position);
        }
    }

    /// Returns these points with a scale factor that also suits `queries`.
    pub(super) fn on_common_scale<U>(&self, queries: &Points<U>) -> Result<Self> {
        if queries.dimension != self.dimension {
            let (theirs, ours) = (queries.dimension, self.dimension);
            let problem = format!("have {theirs} columns, but X has {ours}");
            return Err(Error::invalid("the new rows", problem));
        }
        Ok(self.clone().with_max_abs(self.max_abs.max(queries.max_abs)))
    }

    /// The largest absolute feature value.
    pub(super) fn max_abs(&self) -> f64 {
        self.max_abs
    }

    /// The power of two by which differences are multiplied before squaring, so that squares
    /// neither overflow nor underflow. A "scaled" squared distance in this module includes this
    /// factor.
    pub(super) fn unit(&self) -> f64 {
        self.unit
    }

    /// Converts a scaled squared distance to a distance in the original units.
    pub(super) fn distance(&self, squared: f64) -> f64 {
        squared.sqrt() / self.unit
    }

    /// The scaled squared distance from `row` to `other`. It sums squared differences to avoid
    /// cancellation, in a fixed order so that all instruction sets give identical results.
    #[inline(always)]
    pub(super) fn squared_distance<U: Real>(&self, row: usize, other: &[U]) -> f64 {
        let square = |a: T, b: U| ((a.to_f64() - b.to_f64()) * self.unit).powi(2);
        let (first, first_rest) = self.row(row).as_chunks::<16>();
        let (second, second_rest) = other.as_chunks::<16>();
        let mut sums = [0.0; 16];
        for (first, second) in first.iter().zip(second) {
            for lane in 0..16 {
                sums[lane] += square(first[lane], second[lane]);
            }
        }
        let rest = first_rest.iter().zip(second_rest);
        let rest: f64 = rest.map(|(&a, &b)| square(a, b)).sum();
        sums.iter().sum::<f64>() + rest
    }

    #[inline(always)]
    fn stored_row(&self, row: usize) -> usize {
        self.selection
            .as_ref()
            .map_or(row, |rows| rows[row] as usize)
    }

    fn with_max_abs(self, max_abs: f64) -> Self {
        let unit = unit_for(max_abs);
        Self {
            max_abs,
            unit,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_bad_feature_is_named() {
        let error = Points::new(&[0.0, 1.0, f32::NAN, f32::INFINITY], 2).err();
        let message = error.unwrap().to_string();
        assert!(message.starts_with("X has NaN at row 1, column 0"));
    }

    #[test]
    fn distances_survive_extreme_units() {
        for scale in [1e-250, 1.0, 1e250] {
            let values = [0.0, 0.0, 3.0 * scale, 4.0 * scale];
            let points = Points::new(&values, 2).unwrap();
            let distance = points.distance(points.squared_distance(0, points.row(1)));
            assert!((distance / scale - 5.0).abs() < 1e-14);
        }
    }
}
