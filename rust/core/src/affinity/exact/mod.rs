//! Exact nearest neighbours, by a kd-tree in low dimensions and otherwise by a tiled sweep with
//! pruning.
//!
//! Both rank only by exact distances, so the result does not depend on the order of the work.

mod basis;
mod kdtree;
mod layout;
mod spatial_sort;
mod sweep;

use std::sync::Mutex;

use rayon::prelude::*;

use super::neighbors::{Candidate, Lists, NO_NEIGHBOR, check_k, insert};
use super::{Neighbors, Points, first_duplicates};
use crate::linalg::Real;
use crate::simd::prefetch;
use crate::{Control, Result};
pub(super) use sweep::{Collector, sweep};

/// For this few queries, a linear scan is faster than preparing the points.
const FEW_QUERIES: usize = 16;
/// Lists are prefetched this many rows before they are copied.
const LOOK_AHEAD: usize = 8;

/// Finds the `k` nearest of `points` to each of `queries`, or by default to each of `points`,
/// excluding itself.
pub fn exact_neighbors<T: Real>(
    points: &Points<T>,
    queries: Option<&Points<T>>,
    k: usize,
    control: &Control,
) -> Result<Neighbors> {
    let own = usize::from(queries.is_none());
    check_k(k, points.len().saturating_sub(own))?;
    let points = &points.on_common_scale(queries.unwrap_or(points))?;
    let firsts = first_duplicates(points);
    let kept = without_excess_duplicates(&firsts, k + 1);
    let lists = search(&points.select(&kept)?, queries, k, control)?;

    let n_rows = queries.unwrap_or(points).len();
    let mut position_of_row = vec![u32::MAX; n_rows];
    for (position, &row) in lists.rows.iter().enumerate() {
        let row = if own == 1 { kept[row as usize] } else { row };
        position_of_row[row as usize] = position as u32;
    }
    let keeps_all = kept.len() == points.len();
    let list_of = |row: usize| &lists.entries[position_of_row[row] as usize * k..][..k];
    let (mut indices, mut distances) = (vec![0; n_rows * k], vec![0.0; n_rows * k]);
    let outputs = indices.par_chunks_mut(k).zip(distances.par_chunks_mut(k));
    outputs.enumerate().for_each(|(row, (indices, distances))| {
        if let Some(&later) = position_of_row.get(row + LOOK_AHEAD) {
            for slot in (0..k).step_by(4).chain([k - 1]) {
                prefetch(&lists.entries, later as usize * k + slot);
            }
        }
        // The neighbours of a removed duplicate are its first occurrence and the start of that
        // row's list.
        let is_excess = position_of_row[row] == u32::MAX;
        let listed = if is_excess { firsts[row] as usize } else { row };
        indices[0] = listed as u32;
        for (slot, &(squared, index)) in (usize::from(is_excess)..k).zip(list_of(listed)) {
            indices[slot] = if keeps_all {
                index
            } else {
                kept[index as usize]
            };
            distances[slot] = points.distance(squared);
        }
    });
    Ok(Neighbors {
        k,
        indices,
        distances,
    })
}

/// Ties go to the lowest index, so duplicates after the first `most_copies` are never neighbours.
/// Removing them avoids a quadratic number of ties.
fn without_excess_duplicates(firsts: &[u32], most_copies: usize) -> Vec<u32> {
    let mut seen = vec![0_u32; firsts.len()];
    let is_needed = |&row: &u32| {
        let copies = &mut seen[firsts[row as usize] as usize];
        *copies += 1;
        *copies as usize <= most_copies
    };
    (0..firsts.len() as u32).filter(is_needed).collect()
}

fn search<T: Real>(
    points: &Points<T>,
    queries: Option<&Points<T>>,
    k: usize,
    control: &Control,
) -> Result<Lists> {
    let few_queries = queries.filter(|queries| queries.len() <= FEW_QUERIES);
    if few_queries.is_none() && kdtree::is_suitable(points, k) {
        return kdtree::search(points, queries, k, control);
    }
    let n_rows = queries.unwrap_or(points).len();
    let mut entries = vec![NO_NEIGHBOR; n_rows * k];
    if let Some(queries) = few_queries {
        let lists = entries.par_chunks_mut(k).enumerate();
        lists.try_for_each(|(row, list)| {
            scan(points, queries.row(row), list);
            control.check()
        })?;
    } else {
        let nearest = Nearest(entries.chunks_mut(k).map(Mutex::new).collect());
        sweep(points, queries, &nearest, control)?;
    }
    let rows = (0..n_rows as u32).collect();
    Ok(Lists { rows, entries })
}

fn scan<T: Real>(points: &Points<T>, query: &[T], list: &mut [Candidate]) {
    points.set.vectorize(
        #[inline(always)]
        || {
            for row in 0..points.len() {
                insert(list, (points.squared_distance(row, query), row as u32));
            }
        },
    );
}

struct Nearest<'a>(Vec<Mutex<&'a mut [Candidate]>>);

impl Collector for Nearest<'_> {
    const STAGE: &'static str = "finding neighbours";

    fn offer(&self, row: u32, candidate: Candidate) -> f64 {
        let mut list = self.0[row as usize].lock().expect("never poisoned");
        insert(&mut list, candidate);
        list[list.len() - 1].0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::affinity::testing::{by_brute_force, config, lattice, low_rank};
    use crate::simd::InstructionSet;

    fn assert_exact(values: &[f32], queries: Option<&[f32]>, dimension: usize, k: usize) {
        let mut points = Points::new(values, dimension).unwrap();
        let queries = queries.map(|values| Points::new(values, dimension).unwrap());
        let expected = by_brute_force(&points, queries.as_ref(), k);
        for set in InstructionSet::available() {
            points.set = set;
            let found = exact_neighbors(&points, queries.as_ref(), k, &Control::default());
            assert!(found.unwrap().indices == expected, "{}", set.name());
        }
    }

    proptest! {
        #![proptest_config(config(24))]

        #[test]
        fn ties_and_duplicates_rank_as_by_brute_force(
            n in 2_usize..600, dimension in 1_usize..20, k in 1_usize..40, n_queries in 0_usize..50, seed: u64,
        ) {
            let (values, k) = (lattice(n, dimension, seed), k.min(n - 1));
            assert_exact(&values, None, dimension, k);
            assert_exact(&values, Some(&lattice(n_queries, dimension, !seed)), dimension, k);
        }
    }

    #[test]
    fn long_lists_in_few_dimensions_rank_as_by_brute_force() {
        assert_exact(&low_rank(700, 3, 4), None, 3, 300);
    }

    #[test]
    fn distances_that_differ_only_in_their_last_bits_are_told_apart() {
        let values: Vec<f64> = (0..100)
            .map(|row| 1.0 - f64::from(row) * f64::EPSILON)
            .collect();
        let (points, origin) = (Points::new(&values, 1).unwrap(), [0.0; 20]);
        let queries = Points::new(&origin, 1).unwrap();
        let found = exact_neighbors(&points, Some(&queries), 3, &Control::default());
        assert_eq!(found.unwrap().indices, [99, 98, 97].repeat(20));
    }

    #[test]
    fn pruning_by_principal_components_loses_no_neighbour() {
        let values = low_rank(4300, 40, 1);
        assert_exact(&values[..4200 * 40], None, 40, 5);
        assert_exact(&values[..4200 * 40], Some(&values[4200 * 40..]), 40, 5);
    }
}
