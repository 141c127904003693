//! The sorting kernels against an ordered map.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::{Control, Error, Result};

type Line = (u32, u32, f64);
type Entries = BTreeMap<(u32, u32), f64>;

fn build(n_nodes: usize, lines: &[Line], weighted: bool, directed: bool) -> Result<Csr> {
    let (sources, targets, weights): (Vec<_>, Vec<_>, Vec<_>) = lines.iter().copied().collect();
    let edges = Edges {
        n_nodes,
        sources: &sources,
        targets: &targets,
        weights: weighted.then_some(&weights),
        directed,
    };
    from_edges(&edges, &Control::default())
}

fn sum(lines: impl Iterator<Item = Line>) -> Entries {
    let mut entries = Entries::new();
    for (from, to, weight) in lines.filter(|line| line.2 > 0.0) {
        *entries.entry((from, to)).or_default() += weight;
    }
    entries
}

fn entries(graph: &Csr) -> Entries {
    let row = |from| {
        graph
            .row(from)
            .iter()
            .map(move |(to, w)| (from as u32, to as u32, w))
    };
    sum((0..graph.n_nodes()).flat_map(row))
}

/// The weights must be small integers, whose sums are exact.
fn assert_matches_the_map(n_nodes: usize, lines: &[Line]) {
    let listed = || lines.iter().copied();
    let reversed = || listed().map(|(from, to, weight)| (to, from, weight));
    let graph = build(n_nodes, lines, true, true).unwrap();
    assert_eq!(entries(&graph), sum(listed()));
    assert_eq!(entries(&transpose(&graph)), sum(reversed()));
    let halves = listed().chain(reversed()).map(|(a, b, w)| (a, b, w / 2.0));
    assert_eq!(entries(&symmetrize(&graph).unwrap()), sum(halves));
    let once = listed().chain(reversed()).map(|(a, b, _)| ((a, b), 1.0));
    let unweighted = build(n_nodes, lines, false, false).unwrap();
    assert_eq!(entries(&unweighted), once.collect());
    assert_eq!(transpose(&unweighted), unweighted);
}

fn lines(weight: impl Strategy<Value = f64>) -> impl Strategy<Value = Vec<Line>> {
    prop::collection::vec((0..9u32, 0..9u32, weight), 0..80)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(0),
        ..ProptestConfig::default()
    })]

    #[test]
    fn small_graphs_match_the_map(lines in lines((0..4).prop_map(f64::from)), n in 9..5000usize) {
        assert_matches_the_map(n, &lines);
    }

    #[test]
    fn neither_order_nor_orientation_changes_a_bit(lines in lines(0.0..1.0)) {
        let flipped: Vec<_> = lines.iter().rev().map(|&(a, b, w)| (b, a, w)).collect();
        let graph = build(9, &lines, true, false).unwrap();
        prop_assert_eq!(&build(9, &flipped, true, false).unwrap(), &graph);
        prop_assert_eq!(transpose(&graph), graph);
    }
}

#[test]
fn a_graph_of_several_pieces_and_bands_matches_the_map() {
    let line = |i: u32| (i % 4999, i.wrapping_mul(i) % 4001, f64::from(i % 7));
    assert_matches_the_map(5000, &(0..200_000).map(line).collect::<Vec<_>>());
}

#[test]
fn mirrored_edges_count_once_only_if_all_are_mirrored() {
    let weights = |last: f64| {
        let lines = [
            (0, 1, 5.0),
            (1, 0, 5.0),
            (1, 1, 3.0),
            (2, 3, 5.0),
            (3, 2, last),
        ];
        let found = entries(&build(4, &lines, true, false).unwrap());
        [(0, 1), (1, 1), (2, 3)].map(|edge| found[&edge])
    };
    assert_eq!(weights(5.0), [5.0, 3.0, 5.0]);
    assert_eq!(weights(4.0), [10.0, 3.0, 9.0]);
}

#[test]
fn extreme_weights_survive_the_mean() {
    let tiny = 0f64.next_up();
    let lines = [(0, 1, f64::MAX), (1, 0, f64::MAX), (1, 2, tiny)];
    let mean = symmetrize(&build(3, &lines, true, true).unwrap()).unwrap();
    assert_eq!(mean.weights().unwrap(), [f64::MAX, f64::MAX, tiny, tiny]);
}

#[test]
fn a_sum_that_overflows_and_an_unknown_node_are_refused() {
    let overflow = build(2, &[(0, 1, f64::MAX); 2], true, true);
    assert!(matches!(overflow, Err(Error::InvalidWeight { .. })));
    assert!(build(2, &[(0, 2, 1.0)], false, true).is_err());
}
