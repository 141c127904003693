//! The orders in which nodes take their turns.

use super::groups::Members;
use super::network::Network;
use crate::graph::Components;
use crate::rng::Rng;

/// Nodes are shuffled one by one until there are twice this many, and then in runs.
const FEWEST_RUNS: u32 = 4096;
const LONGEST_RUN: u32 = 256;

/// The nodes in a random order. In a large network, runs of nodes stay together for the cache.
pub fn shuffled(network: &Network, rng: &mut Rng) -> Vec<u32> {
    let n = network.len() as u32;
    let longest = if network.is_large() { LONGEST_RUN } else { 1 };
    let run = (n / FEWEST_RUNS).clamp(1, longest);
    let mut firsts: Vec<u32> = (0..n).step_by(run as usize).collect();
    rng.shuffle(&mut firsts);
    let mut order = Vec::with_capacity(network.len());
    for first in firsts {
        order.extend(first..n.min(first + run));
    }
    order
}

/// A large network's `order` by falling degree, where those within a factor of 4 tie.
pub fn hubs_first(network: &Network, order: &[u32]) -> Vec<u32> {
    if !network.is_large() {
        return order.to_vec();
    }
    let class = |node: usize| (network.degree(node) as u32).leading_zeros() / 2;
    let labels = (0..network.len()).map(class).collect();
    Members::new(&Components { labels, count: 17 }, order.iter().copied()).nodes
}
