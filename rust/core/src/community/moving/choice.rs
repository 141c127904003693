//! Which move a node wants, while the communities stand still.
//!
//! A turn is opened with the node's edges and closed with the volumes that they lead to. Several
//! stay open at once, so that the waits for those volumes overlap.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use pulp::{Simd, WithSimd};

use super::{ALONE, Move, Mover};
use crate::community::shortlist::{Shortlists, best};
use crate::community::tally::GOLDEN_RATIO;
use crate::linalg::{InstructionSet, prefetch};
use crate::rng::mix;

/// The turns that wait for their volumes to be fetched.
const OPEN_TURNS: usize = 16;
/// The last bits of a gain are noise. A draw takes their place, and breaks ties.
const DRAW_BITS: u32 = 20;

/// A node that may want to move, and its part of the shortlist.
struct Turn {
    node: u32,
    held: f64,
    /// What a community must gain it, and whether being alone would be better than staying.
    bar: f64,
    would_leave: bool,
    options: Range<usize>,
}

/// One thread's working space.
#[derive(Default)]
pub struct Desk {
    lists: Shortlists,
    turns: Vec<Turn>,
}

struct ChooseAll<'a>(&'a Mover<'a>, &'a [u32], &'a mut Desk);

impl WithSimd for ChooseAll<'_> {
    type Output = Vec<Move>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Move> {
        self.0.choose_all(simd, self.1, self.2)
    }
}

impl Mover<'_> {
    /// The move that `node` wants, if any.
    pub(super) fn choose_one(&self, node: u32, desk: &mut Desk) -> Option<Move> {
        self.open_turn(pulp::Scalar::new(), node, desk);
        self.close_turns(desk).next()
    }

    /// The moves that `nodes` want.
    pub(super) fn choose_many(&self, nodes: &[u32], desk: &mut Desk) -> Vec<Move> {
        InstructionSet::detect().dispatch(ChooseAll(self, nodes, desk))
    }

    #[inline(always)]
    fn choose_all<S: Simd>(&self, simd: S, nodes: &[u32], desk: &mut Desk) -> Vec<Move> {
        let mut moves = Vec::with_capacity(nodes.len());
        self.network.warm_up(nodes, &self.labels);
        for (index, &node) in nodes.iter().enumerate() {
            self.network.look_ahead(&nodes[index..], &self.labels);
            if let Some(&next) = nodes.get(index + 4) {
                prefetch(&self.volumes, self.slot(self.labels[next as usize]));
            }
            self.open_turn(simd, node, desk);
            if desk.turns.len() == OPEN_TURNS || index + 1 == nodes.len() {
                moves.extend(self.close_turns(desk));
            }
        }
        moves
    }

    /// Lists the communities that `node` may want, by what can be told without their volumes.
    #[inline(always)]
    fn open_turn<S: Simd>(&self, simd: S, node: u32, desk: &mut Desk) {
        let (index, labels, lists) = (node as usize, &self.labels[..], &mut desk.lists);
        let (own, from) = (&self.network.nodes[index], labels[index]);
        let (held, total) = lists.read(self.network, index, from, move |to| labels[to]);
        let staying = held - self.expected(own.volume, self.volume_without(from, own.volume));
        // Most settled nodes would stay even if all their other edges led to one community.
        if own.is_fixed || (staying > total - held && !self.network.is_signed) {
            return;
        }
        let would_leave = staying + own.slack() < 0.0;
        let bar = own.slack() + if would_leave { 0.0 } else { staying };
        // A weight bounds the gain, and the heaviest community gains at least this much.
        let dearest = self.expected(own.volume, self.largest_volume);
        let is_free = self.options.max_size.is_none() && !self.options.moves_at_random;
        let floor = |heaviest: f64| {
            if is_free && heaviest - dearest > bar {
                heaviest - dearest
            } else {
                bar
            }
        };
        if desk.turns.is_empty() {
            lists.clear();
        }
        let options = lists.list(simd, self.network, index, (from, labels.len()), floor);
        for &(other, _) in lists.get(options.clone()) {
            prefetch(&self.volumes, self.slot(other));
        }
        if !options.is_empty() || would_leave {
            desk.turns.push(Turn {
                node,
                held,
                bar,
                would_leave,
                options,
            });
        }
    }

    #[inline(always)]
    fn close_turns(&self, desk: &mut Desk) -> impl Iterator<Item = Move> {
        let turns = desk.turns.drain(..);
        turns.filter_map(|turn| self.choose(&turn, desk.lists.get(turn.options.clone())))
    }

    /// The move that a node wants, if any. Neighbours outside its goal become due.
    #[inline(always)]
    fn choose(&self, turn: &Turn, shortlist: &[(u32, f64)]) -> Option<Move> {
        let (node, held) = (turn.node, turn.held);
        let (index, labels) = (node as usize, &self.labels[..]);
        let alone = turn.would_leave.then_some((ALONE, 0.0));
        let (to, link) = self.best_of(shortlist, turn).or(alone)?;
        if self.wakes_neighbors {
            let is_signed = self.network.is_signed;
            for &other in self.network.neighbors(index) {
                let is_due = &self.is_due[other as usize];
                // Writing a flag that is set would still take its cache line from other cores.
                let may_mind = (labels[other as usize] != to) | is_signed;
                if may_mind & !is_due.load(Relaxed) {
                    is_due.store(true, Relaxed);
                }
            }
        }
        if self.options.moves_at_random {
            // A better move may be left.
            self.is_due[index].store(true, Relaxed);
        }
        let pull = link - held;
        Some(Move { node, to, pull })
    }

    /// The community that gains most, if more than the turn's bar, and the weight to it.
    #[inline(always)]
    fn best_of(&self, shortlist: &[(u32, f64)], turn: &Turn) -> Option<(u32, f64)> {
        const DRAW: i64 = (1 << DRAW_BITS) - 1;
        let (node, bar) = (turn.node, turn.bar);
        let own = self.network.nodes[node as usize];
        let salt = mix(self.salt ^ u64::from(node)) as u32;
        // Positive floats order as their bits do, and negative ones have negative bits.
        let score = |other: u32, surplus: f64| {
            let draw = (other ^ salt).wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - DRAW_BITS);
            surplus.to_bits() as i64 & !DRAW | i64::from(draw)
        };
        let options = self.options;
        if !self.network.directed && options.max_size.is_none() && !options.moves_at_random {
            let (price, volumes) = (self.expected(own.volume, [1.0; 2]), &self.volumes[..]);
            return best(shortlist, DRAW, |other, weight| {
                score(other, weight - bar - price * volumes[other as usize])
            });
        }
        best(shortlist, DRAW, |other, weight| {
            let surplus = weight - bar - self.expected(own.volume, self.volume(other));
            match surplus > 0.0 && self.has_room(other, own.size) {
                true if options.moves_at_random => score(other, 1.0),
                true => score(other, surplus),
                false => 0,
            }
        })
    }
}
