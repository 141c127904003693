//! The asynchronous schedule. Nodes are updated in random order, and a change reactivates the
//! neighbours that it may affect (Traag and Šubelj 2023).
//!
//! All nodes of a batch see the same labels, so the result does not depend on the threads. Two
//! neighbours in a batch may therefore swap labels. To resolve this, a node that changes also
//! reactivates itself, and the next round draws new batches.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::Options;
use super::count::TieBreak;
use super::order::Order;
use super::votes::{RUN, VoteCounter};
use crate::graph::Csr;
use crate::{Control, Convergence, Result};

/// For this many rounds a node may switch to a label of equal weight, which lets fragments of a
/// community merge. After that every move must gain weight, so an undirected graph converges.
const ROUNDS_WITH_TIE_MOVES: usize = 32;

/// Returns the convergence status, and `false` because this schedule does not oscillate.
pub fn run(
    graph: &Csr,
    reverse: Option<&Csr>,
    labels: &mut [u32],
    fixed: &[bool],
    options: &Options,
    control: &Control,
) -> Result<(Convergence, bool)> {
    let is_free = |&node: &u32| !fixed[node as usize];
    let mut active: Vec<u32> = (0..graph.n_nodes() as u32).filter(is_free).collect();
    let mut state = State {
        graph,
        listeners: reverse.unwrap_or(graph),
        options,
        control,
        is_active: labels.iter().map(|_| AtomicBool::new(true)).collect(),
        labels,
        round: 0,
        tracks_active: false,
    };
    let converged = loop {
        let settled = state.are_settled(&active)?;
        if settled || state.round == options.max_iterations {
            break settled;
        }
        let (n_moves, activated) = state.run_round(&active)?;
        if state.tracks_active {
            active = activated;
            active.par_sort_unstable();
        }
        // While many nodes move, visiting all of them is cheaper than tracking the active ones.
        state.tracks_active |= 4 * n_moves < active.len() || state.round >= ROUNDS_WITH_TIE_MOVES;
        state.round += 1;
        control.advance(1)?;
    };
    let iterations = state.round;
    Ok((
        Convergence {
            iterations,
            converged,
        },
        false,
    ))
}

struct State<'a> {
    graph: &'a Csr,
    /// Each row lists the nodes that read that node's label.
    listeners: &'a Csr,
    options: &'a Options,
    control: &'a Control<'a>,
    labels: &'a mut [u32],
    /// Whether a node needs no activation, because it is already queued or is fixed.
    is_active: Vec<AtomicBool>,
    round: usize,
    /// Whether only activated nodes are visited again.
    tracks_active: bool,
}

/// What one thread found in its part of a batch.
#[derive(Default)]
struct Worker {
    votes: VoteCounter,
    /// Nodes and their new labels.
    moves: Vec<(u32, u32)>,
    activated: Vec<u32>,
}

impl State<'_> {
    /// The stopping rule. It usually fails at one of the first nodes, so it is cheap.
    fn are_settled(&self, nodes: &[u32]) -> Result<bool> {
        let holds = |votes: &mut VoteCounter, run: &[u32]| {
            let held = run.iter().map(|&node| &self.labels[node as usize]);
            self.control.check().is_ok() && held.eq(self.choose(votes, run, true))
        };
        let runs = nodes.par_chunks(RUN).map_init(VoteCounter::default, holds);
        let settled = runs.all(|holds| holds);
        self.control.check().map(|()| settled)
    }

    /// Updates each of `nodes` once. Returns the number of moves, and the activated nodes in any
    /// order.
    fn run_round(&mut self, nodes: &[u32]) -> Result<(usize, Vec<u32>)> {
        let (mut all, mut n_moves) = (Worker::default(), 0);
        for batch in Order::new(self.graph, nodes, self.options.seed, self.round).batches() {
            if self.tracks_active {
                for &node in batch {
                    self.is_active[node as usize].store(false, Relaxed);
                }
            }
            if batch.len() <= RUN {
                self.visit(&mut all, batch)?;
            } else {
                let visit =
                    |mut worker, first| self.visit(&mut worker, &batch[first..]).map(|()| worker);
                let workers = (0..batch.len())
                    .into_par_iter()
                    .step_by(RUN)
                    .try_fold(Worker::default, visit);
                let found = workers.map(|worker| worker.map(|it| (it.moves, it.activated)));
                for (moves, activated) in found.collect::<Result<Vec<_>>>()? {
                    all.moves.extend(moves);
                    all.activated.extend(activated);
                }
            }
            n_moves += all.moves.len();
            for (node, label) in all.moves.drain(..) {
                self.labels[node as usize] = label;
            }
        }
        Ok((n_moves, all.activated))
    }

    fn visit(&self, worker: &mut Worker, upcoming: &[u32]) -> Result<()> {
        let keep = self.round >= ROUNDS_WITH_TIE_MOVES;
        for (&node, &label) in upcoming
            .iter()
            .zip(self.choose(&mut worker.votes, upcoming, keep))
        {
            if label != self.labels[node as usize] {
                worker.moves.push((node, label));
                if self.tracks_active {
                    self.activate_around(node, label, &mut worker.activated);
                }
            }
        }
        self.control.check()
    }

    /// Chooses the labels of the first [`RUN`] of the `upcoming` nodes.
    fn choose<'b>(&self, votes: &'b mut VoteCounter, upcoming: &[u32], keep: bool) -> &'b [u32] {
        let labels = &*self.labels;
        for (index, node) in upcoming
            .iter()
            .take(RUN)
            .map(|&node| node as usize)
            .enumerate()
        {
            self.graph.look_ahead(&upcoming[index..]);
            votes.collect(self.graph, node, |speaker| labels[speaker]);
            let (own, salt) = (labels[node], self.options.salt(self.round, node));
            votes.close(TieBreak { own, keep, salt });
        }
        votes.winners()
    }

    /// Activates `node` and the nodes that read its label, except those that already hold `label`.
    fn activate_around(&self, node: u32, label: u32, activated: &mut Vec<u32>) {
        let listeners = self.listeners.row(node as usize).targets;
        for &other in listeners.iter().chain([&node]) {
            let is_active = &self.is_active[other as usize];
            let is_unsettled = (self.labels[other as usize] != label) & !is_active.load(Relaxed);
            if is_unsettled && !is_active.swap(true, Relaxed) {
                activated.push(other);
            }
        }
    }
}
