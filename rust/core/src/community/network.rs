//! One level of the hierarchy: a symmetric graph whose nodes stand for groups of the first's.
//!
//! Weights are divided by the largest and rounded to single precision, which saves a third of the
//! memory traffic and gives the same bits whatever their unit. All sums are in double precision.

use std::borrow::Cow;

use rayon::prelude::*;

use super::groups::{Members, renumber};
use super::tally::Tally;
use crate::graph::{Components, Csr, DisjointSets};
use crate::linalg::prefetch;
use crate::{Control, Result};

/// The entries that one task of an aggregation reads.
const TASK_ENTRIES: usize = 1 << 15;
/// The arrays of a network with fewer nodes stay in cache.
const CACHED_NODES: usize = 1 << 15;

/// The weight that leaves a group of nodes, and the weight that enters it; inner edges count too.
pub type Volume = [f64; 2];

/// What a node stands for.
#[derive(Clone, Copy, Default)]
pub struct Node {
    pub volume: Volume,
    /// The number of original nodes.
    pub size: u32,
    /// Whether one of them may not leave its community.
    pub is_fixed: bool,
}

#[derive(Clone)]
pub struct Network<'a> {
    pub nodes: Vec<Node>,
    pub directed: bool,
    /// The sum of all outward volumes.
    pub total: f64,
    pub n_entries: usize,
    /// Rows may have gaps between them, and only the first level has loops.
    starts: Cow<'a, [u32]>,
    ends: Cow<'a, [u32]>,
    targets: Cow<'a, [u32]>,
    weights: Option<Vec<f32>>,
}

impl<'a> Network<'a> {
    /// `symmetric` is `graph` itself, or (W + W^T) / 2 if that is `directed`.
    pub fn new(graph: &Csr, symmetric: &'a Csr, directed: bool, fixed: Option<&[bool]>) -> Self {
        let largest = graph.max_weight();
        let round = |weight: f64| ((weight / largest) as f32).max(f32::MIN_POSITIVE);
        let node = |node: usize| {
            let row = graph.row(node);
            let sum = |weights: &[f64]| weights.iter().map(|&w| f64::from(round(w))).sum();
            let mut degree = row.weights.map_or(row.targets.len() as f64, sum);
            if let (false, Ok(slot)) = (directed, row.targets.binary_search(&(node as u32))) {
                degree += row.weights.map_or(1.0, |all| round(all[slot]).into());
            }
            Node {
                volume: [degree, if directed { 0.0 } else { degree }],
                size: 1,
                is_fixed: fixed.is_some_and(|fixed| fixed[node]),
            }
        };
        let all = (0..graph.n_nodes()).into_par_iter().with_min_len(4096);
        let mut nodes: Vec<Node> = all.map(node).collect();
        if directed {
            for (to, weight) in (0..nodes.len()).flat_map(|node| graph.row(node).iter()) {
                nodes[to].volume[1] += f64::from(round(weight));
            }
        }
        let weights = match symmetric.weights() {
            Some(all) => Some(
                all.par_iter()
                    .with_min_len(1 << 16)
                    .map(|&w| round(w))
                    .collect(),
            ),
            None => (largest != 1.0).then(|| vec![round(1.0); symmetric.n_entries()]),
        };
        Self {
            total: nodes.iter().map(|node| node.volume[0]).sum(),
            n_entries: symmetric.n_entries(),
            starts: symmetric.offsets()[..nodes.len()].into(),
            ends: symmetric.offsets()[1..].into(),
            targets: symmetric.targets().into(),
            nodes,
            directed,
            weights,
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline(always)]
    pub fn degree(&self, node: usize) -> usize {
        (self.ends[node] - self.starts[node]) as usize
    }

    #[inline(always)]
    pub fn neighbors(&self, node: usize) -> &[u32] {
        &self.targets[self.starts[node] as usize..self.ends[node] as usize]
    }

    /// The weights of a node's edges, unless all are 1.
    #[inline(always)]
    pub fn weights(&self, node: usize) -> Option<&[f32]> {
        let span = self.starts[node] as usize..self.ends[node] as usize;
        self.weights.as_ref().map(|weights| &weights[span])
    }

    /// Starts to fetch what the turns of `upcoming` nodes will read: the `values` of the next one's
    /// neighbours, and for later ones the steps towards that. Each would otherwise be a wait.
    #[inline(always)]
    pub fn look_ahead(&self, upcoming: &[u32], values: &[u32]) {
        if self.len() < CACHED_NODES {
            return;
        }
        if let Some(&node) = upcoming.get(8) {
            prefetch(&self.starts, node as usize);
            prefetch(&self.ends, node as usize);
            prefetch(&self.nodes, node as usize);
        }
        if let Some(&node) = upcoming.get(4) {
            let start = self.starts[node as usize] as usize;
            prefetch(&self.targets, start);
            prefetch(&self.targets, start + 16);
            prefetch(self.weights.as_deref().unwrap_or_default(), start);
        }
        if let Some(&node) = upcoming.get(1) {
            for &to in self.neighbors(node as usize) {
                prefetch(values, to as usize);
            }
        }
    }

    /// Adds the weight of each edge of `node`, except a loop, to the `key` of its other end.
    #[inline(always)]
    pub fn tally(&self, node: usize, tally: &mut Tally, key: impl Fn(usize) -> u32) {
        let ends = self.neighbors(node).iter().map(|&to| to as usize);
        match self.weights(node) {
            None => tally.extend(ends.filter(|&to| to != node).map(|to| (key(to), 1.0))),
            Some(weights) => {
                let edges = ends.zip(weights).filter(|&(to, _)| to != node);
                tally.extend(edges.map(|(to, &weight)| (key(to), weight.into())));
            }
        }
    }

    /// The sum of the weights of a node's edges, except a loop, times the `sign` of the other end.
    #[inline(always)]
    pub fn balance(&self, node: usize, sign: impl Fn(usize) -> i32) -> f64 {
        let ends = self.neighbors(node).iter().map(|&to| to as usize);
        let signs = ends.map(|to| sign(to) * i32::from(to != node));
        match self.weights(node) {
            None => signs.sum::<i32>().into(),
            Some(weights) => (signs.zip(weights).map(|(s, &w)| f64::from(s as f32 * w))).sum(),
        }
    }

    /// What turns [`overlap`] into the weight that chance would put between two groups.
    pub fn chance(&self, resolution: f64) -> f64 {
        resolution / (2.0 * self.total).max(f64::MIN_POSITIVE)
    }

    /// The modularity of the partition into single nodes. The network must have no loops.
    pub fn modularity(&self, resolution: f64) -> f64 {
        let weights = (0..self.len()).flat_map(|node| self.weights(node).unwrap_or_default());
        let cut: f64 = weights.map(|&weight| f64::from(weight)).sum();
        let overlaps: f64 = self.nodes.iter().map(|n| overlap(n.volume, n.volume)).sum();
        1.0 - (cut + self.chance(resolution) * overlaps) / self.total.max(f64::MIN_POSITIVE)
    }

    /// The sets of nodes that hang together by the edges whose ends `agree`.
    pub fn pieces(&self, agree: impl Fn(usize, usize) -> bool) -> Components {
        let mut sets = DisjointSets::new(self.len());
        for node in 0..self.len() {
            for &to in self.neighbors(node) {
                if (to as usize) < node && agree(node, to as usize) {
                    sets.join(node, to as usize);
                }
            }
        }
        sets.components()
    }

    /// Each node by itself, except that fixed ones with the same of `labels` are together.
    pub fn alone_unless_fixed(&self, labels: &[u32]) -> Components {
        let key = |node: usize| match self.nodes[node].is_fixed {
            true => labels[node],
            false => (self.len() + node) as u32,
        };
        renumber((0..self.len()).map(key).collect(), 2 * self.len())
    }

    /// The network with one node for each of `parts`.
    pub fn aggregate(&self, parts: &Components, control: &Control) -> Result<Network<'static>> {
        let members = Members::new(parts, 0..self.len() as u32);
        let (mut nodes, mut degrees) = (vec![Node::default(); parts.count], vec![0; parts.count]);
        for (index, (&part, node)) in parts.labels.iter().zip(&self.nodes).enumerate() {
            let merged = &mut nodes[part as usize];
            merged.volume = add(merged.volume, node.volume);
            merged.size += node.size;
            merged.is_fixed |= node.is_fixed;
            degrees[part as usize] += self.degree(index);
        }
        // Each task gets room for the most that it could write, so that nothing is copied later.
        let room = |degree: &usize| parts.count.min(*degree);
        let capacity = degrees.iter().map(room).sum();
        let (mut targets, mut weights) = (vec![0; capacity], vec![0.0; capacity]);
        let (mut starts, mut ends) = (vec![0; parts.count], vec![0; parts.count]);
        let mut rest = (
            &mut starts[..],
            &mut ends[..],
            &mut targets[..],
            &mut weights[..],
        );
        let (mut tasks, mut first, mut base, mut work) = (Vec::new(), 0, 0, 0);
        for part in 0..parts.count {
            work += degrees[part] + 1;
            if work >= TASK_ENTRIES || part + 1 == parts.count {
                let (n_parts, size) = (
                    part + 1 - first,
                    degrees[first..=part].iter().map(room).sum(),
                );
                let spans = take(&mut rest.0, n_parts)
                    .iter_mut()
                    .zip(take(&mut rest.1, n_parts));
                tasks.push((
                    first,
                    base,
                    spans,
                    take(&mut rest.2, size),
                    take(&mut rest.3, size),
                ));
                (first, base, work) = (part + 1, base + size, 0);
            }
        }
        tasks.into_par_iter().try_for_each_init(
            Tally::default,
            |tally, (first, base, spans, targets, weights)| {
                let mut next = 0;
                for (part, (start, end)) in (first..).zip(spans) {
                    tally.reset(degrees[part], parts.count);
                    for place in members.offsets[part]..members.offsets[part + 1] {
                        let (node, upcoming) = (
                            members.nodes[place as usize],
                            &members.nodes[place as usize..],
                        );
                        self.look_ahead(upcoming, &parts.labels);
                        self.tally(node as usize, tally, |to| parts.labels[to]);
                    }
                    *start = (base + next) as u32;
                    for (to, weight) in tally.iter().filter(|&(to, _)| to as usize != part) {
                        (targets[next], weights[next]) = (to, weight as f32);
                        next += 1;
                    }
                    *end = (base + next) as u32;
                }
                control.check()
            },
        )?;
        Ok(Network {
            nodes,
            directed: self.directed,
            total: self.total,
            n_entries: ends
                .iter()
                .zip(&starts)
                .map(|(end, start)| (end - start) as usize)
                .sum(),
            starts: starts.into(),
            ends: ends.into(),
            targets: targets.into(),
            weights: Some(weights),
        })
    }
}

/// Twice the product of two undirected volumes, and its directed counterpart.
#[inline(always)]
pub fn overlap(first: Volume, second: Volume) -> f64 {
    first[0] * second[1] + first[1] * second[0]
}

#[inline(always)]
pub fn add(first: Volume, second: Volume) -> Volume {
    [first[0] + second[0], first[1] + second[1]]
}

impl Node {
    /// Gains that differ by less than this are ties.
    #[inline(always)]
    pub fn slack(&self) -> f64 {
        0.5e-12 * (self.volume[0] + self.volume[1])
    }
}

/// Cuts the first `count` items off `rest`.
pub fn take<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count)
        .expect("the counts add up to the length")
}
