//! The lists that a neighbour search returns.

use crate::{Error, Result};

/// Each row's `k` nearest rows, the nearest first; ties go to the lowest index.
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbors {
    /// The length of each list.
    pub k: usize,
    /// The lists' rows, one list after another.
    pub indices: Vec<u32>,
    /// The distances to them.
    pub distances: Vec<f64>,
}

/// A scaled squared distance and a row. Candidates sort by distance and then by row.
pub(super) type Candidate = (f64, u32);

/// Sorted lists of `k` candidates, one for each of `rows`.
pub(super) struct Lists {
    pub rows: Vec<u32>,
    pub entries: Vec<Candidate>,
}

/// Marks an empty entry of a list.
pub(super) const NO_NEIGHBOR: Candidate = (f64::INFINITY, u32::MAX);

/// Inserts `candidate` into a sorted list if it is better than the last entry, which is dropped.
#[inline]
pub(super) fn insert(list: &mut [Candidate], candidate: Candidate) {
    let mut position = list.len() - 1;
    if candidate < list[position] {
        while position > 0 && candidate < list[position - 1] {
            list[position] = list[position - 1];
            position -= 1;
        }
        list[position] = candidate;
    }
}

/// Checks that `k` is between 1 and the number of `available` rows.
pub(super) fn check_k(k: usize, available: usize) -> Result<()> {
    if k == 0 || k > available {
        let problem = format!("is {k}; it must be from 1 to {available}, the rows to choose from");
        return Err(Error::invalid("k", problem));
    }
    Ok(())
}
