//! The sparse product on a block of a matrix's rows, for distributed solvers.

use rayon::prelude::*;

use super::sparse::View;
use crate::simd::InstructionSet;
use crate::{Control, Error, Result};

/// The rows that one task handles.
const CHUNK_ROWS: usize = 1024;

/// Borrowed compressed rows, with any number of columns.
#[derive(Debug, Clone, Copy)]
pub struct RowBlock<'a> {
    /// Where each row starts, and where the last ends.
    pub offsets: &'a [u32],
    /// The column of each entry.
    pub columns: &'a [u32],
    /// The value of each entry, unless all are 1.
    pub values: Option<&'a [f64]>,
}

impl RowBlock<'_> {
    /// The product with `dense`, which like the result has rows of `width` values.
    pub fn multiply(&self, dense: &[f64], width: usize, control: &Control) -> Result<Vec<f64>> {
        self.validate(dense.len().checked_div(width).unwrap_or(usize::MAX))?;
        match width {
            0 => Ok(Vec::new()),
            1 => self.by_lanes::<1>(dense, width, control),
            2..=4 => self.by_lanes::<4>(dense, width, control),
            9..=16 => self.by_lanes::<16>(dense, width, control),
            _ => self.by_lanes::<8>(dense, width, control),
        }
    }

    pub(super) fn validate(&self, n_columns: usize) -> Result<()> {
        let n_entries = self.columns.len();
        let end = self.offsets.last().map(|&end| end as usize);
        let has_values = self.values.is_none_or(|values| values.len() == n_entries);
        if end != Some(n_entries) || !self.offsets.is_sorted() || !has_values {
            let problem = format!("must rise to the number of entries and values, {n_entries}");
            return Err(Error::invalid("indptr", problem));
        }
        let highest = self.columns.iter().fold(0, |a, &b| a.max(b));
        if n_entries > 0 && highest as usize >= n_columns {
            let problem = format!("hold {highest}, but must stay below {n_columns}");
            return Err(Error::invalid("indices", problem));
        }
        Ok(())
    }

    fn by_lanes<const W: usize>(
        &self,
        dense: &[f64],
        width: usize,
        control: &Control,
    ) -> Result<Vec<f64>> {
        let mut product = vec![0.0; (self.offsets.len() - 1) * width];
        let mut panel = vec![[0.0; W]; dense.len() / width];
        for first in (0..width).step_by(W) {
            let used = W.min(width - first);
            let pairs = panel.par_iter_mut().zip(dense.par_chunks_exact(width));
            pairs.with_min_len(CHUNK_ROWS).for_each(|(lanes, row)| {
                lanes[..used].copy_from_slice(&row[first..first + used]);
            });
            let chunks = product.par_chunks_mut(CHUNK_ROWS * width).enumerate();
            chunks.try_for_each_init(Vec::new, |ones, (chunk, rows)| {
                let offsets = &self.offsets[chunk * CHUNK_ROWS..][..=rows.len() / width];
                let span = offsets[0] as usize..offsets[offsets.len() - 1] as usize;
                let offsets: Vec<u32> = offsets.iter().map(|end| end - offsets[0]).collect();
                if self.values.is_none() && ones.len() < span.len() {
                    ones.resize(span.len(), 1.0);
                }
                let view = View::new(
                    &offsets,
                    &self.columns[span.clone()],
                    self.values.map_or(&ones[..], |values| &values[span]),
                );
                InstructionSet::detect().vectorize(
                    #[inline(always)]
                    || {
                        for (index, row) in rows.chunks_exact_mut(width).enumerate() {
                            let sums = view.product(index, &panel);
                            row[first..first + used].copy_from_slice(&sums[..used]);
                        }
                    },
                );
                control.check()
            })?;
        }
        Ok(product)
    }
}
