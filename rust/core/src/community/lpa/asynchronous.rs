//! The asynchronous schedule: nodes move in a random order, and a move wakes the neighbours that
//! it may have unsettled (Traag and Šubelj 2023).
//!
//! The nodes of one batch choose from the same labels, so threads cannot change the result. Two
//! neighbours in a batch may thus swap labels; a node that moves therefore wakes itself too, and
//! the next round deals the batches anew.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::Options;
use super::ballots::{Ballots, RUN};
use super::count::TieBreak;
use super::order::Order;
use crate::graph::Csr;
use crate::{Control, Convergence, Result};

/// For this many rounds a node may leave its label for an equally heavy one, which lets fragments
/// of a community merge. After that every move gains weight, so an undirected graph must settle.
const ROUNDS_WITH_TIE_MOVES: usize = 32;

/// Returns how it ended, and that it does not oscillate.
pub fn run(
    graph: &Csr,
    reverse: Option<&Csr>,
    labels: &mut [u32],
    fixed: &[bool],
    options: &Options,
    control: &Control,
) -> Result<(Convergence, bool)> {
    let is_free = |&node: &u32| !fixed[node as usize];
    let mut due: Vec<u32> = (0..graph.n_nodes() as u32).filter(is_free).collect();
    let mut state = State {
        graph,
        listeners: reverse.unwrap_or(graph),
        options,
        control,
        awake: labels.iter().map(|_| AtomicBool::new(true)).collect(),
        labels,
        round: 0,
        wakes: false,
    };
    let converged = loop {
        let settled = state.are_settled(&due)?;
        if settled || state.round == options.max_iterations {
            break settled;
        }
        let (n_moves, woken) = state.play_round(&due)?;
        if state.wakes {
            due = woken;
            due.par_sort_unstable();
        }
        // While many nodes move, visiting all is cheaper than finding those that need it.
        state.wakes |= 4 * n_moves < due.len() || state.round >= ROUNDS_WITH_TIE_MOVES;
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
    /// Each row lists those who hear that node.
    listeners: &'a Csr,
    options: &'a Options,
    control: &'a Control<'a>,
    labels: &'a mut [u32],
    /// Whether a node needs no waking: it has a turn to come, or it is fixed.
    awake: Vec<AtomicBool>,
    round: usize,
    /// Whether only woken nodes get another turn.
    wakes: bool,
}

/// What one thread found in its share of a batch.
#[derive(Default)]
struct Worker {
    ballots: Ballots,
    /// Nodes and their new labels.
    moves: Vec<(u32, u32)>,
    woken: Vec<u32>,
}

impl State<'_> {
    /// The stop rule. It mostly fails at one of the first nodes, and then costs nothing.
    fn are_settled(&self, nodes: &[u32]) -> Result<bool> {
        let holds = |ballots: &mut Ballots, run: &[u32]| {
            let held = run.iter().map(|&node| &self.labels[node as usize]);
            self.control.check().is_ok() && held.eq(self.choose(ballots, run, true))
        };
        let runs = nodes.par_chunks(RUN).map_init(Ballots::default, holds);
        let settled = runs.all(|holds| holds);
        self.control.check().map(|()| settled)
    }

    /// Gives each of `nodes` a turn. Returns the number of moves, and the woken nodes in any order.
    fn play_round(&mut self, nodes: &[u32]) -> Result<(usize, Vec<u32>)> {
        let (mut all, mut n_moves) = (Worker::default(), 0);
        for batch in Order::new(self.graph, nodes, self.options.seed, self.round).batches() {
            if self.wakes {
                for &node in batch {
                    self.awake[node as usize].store(false, Relaxed);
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
                let found = workers.map(|worker| worker.map(|it| (it.moves, it.woken)));
                for (moves, woken) in found.collect::<Result<Vec<_>>>()? {
                    all.moves.extend(moves);
                    all.woken.extend(woken);
                }
            }
            n_moves += all.moves.len();
            for (node, label) in all.moves.drain(..) {
                self.labels[node as usize] = label;
            }
        }
        Ok((n_moves, all.woken))
    }

    fn visit(&self, worker: &mut Worker, upcoming: &[u32]) -> Result<()> {
        let keep = self.round >= ROUNDS_WITH_TIE_MOVES;
        for (&node, &label) in upcoming
            .iter()
            .zip(self.choose(&mut worker.ballots, upcoming, keep))
        {
            if label != self.labels[node as usize] {
                worker.moves.push((node, label));
                if self.wakes {
                    self.wake_around(node, label, &mut worker.woken);
                }
            }
        }
        self.control.check()
    }

    /// The labels that the first run of the `upcoming` nodes want.
    fn choose<'b>(&self, ballots: &'b mut Ballots, upcoming: &[u32], keep: bool) -> &'b [u32] {
        let labels = &*self.labels;
        for (index, node) in upcoming
            .iter()
            .take(RUN)
            .map(|&node| node as usize)
            .enumerate()
        {
            self.graph.look_ahead(&upcoming[index..]);
            ballots.hear(self.graph, node, |speaker| labels[speaker]);
            let (own, salt) = (labels[node], self.options.salt(self.round, node));
            ballots.close(TieBreak { own, keep, salt });
        }
        ballots.winners()
    }

    /// Wakes `node` and its listeners, except those whom its move to `label` only confirms.
    fn wake_around(&self, node: u32, label: u32, woken: &mut Vec<u32>) {
        let listeners = self.listeners.row(node as usize).targets;
        for &other in listeners.iter().chain([&node]) {
            let awake = &self.awake[other as usize];
            let is_unsettled = (self.labels[other as usize] != label) & !awake.load(Relaxed);
            if is_unsettled && !awake.swap(true, Relaxed) {
                woken.push(other);
            }
        }
    }
}
