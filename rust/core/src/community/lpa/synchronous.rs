//! The synchronous schedule: every node chooses from the labels of the round before.
//!
//! Each node breaks ties the same way in every round. With symmetric weights the labels then end
//! either at rest or alternating between two states (Poljak and Sůra 1983), so a comparison with
//! the round before last finds every oscillation.

use std::ops::Range;

use rayon::prelude::*;

use super::ballots::{Ballots, RUN};
use super::count::TieBreak;
use super::{Options, Ties};
use crate::graph::Csr;
use crate::{Control, Convergence, Result};

/// The next labels of the nodes in `rows`, which is the only part of the graph that is read.
///
/// `reverse` is the transpose of a directed graph. `labels` has one for every node, and none is
/// `u32::MAX`. Of the options only the ties and the seed matter.
/// Ties are broken as if the rows were numbered from `first`, as they are in a larger graph.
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
    let choose = |ballots: &mut Ballots, (index, next): (usize, &mut [u32])| {
        for node in (rows.start + index * RUN..).take(next.len()) {
            for edges in std::iter::once(graph).chain(reverse) {
                ballots.hear(edges, node, |speaker| labels[speaker]);
            }
            let (own, salt) = (labels[node], options.salt(0, first + node - rows.start));
            ballots.close(TieBreak { own, keep, salt });
        }
        next.copy_from_slice(ballots.winners());
        control.check()
    };
    let mut next = vec![0; rows.len()];
    let runs = next.par_chunks_mut(RUN).enumerate();
    runs.try_for_each_init(Ballots::default, choose)?;
    Ok(next)
}

/// Returns how it ended, and whether it oscillates.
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
    fn a_range_of_rows_gets_its_part_of_the_step() {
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
