//! Identical rows, found by hashing and confirmed by comparing.

use rayon::prelude::*;

use super::Points;
use crate::linalg::Real;
use crate::rng::Rng;

/// For each row, the first row that equals it: itself, unless it is a copy.
pub fn first_copies<T: Real>(points: &Points<T>) -> Vec<u32> {
    let mut rng = Rng::new(0);
    let salts: Vec<u64> = (0..points.dimension()).map(|_| rng.bits()).collect();
    let hash_of = |row: usize| {
        points.set.vectorize(
            #[inline(always)]
            || hash(points.row(row), &salts),
        )
    };
    let hashes = (0..points.len()).into_par_iter().map(hash_of).collect();
    confirm_copies(hashes, &|a, b| points.row(a) == points.row(b))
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
}
