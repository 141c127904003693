//! The random order of one round, cut into batches that threads can share.

use crate::graph::Csr;
use crate::rng::Rng;

/// The number of nodes and edges that makes a batch worth running in parallel.
const BATCH_WORK: usize = 1 << 14;
const MIN_BATCHES: usize = 8;
const MAX_BATCHES: usize = 32;
/// The key of the random stream that orders a round. No node has this index.
const ORDER: u64 = u64::MAX;

/// The order in which nodes are updated. It depends on the graph and the seed, never on the
/// threads.
pub struct Order {
    nodes: Vec<u32>,
    /// Where each batch ends.
    ends: Vec<usize>,
}

impl Order {
    /// In a small graph each node is its own batch. Otherwise nodes are assigned to random batches,
    /// within which they keep their order.
    pub fn new(graph: &Csr, nodes: &[u32], seed: u64, round: usize) -> Self {
        let mut rng = Rng::keyed(seed, round as u64, ORDER);
        let cost = |&node: &u32| 1 + graph.span(node as usize).len();
        let work: usize = nodes.iter().map(cost).sum();
        if work < 2 * BATCH_WORK {
            let (mut nodes, ends) = (nodes.to_vec(), (1..=nodes.len()).collect());
            rng.shuffle(&mut nodes);
            return Self { nodes, ends };
        }
        let n_batches = (work / BATCH_WORK).clamp(MIN_BATCHES, MAX_BATCHES);
        let batches: Vec<u8> = nodes.iter().map(|_| rng.below(n_batches) as u8).collect();
        let mut ends = vec![0; n_batches];
        for &batch in &batches {
            ends[usize::from(batch)] += 1;
        }
        let mut start = 0;
        for end in &mut ends {
            start += std::mem::replace(end, start);
        }
        let mut batched = vec![0; nodes.len()];
        for (&node, batch) in nodes.iter().zip(batches) {
            let end = &mut ends[usize::from(batch)];
            batched[*end] = node;
            *end += 1;
        }
        Self {
            nodes: batched,
            ends,
        }
    }

    /// The batches in order. A node sees the updates of earlier batches, but not those of its own.
    pub fn batches(&self) -> impl Iterator<Item = &[u32]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        (starts.zip(&self.ends)).map(|(&start, &end)| &self.nodes[start..end])
    }
}
