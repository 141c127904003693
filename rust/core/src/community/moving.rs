//! Local moving, in which each node joins the neighbouring community with the largest gain.
//!
//! A batch of nodes chooses moves in parallel while the communities are frozen. The moves are then
//! applied in a fixed order, each only if it still gains, so the quality never falls and the result
//! does not depend on the threads.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::accumulator::GOLDEN_RATIO;
use super::candidates::{CandidateLists, best};
use super::network::{Network, Node, Volume, add, larger, overlap};
use super::order::hubs_first;
use super::{Method, Options};
use crate::rng::{Rng, mix};
use crate::simd::{InstructionSet, prefetch};
use crate::{Control, Result};

/// More batches mean fewer stale choices, but more synchronisation.
const BATCHES: usize = 48;
const BATCH_ENTRIES: std::ops::RangeInclusive<usize> = 1 << 15..=1 << 20;
const TASKS_PER_THREAD: usize = 8;
/// The number of nodes that are examined together when a batch is filled.
const STEP: usize = 8;
/// The number of choices that may be pending while their volumes are prefetched.
const MAX_PENDING: usize = 16;
/// The lowest bits of a gain are rounding noise, so random bits replace them to break ties.
const DRAW_BITS: u32 = 20;
/// The destination of a move to a new, empty community.
const NEW_COMMUNITY: u32 = u32::MAX;

/// Improves `labels`, which are below the number of nodes.
pub fn move_nodes(
    network: &Network,
    labels: Vec<u32>,
    order: &[u32],
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Vec<u32>> {
    move_nodes_until(0.0, network, labels, order, options, rng, control)
}

/// As [`move_nodes`], but stops after a sweep that brings at most `min_share` of the gain so far.
pub fn move_nodes_until(
    min_share: f64,
    network: &Network,
    labels: Vec<u32>,
    order: &[u32],
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Vec<u32>> {
    let mut mover = LocalMoving::new(network, labels, options);
    let is_large = network.is_large();
    let enough = if is_large { network.min_gain } else { 1e-12 } * network.total / 2.0;
    // Starting from singletons nearly all nodes move, so all are visited again and none need be
    // activated.
    mover.activates_neighbors = !mover.vacant.is_empty();
    let mut total_gain = 0.0;
    loop {
        mover.salt = rng.bits();
        let gain = if is_large {
            // Singletons converge in fewer sweeps if the hubs move first.
            let is_opening = !mover.activates_neighbors && options.method == Method::Louvain;
            let by_degree = is_opening.then(|| hubs_first(network, order));
            mover.sweep_in_batches(by_degree.as_deref().unwrap_or(order), control)?
        } else {
            control.check()?;
            mover.sweep(order)
        };
        total_gain += gain;
        if gain <= enough.max(min_share * total_gain) {
            return Ok(mover.labels);
        }
        if !std::mem::replace(&mut mover.activates_neighbors, true) {
            mover.is_active.fill(true);
        }
    }
}

#[derive(Clone, Copy)]
struct Move {
    node: u32,
    /// A copy, which saves a cache miss in the serial step.
    own: Node,
    to: u32,
    /// The node's weight to its new community, minus its weight to the old one.
    weight_gain: f64,
}

/// The moves that some nodes chose, and the nodes that must therefore be visited again.
#[derive(Default)]
struct Choices {
    moves: Vec<Move>,
    affected: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Community {
    size: u32,
    /// The last batches in which a node left and joined. A false match only causes a recomputation.
    left: u16,
    joined: u16,
}

struct LocalMoving<'a> {
    network: &'a Network<'a>,
    options: &'a Options,
    null_scale: f64,
    labels: Vec<u32>,
    /// One number per community, or two if the graph is directed. It is kept compact because it is
    /// read at random.
    volumes: Vec<f64>,
    /// An upper bound on all volumes.
    largest_volume: Volume,
    communities: Vec<Community>,
    vacant: Vec<u32>,
    is_active: Vec<bool>,
    activates_neighbors: bool,
    batch: u16,
    salt: u64,
}

impl<'a> LocalMoving<'a> {
    fn new(network: &'a Network, labels: Vec<u32>, options: &'a Options) -> Self {
        let n = network.len();
        let mut mover = Self {
            network,
            options,
            null_scale: network.null_scale(options.resolution),
            labels,
            volumes: vec![0.0; n << usize::from(network.directed)],
            largest_volume: [0.0; 2],
            communities: vec![Community::default(); n],
            vacant: Vec::new(),
            is_active: vec![true; n],
            activates_neighbors: true,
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

    /// Visits each active node, and returns the total gain in units of weight.
    fn sweep(&mut self, order: &[u32]) -> f64 {
        let (mut workspace, mut choices) = (Workspace::default(), Choices::default());
        let mut gain = 0.0;
        for &node in order {
            if std::mem::take(&mut self.is_active[node as usize]) {
                self.begin_choice(pulp::Scalar::new(), node, &mut workspace);
                self.finish_choices(&mut workspace, &mut choices);
                self.activate(&choices.affected);
                choices.affected.clear();
                gain += choices.moves.pop().map_or(0.0, |chosen| self.apply(chosen));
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
            let choose_all =
                |workspace: &mut Workspace, nodes: &[u32]| self.choose_many(nodes, workspace);
            let choices: Vec<Choices> = tasks.map_init(Workspace::default, choose_all).collect();
            self.batch = self.batch.wrapping_add(1);
            let mut moves = Vec::with_capacity(batch.len());
            for task in choices {
                self.activate(&task.affected);
                moves.extend(task.moves);
            }
            for (index, &chosen) in moves.iter().enumerate() {
                self.prepare(&moves[index..]);
                gain += self.apply(self.refreshed(chosen));
            }
            control.check()?;
        }
        Ok(gain)
    }

    /// Only one thread writes the flags, because their cache lines would otherwise move between
    /// cores all the time.
    #[inline(always)]
    fn activate(&mut self, nodes: &[u32]) {
        for &node in nodes {
            self.is_active[node as usize] = true;
        }
    }

    /// Takes active nodes from the start of `order`, until they have about `wanted` entries.
    fn fill_batch(&mut self, batch: &mut Vec<u32>, order: &mut &[u32], wanted: usize) {
        batch.clear();
        let mut entries = 0;
        while entries < wanted && !order.is_empty() {
            let step;
            (step, *order) = order.split_at(STEP.min(order.len()));
            // Whether a node is active is unpredictable, so it is written either way to avoid a
            // branch.
            let (mut active, mut count) = ([0; STEP], 0);
            for &node in step {
                active[count] = node;
                count += usize::from(std::mem::take(&mut self.is_active[node as usize]));
            }
            for &node in &active[..count] {
                entries += self.network.degree(node as usize) + 1;
                batch.push(node);
            }
        }
    }

    /// Prefetches the data that the `upcoming` moves will change.
    #[inline(always)]
    fn prepare(&self, upcoming: &[Move]) {
        if let Some(later) = upcoming.get(24) {
            prefetch(&self.labels, later.node as usize);
            self.network.fetch_offset(later.node as usize);
        }
        if let Some(next) = upcoming.get(12) {
            self.network.fetch_row(next.node as usize);
            for label in [next.to, self.labels[next.node as usize]] {
                prefetch(&self.volumes, self.slot(label));
                prefetch(&self.communities, label as usize);
            }
        }
    }

    /// Recomputes a move's weight gain if it may be stale. Without negative weights, it can have
    /// fallen only if a node has left the destination or joined the old community.
    #[inline(always)]
    fn refreshed(&self, chosen: Move) -> Move {
        let (node, labels) = (chosen.node as usize, &self.labels[..]);
        let destination = self.communities.get(chosen.to as usize);
        let goal_lost = destination.is_some_and(|destination| destination.left == self.batch);
        let is_current = !goal_lost && self.communities[labels[node] as usize].joined != self.batch;
        if is_current && !self.network.is_signed {
            return chosen;
        }
        let sign =
            |to: usize| i32::from(labels[to] == chosen.to) - i32::from(labels[to] == labels[node]);
        let weight_gain = self.network.balance(node, sign);
        Move {
            weight_gain,
            ..chosen
        }
    }

    /// Applies a move and returns its gain. If it no longer gains, the node is reactivated instead.
    #[inline(always)]
    fn apply(&mut self, chosen: Move) -> f64 {
        let (node, own, to) = (chosen.node, chosen.own, chosen.to);
        let from = self.labels[node as usize];
        let rest = self.volume_without(from, own.volume);
        let destination = if to == NEW_COMMUNITY {
            [0.0; 2]
        } else {
            self.volume(to)
        };
        let gain = chosen.weight_gain - self.expected(own.volume, destination)
            + self.expected(own.volume, rest);
        let is_last = self.communities[from as usize].size == own.size;
        let is_possible = match to {
            NEW_COMMUNITY => !is_last,
            _ => self.communities[to as usize].size > 0 && self.has_room(to, own.size),
        };
        if !is_possible || gain <= own.slack() / 2.0 {
            self.is_active[node as usize] = true;
            return 0.0;
        }
        let to = match to {
            NEW_COMMUNITY => self
                .vacant
                .pop()
                .expect("two nodes share a community, so one is empty"),
            _ => to,
        };
        self.set_volume(from, if is_last { [0.0; 2] } else { rest });
        self.set_volume(to, add(destination, own.volume));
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
        self.null_scale * overlap(first, second)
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

/// A node that may move, and the range of its candidate communities.
struct PendingMove {
    node: u32,
    own_weight: f64,
    /// The gain that a candidate must exceed, and whether a new community would be better than
    /// staying.
    cutoff: f64,
    would_leave: bool,
    options: Range<usize>,
}

/// One thread's scratch space.
#[derive(Default)]
struct Workspace {
    lists: CandidateLists,
    pending_moves: Vec<PendingMove>,
}

struct ChooseAll<'a>(&'a LocalMoving<'a>, &'a [u32], &'a mut Workspace);

impl WithSimd for ChooseAll<'_> {
    type Output = Choices;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Choices {
        self.0.choose_all(simd, self.1, self.2)
    }
}

/// A choice begins with the node's edges and finishes with the volumes of its candidate
/// communities. Several are pending at once, so that the cache misses on those volumes overlap.
impl LocalMoving<'_> {
    /// Chooses the moves of `nodes`.
    fn choose_many(&self, nodes: &[u32], workspace: &mut Workspace) -> Choices {
        InstructionSet::detect().dispatch(ChooseAll(self, nodes, workspace))
    }

    #[inline(always)]
    fn choose_all<S: Simd>(&self, simd: S, nodes: &[u32], workspace: &mut Workspace) -> Choices {
        let mut choices = Choices {
            moves: Vec::with_capacity(nodes.len()),
            affected: Vec::new(),
        };
        self.network.warm_up(nodes, &self.labels);
        for (index, &node) in nodes.iter().enumerate() {
            self.network.look_ahead(&nodes[index..], &self.labels);
            if let Some(&next) = nodes.get(index + 4) {
                prefetch(&self.volumes, self.slot(self.labels[next as usize]));
            }
            self.begin_choice(simd, node, workspace);
            if workspace.pending_moves.len() == MAX_PENDING || index + 1 == nodes.len() {
                self.finish_choices(workspace, &mut choices);
            }
        }
        choices
    }

    /// Lists the candidate communities of `node`, using only bounds that do not need their volumes.
    #[inline(always)]
    fn begin_choice<S: Simd>(&self, simd: S, node: u32, workspace: &mut Workspace) {
        let (index, labels, lists) = (node as usize, &self.labels[..], &mut workspace.lists);
        let (own, from) = (&self.network.nodes[index], labels[index]);
        let (own_weight, total) = lists.read(self.network, index, from, move |to| labels[to]);
        let staying = own_weight - self.expected(own.volume, self.volume_without(from, own.volume));
        // Once the partition is stable, most nodes would stay even if all their other edges led to
        // one community.
        if own.is_fixed || (staying > total - own_weight && !self.network.is_signed) {
            return;
        }
        let would_leave = staying + own.slack() < 0.0;
        let cutoff = own.slack() + if would_leave { 0.0 } else { staying };
        // The weight to a community bounds its gain, and the heaviest community gains at least its
        // weight minus this.
        let max_penalty = self.expected(own.volume, self.largest_volume);
        let is_free = self.options.max_size.is_none() && !self.options.moves_at_random;
        let floor = |heaviest: f64| {
            if is_free && heaviest - max_penalty > cutoff {
                heaviest - max_penalty
            } else {
                cutoff
            }
        };
        if workspace.pending_moves.is_empty() {
            lists.clear();
        }
        let options = lists.list(simd, self.network, index, (from, labels.len()), floor);
        for &(other, _) in lists.get(options.clone()) {
            prefetch(&self.volumes, self.slot(other));
        }
        if !options.is_empty() || would_leave {
            workspace.pending_moves.push(PendingMove {
                node,
                own_weight,
                cutoff,
                would_leave,
                options,
            });
        }
    }

    #[inline(always)]
    fn finish_choices(&self, workspace: &mut Workspace, choices: &mut Choices) {
        for pending in workspace.pending_moves.drain(..) {
            let candidates = workspace.lists.get(pending.options.clone());
            let alone = pending.would_leave.then_some((NEW_COMMUNITY, 0.0));
            if let Some((to, link)) = self.best_of(candidates, &pending).or(alone) {
                self.list_affected(pending.node, to, &mut choices.affected);
                choices.moves.push(Move {
                    node: pending.node,
                    own: self.network.nodes[pending.node as usize],
                    to,
                    weight_gain: link - pending.own_weight,
                });
            }
        }
    }

    /// Lists the neighbours of a moving node that are outside its `destination`.
    #[inline(always)]
    fn list_affected(&self, node: u32, destination: u32, affected: &mut Vec<u32>) {
        if self.activates_neighbors {
            let (neighbors, mut end) = (self.network.neighbors(node as usize), affected.len());
            affected.resize(end + neighbors.len(), 0);
            let (slots, labels, is_signed) =
                (&mut affected[..], &self.labels[..], self.network.is_signed);
            for &other in neighbors {
                slots[end] = other;
                end += usize::from((labels[other as usize] != destination) | is_signed);
            }
            affected.truncate(end);
        }
        if self.options.moves_at_random {
            // A better move may remain.
            affected.push(node);
        }
    }

    /// Returns the community with the largest gain above the cutoff, and the node's weight to it.
    #[inline(always)]
    fn best_of(&self, candidates: &[(u32, f64)], pending: &PendingMove) -> Option<(u32, f64)> {
        const DRAW: i64 = (1 << DRAW_BITS) - 1;
        let (node, cutoff) = (pending.node, pending.cutoff);
        let own = self.network.nodes[node as usize];
        let salt = mix(self.salt ^ u64::from(node)) as u32;
        // Positive floats sort like their bit patterns, and negative floats are negative as
        // integers.
        let score = |other: u32, surplus: f64| {
            let draw = (other ^ salt).wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - DRAW_BITS);
            surplus.to_bits() as i64 & !DRAW | i64::from(draw)
        };
        let options = self.options;
        if !self.network.directed && options.max_size.is_none() && !options.moves_at_random {
            let (price, volumes) = (self.expected(own.volume, [1.0; 2]), &self.volumes[..]);
            return best(candidates, DRAW, |other, weight| {
                score(other, weight - cutoff - price * volumes[other as usize])
            });
        }
        best(candidates, DRAW, |other, weight| {
            let surplus = weight - cutoff - self.expected(own.volume, self.volume(other));
            match surplus > 0.0 && self.has_room(other, own.size) {
                true if options.moves_at_random => score(other, 1.0),
                true => score(other, surplus),
                false => 0,
            }
        })
    }
}
