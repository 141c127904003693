//! Identical rows would crowd each other's lists, so only the first of each kind is searched.

use rayon::prelude::*;

use crate::affinity::neighbors::Candidate;
use crate::affinity::{Neighbors, Points, first_copies};
use crate::linalg::Real;

/// Ends a chain of copies.
const END: u32 = u32::MAX;

pub struct Copies {
    /// The first row of each kind.
    pub distinct: Vec<u32>,
    /// For each row, the next that equals it.
    next: Vec<u32>,
    firsts: Vec<u32>,
}

impl Copies {
    pub fn find<T: Real>(points: &Points<T>) -> Self {
        let firsts = first_copies(points);
        let mut next = vec![END; firsts.len()];
        let mut distinct = Vec::new();
        for (row, &first) in firsts.iter().enumerate().rev() {
            if first as usize == row {
                distinct.push(first);
            } else {
                next[row] = std::mem::replace(&mut next[first as usize], row as u32);
            }
        }
        distinct.reverse();
        Self {
            distinct,
            next,
            firsts,
        }
    }

    /// Lists of `k` for all rows, from lists for the distinct ones.
    pub fn spread(&self, found: Neighbors, k: usize) -> Neighbors {
        let n_rows = self.firsts.len();
        if self.distinct.len() == n_rows {
            return found;
        }
        let (mut indices, mut distances) = (vec![0; n_rows * k], vec![0.0; n_rows * k]);
        let lists = indices.par_chunks_mut(k).zip(distances.par_chunks_mut(k));
        lists.enumerate().for_each(|(row, (indices, distances))| {
            let first = self.firsts[row];
            let kind = self.distinct.partition_point(|&other| other < first);
            let listed = (kind * found.k..(kind + 1) * found.k).map(|place| {
                (
                    found.distances[place],
                    self.distinct[found.indices[place] as usize],
                )
            });
            let nearest = with_copies([(0.0, first)].into_iter().chain(listed), &self.next, k + 1);
            let others = nearest.into_iter().filter(|other| other.1 as usize != row);
            for (slot, other) in (0..k).zip(others) {
                (distances[slot], indices[slot]) = other;
            }
        });
        Neighbors {
            k,
            indices,
            distances,
        }
    }
}

/// The `count` best among sorted first rows and the copies that `next` chains to them.
pub fn with_copies(
    firsts: impl Iterator<Item = Candidate>,
    next: &[u32],
    count: usize,
) -> Vec<Candidate> {
    let mut rows: Vec<Candidate> = Vec::with_capacity(count);
    for (distance, first) in firsts {
        if rows.len() >= count && distance > rows[count - 1].0 {
            break;
        }
        let after = |&row: &u32| next.get(row as usize).copied().filter(|&row| row != END);
        let chain = std::iter::successors(Some(first), after);
        rows.extend(chain.take(count).map(|row| (distance, row)));
    }
    rows.sort_unstable_by_key(|&(distance, row)| (distance.to_bits(), row));
    rows.truncate(count);
    rows
}
