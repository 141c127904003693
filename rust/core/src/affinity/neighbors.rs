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

/// A scaled squared distance and a row. Tuples order as neighbours do.
pub(super) type Candidate = (f64, u32);

/// What an unfilled place in a list holds.
pub(super) const NOBODY: Candidate = (f64::INFINITY, u32::MAX);

/// Puts `candidate` into a sorted list if it beats the last, which then drops out.
#[inline]
pub(super) fn insert(list: &mut [Candidate], candidate: Candidate) {
    let mut place = list.len() - 1;
    if candidate < list[place] {
        while place > 0 && candidate < list[place - 1] {
            list[place] = list[place - 1];
            place -= 1;
        }
        list[place] = candidate;
    }
}

/// Refuses a `k` that `available` other rows cannot fill.
pub(super) fn check_k(k: usize, available: usize) -> Result<()> {
    if k == 0 || k > available {
        let problem = format!("is {k}; it must be from 1 to {available}, the rows to choose from");
        return Err(Error::invalid("k", problem));
    }
    Ok(())
}
