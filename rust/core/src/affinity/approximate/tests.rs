//! The approximate search against brute force.

use super::*;
use crate::affinity::Points;
use crate::affinity::testing::{by_brute_force, lattice, low_rank};
use crate::simd::InstructionSet;
use crate::{Control, Error};

fn search(points: &Points<f32>, k: usize) -> Approximation {
    approximate_neighbors(points, k, SearchOptions::default(), &Control::default()).unwrap()
}

#[test]
fn nearly_all_neighbours_are_found() {
    let values = low_rank(2500, 40, 1);
    let points = Points::new(&values, 40).unwrap();
    let (found, truth) = (search(&points, 5), by_brute_force(&points, None, 5));
    assert!(found.recall.is_some());
    let lists = found.neighbors.indices.chunks(5).zip(truth.chunks(5));
    let hits = lists.flat_map(|(found, truth)| found.iter().filter(|row| truth.contains(row)));
    assert!(hits.count() as f64 >= 0.99 * truth.len() as f64);
}

#[test]
fn threads_and_instruction_sets_change_nothing_even_among_ties() {
    let values = lattice(5000, 9, 2);
    let mut points = Points::new(&values, 9).unwrap();
    let expected = search(&points, 4);
    assert!(expected.recall.is_some());
    for (extra, set) in InstructionSet::available().into_iter().enumerate() {
        points.set = set;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1 + 2 * extra);
        let found = pool.build().unwrap().install(|| search(&points, 4));
        assert!(found == expected, "{}", set.name());
    }
}

#[test]
fn a_cancelled_search_stops() {
    let (values, control) = (low_rank(2500, 12, 3), Control::default());
    control.cancel();
    let points = Points::new(&values, 12).unwrap();
    let outcome = approximate_neighbors(&points, 5, SearchOptions::default(), &control);
    assert_eq!(outcome.err(), Some(Error::Interrupted));
}
