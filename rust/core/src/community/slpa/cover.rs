//! SLPA's post-processing. It drops rare labels, splits each label into connected parts, and drops
//! parts that are contained in another.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use crate::graph::{Csr, DisjointSets};
use crate::{Control, Error, Result};

/// Each node's communities, in compressed rows. Every node has at least one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cover {
    /// Where each node's memberships start, and where the last node's end.
    pub offsets: Vec<u32>,
    /// The community of each membership. They are numbered in the order of their first nodes.
    pub communities: Vec<u32>,
    /// The fraction of the node's memory that each membership accounts for.
    pub strengths: Vec<f64>,
}

/// Extracts the communities from `memories`, which [`slpa`](super::slpa) computed for `graph`.
///
/// A node keeps its most frequent label, and any other whose relative frequency is at least
/// `threshold`. With a threshold of 0.5 or more it keeps only the most frequent.
pub fn cover(graph: &Csr, memories: &Csr, threshold: f64, control: &Control) -> Result<Cover> {
    if memories.n_nodes() != graph.n_nodes() {
        return Err(Error::invalid("memories", "belong to another graph"));
    }
    let mut cover = frequent_labels(memories, threshold, control)?;
    let n_parts = cover.split(graph, control)?;
    let nested = cover.find_nested(n_parts, control)?;
    Ok(cover.without(&nested))
}

fn frequent_labels(memories: &Csr, threshold: f64, control: &Control) -> Result<Cover> {
    let mut cover = Cover::default();
    cover.end_row();
    for node in 0..memories.n_nodes() {
        let memory = memories.row(node);
        let total: f64 = memory.iter().map(|(_, count)| count).sum();
        let most_frequent = (memory.iter()).min_by_key(|&(_, count)| Reverse(count as u64));
        for (label, count) in memory.iter() {
            let is_frequent = threshold < 0.5 && count / total >= threshold;
            if is_frequent || most_frequent == Some((label, count)) {
                cover.communities.push(label as u32);
                cover.strengths.push(count / total);
            }
        }
        cover.end_row();
        control.check()?;
    }
    Ok(cover)
}

impl Cover {
    fn end_row(&mut self) {
        self.offsets.push(self.communities.len() as u32);
    }

    fn n_nodes(&self) -> usize {
        self.offsets.len() - 1
    }

    fn span(&self, node: usize) -> Range<usize> {
        self.offsets[node] as usize..self.offsets[node + 1] as usize
    }

    /// Replaces each label by the index of its connected part, and returns the number of parts.
    /// Labels must be sorted within each row.
    fn split(&mut self, graph: &Csr, control: &Control) -> Result<usize> {
        let mut sets = DisjointSets::new(self.communities.len());
        for node in 0..self.n_nodes() {
            for &neighbour in graph.row(node).targets {
                let (mut ours, mut theirs) = (self.span(node), self.span(neighbour as usize));
                while !ours.is_empty() && !theirs.is_empty() {
                    let (a, b) = (self.communities[ours.start], self.communities[theirs.start]);
                    if a == b {
                        sets.join(ours.start, theirs.start);
                    }
                    ours.start += usize::from(a <= b);
                    theirs.start += usize::from(b <= a);
                }
            }
            control.check()?;
        }
        let parts = sets.components();
        self.communities = parts.labels;
        Ok(parts.count)
    }

    /// Finds the parts that are contained in another. Among parts with the same nodes, the
    /// strongest is kept.
    fn find_nested(&self, n_parts: usize, control: &Control) -> Result<Vec<bool>> {
        let (mut members, mut strengths) = (vec![Vec::new(); n_parts], vec![0.0; n_parts]);
        for node in 0..self.n_nodes() {
            for slot in self.span(node) {
                members[self.communities[slot] as usize].push(node as u32);
                strengths[self.communities[slot] as usize] += self.strengths[slot];
            }
        }
        let standing = |part: usize| (members[part].len(), strengths[part], Reverse(part));
        let parts_of = |node: u32| &self.communities[self.span(node as usize)];
        let is_nested = |part: usize| {
            let nodes = &members[part];
            let contains_it = |other: &u32| {
                standing(*other as usize) > standing(part)
                    && nodes.iter().all(|&node| parts_of(node).contains(other))
            };
            (control.check()).map(|()| parts_of(nodes[0]).iter().any(contains_it))
        };
        (0..n_parts).into_par_iter().map(is_nested).collect()
    }

    /// Returns the cover without the `dropped` parts, with each row's communities in ascending
    /// order.
    fn without(&self, dropped: &[bool]) -> Self {
        let mut next = 0;
        let number = |&is_dropped: &bool| {
            next += u32::from(!is_dropped);
            (!is_dropped).then(|| next - 1)
        };
        let numbers: Vec<Option<u32>> = dropped.iter().map(number).collect();
        let (mut cover, mut row) = (Self::default(), Vec::new());
        cover.end_row();
        for node in 0..self.n_nodes() {
            row.extend(self.span(node).filter_map(|slot| {
                let number = numbers[self.communities[slot] as usize]?;
                Some((number, self.strengths[slot]))
            }));
            row.sort_unstable_by_key(|&(community, _)| community);
            for (community, strength) in row.drain(..) {
                cover.communities.push(community);
                cover.strengths.push(strength);
            }
            cover.end_row();
        }
        cover
    }
}
