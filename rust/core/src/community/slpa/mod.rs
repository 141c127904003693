//! Overlapping communities by speaker-listener label propagation (Xie, Szymanski and Liu 2011).
//!
//! Every node remembers a list of labels, at first its own. In each round, in a random order, it
//! receives one label from each of its successors and remembers one of them. Self-loops are
//! ignored. [`slpa`] gives the memories, and [`cover`] turns them into communities.

mod cover;

use rayon::prelude::*;

pub use cover::{Cover, cover};

use super::lpa::count::{TieBreak, safe_unit};
use super::lpa::order::Order;
use super::lpa::votes::{RUN, VoteCounter};
use crate::graph::Csr;
use crate::rng::{FastRng, Rng};
use crate::simd::prefetch;
use crate::{Control, Error, Result};

/// The first key of the random streams that draw placeholders. No node has this index.
const PLACEHOLDER_STREAM: u64 = 1 << 32;
const PLACEHOLDERS_PER_TASK: usize = 2048;
/// After this many rounds, tie-breaking skips speakers that repeat the node's last label, so that a
/// node between two communities remembers both.
const SETTLING_ROUNDS: usize = 10;

/// Which label a speaker sends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// One drawn from its memory.
    Frequency,
    /// The last that it remembered.
    Latest,
}

/// Which of the received labels a listener remembers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listener {
    /// The heaviest. A tie goes to the first neighbour's label if it is among the tied ones, and is
    /// otherwise broken at random. This merges fewer communities than purely random tie-breaking.
    Popular,
    /// One drawn in proportion to its weight.
    Proportional,
}

/// The options of the algorithm.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The number of rounds.
    pub iterations: usize,
    /// Which label a speaker sends.
    pub speaker: Speaker,
    /// Which label a node remembers.
    pub listener: Listener,
    /// The seed for the node order and all random draws.
    pub seed: u64,
}

/// Runs SLPA and returns the memories. Entry (i, j) counts how often node i remembers the initial
/// label of node j.
pub fn slpa(graph: &Csr, options: &Options, control: &Control) -> Result<Csr> {
    let nodes: Vec<u32> = (0..graph.n_nodes() as u32).collect();
    let mut state = State {
        graph,
        options,
        history: Vec::new(),
        round: 0,
    };
    let size = nodes
        .len()
        .saturating_mul(options.iterations.saturating_add(1));
    let too_many = |_| Error::invalid("iterations", "needs more memory than there is");
    state.history.try_reserve_exact(size).map_err(too_many)?;
    state.history.extend(&nodes);
    control.begin("speaking and listening", options.iterations);
    let (mut votes, mut heard) = (VoteCounter::default(), Vec::new());
    for round in 1..=options.iterations {
        state.begin(round);
        for batch in Order::new(graph, &nodes, options.seed, round).batches() {
            heard.resize(batch.len(), 0);
            let listen = |votes: &mut VoteCounter, (run, heard): (&[u32], &mut [u32])| {
                state.listen(votes, run, heard);
                control.check()
            };
            if batch.len() <= RUN {
                listen(&mut votes, (batch, &mut heard))?;
            } else {
                let runs = batch.par_chunks(RUN).zip(heard.par_chunks_mut(RUN));
                runs.try_for_each_init(VoteCounter::default, listen)?;
            }
            for (&node, &label) in batch.iter().zip(&heard) {
                state.history[round * nodes.len() + node as usize] = label;
            }
        }
        control.advance(1)?;
    }
    count_labels(&state.history, &nodes, control)
}

struct State<'a> {
    graph: &'a Csr,
    options: &'a Options,
    /// The row of initial labels, followed by one row for each round so far.
    history: Vec<u32>,
    round: usize,
}

impl State<'_> {
    /// Adds a row for `round`. Until a node is updated, its entry is a placeholder drawn from its
    /// earlier memory, so a draw from all rows need not check which nodes have been updated.
    fn begin(&mut self, round: usize) {
        let memory = self.memory();
        let mut placeholders = vec![0; memory.n_nodes];
        placeholders
            .par_chunks_mut(PLACEHOLDERS_PER_TASK)
            .enumerate()
            .for_each(|(task, labels)| {
                let mut draws = FastRng::new(&mut Rng::keyed(
                    self.options.seed,
                    round as u64,
                    PLACEHOLDER_STREAM + task as u64,
                ));
                for (node, label) in (task * PLACEHOLDERS_PER_TASK..).zip(labels) {
                    *label = memory.speak(node, &mut draws);
                }
            });
        self.history.extend(placeholders);
        self.round = round;
    }

    #[inline(always)]
    fn stream(&self, node: u32) -> Rng {
        Rng::keyed(self.options.seed, self.round as u64, node.into())
    }

    /// The rows that a speaker draws from.
    #[inline(always)]
    fn memory(&self) -> Memory<'_> {
        let n_nodes = self.graph.n_nodes();
        let n_rounds = match self.options.speaker {
            Speaker::Frequency => self.round + 1,
            Speaker::Latest => 1,
        };
        let rows = &self.history[(self.round + 1 - n_rounds) * n_nodes..];
        Memory {
            rows,
            n_nodes,
            n_rounds,
        }
    }

    /// Fills `heard` with the label that each node of `run` will remember.
    fn listen(&self, votes: &mut VoteCounter, run: &[u32], heard: &mut [u32]) {
        let memory = self.memory();
        if self.options.listener == Listener::Popular {
            // Make the same draws in advance to prefetch their targets, because cache misses
            // dominate the time.
            for (index, &node) in run.iter().enumerate() {
                self.graph.look_ahead(&run[index..]);
                let mut draws = FastRng::new(&mut self.stream(node));
                for &speaker in self.graph.row(node as usize).targets {
                    prefetch(memory.rows, memory.draw(speaker as usize, &mut draws));
                }
            }
        }
        for (&node, heard) in run.iter().zip(&mut *heard) {
            let mut rng = self.stream(node);
            let (node, mut draws) = (node as usize, FastRng::new(&mut rng));
            let own = self.history[(self.round - 1) * memory.n_nodes + node];
            if self.options.listener == Listener::Proportional {
                let speaker = draw_neighbour(self.graph, node, &mut rng);
                *heard = speaker.map_or(own, |speaker| memory.speak(speaker, &mut draws));
            } else {
                let salt = Some(rng.bits() as u32);
                let heard = votes.collect(self.graph, node, move |speaker| {
                    memory.speak(speaker, &mut draws)
                });
                let counts = |label: &u32| self.round <= SETTLING_ROUNDS || *label != own;
                let favoured = heard.iter().copied().find(counts).unwrap_or(own);
                votes.close(TieBreak {
                    own: favoured,
                    keep: true,
                    salt,
                });
            }
        }
        if self.options.listener == Listener::Popular {
            heard.copy_from_slice(votes.winners());
        }
    }
}

#[derive(Clone, Copy)]
struct Memory<'a> {
    rows: &'a [u32],
    n_nodes: usize,
    n_rounds: usize,
}

impl Memory<'_> {
    #[inline(always)]
    fn speak(self, node: usize, draws: &mut FastRng) -> u32 {
        self.rows[self.draw(node, draws)]
    }

    /// Draws the position of one of a node's labels.
    #[inline(always)]
    fn draw(self, node: usize, draws: &mut FastRng) -> usize {
        draws.below(self.n_rounds) * self.n_nodes + node
    }
}

/// Draws a neighbour in proportion to its weight. Listening only to it is equivalent to drawing
/// from the labels of all neighbours.
fn draw_neighbour(graph: &Csr, node: usize, rng: &mut Rng) -> Option<usize> {
    let row = graph.row(node);
    if row.weights.is_none() && !row.targets.is_empty() {
        let drawn = row.targets[rng.below(row.targets.len())] as usize;
        if drawn != node {
            return Some(drawn);
        }
    }
    let edges = || row.iter().filter(|&(to, _)| to != node);
    let total = |unit: f64| edges().map(|(_, weight)| weight * unit).sum::<f64>();
    let unit = safe_unit(total(1.0));
    let (mut left, mut drawn) = (rng.uniform() * total(unit), None);
    for (to, weight) in edges() {
        (left, drawn) = (left - weight * unit, Some(to));
        if left < 0.0 {
            break;
        }
    }
    drawn
}

/// Counts the labels in each node's column of `history`.
fn count_labels(history: &[u32], nodes: &[u32], control: &Control) -> Result<Csr> {
    let count_run = |run: &[u32]| {
        let (mut memory, mut lengths, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        for &node in run {
            memory.clear();
            memory.extend(history[node as usize..].iter().step_by(nodes.len()));
            memory.sort_unstable();
            let before = counts.len();
            let repeats = memory.chunk_by(|a: &u32, b| a == b);
            counts.extend(repeats.map(|same| (same[0], same.len() as u32)));
            lengths.push((counts.len() - before) as u32);
            control.check()?;
        }
        Ok((lengths, counts))
    };
    let runs: Vec<_> = nodes
        .par_chunks(RUN)
        .map(count_run)
        .collect::<Result<_>>()?;
    let n_entries = runs.iter().map(|(_, counts)| counts.len()).sum();
    Csr::check_size("remembered labels", n_entries)?;
    let mut offsets = vec![0];
    for length in runs.iter().flat_map(|(lengths, _)| lengths) {
        offsets.push(offsets[offsets.len() - 1] + length);
    }
    let entries = runs.iter().flat_map(|(_, counts)| counts);
    let (labels, counts) = (entries.map(|&(label, count)| (label, f64::from(count)))).unzip();
    Ok(Csr::trusted(offsets, labels, Some(counts)))
}
