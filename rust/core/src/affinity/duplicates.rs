//! Identical rows, found by hashing and confirmed by comparing.

use std::ops::Range;

use rayon::prelude::*;

use super::Points;
use crate::linalg::Real;
use crate::rng::Rng;

/// For long rows, hashing this many middle columns tells most rows apart without reading the rest.
const WINDOW: usize = 32;
const LONG_ROW: usize = 8 * WINDOW;

/// Returns, for each row, the index of the first identical row, which may be the row itself.
pub fn first_duplicates<T: Real>(points: &Points<T>) -> Vec<u32> {
    let (width, mut rng) = (points.dimension(), Rng::new(0));
    let hash_keys: Vec<u64> = (0..width).map(|_| rng.bits()).collect();
    let hash_of = |row: usize, columns: Range<usize>| {
        points.set.vectorize(
            #[inline(always)]
            || hash(&points.row(row)[columns], &hash_keys),
        )
    };
    let rows = || (0..points.len()).into_par_iter();
    let mut is_unique = vec![false; points.len()];
    if width >= LONG_ROW {
        let middles = rows().map(|row| hash_of(row, width / 2..width / 2 + WINDOW));
        let firsts = confirm_duplicates(middles.collect(), &|_, _| true);
        // A row marks itself as unique, and any later row with the same middle columns clears the
        // mark.
        for (row, first) in firsts.into_iter().enumerate() {
            is_unique[first as usize] = first as usize == row;
        }
    }
    let key = |row: usize| match is_unique[row] {
        true => row as u64,
        false => hash_of(row, 0..width),
    };
    confirm_duplicates(rows().map(key).collect(), &|a, b| {
        points.row(a) == points.row(b)
    })
}

/// Returns, for each row, the first row that has the same hash and is `equal` to it.
pub(super) fn confirm_duplicates(
    hashes: Vec<u64>,
    equal: &dyn Fn(usize, usize) -> bool,
) -> Vec<u32> {
    let mut keys: Vec<(u64, u32)> = hashes.into_iter().zip(0..).collect();
    keys.par_sort_unstable();

    let mut firsts: Vec<u32> = (0..keys.len() as u32).collect();
    for alike in keys.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1) {
        let mut distinct: Vec<u32> = Vec::new();
        for &(_, row) in alike {
            let equals = |other: &&u32| equal(**other as usize, row as usize);
            match distinct.iter().find(equals) {
                Some(&first) => firsts[row as usize] = first,
                None => distinct.push(row),
            }
        }
    }
    firsts
}

/// The NH hash of UMAC. It vectorises, and two rows collide with probability 2^-32.
#[inline(always)]
fn hash<T: Real>(row: &[T], hash_keys: &[u64]) -> u64 {
    let mut sum = 0_u64;
    for (value, salt) in row.iter().zip(hash_keys) {
        // Adding 0 turns -0 into 0, so that equal values get equal hashes.
        let bits = (value.to_f64() + 0.0).to_bits();
        let half =
            |shift: u32| u64::from(((bits >> shift) as u32).wrapping_add((salt >> shift) as u32));
        sum = sum.wrapping_add(half(0) * half(32));
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn duplicates_point_to_their_first_occurrence() {
        let values = [1.0, 0.0, 0.0, 1.0, 1.0, -0.0, 0.0, 1.0, 1.0, 1.0];
        let points = Points::new(&values, 2).unwrap();
        assert_eq!(first_duplicates(&points), [0, 1, 0, 1, 4]);
    }

    #[test]
    fn long_rows_may_differ_in_any_column() {
        let mut values = vec![0.0; 6 * LONG_ROW];
        for (row, column) in [(1, 0), (2, LONG_ROW / 2), (4, 0), (5, LONG_ROW - 1)] {
            values[row * LONG_ROW + column] = 1.0;
        }
        let points = Points::new(&values, LONG_ROW).unwrap();
        assert_eq!(first_duplicates(&points), [0, 1, 2, 0, 1, 5]);
    }
}
