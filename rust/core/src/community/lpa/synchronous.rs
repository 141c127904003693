//! The synchronous schedule, in which every node chooses from the labels of the previous round.
//!
//! Each node breaks ties the same way in every round. With symmetric weights the labels then either
//! converge or alternate between two states (Poljak and Sůra 1983), so comparing with the round
//! before last detects every oscillation.

use std::ops::Range;

use rayon::prelude::*;

use super::count::TieBreak;
use super::votes::{RUN, VoteCounter};
use super::{Options, Ties};
use crate::graph::Csr;
use crate::{Control, Convergence, Result};

/// Computes the next labels of the nodes in `rows`, and reads no other rows of the graph.
///
/// `reverse` is the transpose of a directed graph. `labels` has a label other than `u32::MAX` for
/// every node. Only the `ties` and `seed` options are used. Ties are broken as if the rows were
/// numbered from `first`, so that a block of a larger graph gives the same result.
pub fn synchronous_step(
    graph: &Csr,
    reverse: Option<&Csr>,
    rows: Range<usize>,
    first: usize,
    labels: &[u32],
    options: &Options,
    control: &Control,
) -> Result<Vec<u32>> {
    let keep = options.ties == Ties::Random;
    let choose = |votes: &mut VoteCounter, (index, next): (usize, &mut [u32])| {
        for node in (rows.start + index * RUN..).take(next.len()) {
            for edges in std::iter::once(graph).chain(reverse) {
                votes.collect(edges, node, |speaker| labels[speaker]);
            }
            let (own, salt) = (labels[node], options.salt(0, first + node - rows.start));
            votes.close(TieBreak { own, keep, salt });
        }
        next.copy_from_slice(votes.winners());
        control.check()
    };
    let mut next = vec![0; rows.len()];
    let runs = next.par_chunks_mut(RUN).enumerate();
    runs.try_for_each_init(VoteCounter::default, choose)?;
    Ok(next)
}

/// Returns the convergence status, and whether the labels oscillate.
pub(super) fn run(
    graph: &Csr,
    reverse: Option<&Csr>,
    labels: &mut [u32],
    fixed: &[bool],
    options: &Options,
    control: &Control,
) -> Result<(Convergence, bool)> {
    let (mut earlier, mut iterations) = (Vec::new(), 0);
    let (mut converged, mut oscillating) = (false, false);
    while iterations < options.max_iterations && !converged && !oscillating {
        let rows = 0..graph.n_nodes();
        let mut next = synchronous_step(graph, reverse, rows.clone(), 0, labels, options, control)?;
        for node in rows.filter(|&node| fixed[node]) {
            next[node] = labels[node];
        }
        converged = next == labels;
        oscillating = !converged && next == earlier;
        labels.swap_with_slice(&mut next);
        earlier = next;
        iterations += 1;
        control.advance(1)?;
    }
    // Stopping early must not change which of the two states comes out.
    if oscillating && (options.max_iterations - iterations) % 2 == 1 {
        labels.copy_from_slice(&earlier);
    }
    Ok((
        Convergence {
            iterations,
            converged,
        },
        oscillating,
    ))
}

#[cfg(test)]
mod tests {
    use super::super::Schedule;
    use super::*;

    #[test]
    fn a_step_on_a_row_range_returns_those_rows() {
        // Each node of a ring points to the next, and so takes that one's label.
        let ring = Csr::new((0..=200).collect(), (1..200).chain([0]).collect(), None).unwrap();
        let labels: Vec<u32> = (1000..1200).collect();
        let options = Options {
            schedule: Schedule::Synchronous,
            ties: Ties::Smallest,
            directed: true,
            max_iterations: 1,
            seed: 0,
        };
        let next = synchronous_step(
            &ring,
            None,
            30..170,
            30,
            &labels,
            &options,
            &Control::default(),
        );
        assert_eq!(next, Ok((1031..1171).collect()));
    }
}
