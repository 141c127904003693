//! Collects the neighbours' labels for a run of nodes, and finds the heaviest label for each node.
//!
//! All labels are collected before any is counted, so that the random memory reads overlap instead
//! of waiting for each other.

use pulp::{Simd, WithSimd};

use super::count::{BLOCK, MAX_PAIRWISE, Table, TieBreak, most_frequent};
use crate::graph::Csr;
use crate::simd::InstructionSet;

/// The number of nodes that are collected at a time, so that their votes stay in the L1 cache.
pub const RUN: usize = 64;

/// One thread's scratch space.
pub struct VoteCounter {
    labels: Vec<u32>,
    /// Empty if the graph has no weights.
    weights: Vec<f64>,
    /// Where each node's labels end, and how it breaks ties.
    voters: Vec<(usize, TieBreak)>,
    winners: Vec<u32>,
    table: Table,
}

impl Default for VoteCounter {
    /// Reserves room for a typical run, because threads that grow their vectors contend in the
    /// allocator.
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

impl VoteCounter {
    /// Adds each neighbour's label to the votes of the current node, and returns the added labels.
    /// Self-loops are ignored.
    #[inline(always)]
    pub fn collect(
        &mut self,
        graph: &Csr,
        node: usize,
        mut label_of: impl FnMut(usize) -> u32,
    ) -> &[u32] {
        let (row, start) = (graph.row(node), self.labels.len());
        let mut has_loop = false;
        let (targets, labels) = (row.targets, &mut self.labels);
        labels.reserve(targets.len());
        for (label, &speaker) in labels.spare_capacity_mut().iter_mut().zip(targets) {
            has_loop |= speaker as usize == node;
            label.write(label_of(speaker as usize));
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

    /// Ends the votes of the current node.
    #[inline]
    pub fn close(&mut self, ties: TieBreak) {
        self.voters.push((self.labels.len(), ties));
    }

    /// Returns the heaviest label for each closed node, or its own label if it got no votes, and
    /// clears the votes.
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

struct Count<'a>(&'a mut VoteCounter);

impl WithSimd for Count<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let votes = self.0;
        // Up to about this many labels, comparing all pairs is faster than a hash table.
        let few = MAX_PAIRWISE / BLOCK * S::U32_LANES;
        let mut start = 0;
        for &(end, ties) in &votes.voters {
            let labels = &votes.labels[start..end];
            votes.winners.push(if labels.is_empty() {
                ties.own
            } else if !votes.weights.is_empty() {
                let weights = &votes.weights[start..end];
                votes.table.heaviest(labels, |slot| weights[slot], ties)
            } else if labels.len() > few {
                votes.table.heaviest(labels, |_| 1.0, ties)
            } else {
                most_frequent(simd, &votes.labels[start..], labels.len(), ties)
            });
            start = end;
        }
    }
}
