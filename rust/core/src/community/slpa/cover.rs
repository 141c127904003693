//! From memories to communities: drop rare labels, split each label into its connected parts, and
//! drop the parts that lie within another.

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
    /// The share of the node's memory that each membership has.
    pub strengths: Vec<f64>,
}

/// The communities in `memories`, which [`slpa`](super::slpa) made from `graph`.
///
/// A node keeps the labels that have at least the share `threshold`, and always its commonest;
/// from one half on, only that.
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
        let commonest = (memory.iter()).min_by_key(|&(_, count)| Reverse(count as u64));
        for (label, count) in memory.iter() {
            let is_frequent = threshold < 0.5 && count / total >= threshold;
            if is_frequent || commonest == Some((label, count)) {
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

    /// Replaces each label, sorted within its row, by its connected part. Returns their number.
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

    /// Whether each part lies within another. Of parts with the same nodes the strongest stays.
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

    /// The cover without the parts that are `dropped`, with each row's communities rising.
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
