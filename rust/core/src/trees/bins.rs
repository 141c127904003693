//! Each feature's values, cut into at most 256 ordered bins.

use rayon::prelude::*;

pub const MAX_BINS: usize = 256;

/// One feature. With few distinct values each has a bin of its own, and nothing is lost.
pub struct Column {
    pub bin_of_row: Vec<u8>,
    /// The lowest and the highest value in each bin.
    pub ranges: Vec<(f32, f32)>,
}

pub fn binned(features: &[f32], n_features: usize) -> Vec<Column> {
    let column = |feature: usize| Column::new(features[feature..].iter().step_by(n_features));
    (0..n_features)
        .into_par_iter()
        .with_min_len(16)
        .map(column)
        .collect()
}

impl Column {
    fn new<'a>(values: impl Iterator<Item = &'a f32>) -> Self {
        let mut sorted: Vec<(f32, usize)> = values.copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let runs: Vec<_> = sorted.chunk_by(|a, b| a.0 == b.0).collect();
        let (mut bin_of_row, mut ranges) = (vec![0; sorted.len()], Vec::new());
        for (bin, group) in runs.chunks(runs.len().div_ceil(MAX_BINS)).enumerate() {
            ranges.push((group[0][0].0, group[group.len() - 1][0].0));
            for &(_, row) in group.iter().copied().flatten() {
                bin_of_row[row] = bin as u8;
            }
        }
        Self { bin_of_row, ranges }
    }

    /// Returns a threshold that is at least every value in the bin `below`, and less than every
    /// value in the bin `above`.
    pub fn between(&self, below: usize, above: usize) -> f32 {
        let (low, high) = (self.ranges[below].1, self.ranges[above].0);
        let middle = low / 2.0 + high / 2.0;
        if low <= middle && middle < high {
            middle
        } else {
            low
        }
    }
}
