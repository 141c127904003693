//! The orders in which nodes are visited.

use rayon::prelude::*;

use super::groups::{Members, compose};
use super::network::Network;
use crate::graph::Components;
use crate::rng::Rng;

/// Nodes are shuffled individually until there are twice this many, and in runs above that.
const MIN_RUNS: u32 = 4096;
const LONGEST_RUN: u32 = 256;
/// Sorting runs of this many nodes by degree lets the processor predict where each row ends.
const SORTED_RUN: usize = 512;
const MAX_SORTED_DEGREE: usize = 64;

/// Returns the nodes in random order. In a large network, runs of consecutive nodes stay together
/// for cache locality.
pub fn shuffled(network: &Network, rng: &mut Rng) -> Vec<u32> {
    let n = network.len() as u32;
    let longest = if network.is_large() { LONGEST_RUN } else { 1 };
    let run = (n / MIN_RUNS).clamp(1, longest);
    let mut firsts: Vec<u32> = (0..n).step_by(run as usize).collect();
    rng.shuffle(&mut firsts);
    let mut order = Vec::with_capacity(network.len());
    for first in firsts {
        order.extend(first..n.min(first + run));
    }
    order
}

/// Sorts a large network's `order` by descending degree, in classes that span a factor of 4,
/// and exactly within short runs.
pub fn hubs_first(network: &Network, order: &[u32]) -> Vec<u32> {
    if !network.is_large() {
        return order.to_vec();
    }
    let class = |node: usize| (network.degree(node) as u32).leading_zeros() / 2;
    let labels = (0..network.len()).map(class).collect();
    let mut order = Members::new(&Components { labels, count: 17 }, order.iter().copied()).nodes;
    order.par_chunks_mut(SORTED_RUN).for_each(|run| {
        let rank = |&node: &u32| MAX_SORTED_DEGREE.saturating_sub(network.degree(node as usize));
        let labels = run.iter().map(|node| rank(node) as u32).collect();
        let count = MAX_SORTED_DEGREE + 1;
        let sorted = Members::new(&Components { labels, count }, 0..run.len() as u32);
        run.copy_from_slice(&compose(&sorted.nodes, run));
    });
    order
}
