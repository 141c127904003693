//! The epsilon graph: an edge of weight 1 between rows that are at most epsilon apart.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::Points;
use super::exact::{Collector, sweep};
use super::neighbors::Candidate;
use crate::graph::{Csr, MAX_SIZE};
use crate::linalg::Real;
use crate::{Control, Error, Result};

/// Builds the epsilon graph, and fails as soon as it would need more than `max_entries` entries.
pub fn epsilon_graph<T: Real>(
    points: &Points<T>,
    epsilon: f64,
    max_entries: usize,
    control: &Control,
) -> Result<Csr> {
    let within = Within {
        points,
        epsilon,
        rows: (0..points.len()).map(|_| Mutex::default()).collect(),
        n_entries: AtomicUsize::new(0),
        max_entries: max_entries.min(MAX_SIZE),
    };
    sweep(points, None, &within, control)?;
    let sorted = |row: Mutex<Vec<u32>>| {
        let mut targets = row.into_inner().expect("never poisoned");
        targets.sort_unstable();
        targets
    };
    let rows: Vec<Vec<u32>> = within.rows.into_par_iter().map(sorted).collect();
    Ok(graph_of_rows(&rows))
}

/// Builds an unweighted graph from each node's sorted targets.
pub(super) fn graph_of_rows(rows: &[Vec<u32>]) -> Csr {
    let mut offsets = vec![0];
    for row in rows {
        offsets.push(offsets[offsets.len() - 1] + row.len() as u32);
    }
    Csr::trusted(offsets, rows.concat(), None)
}

pub(super) fn too_many_edges(max_entries: usize) -> Error {
    let edges = max_entries / 2;
    let problem =
        format!("gives more than the {edges} edges that fit in memory; lower it, or use knn_graph");
    Error::invalid("epsilon", problem)
}

struct Within<'a, T> {
    points: &'a Points<'a, T>,
    epsilon: f64,
    rows: Vec<Mutex<Vec<u32>>>,
    n_entries: AtomicUsize,
    max_entries: usize,
}

const COUNTING_STEP: usize = 16;

impl<T: Real> Collector for Within<'_, T> {
    const STAGE: &'static str = "finding close pairs";

    fn max_squared(&self) -> f64 {
        (self.epsilon * self.points.unit()).powi(2)
    }

    fn offer(&self, row: u32, (squared, other): Candidate) -> f64 {
        if self.points.distance(squared) <= self.epsilon {
            let mut targets = self.rows[row as usize].lock().expect("never poisoned");
            // Entries are counted in advance and in batches, to reduce contention on the counter.
            if targets.len().is_multiple_of(COUNTING_STEP) {
                self.n_entries.fetch_add(COUNTING_STEP, Relaxed);
            }
            targets.push(other);
        }
        self.max_squared()
    }

    fn check(&self) -> Result<()> {
        if self.n_entries.load(Relaxed) > self.max_entries {
            return Err(too_many_edges(self.max_entries));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::affinity::testing::{lattice, squared};

    #[test]
    fn edges_join_exactly_the_pairs_within_epsilon() {
        let values = lattice(700, 6, 3);
        let points = Points::new(&values, 6).unwrap();
        let graph = epsilon_graph(&points, 2.0, MAX_SIZE, &Control::default()).unwrap();
        for row in 0..700 {
            let is_close =
                |&other: &usize| other != row && squared(points.row(row), points.row(other)) <= 4.0;
            assert!(
                graph
                    .row(row)
                    .iter()
                    .map(|edge| edge.0)
                    .eq((0..700).filter(is_close))
            );
        }
        assert!(epsilon_graph(&points, 9.0, 1000, &Control::default()).is_err());
    }
}
