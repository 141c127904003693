//! The kernel exp(-distance) between rows and a few centres.

use crate::linalg::Real;
use crate::simd::InstructionSet;
use crate::{Error, Result};

/// This many centres are processed at once, so that their sums stay in registers and their columns
/// in cache.
const LANES: usize = 64;
/// Added to each squared distance, since the root would magnify rounding near 0.
const FLOOR: f32 = 1e-9;

/// exp(-|row - centre| / sqrt(2)) for each of `rows` and each of `centres`, both of `width`
/// columns.
pub fn exponential_affinity(rows: &[f32], centres: &[f32], width: usize) -> Result<Vec<f64>> {
    let is_whole = |values: &[f32]| width > 0 && values.len().is_multiple_of(width);
    if centres.is_empty() || !is_whole(rows) || !is_whole(centres) {
        return Err(Error::invalid("rows", "must have the centres' columns"));
    }
    let n_centres = centres.len() / width;
    let mut matrix = vec![0.0; rows.len() / width * n_centres];
    let mut columns = vec![[0.0; LANES]; width];
    for (block, centres) in centres.chunks(LANES * width).enumerate() {
        for (lane, centre) in centres.chunks(width).enumerate() {
            (columns.iter_mut().zip(centre)).for_each(|(column, &value)| column[lane] = value);
        }
        InstructionSet::detect().vectorize(
            #[inline(always)]
            || {
                for (row, out) in rows.chunks(width).zip(matrix.chunks_mut(n_centres)) {
                    let found = affinities(row, &columns);
                    (out[block * LANES..].iter_mut().zip(found)).for_each(|(a, b)| *a = b.into());
                }
            },
        );
    }
    Ok(matrix)
}

#[inline(always)]
fn affinities(row: &[f32], columns: &[[f32; LANES]]) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (value, column) in row.iter().zip(columns) {
        for (sum, other) in sums.iter_mut().zip(column) {
            *sum += (value - other) * (value - other);
        }
    }
    for sum in &mut sums {
        *sum = 0.0.gaussian((*sum / 2.0 + FLOOR).sqrt(), 0.0, false);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::affinity::testing::{low_rank, squared};

    #[test]
    fn affinities_match_the_closed_form() {
        let (rows, centres) = (low_rank(9, 5, 1), low_rank(LANES + 3, 5, 2));
        let found = exponential_affinity(&rows, &centres, 5).unwrap();
        let pairs = (rows.chunks(5)).flat_map(|row| centres.chunks(5).map(|to| squared(row, to)));
        assert_eq!(found.len(), 9 * (LANES + 3));
        for (found, squared) in found.iter().zip(pairs) {
            assert!((found - (-(squared / 2.0 + 1e-9).sqrt()).exp()).abs() < 1e-5);
        }
    }
}
