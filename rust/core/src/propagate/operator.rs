//! A graph prepared for any number of propagations.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::graph::{Csr, Ordering, transpose};
use crate::{Control, Result};

/// A graph with its nodes ordered for locality and its degrees known.
pub struct Operator<'a> {
    pub(super) graph: &'a Csr,
    pub(super) directed: bool,
    /// The transpose, in which each row lists the nodes that receive values from that node.
    pub(super) reverse: Cow<'a, Csr>,
    pub(super) ordering: &'a Ordering,
    /// The square roots of each node's degree without its self-loop, and of the self-loop's weight.
    /// Unlike the degrees themselves, they neither overflow nor underflow.
    pub(super) roots: Vec<[f64; 2]>,
    /// The square root of the largest weight.
    pub(super) unit_root: f64,
}

impl<'a> Operator<'a> {
    /// Prepares `graph`, which must be symmetric unless `directed`. In a directed graph, a node
    /// receives values from its successors.
    pub fn new(graph: &'a Csr, directed: bool, control: &Control) -> Result<Self> {
        let nodes = (0..graph.n_nodes()).into_par_iter().with_min_len(1024);
        let (ordering, (roots, unit_root)) = rayon::join(
            || graph.ordering(control),
            || {
                (
                    nodes.map(|node| roots(graph, node)).collect(),
                    graph.max_weight().sqrt(),
                )
            },
        );
        let reverse = if directed {
            Cow::Owned(transpose(graph))
        } else {
            Cow::Borrowed(graph)
        };
        Ok(Self {
            graph,
            directed,
            reverse,
            ordering: ordering?,
            roots,
            unit_root,
        })
    }

    /// The square root of a node's degree, loop included.
    pub(super) fn degree_root(&self, node: usize) -> f64 {
        let [others, own] = self.roots[node];
        if own == 0.0 {
            others
        } else {
            others.hypot(own)
        }
    }
}

fn roots(graph: &Csr, node: usize) -> [f64; 2] {
    let (mut degree, mut own) = (0.0, 0.0);
    for (to, weight) in graph.row(node).iter() {
        *(if to == node { &mut own } else { &mut degree }) += weight;
    }
    if f64::is_finite(degree) {
        return [degree.sqrt(), own.sqrt()];
    }
    let others = graph.row(node).iter().filter(|&(to, _)| to != node);
    [
        others.fold(0.0, |root, (_, weight)| weight.sqrt().hypot(root)),
        own.sqrt(),
    ]
}
