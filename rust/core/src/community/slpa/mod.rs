//! Overlapping communities by speaker-listener label propagation (Xie, Szymanski and Liu 2011).
//!
//! Every node remembers a list of labels, at first its own. In each round, in a random order, it
//! hears one label from each node that it points to and remembers one of them. Self-loops are
//! ignored. [`slpa`] gives the memories, and [`cover`] turns them into communities.

mod cover;

use rayon::prelude::*;

pub use cover::{Cover, cover};

use super::lpa::ballots::{Ballots, RUN};
use super::lpa::count::{TieBreak, safe_unit};
use super::lpa::order::Order;
use crate::graph::Csr;
use crate::linalg::prefetch;
use crate::rng::{Draws, Rng};
use crate::{Control, Error, Result};

/// The first item of the streams that fill a new row; no node has this number.
const STAND_INS: u64 = 1 << 32;
const STAND_INS_PER_TASK: usize = 2048;
/// After so many rounds, a tie passes over speakers that repeat the node's last label, so that a
/// node between two communities remembers both.
const SETTLING_ROUNDS: usize = 10;

/// Which label a node says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker {
    /// One drawn from its memory.
    Frequency,
    /// The last that it remembered.
    Latest,
}

/// Which of the labels that it hears a node remembers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listener {
    /// The heaviest. A tie goes to what the first neighbour says, or if that is not in the tie, to
    /// chance. A steady choice merges fewer communities than chance alone.
    Popular,
    /// One drawn in proportion to its weight.
    Proportional,
}

/// How to run.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The number of rounds.
    pub iterations: usize,
    /// Which label a node says.
    pub speaker: Speaker,
    /// Which label a node remembers.
    pub listener: Listener,
    /// Decides the order and every draw.
    pub seed: u64,
}

/// The memories: entry (i, j) is how often node i remembers the label that node j started with.
pub fn slpa(graph: &Csr, options: &Options, control: &Control) -> Result<Csr> {
    let nodes: Vec<u32> = (0..graph.n_nodes() as u32).collect();
    let mut talk = Talk {
        graph,
        options,
        history: Vec::new(),
        round: 0,
    };
    let size = nodes
        .len()
        .saturating_mul(options.iterations.saturating_add(1));
    let too_many = |_| Error::invalid("iterations", "needs more memory than there is");
    talk.history.try_reserve_exact(size).map_err(too_many)?;
    talk.history.extend(&nodes);
    control.begin("speaking and listening", options.iterations);
    let (mut ballots, mut heard) = (Ballots::default(), Vec::new());
    for round in 1..=options.iterations {
        talk.begin(round);
        for batch in Order::new(graph, &nodes, options.seed, round).batches() {
            heard.resize(batch.len(), 0);
            let listen = |ballots: &mut Ballots, (run, heard): (&[u32], &mut [u32])| {
                talk.listen(ballots, run, heard);
                control.check()
            };
            if batch.len() <= RUN {
                listen(&mut ballots, (batch, &mut heard))?;
            } else {
                let runs = batch.par_chunks(RUN).zip(heard.par_chunks_mut(RUN));
                runs.try_for_each_init(Ballots::default, listen)?;
            }
            for (&node, &label) in batch.iter().zip(&heard) {
                talk.history[round * nodes.len() + node as usize] = label;
            }
        }
        control.advance(1)?;
    }
    count_labels(&talk.history, &nodes, control)
}

struct Talk<'a> {
    graph: &'a Csr,
    options: &'a Options,
    /// One row of labels for each round so far, after the row that the nodes started with.
    history: Vec<u32>,
    round: usize,
}

impl Talk<'_> {
    /// Opens a row for `round`. Until its turn a node holds there what it would say without it, so
    /// that a draw from all rows need not ask whose turn has passed.
    fn begin(&mut self, round: usize) {
        let memory = self.memory();
        let mut stand_ins = vec![0; memory.n_nodes];
        stand_ins
            .par_chunks_mut(STAND_INS_PER_TASK)
            .enumerate()
            .for_each(|(task, labels)| {
                let mut draws = Draws::new(&mut Rng::keyed(
                    self.options.seed,
                    round as u64,
                    STAND_INS + task as u64,
                ));
                for (node, label) in (task * STAND_INS_PER_TASK..).zip(labels) {
                    *label = memory.speak(node, &mut draws);
                }
            });
        self.history.extend(stand_ins);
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
    fn listen(&self, ballots: &mut Ballots, run: &[u32], heard: &mut [u32]) {
        let memory = self.memory();
        if self.options.listener == Listener::Popular {
            // The same draws, made ahead to fetch what they lead to: most of the time is that wait.
            for (index, &node) in run.iter().enumerate() {
                self.graph.look_ahead(&run[index..]);
                let mut draws = Draws::new(&mut self.stream(node));
                for &speaker in self.graph.row(node as usize).targets {
                    prefetch(memory.rows, memory.draw(speaker as usize, &mut draws));
                }
            }
        }
        for (&node, heard) in run.iter().zip(&mut *heard) {
            let mut rng = self.stream(node);
            let (node, mut draws) = (node as usize, Draws::new(&mut rng));
            let own = self.history[(self.round - 1) * memory.n_nodes + node];
            if self.options.listener == Listener::Proportional {
                let speaker = draw_neighbour(self.graph, node, &mut rng);
                *heard = speaker.map_or(own, |speaker| memory.speak(speaker, &mut draws));
            } else {
                let salt = Some(rng.bits() as u32);
                let heard = ballots.hear(self.graph, node, move |speaker| {
                    memory.speak(speaker, &mut draws)
                });
                let counts = |label: &u32| self.round <= SETTLING_ROUNDS || *label != own;
                let favoured = heard.iter().copied().find(counts).unwrap_or(own);
                ballots.close(TieBreak {
                    own: favoured,
                    keep: true,
                    salt,
                });
            }
        }
        if self.options.listener == Listener::Popular {
            heard.copy_from_slice(ballots.winners());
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
    fn speak(self, node: usize, draws: &mut Draws) -> u32 {
        self.rows[self.draw(node, draws)]
    }

    /// The place of one of a node's labels.
    #[inline(always)]
    fn draw(self, node: usize, draws: &mut Draws) -> usize {
        draws.below(self.n_rounds) * self.n_nodes + node
    }
}

/// A neighbour drawn by weight. To hear it alone is to draw from all that would be heard.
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

/// Each node's column of `history`, as counts by label.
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
