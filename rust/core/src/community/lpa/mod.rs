//! Communities by label propagation (Raghavan, Albert and Kumara 2007): each node takes the
//! heaviest label among its neighbours, until all hold one. Self-loops are ignored.

mod asynchronous;
pub(super) mod ballots;
pub(super) mod count;
pub(super) mod order;
mod synchronous;

pub use synchronous::synchronous_step;

use super::modularity;
use crate::graph::{Csr, transpose};
use crate::rng::Rng;
use crate::{Control, Convergence, Error, Result};

/// The starting label of a node that has none.
pub const FREE: u32 = u32::MAX;

/// When nodes see each other's new labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    /// At once, in a random order. A node of a directed graph hears those that it points to.
    Asynchronous,
    /// In the next round. Edges count in both directions, as in LDBC Graphalytics.
    Synchronous,
}

/// Which of several equally heavy labels a node takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ties {
    /// Any, by the seed.
    Random,
    /// The smallest.
    Smallest,
}

/// How to run.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// When nodes see each other's new labels.
    pub schedule: Schedule,
    /// Which of equally heavy labels wins.
    pub ties: Ties,
    /// Whether the graph may be other than symmetric.
    pub directed: bool,
    /// The most rounds.
    pub max_iterations: usize,
    /// Decides the order and the ties.
    pub seed: u64,
}

/// The labels that nodes start with.
#[derive(Debug, Clone, Copy)]
pub struct Start<'a> {
    /// For each node a number below that of the nodes, or [`FREE`] for a label of its own.
    pub labels: &'a [u32],
    /// Whether each node keeps its label for good.
    pub fixed: &'a [bool],
}

/// Where the labels came to rest.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// Each node's community. They are numbered in the order of their first nodes.
    pub labels: Vec<u32>,
    /// The label that each community holds. Those of free nodes come after all that were given.
    pub origins: Vec<u32>,
    /// The modularity of the communities.
    pub modularity: f64,
    /// It converged if every node that is not fixed holds a heaviest label.
    pub convergence: Convergence,
    /// Whether the synchronous schedule alternates between two states.
    pub oscillating: bool,
}

/// Lets labels spread over `graph`.
pub fn lpa(graph: &Csr, start: Start<'_>, options: &Options, control: &Control) -> Result<Outcome> {
    let n_nodes = graph.n_nodes();
    if start.labels.len() != n_nodes || start.fixed.len() != n_nodes {
        let problem = format!("must have one label for each of {n_nodes} nodes");
        return Err(Error::invalid("initial", problem));
    }
    let given = start.labels.iter().filter(|&&label| label != FREE);
    let n_given = given.max().map_or(0, |&largest| largest + 1);
    if n_given as usize > n_nodes {
        return Err(Error::invalid(
            "initial",
            "has more labels than there are nodes",
        ));
    }
    let or_own = |(&label, own)| if label == FREE { own } else { label };
    let mut labels: Vec<u32> = start.labels.iter().zip(n_given..).map(or_own).collect();
    let reverse = options.directed.then(|| transpose(graph));
    let run = match options.schedule {
        Schedule::Asynchronous => asynchronous::run,
        Schedule::Synchronous => synchronous::run,
    };
    control.begin("propagating labels", 0);
    let (convergence, oscillating) = run(
        graph,
        reverse.as_ref(),
        &mut labels,
        start.fixed,
        options,
        control,
    )?;
    drop(reverse);
    Ok(Outcome {
        origins: renumber(&mut labels, n_given as usize + n_nodes),
        modularity: modularity(graph, options.directed, &labels, 1.0),
        labels,
        convergence,
        oscillating,
    })
}

impl Options {
    /// What orders the tied labels of `node` in `round`.
    #[inline]
    fn salt(&self, round: usize, node: usize) -> Option<u32> {
        let random = || Rng::keyed(self.seed, round as u64, node as u64).bits() as u32;
        (self.ties == Ties::Random).then(random)
    }
}

/// Numbers the labels by their first nodes, and returns what each number stands for.
fn renumber(labels: &mut [u32], n_labels: usize) -> Vec<u32> {
    let (mut numbers, mut origins) = (vec![FREE; n_labels], Vec::new());
    for label in labels {
        let number = &mut numbers[*label as usize];
        if *number == FREE {
            *number = origins.len() as u32;
            origins.push(*label);
        }
        *label = *number;
    }
    origins
}
