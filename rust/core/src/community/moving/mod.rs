//! Local moving: each node joins the neighbouring community that gains most.
//!
//! A batch of nodes chooses in parallel against frozen communities. The moves are then made in a
//! fixed order, each only if it still gains, so quality only rises and threads change nothing.

mod choice;

use std::sync::atomic::AtomicBool;

use rayon::prelude::*;

use super::network::{Network, Volume, add, larger, overlap};
use super::order::hubs_first;
use super::{Method, Options};
use crate::linalg::prefetch;
use crate::rng::Rng;
use crate::{Control, Result};
use choice::Desk;

/// More batches mean fewer stale choices, and more waiting for threads.
const BATCHES: usize = 48;
const BATCH_ENTRIES: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 20;
const TASKS_PER_THREAD: usize = 8;
/// The nodes that are looked at together when a batch is filled.
const STEP: usize = 8;
/// Stands for a community that is still empty.
const ALONE: u32 = u32::MAX;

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
    let is_large = network.is_large();
    let enough = if is_large { network.min_gain } else { 1e-12 } * network.total / 2.0;
    // From single nodes nearly all move, so all get a second turn and none need be woken.
    mover.wakes_neighbors = !mover.vacant.is_empty();
    loop {
        mover.salt = rng.bits();
        let gain = if is_large {
            // Once the hubs have chosen, single nodes settle in fewer sweeps.
            let is_opening = !mover.wakes_neighbors && options.method == Method::Louvain;
            let by_degree = is_opening.then(|| hubs_first(network, order));
            mover.sweep_in_batches(by_degree.as_deref().unwrap_or(order), control)?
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
    /// No volume has been larger.
    largest_volume: Volume,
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
            largest_volume: [0.0; 2],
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
        let mut vacant = Vec::with_capacity(n);
        vacant.extend((0..n as u32).filter(is_vacant));
        mover.vacant = vacant;
        mover
    }

    /// Gives each node that is due a turn, and returns the gain in units of weight.
    fn sweep(&mut self, order: &[u32]) -> f64 {
        let (mut desk, mut gain) = (Desk::default(), 0.0);
        for &node in order {
            if std::mem::take(self.is_due[node as usize].get_mut()) {
                let chosen = self.choose_one(node, &mut desk);
                gain += chosen.map_or(0.0, |chosen| self.make(chosen));
            }
        }
        gain
    }

    fn sweep_in_batches(&mut self, mut order: &[u32], control: &Control) -> Result<f64> {
        let share = self.network.n_entries / BATCHES;
        let batch_entries = share.clamp(*BATCH_ENTRIES.start(), *BATCH_ENTRIES.end());
        let (mut batch, mut gain) = (Vec::new(), 0.0);
        while !order.is_empty() {
            self.fill_batch(&mut batch, &mut order, batch_entries);
            let n_tasks = TASKS_PER_THREAD * rayon::current_num_threads();
            let tasks = batch.par_chunks(batch.len() / n_tasks + 1);
            let choose_all = |desk: &mut Desk, nodes: &[u32]| self.choose_many(nodes, desk);
            let moves: Vec<Vec<Move>> = tasks.map_init(Desk::default, choose_all).collect();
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

    /// Takes nodes that are due from the start of `order`, until they have about `wanted` entries.
    fn fill_batch(&mut self, batch: &mut Vec<u32>, order: &mut &[u32], wanted: usize) {
        batch.clear();
        let mut entries = 0;
        while entries < wanted && !order.is_empty() {
            let step;
            (step, *order) = order.split_at(STEP.min(order.len()));
            // Whether a node is due cannot be predicted, so it is written down either way.
            let (mut due, mut count) = ([0; STEP], 0);
            for &node in step {
                due[count] = node;
                count += usize::from(std::mem::take(self.is_due[node as usize].get_mut()));
            }
            for &node in &due[..count] {
                entries += self.network.degree(node as usize) + 1;
                batch.push(node);
            }
        }
    }

    /// Starts to fetch what the `upcoming` moves will change.
    #[inline(always)]
    fn prepare(&self, upcoming: &[Move]) {
        if let Some(later) = upcoming.get(12) {
            prefetch(&self.labels, later.node as usize);
            prefetch(&self.network.nodes, later.node as usize);
            self.network.fetch_row(later.node as usize);
        }
        if let Some(next) = upcoming.get(6) {
            for label in [next.to, self.labels[next.node as usize]] {
                prefetch(&self.volumes, self.slot(label));
                prefetch(&self.communities, label as usize);
            }
        }
    }

    /// Without negative weights, the pull can have fallen only if a node has left the goal or
    /// joined the old community.
    #[inline(always)]
    fn brought_up_to_date(&self, chosen: Move) -> Move {
        let (node, labels) = (chosen.node as usize, &self.labels[..]);
        let goal = self.communities.get(chosen.to as usize);
        let goal_lost = goal.is_some_and(|goal| goal.left == self.batch);
        let is_current = !goal_lost && self.communities[labels[node] as usize].joined != self.batch;
        if is_current && !self.network.is_signed {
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
        self.largest_volume = larger(volume, self.largest_volume);
    }
}
