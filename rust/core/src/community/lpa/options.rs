//! The options of label propagation.

use crate::rng::Rng;

/// When nodes see each other's new labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    /// Immediately, with nodes in random order. In a directed graph, a node reads the labels of its
    /// successors.
    Asynchronous,
    /// In the next round. Edges count in both directions, as in LDBC Graphalytics.
    Synchronous,
}

/// Which of several equally heavy labels a node takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    /// A random one, determined by the seed.
    Random,
    /// The smallest.
    Smallest,
}

/// The options of the algorithm.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// When nodes see each other's new labels.
    pub schedule: Schedule,
    /// Which of equally heavy labels wins.
    pub ties: Ties,
    /// Whether the graph may be asymmetric.
    pub directed: bool,
    /// The maximum number of rounds.
    pub max_iterations: usize,
    /// The seed for the node order and for breaking ties.
    pub seed: u64,
}

impl Options {
    /// The random bits that break the ties of `node` in `round`.
    #[inline]
    pub(super) fn salt(&self, round: usize, node: usize) -> Option<u32> {
        let random = || Rng::keyed(self.seed, round as u64, node as u64).bits() as u32;
        (self.ties == Ties::Random).then(random)
    }
}
