//! The product of sparse rows and a dense matrix, for projecting texts. SciPy's uses one thread.

use rayon::prelude::*;

use crate::simd::InstructionSet;
use crate::{Control, Error, Result};

const ROWS_PER_TASK: usize = 256;

/// Multiplies CSR rows by the row-major matrix `dense`, which has `width` columns.
///
/// `places` gives the row of `dense` for each sparse column. One that is out of range is skipped.
pub fn sparse_product(
    (offsets, columns, values): (&[u32], &[u32], &[f32]),
    places: &[u32],
    dense: &[f32],
    width: usize,
    control: &Control,
) -> Result<Vec<f32>> {
    let has_offsets = offsets.is_sorted() && offsets.last() == Some(&(columns.len() as u32));
    let is_in_range = width > 0 && columns.iter().all(|&own| (own as usize) < places.len());
    if !(has_offsets && is_in_range && columns.len() == values.len()) {
        return Err(Error::invalid("the sparse rows", "do not fit the matrix"));
    }
    let mut product = vec![0.0; (offsets.len() - 1) * width];
    let tasks = product.par_chunks_mut(ROWS_PER_TASK * width).enumerate();
    tasks.try_for_each(|(task, block)| {
        InstructionSet::detect().vectorize(
            #[inline(always)]
            || {
                let ends = offsets[task * ROWS_PER_TASK..].windows(2);
                for (sums, ends) in block.chunks_exact_mut(width).zip(ends) {
                    for entry in ends[0] as usize..ends[1] as usize {
                        let start = places[columns[entry] as usize] as usize * width;
                        let row = dense.get(start..start + width).unwrap_or_default();
                        let value = values[entry];
                        for (sum, own) in sums.iter_mut().zip(row) {
                            *sum += value * own;
                        }
                    }
                }
            },
        );
        control.check()
    })?;
    Ok(product)
}
