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
use crate::rng::Rng;
use crate::{Control, Error, Result};

/// Stands in a round's row until the node has had its turn.
const PENDING: u32 = u32::MAX;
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
        talk.round = round;
        talk.history.resize((round + 1) * nodes.len(), PENDING);
        for batch in Order::new(graph, &nodes, options.seed, round).batches() {
            heard.resize(batch.len(), PENDING);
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
    /// Fills `heard` with the label that each node of `run` will remember.
    fn listen(&self, ballots: &mut Ballots, run: &[u32], heard: &mut [u32]) {
        Ballots::warm(self.graph, run);
        for (&node, heard) in run.iter().zip(&mut *heard) {
            let mut rng = Rng::keyed(self.options.seed, self.round as u64, node.into());
            let node = node as usize;
            let own = self.remembered(node, self.round - 1);
            if self.options.listener == Listener::Proportional {
                let speaker = draw_neighbour(self.graph, node, &mut rng);
                *heard = speaker.map_or(own, |speaker| self.speak(speaker, &mut rng));
            } else {
                let salt = Some(rng.bits() as u32);
                let heard = ballots.hear(self.graph, node, |speaker| self.speak(speaker, &mut rng));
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

    #[inline(always)]
    fn speak(&self, node: usize, rng: &mut Rng) -> u32 {
        let mut draw = |n_rounds: usize| match self.options.speaker {
            Speaker::Frequency => rng.below(n_rounds),
            Speaker::Latest => n_rounds - 1,
        };
        let mut round = draw(self.round + 1);
        if round == self.round && self.remembered(node, round) == PENDING {
            round = draw(self.round);
        }
        self.remembered(node, round)
    }

    #[inline(always)]
    fn remembered(&self, node: usize, round: usize) -> u32 {
        self.history[round * self.graph.n_nodes() + node]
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
