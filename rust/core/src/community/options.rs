//! The options of Louvain and Leiden, and the initial labels, which LPA takes too.

use crate::graph::Csr;

/// Which algorithm to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Merge whole communities.
    Louvain,
    /// Refine before merging.
    Leiden {
        /// The maximum number of passes over the hierarchy. Each starts from the previous result.
        passes: usize,
        /// The number of runs to combine. With 1 there is no ensemble.
        ensemble: usize,
    },
}

/// What to maximise.
#[derive(Debug, Clone, Copy)]
pub enum Objective<'a> {
    /// The weight inside communities, minus its expectation under the configuration model.
    Modularity,
    /// The constant Potts model: the weight inside communities, minus the resolution for each pair
    /// of nodes in the same community.
    Potts {
        /// The absolute values of the negative weights, on the same nodes as the graph.
        negative: Option<&'a Csr>,
    },
}

/// The options of the optimisation.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The algorithm.
    pub method: Method,
    /// Larger values give smaller communities.
    pub resolution: f64,
    /// Whether a node takes a random improving move instead of the best one.
    pub moves_at_random: bool,
    /// The randomness of Leiden's refinement, in units of weight. With 0 the best part is joined.
    pub theta: f64,
    /// No move makes a community larger than this.
    pub max_size: Option<u32>,
    /// The seed for the order of the nodes.
    pub seed: u64,
}

/// The partition to start from.
#[derive(Debug, Clone, Copy)]
pub struct Start<'a> {
    /// Each node's label, which must be below the number of nodes. LPA also accepts
    /// [`FREE`](super::lpa::FREE).
    pub labels: &'a [u32],
    /// Whether each node must keep its label.
    pub fixed: &'a [bool],
}
