//! One level of the hierarchy: a symmetric graph whose nodes represent groups of original nodes.
//!
//! Weights are divided by the largest and rounded to single precision, which saves a third of the
//! memory traffic and makes the result independent of their unit. Volumes are in double precision.

use std::borrow::Cow;

use rayon::prelude::*;

use super::groups::renumber;
use crate::graph::{Components, Csr, DisjointSets};
use crate::simd::prefetch;

/// With fewer entries, nodes move sequentially until no move gains.
const PARALLEL_ENTRIES: usize = 1 << 17;
/// The arrays of a network with fewer nodes stay in cache.
const CACHED_NODES: usize = 1 << 15;
/// Smaller gains are cheaper to obtain at the next level.
const MIN_GAIN: f64 = 1e-3;
/// The Potts model's communities are often so small that the next level cannot correct them.
const MIN_POTTS_GAIN: f64 = 1e-4;

/// The total out-degree and in-degree of a group of nodes, including its internal edges.
pub type Volume = [f64; 2];

/// The group of original nodes that a node represents.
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
    /// The sum of the absolute values of all nodes' outgoing weights.
    pub total: f64,
    /// Whether weights may be negative, in which case a partial sum does not bound the total.
    pub is_signed: bool,
    /// In the Potts model, the value of [`Self::null_scale`] when a pair of nodes costs a weight of
    /// 1.
    pub pair_cost: Option<f64>,
    /// Local moving on a large level stops after a sweep that gains less than this fraction of the
    /// weight.
    pub min_gain: f64,
    pub n_entries: usize,
    /// The weight that is stored as 1.
    pub unit: f64,
    /// Self-loops count towards the volumes, but have no entries.
    offsets: Cow<'a, [u32]>,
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
            let degree = row.weights.map_or(row.targets.len() as f64, sum);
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
        let mut network = Self {
            total: 0.0,
            is_signed: false,
            pair_cost: None,
            min_gain: MIN_GAIN,
            n_entries: symmetric.n_entries(),
            unit: largest,
            offsets: symmetric.offsets().into(),
            targets: symmetric.targets().into(),
            nodes,
            directed,
            weights,
        };
        if symmetric.has_loops() {
            network.remove_loops();
        }
        network.total = network.nodes.iter().map(|node| node.volume[0]).sum();
        network
    }

    /// Builds the network for the constant Potts model, in which all nodes have the same volume.
    /// Both graphs are symmetric, and `negative` holds the absolute values of the negative weights.
    pub fn potts(
        positive: &'a Csr,
        negative: Option<&Csr>,
        resolution: f64,
        fixed: Option<&[bool]>,
    ) -> Self {
        let mut network = Self::new(positive, positive, false, fixed);
        let mut largest = positive.max_weight();
        if let Some(negative) = negative {
            largest = largest.max(negative.max_weight());
            network.set_signed_rows(positive, negative, largest);
        }
        // The tolerance for ties scales with the volume, so the volume is set near the cost of a
        // pair. It is a power of 2, so its sums are exact.
        let cost = (resolution / largest).clamp(1e-30, 1.0);
        let volume = f64::from_bits(cost.to_bits() >> 52 << 52);
        for node in &mut network.nodes {
            node.volume = [volume; 2];
        }
        network.pair_cost = Some(0.5 / (volume * volume));
        (network.unit, network.min_gain) = (largest, MIN_POTTS_GAIN);
        network
    }

    fn set_signed_rows(&mut self, positive: &Csr, negative: &Csr, largest: f64) {
        let (mut offsets, mut targets, mut weights) = (vec![0], Vec::new(), Vec::new());
        for node in 0..self.len() {
            let against = negative.row(node).iter().map(|(to, weight)| (to, -weight));
            for (to, weight) in positive.row(node).iter().chain(against) {
                if to != node {
                    targets.push(to as u32);
                    weights.push((weight / largest) as f32);
                }
            }
            offsets.push(targets.len() as u32);
        }
        self.total = weights.iter().map(|&weight| f64::from(weight.abs())).sum();
        (self.is_signed, self.n_entries) = (true, targets.len());
        (self.offsets, self.targets, self.weights) =
            (offsets.into(), targets.into(), Some(weights));
    }

    /// Builds the next level from the given rows.
    pub fn next_level(
        &self,
        nodes: Vec<Node>,
        offsets: Vec<u32>,
        targets: Vec<u32>,
        weights: Vec<f32>,
    ) -> Network<'static> {
        Network {
            nodes,
            directed: self.directed,
            total: self.total,
            is_signed: self.is_signed,
            pair_cost: self.pair_cost,
            min_gain: self.min_gain,
            n_entries: targets.len(),
            unit: self.unit,
            offsets: offsets.into(),
            targets: targets.into(),
            weights: Some(weights),
        }
    }

    /// Removes self-loops. An undirected loop has two ends, of which the volumes have so far
    /// counted one.
    fn remove_loops(&mut self) {
        let (mut offsets, mut targets) = (vec![0], Vec::with_capacity(self.n_entries));
        for (index, node) in self.nodes.iter_mut().enumerate() {
            for entry in self.offsets[index] as usize..self.offsets[index + 1] as usize {
                if self.targets[entry] as usize != index {
                    if let Some(weights) = &mut self.weights {
                        weights[targets.len()] = weights[entry];
                    }
                    targets.push(self.targets[entry]);
                } else if !self.directed {
                    let weight = self.weights.as_ref().map_or(1.0, |weights| weights[entry]);
                    node.volume = add(node.volume, [weight.into(); 2]);
                }
            }
            offsets.push(targets.len() as u32);
        }
        (self.n_entries, self.offsets, self.targets) =
            (targets.len(), offsets.into(), targets.into());
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether the network is large enough to use threads, and to leave small gains to the next
    /// level.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.n_entries >= PARALLEL_ENTRIES
    }

    #[inline(always)]
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    #[inline(always)]
    pub fn degree(&self, node: usize) -> usize {
        (self.offsets[node + 1] - self.offsets[node]) as usize
    }

    /// The targets of a node's edges, and their weights unless all are 1.
    #[inline(always)]
    pub fn edges(&self, node: usize) -> (&[u32], Option<&[f32]>) {
        let span = self.offsets[node] as usize..self.offsets[node + 1] as usize;
        let weights = self.weights.as_ref().map(|all| &all[span.clone()]);
        (&self.targets[span], weights)
    }

    /// The `N` weights that start at a node's first edge, or `None` if the array ends before that.
    #[inline(always)]
    pub fn weights_from<const N: usize>(&self, node: usize) -> Option<&[f32; N]> {
        match &self.weights {
            Some(all) => all[self.offsets[node] as usize..].first_chunk(),
            None => Some(const { &[1.0; N] }),
        }
    }

    #[inline(always)]
    pub fn neighbors(&self, node: usize) -> &[u32] {
        &self.targets[self.offsets[node] as usize..self.offsets[node + 1] as usize]
    }

    /// Prefetches for the `upcoming` nodes in three stages: the row offsets furthest ahead, then
    /// the rows, then the neighbours' `values`.
    #[inline(always)]
    pub fn look_ahead(&self, upcoming: &[u32], values: &[u32]) {
        if self.len() < CACHED_NODES {
            return;
        }
        if let Some(&node) = upcoming.get(20) {
            self.fetch_offset(node as usize);
            self.fetch_node(node as usize);
            prefetch(values, node as usize);
        }
        if let Some(&node) = upcoming.get(10) {
            self.fetch_row(node as usize);
        }
        if let Some(&node) = upcoming.get(3) {
            for &to in self.neighbors(node as usize) {
                prefetch(values, to as usize);
            }
        }
    }

    /// Prefetches for the first few of `nodes`, which [`Self::look_ahead`] does not cover.
    pub fn warm_up(&self, nodes: &[u32], values: &[u32]) {
        for &node in nodes.iter().take(20) {
            self.fetch_node(node as usize);
            prefetch(values, node as usize);
            self.fetch_row(node as usize);
        }
    }

    /// Prefetches both ends of a node, which may lie in two cache lines.
    #[inline(always)]
    fn fetch_node(&self, node: usize) {
        prefetch(&self.nodes, node);
        prefetch(&self.nodes, node + 1);
    }

    /// Prefetches what [`Self::fetch_row`] reads.
    #[inline(always)]
    pub fn fetch_offset(&self, node: usize) {
        prefetch(&self.offsets, node);
    }

    /// Prefetches the first, middle and last edges of a node.
    #[inline(always)]
    pub fn fetch_row(&self, node: usize) {
        let (start, end) = (self.offsets[node] as usize, self.offsets[node + 1] as usize);
        for entry in [start, start.midpoint(end), end.wrapping_sub(1)] {
            prefetch(&self.targets, entry);
            if let Some(weights) = &self.weights {
                prefetch(weights, entry);
            }
        }
    }

    /// The sum of the weights of a node's edges times the `sign` of the other end.
    #[inline(always)]
    pub fn balance(&self, node: usize, sign: impl Fn(usize) -> i32) -> f64 {
        let (targets, weights) = self.edges(node);
        let signs = targets.iter().map(|&to| sign(to as usize));
        match weights {
            None => signs.sum::<i32>().into(),
            Some(weights) => (signs.zip(weights).map(|(s, &w)| f64::from(s as f32 * w))).sum(),
        }
    }

    /// The factor that converts [`overlap`] to the expected weight between two groups under the
    /// null model.
    pub fn null_scale(&self, resolution: f64) -> f64 {
        match self.pair_cost {
            Some(price) => (resolution / self.unit).min(1e30) * price,
            None => resolution / (2.0 * self.total).max(f64::MIN_POSITIVE),
        }
    }

    /// The modularity of the singleton partition, or its Potts quality on a similar scale.
    pub fn quality(&self, resolution: f64) -> f64 {
        let sum = |all: &Vec<f32>| all[..self.n_entries].iter().map(|&w| f64::from(w)).sum();
        let cut = self.weights.as_ref().map_or(self.n_entries as f64, sum);
        let overlaps: f64 = self.nodes.iter().map(|n| overlap(n.volume, n.volume)).sum();
        1.0 - (cut + self.null_scale(resolution) * overlaps) / self.total.max(f64::MIN_POSITIVE)
    }

    /// The connected components formed by the positive edges whose endpoints `agree`.
    pub fn pieces(&self, agree: impl Fn(usize, usize) -> bool) -> Components {
        let mut sets = DisjointSets::new(self.len());
        for node in 0..self.len() {
            let (targets, weights) = self.edges(node);
            let signs = weights.filter(|_| self.is_signed);
            for (slot, &to) in targets.iter().enumerate() {
                let attracts = signs.is_none_or(|weights| weights[slot] > 0.0);
                if (to as usize) < node && attracts && agree(node, to as usize) {
                    sets.join(node, to as usize);
                }
            }
        }
        sets.components()
    }

    /// The singleton partition, except that fixed nodes with the same label stay together.
    pub fn alone_unless_fixed(&self, labels: &[u32]) -> Components {
        let key = |node: usize| match self.nodes[node].is_fixed {
            true => labels[node],
            false => (self.len() + node) as u32,
        };
        renumber((0..self.len()).map(key).collect(), 2 * self.len())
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

#[inline(always)]
pub fn larger(first: Volume, second: Volume) -> Volume {
    std::array::from_fn(|way| {
        if first[way] > second[way] {
            first[way]
        } else {
            second[way]
        }
    })
}

impl Node {
    /// Gains that differ by less than this are ties.
    #[inline(always)]
    pub fn slack(&self) -> f64 {
        0.5e-12 * (self.volume[0] + self.volume[1])
    }
}
