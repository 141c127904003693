//! Local moving: each node joins the neighbouring community that gains most modularity.
//!
//! A batch of nodes chooses in parallel against frozen communities. The moves are then made in a
//! fixed order, each only if it still gains, so modularity only rises and threads change nothing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::Options;
use super::groups::Members;
use super::network::{Network, Volume, add, overlap};
use super::tally::Tally;
use crate::graph::Components;
use crate::linalg::prefetch;
use crate::rng::{Rng, mix};
use crate::{Control, Result};

/// With fewer entries, nodes move one by one until none can.
pub const PARALLEL_ENTRIES: usize = 1 << 17;
/// More batches mean fewer stale choices, and more waiting for threads.
const BATCHES: usize = 48;
const BATCH_ENTRIES: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 20;
const TASKS_PER_BATCH: usize = 64;
/// A large level ends with a sweep that gains less modularity. The next level gains it cheaper.
const MIN_GAIN: f64 = 1e-3;
const MAX_RUN: u32 = 256;
const CACHED_VOLUMES: usize = 1 << 14;
/// Stands for a community that is still empty.
const ALONE: u32 = u32::MAX;

/// The nodes in a random order. In a large network hubs go first, as the others then settle in
/// fewer sweeps, and runs of nodes stay together for the cache.
pub fn visiting_order(network: &Network, rng: &mut Rng) -> Vec<u32> {
    let n = network.len() as u32;
    let run = (n / 4096).clamp(1, MAX_RUN);
    let mut firsts: Vec<u32> = (0..n).step_by(run as usize).collect();
    rng.shuffle(&mut firsts);
    let order = firsts.iter().flat_map(|&first| first..n.min(first + run));
    if network.n_entries < PARALLEL_ENTRIES {
        return order.collect();
    }
    let class = |node: usize| (network.degree(node) as u32).leading_zeros();
    let labels = (0..network.len()).map(class).collect();
    Members::new(&Components { labels, count: 33 }, order).nodes
}

/// Improves `labels`, which are below the number of nodes.
pub fn move_nodes(
    network: &Network,
    labels: Vec<u32>,
    order: &[u32],
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Vec<u32>> {
    let mut mover = Mover::new(network, labels, options);
    let is_large = network.n_entries >= PARALLEL_ENTRIES;
    let enough = if is_large { MIN_GAIN } else { 1e-12 } * network.total / 2.0;
    // From single nodes nearly all move, so all get a second turn and none need be woken.
    mover.wakes_neighbors = !mover.vacant.is_empty();
    loop {
        mover.salt = rng.bits();
        let gain = if is_large {
            mover.sweep_in_batches(order, control)?
        } else {
            control.check()?;
            mover.sweep(order)
        };
        if gain <= enough {
            return Ok(mover.labels);
        }
        if !std::mem::replace(&mut mover.wakes_neighbors, true) {
            mover.is_due.fill_with(|| true.into());
        }
    }
}

#[derive(Clone, Copy)]
struct Move {
    node: u32,
    to: u32,
    /// The node's weight to its new community, less that to its old.
    pull: f64,
}

#[derive(Clone, Copy, Default)]
struct Community {
    size: u32,
    /// The last batch in which a node left, and joined. A stale match only costs a second look.
    left: u16,
    joined: u16,
}

struct Mover<'a> {
    network: &'a Network<'a>,
    options: &'a Options,
    chance: f64,
    labels: Vec<u32>,
    /// One number for each community, or two if directed: this is read at random, so it is small.
    volumes: Vec<f64>,
    communities: Vec<Community>,
    vacant: Vec<u32>,
    is_due: Vec<AtomicBool>,
    wakes_neighbors: bool,
    batch: u16,
    salt: u64,
}

impl<'a> Mover<'a> {
    fn new(network: &'a Network, labels: Vec<u32>, options: &'a Options) -> Self {
        let n = network.len();
        let mut mover = Self {
            network,
            options,
            chance: network.chance(options.resolution),
            labels,
            volumes: vec![0.0; n << usize::from(network.directed)],
            communities: vec![Community::default(); n],
            vacant: Vec::new(),
            is_due: (0..n).map(|_| true.into()).collect(),
            wakes_neighbors: true,
            batch: 0,
            salt: 0,
        };
        for (index, node) in network.nodes.iter().enumerate() {
            let label = mover.labels[index];
            mover.set_volume(label, add(mover.volume(label), node.volume));
            mover.communities[label as usize].size += node.size;
        }
        let is_vacant = |&label: &u32| mover.communities[label as usize].size == 0;
        mover.vacant = (0..n as u32).filter(is_vacant).collect();
        mover
    }

    /// Gives each node that is due a turn, and returns the gain in units of weight.
    fn sweep(&mut self, order: &[u32]) -> f64 {
        let (mut tally, mut gain) = (Tally::default(), 0.0);
        for &node in order {
            if std::mem::take(self.is_due[node as usize].get_mut()) {
                gain += self
                    .choose(node, &mut tally)
                    .map_or(0.0, |chosen| self.make(chosen));
            }
        }
        gain
    }

    fn sweep_in_batches(&mut self, mut order: &[u32], control: &Control) -> Result<f64> {
        let share = self.network.n_entries / BATCHES;
        let batch_entries = share.clamp(*BATCH_ENTRIES.start(), *BATCH_ENTRIES.end());
        let (mut batch, mut gain) = (Vec::new(), 0.0);
        while !order.is_empty() {
            batch.clear();
            let mut entries = 0;
            while let Some(&node) = order.split_off_first() {
                if std::mem::take(self.is_due[node as usize].get_mut()) {
                    batch.push(node);
                    entries += self.network.degree(node as usize) + 1;
                    if entries >= batch_entries {
                        break;
                    }
                }
            }
            let tasks = batch.par_chunks(batch.len() / TASKS_PER_BATCH + 1);
            let choose_all = |tally: &mut Tally, nodes: &[u32]| {
                let turn = |index: usize| {
                    self.look_ahead(&nodes[index..]);
                    self.choose(nodes[index], tally)
                };
                (0..nodes.len()).filter_map(turn).collect()
            };
            let moves: Vec<Vec<Move>> = tasks.map_init(Tally::default, choose_all).collect();
            self.batch = self.batch.wrapping_add(1);
            let moves = moves.concat();
            for (index, &chosen) in moves.iter().enumerate() {
                self.prepare(&moves[index..]);
                gain += self.make(self.brought_up_to_date(chosen));
            }
            control.check()?;
        }
        Ok(gain)
    }

    /// While most nodes are alone, the volumes are too many for the cache as well.
    #[inline(always)]
    fn look_ahead(&self, upcoming: &[u32]) {
        self.network
            .look_ahead(upcoming.get(1..).unwrap_or_default(), &self.labels);
        let n_communities = self.labels.len() - self.vacant.len();
        if let Some(&node) = upcoming.get(1).filter(|_| n_communities > CACHED_VOLUMES) {
            for &other in self.network.neighbors(node as usize).iter().chain([&node]) {
                prefetch(&self.volumes, self.slot(self.labels[other as usize]));
            }
        }
    }

    /// Starts to fetch what the `upcoming` moves will change.
    #[inline(always)]
    fn prepare(&self, upcoming: &[Move]) {
        if let Some(later) = upcoming.get(12) {
            prefetch(&self.labels, later.node as usize);
            prefetch(&self.network.nodes, later.node as usize);
        }
        if let Some(next) = upcoming.get(6) {
            for label in [next.to, self.labels[next.node as usize]] {
                prefetch(&self.volumes, self.slot(label));
                prefetch(&self.communities, label as usize);
            }
        }
    }

    /// The move that `node` wants, if any. Neighbours outside its goal become due.
    #[inline(always)]
    fn choose(&self, node: u32, tally: &mut Tally) -> Option<Move> {
        let (index, labels) = (node as usize, &self.labels[..]);
        let (own, from) = (&self.network.nodes[index], labels[index]);
        if own.is_fixed || self.wakes_neighbors && self.is_held_fast(index) {
            return None;
        }
        tally.reset(self.network.degree(index), labels.len());
        self.network.tally(index, tally, |to| labels[to]);
        let (held, slack) = (tally.get(from), own.slack());
        let staying = held - self.expected(own.volume, self.volume_without(from, own.volume));
        let (mut to, mut link, mut bar) = (from, held, staying + slack);
        if bar < 0.0 {
            (to, link, bar) = (ALONE, 0.0, slack);
        }
        let (mut best_gain, mut best_draw) = (f64::NEG_INFINITY, 0);
        for (other, weight) in tally.iter() {
            // The weight bounds the gain, which spares most looks at a volume.
            if weight > bar && other != from {
                let gain = weight - self.expected(own.volume, self.volume(other));
                if gain > bar && self.has_room(other, own.size) {
                    let draw = mix(self.salt ^ (u64::from(node) << 32 | u64::from(other)));
                    let is_tie = self.options.moves_at_random || gain <= best_gain + slack;
                    if !is_tie || draw >= best_draw {
                        (to, link, best_gain, best_draw) = (other, weight, gain, draw);
                    }
                    if !self.options.moves_at_random {
                        bar = bar.max(gain - slack);
                    }
                }
            }
        }
        if to == from {
            return None;
        }
        if self.wakes_neighbors {
            for &other in self.network.neighbors(index) {
                let is_due = &self.is_due[other as usize];
                // Writing a flag that is set would still take its cache line from other cores.
                if (labels[other as usize] != to) & !is_due.load(Relaxed) {
                    is_due.store(true, Relaxed);
                }
            }
        }
        let pull = link - held;
        Some(Move { node, to, pull })
    }

    /// Whether a node would stay even if all its other edges led to one community. Most settled
    /// nodes would, and this is much cheaper than a tally.
    #[inline(always)]
    fn is_held_fast(&self, node: usize) -> bool {
        let (own, from) = (&self.network.nodes[node], self.labels[node]);
        let lead = self
            .network
            .balance(node, |to| if self.labels[to] == from { 1 } else { -1 });
        lead > self.expected(own.volume, self.volume_without(from, own.volume))
    }

    /// The pull can have fallen only if a node has left the goal or joined the old community.
    #[inline(always)]
    fn brought_up_to_date(&self, chosen: Move) -> Move {
        let (node, labels) = (chosen.node as usize, &self.labels[..]);
        let goal = self.communities.get(chosen.to as usize);
        let goal_lost = goal.is_some_and(|goal| goal.left == self.batch);
        if !goal_lost && self.communities[labels[node] as usize].joined != self.batch {
            return chosen;
        }
        let sign =
            |to: usize| i32::from(labels[to] == chosen.to) - i32::from(labels[to] == labels[node]);
        let pull = self.network.balance(node, sign);
        Move { pull, ..chosen }
    }

    /// Makes a move and returns its gain. If it no longer gains, its node becomes due instead.
    #[inline(always)]
    fn make(&mut self, Move { node, to, pull }: Move) -> f64 {
        let (own, from) = (
            self.network.nodes[node as usize],
            self.labels[node as usize],
        );
        let rest = self.volume_without(from, own.volume);
        let goal = if to == ALONE {
            [0.0; 2]
        } else {
            self.volume(to)
        };
        let gain = pull - self.expected(own.volume, goal) + self.expected(own.volume, rest);
        let is_last = self.communities[from as usize].size == own.size;
        let is_possible = match to {
            ALONE => !is_last,
            _ => self.communities[to as usize].size > 0 && self.has_room(to, own.size),
        };
        if !is_possible || gain <= own.slack() / 2.0 {
            *self.is_due[node as usize].get_mut() = true;
            return 0.0;
        }
        let to = match to {
            ALONE => self
                .vacant
                .pop()
                .expect("two nodes share a community, so one is empty"),
            _ => to,
        };
        self.set_volume(from, if is_last { [0.0; 2] } else { rest });
        self.set_volume(to, add(goal, own.volume));
        let old = &mut self.communities[from as usize];
        (old.size, old.left) = (old.size - own.size, self.batch);
        let new = &mut self.communities[to as usize];
        (new.size, new.joined) = (new.size + own.size, self.batch);
        if is_last {
            self.vacant.push(from);
        }
        self.labels[node as usize] = to;
        gain
    }

    #[inline(always)]
    fn expected(&self, first: Volume, second: Volume) -> f64 {
        self.chance * overlap(first, second)
    }

    #[inline(always)]
    fn has_room(&self, label: u32, size: u32) -> bool {
        let fits = |most: u32| self.communities[label as usize].size + size <= most;
        self.options.max_size.is_none_or(fits)
    }

    #[inline(always)]
    fn slot(&self, label: u32) -> usize {
        (label as usize) << usize::from(self.network.directed)
    }

    #[inline(always)]
    fn volume(&self, label: u32) -> Volume {
        let (first, extra) = (self.slot(label), usize::from(self.network.directed));
        [self.volumes[first], self.volumes[first + extra]]
    }

    #[inline(always)]
    fn volume_without(&self, label: u32, part: Volume) -> Volume {
        add(self.volume(label), [-part[0], -part[1]])
    }

    #[inline(always)]
    fn set_volume(&mut self, label: u32, volume: Volume) {
        let (first, extra) = (self.slot(label), usize::from(self.network.directed));
        [self.volumes[first], self.volumes[first + extra]] = volume;
    }
}
