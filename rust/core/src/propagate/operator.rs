//! A graph prepared for any number of propagations.

use std::borrow::Cow;

use rayon::prelude::*;

use super::averaging::Averaging;
use super::poisson::Poisson;
use super::{Labels, Method, Options, Solution, Solver};
use crate::graph::{Csr, transpose};
use crate::linalg::Ordering;
use crate::{Control, Error, Result};

/// A graph with its nodes ordered for locality and its degrees known.
pub struct Operator<'a> {
    pub(super) graph: &'a Csr,
    pub(super) directed: bool,
    /// Each node's row lists those that take from it.
    pub(super) listeners: Cow<'a, Csr>,
    pub(super) ordering: &'a Ordering,
    /// The square roots of each node's degree without its loop, and of its loop. Unlike the
    /// degrees themselves, they neither overflow nor underflow.
    pub(super) roots: Vec<[f64; 2]>,
    /// The square root of the largest weight.
    pub(super) unit_root: f64,
}

impl<'a> Operator<'a> {
    /// Prepares `graph`, which must be symmetric unless `directed`. On a directed graph a node
    /// takes from those that it points to.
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
        let listeners = if directed {
            Cow::Owned(transpose(graph))
        } else {
            Cow::Borrowed(graph)
        };
        Ok(Self {
            graph,
            directed,
            listeners,
            ordering: ordering?,
            roots,
            unit_root,
        })
    }

    /// Lets `labels` flow over the graph.
    pub fn solve(
        &self,
        method: Method,
        labels: Labels,
        options: &Options,
        control: &Control,
    ) -> Result<Solution> {
        labels.validate(self.graph.n_nodes())?;
        method.validate(&labels)?;
        options.validate()?;
        if self.directed && options.solver == Solver::ConjugateGradients {
            let problem = "'cg' needs an undirected graph; use 'auto' or 'iterate'";
            return Err(Error::invalid("solver", problem));
        }
        control.begin("propagating", 0);
        match method {
            Method::Clamp { mu } => Averaging::clamp(self, labels, mu, options, control).solve(),
            Method::Spreading { alpha } => {
                Averaging::spreading(self, labels, alpha, options, control).solve()
            }
            Method::Poisson if self.directed => Err(Error::invalid(
                "graph",
                "must be undirected for Poisson learning",
            )),
            Method::Poisson => Poisson::new(self, labels, options, control).solve(),
        }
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
