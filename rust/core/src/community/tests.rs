//! Checks the two invariants of Louvain and Leiden against a direct computation of modularity.

use proptest::prelude::*;

use super::accumulator::Accumulator;
use super::groups::renumber;
use super::modularity;
use super::network::{Network, overlap};
use crate::Control;
use crate::graph::{Csr, symmetrize};
use crate::rng::Rng;

const N: usize = 20;

/// A graph with loops, and a partition into up to five communities.
fn sample(seed: u64, directed: bool) -> (Csr, Vec<u32>) {
    let mut rng = Rng::new(seed);
    let (mut offsets, mut targets) = (vec![0], Vec::new());
    for _ in 0..N {
        targets.extend((0..N as u32).filter(|_| rng.below(4) == 0));
        offsets.push(targets.len() as u32);
    }
    let weights = targets.iter().map(|_| 0.1 + rng.uniform()).collect();
    let graph = Csr::new(offsets, targets, Some(weights)).unwrap();
    let graph = if directed {
        graph
    } else {
        symmetrize(&graph).unwrap()
    };
    (graph, (0..N).map(|_| rng.below(5) as u32).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::with_cases(64)
    })]

    #[test]
    fn aggregation_keeps_modularity(seed: u64, directed: bool, resolution in 0.0..3.0) {
        let (graph, labels) = sample(seed, directed);
        let symmetric = symmetrize(&graph).unwrap();
        let network = Network::new(&graph, &symmetric, directed, None);
        let merged = network.aggregate(&renumber(labels.clone(), N), &Control::default()).unwrap();
        let expected = modularity(&graph, directed, &labels, resolution);
        prop_assert!((merged.quality(resolution) - expected).abs() < 1e-6);
    }

    #[test]
    fn the_gain_of_a_move_is_the_change_in_modularity(seed: u64, directed: bool, resolution in 0.0..3.0) {
        let (graph, mut labels) = sample(seed, directed);
        let symmetric = symmetrize(&graph).unwrap();
        let network = Network::new(&graph, &symmetric, directed, None);
        labels[0] = 5;
        let before = modularity(&graph, directed, &labels, resolution);
        let mut accumulator = Accumulator::default();
        let (link, _) = accumulator.collect(network.edges(0), 1, |to| labels[to]);
        let members = (0..N).filter(|&node| labels[node] == 1);
        let shared: f64 = members.map(|node| overlap(network.nodes[0].volume, network.nodes[node].volume)).sum();
        let gain = (link - network.null_scale(resolution) * shared) * 2.0 / network.total;
        labels[0] = 1;
        prop_assert!((modularity(&graph, directed, &labels, resolution) - before - gain).abs() < 1e-6);
    }
}
