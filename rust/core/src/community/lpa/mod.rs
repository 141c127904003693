//! Communities by label propagation (Raghavan, Albert and Kumara 2007). Each node repeatedly takes
//! the heaviest label among its neighbours, until no node needs to change. Self-loops are ignored.

mod asynchronous;
pub(super) mod count;
mod options;
pub(super) mod order;
mod synchronous;
pub(super) mod votes;

pub use options::{Options, Schedule, Ties};
pub use synchronous::synchronous_step;

use super::{Start, modularity};
use crate::graph::{Csr, transpose};
use crate::{Control, Convergence, Error, Result};

/// Marks a node without an initial label. It starts with a unique one.
pub const FREE: u32 = u32::MAX;

/// The result of label propagation.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// Each node's community. They are numbered in the order of their first nodes.
    pub labels: Vec<u32>,
    /// The original label of each community. Labels of free nodes are numbered after all given
    /// labels.
    pub origins: Vec<u32>,
    /// The modularity of the communities.
    pub modularity: f64,
    /// The labels have converged if every node that is not fixed holds a heaviest label.
    pub convergence: Convergence,
    /// Whether the synchronous schedule alternates between two states.
    pub oscillating: bool,
}

/// Runs label propagation on `graph`.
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

/// Renumbers the labels in order of first occurrence, and returns the original label of each
/// number.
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
