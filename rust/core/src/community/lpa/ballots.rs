//! The labels that a run of nodes hear from their neighbours, and the heaviest for each node.
//!
//! Collecting comes first and counting after: the reads from all over the graph then overlap,
//! where a tally between them would make each wait for the last.

use pulp::{Simd, WithSimd};

use super::count::{BLOCK, MOST_PAIRED, Table, TieBreak, commonest};
use crate::graph::Csr;
use crate::linalg::InstructionSet;

/// How many nodes to collect at a time, so that their ballots stay in the nearest cache.
pub const RUN: usize = 64;

/// One thread's working space.
pub struct Ballots {
    labels: Vec<u32>,
    /// Empty if the graph has no weights.
    weights: Vec<f64>,
    /// Where each node's labels end, and how it breaks ties.
    voters: Vec<(usize, TieBreak)>,
    winners: Vec<u32>,
    table: Table,
}

impl Default for Ballots {
    /// With room for a usual run, since threads that grow their vectors wait for each other.
    fn default() -> Self {
        Self {
            labels: Vec::with_capacity(64 * RUN),
            weights: Vec::new(),
            voters: Vec::with_capacity(RUN),
            winners: Vec::with_capacity(RUN),
            table: Table::default(),
        }
    }
}

impl Ballots {
    /// Adds what each neighbour of `node` says to the open ballot, and gives it. A loop is silent.
    #[inline(always)]
    pub fn hear(
        &mut self,
        graph: &Csr,
        node: usize,
        mut said_by: impl FnMut(usize) -> u32,
    ) -> &[u32] {
        let (row, start) = (graph.row(node), self.labels.len());
        let mut has_loop = false;
        let (targets, labels) = (row.targets, &mut self.labels);
        labels.reserve(targets.len());
        for (label, &speaker) in labels.spare_capacity_mut().iter_mut().zip(targets) {
            has_loop |= speaker as usize == node;
            label.write(said_by(speaker as usize));
        }
        // SAFETY: the loop wrote a label for each target, into room reserved for as many.
        unsafe { labels.set_len(start + targets.len()) };
        if let Some(weights) = row.weights {
            self.weights.extend_from_slice(weights);
        }
        if has_loop {
            let slot = start + row.targets.partition_point(|&to| (to as usize) < node);
            self.labels.remove(slot);
            if row.weights.is_some() {
                self.weights.remove(slot);
            }
        }
        &self.labels[start..]
    }

    /// Ends one node's ballot.
    #[inline]
    pub fn close(&mut self, ties: TieBreak) {
        self.voters.push((self.labels.len(), ties));
    }

    /// The heaviest label of each closed ballot, or the node's own if it heard none. The ballots
    /// are then forgotten.
    pub fn winners(&mut self) -> &[u32] {
        self.winners.clear();
        self.labels.extend([0; BLOCK]);
        InstructionSet::detect().dispatch(Count(self));
        self.labels.clear();
        self.weights.clear();
        self.voters.clear();
        &self.winners
    }
}

struct Count<'a>(&'a mut Ballots);

impl WithSimd for Count<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let ballots = self.0;
        // Comparing all pairs beats a table until there are about this many labels.
        let few = MOST_PAIRED / BLOCK * S::U32_LANES;
        let mut start = 0;
        for &(end, ties) in &ballots.voters {
            let labels = &ballots.labels[start..end];
            ballots.winners.push(if labels.is_empty() {
                ties.own
            } else if !ballots.weights.is_empty() {
                let weights = &ballots.weights[start..end];
                ballots.table.heaviest(labels, |slot| weights[slot], ties)
            } else if labels.len() > few {
                ballots.table.heaviest(labels, |_| 1.0, ties)
            } else {
                commonest(simd, &ballots.labels[start..], labels.len(), ties)
            });
            start = end;
        }
    }
}
