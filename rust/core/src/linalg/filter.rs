//! A Chebyshev polynomial of a sparse matrix, applied to a block of columns.

use rayon::prelude::*;

use super::Real;
use super::lanes::{Lanes, each_lane};
use super::row_block::RowBlock;
use super::sparse::View;
use crate::simd::InstructionSet;
use crate::{Control, Error, Result};

/// The entries that one task handles.
const TASK_ENTRIES: usize = 1 << 15;

/// Computes T_degree(A) times `dense`, whose rows have `width` values. A is `matrix`, shifted and
/// scaled to map the eigenvalues in `interval` to [-1, 1]. `single` selects single precision.
pub fn chebyshev_filter(
    matrix: &RowBlock,
    (dense, width): (&[f64], usize),
    degree: usize,
    interval: [f64; 2],
    single: bool,
    control: &Control,
) -> Result<Vec<f64>> {
    let n_rows = matrix.offsets.len().saturating_sub(1);
    matrix.validate(n_rows)?;
    if dense.len() != n_rows * width || dense.is_empty() {
        return Err(Error::invalid("the block", "must have the matrix's rows"));
    }
    match single {
        true => by_lanes::<f32, 16>(matrix, dense, width, degree, interval, control),
        false => by_lanes::<f64, 8>(matrix, dense, width, degree, interval, control),
    }
}

fn by_lanes<T: Real, const W: usize>(
    matrix: &RowBlock,
    dense: &[f64],
    width: usize,
    degree: usize,
    [low, high]: [f64; 2],
    control: &Control,
) -> Result<Vec<f64>> {
    // Subnormal weights would slow down every product without changing its result.
    let narrow = |value: f64| T::from_f64(if value.abs() < 1e-20 { 0.0 } else { value });
    let (scale, shift) = (2.0 / (high - low), narrow((high + low) / (high - low)));
    let entries = (0..matrix.columns.len()).into_par_iter();
    let values: Vec<T> = (entries.with_min_len(TASK_ENTRIES))
        .map(|entry| narrow(scale * matrix.values.map_or(1.0, |all| all[entry])))
        .collect();
    let view = View::new(matrix.offsets, matrix.columns, &values);
    let (n_rows, mut filtered) = (dense.len() / width, vec![0.0; dense.len()]);
    let rows = (TASK_ENTRIES / (values.len() / n_rows + 1)).max(1);
    for first in (0..width).step_by(W) {
        let used = first..width.min(first + W);
        let [mut newer, mut older] = [(); 2].map(|()| Lanes::<T, W>::zeros(n_rows));
        let pairs = newer.par_iter_mut().zip(dense.par_chunks(width));
        pairs.with_min_len(rows).for_each(|(lanes, row)| {
            *lanes = each_lane(|lane| T::from_f64(row[used.clone()].get(lane).map_or(0.0, |&x| x)));
        });
        for step in 0..degree {
            let (factor, current) = (T::from_f64(if step == 0 { 1.0 } else { 2.0 }), &*newer);
            older
                .par_chunks_mut(rows)
                .enumerate()
                .for_each(|(chunk, older)| {
                    InstructionSet::detect().vectorize(
                        #[inline(always)]
                        move || {
                            for (row, older) in (chunk * rows..).zip(older) {
                                let (product, before) = (view.product(row, current), *older);
                                let own = current[row];
                                *older = each_lane(|lane| {
                                    factor * (product[lane] - shift * own[lane]) - before[lane]
                                });
                            }
                        },
                    )
                });
            std::mem::swap(&mut newer, &mut older);
            control.check()?;
        }
        let pairs = filtered.par_chunks_mut(width).zip(&*newer);
        pairs.with_min_len(rows).for_each(|(row, lanes)| {
            for (value, lane) in row[used.clone()].iter_mut().zip(lanes) {
                *value = lane.to_f64();
            }
        });
    }
    Ok(filtered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eigenvector_is_scaled_by_the_polynomial() {
        // Its eigenvalues are 0.3 for (1, 1) and -0.3 for (1, -1).
        let matrix = RowBlock {
            offsets: &[0, 1, 2],
            columns: &[1, 0],
            values: Some(&[0.3, 0.3]),
        };
        let dense = [[1.0; 20], std::array::from_fn(|lane| [1.0, -1.0][lane % 2])].concat();
        for single in [false, true] {
            let control = &Control::default();
            let found = chebyshev_filter(&matrix, (&dense, 20), 5, [-1.0, 3.0], single, control);
            for (position, value) in found.unwrap().into_iter().enumerate() {
                let factor = (5.0 * f64::acos([-0.35, -0.65][position % 2])).cos();
                assert!((value - factor * dense[position]).abs() < 1e-6);
            }
        }
    }
}
