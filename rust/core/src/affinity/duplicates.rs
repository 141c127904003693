//! Identical rows, found by hashing and confirmed by comparing.

use std::ops::Range;

use rayon::prelude::*;

use super::Points;
use crate::linalg::Real;
use crate::rng::Rng;

/// So many columns from the middle of long rows tell most apart, and the rest need not be read.
const WINDOW: usize = 32;
const LONG_ROW: usize = 8 * WINDOW;

/// For each row, the first row that equals it: itself, unless it is a copy.
pub fn first_copies<T: Real>(points: &Points<T>) -> Vec<u32> {
    let (width, mut rng) = (points.dimension(), Rng::new(0));
    let salts: Vec<u64> = (0..width).map(|_| rng.bits()).collect();
    let hash_of = |row: usize, columns: Range<usize>| {
        points.set.vectorize(
            #[inline(always)]
            || hash(&points.row(row)[columns], &salts),
        )
    };
    let rows = || (0..points.len()).into_par_iter();
    let mut is_unique = vec![false; points.len()];
    if width >= LONG_ROW {
        let middles = rows().map(|row| hash_of(row, width / 2..width / 2 + WINDOW));
        let firsts = confirm_copies(middles.collect(), &|_, _| true);
        // A row marks itself, and any later one with the same middle takes that back.
        for (row, first) in firsts.into_iter().enumerate() {
            is_unique[first as usize] = first as usize == row;
        }
    }
    let key = |row: usize| match is_unique[row] {
        true => row as u64,
        false => hash_of(row, 0..width),
    };
    confirm_copies(rows().map(key).collect(), &|a, b| {
        points.row(a) == points.row(b)
    })
}

/// For each row, the first that has its hash and is `equal` to it.
pub(super) fn confirm_copies(hashes: Vec<u64>, equal: &dyn Fn(usize, usize) -> bool) -> Vec<u32> {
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

/// The NH hash of UMAC: two rows collide with a chance of 2^-32, and it is one vector product.
#[inline(always)]
fn hash<T: Real>(row: &[T], salts: &[u64]) -> u64 {
    let mut sum = 0_u64;
    for (value, salt) in row.iter().zip(salts) {
        // Adding 0 turns -0 into the 0 that it equals.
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
    fn copies_point_to_the_first_of_their_kind() {
        let values = [1.0, 0.0, 0.0, 1.0, 1.0, -0.0, 0.0, 1.0, 1.0, 1.0];
        let points = Points::new(&values, 2).unwrap();
        assert_eq!(first_copies(&points), [0, 1, 0, 1, 4]);
    }

    #[test]
    fn long_rows_may_differ_in_any_column() {
        let mut values = vec![0.0; 6 * LONG_ROW];
        for (row, column) in [(1, 0), (2, LONG_ROW / 2), (4, 0), (5, LONG_ROW - 1)] {
            values[row * LONG_ROW + column] = 1.0;
        }
        let points = Points::new(&values, LONG_ROW).unwrap();
        assert_eq!(first_copies(&points), [0, 1, 2, 0, 1, 5]);
    }
}
