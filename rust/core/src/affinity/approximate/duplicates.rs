//! Identical rows would fill each other's lists, so the search uses only the first occurrence of
//! each.

use rayon::prelude::*;

use crate::affinity::neighbors::Candidate;
use crate::affinity::{Neighbors, Points, first_duplicates};
use crate::linalg::Real;

/// Marks the end of a linked list of duplicates.
const END: u32 = u32::MAX;

pub struct Duplicates {
    /// The first occurrence of each distinct row.
    pub distinct: Vec<u32>,
    /// For each row, the next identical row.
    next: Vec<u32>,
    firsts: Vec<u32>,
}

impl Duplicates {
    pub fn find<T: Real>(points: &Points<T>) -> Self {
        let firsts = first_duplicates(points);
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

    /// Expands the neighbour lists of the distinct rows to lists of length `k` for all rows.
    pub fn expand(&self, found: Neighbors, k: usize) -> Neighbors {
        let n_rows = self.firsts.len();
        if self.distinct.len() == n_rows {
            return found;
        }
        let (mut indices, mut distances) = (vec![0; n_rows * k], vec![0.0; n_rows * k]);
        let lists = indices.par_chunks_mut(k).zip(distances.par_chunks_mut(k));
        lists.enumerate().for_each(|(row, (indices, distances))| {
            let first = self.firsts[row];
            let distinct_index = self.distinct.partition_point(|&other| other < first);
            let listed =
                (distinct_index * found.k..(distinct_index + 1) * found.k).map(|position| {
                    (
                        found.distances[position],
                        self.distinct[found.indices[position] as usize],
                    )
                });
            let nearest =
                with_duplicates([(0.0, first)].into_iter().chain(listed), &self.next, k + 1);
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

/// Returns the `count` nearest among the sorted `firsts` and their duplicates, which `next` links.
pub fn with_duplicates(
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
