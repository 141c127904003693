//! Leiden's refinement phase, which splits each community into connected parts grown from
//! singletons.
//!
//! A node that is still a singleton joins the part of its community with the largest gain. With
//! a positive `theta` it draws one of the parts that gain, in proportion to exp(gain / theta).
//! Communities do not affect each other, so they are refined in parallel.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Options;
use super::candidates::{CandidateLists, best};
use super::groups::{Members, compose, renumber};
use super::network::{Network, Volume, add, larger, overlap};
use crate::graph::Components;
use crate::rng::Rng;
use crate::simd::InstructionSet;
use crate::{Control, Result};

/// A part whose gain is this many times `theta` below the best is practically never drawn.
const NOISE_RANGE: f64 = 20.0;

/// Returns the refined parts. They are numbered community by community, which gives the next level
/// good locality.
pub fn refine(
    network: &Network,
    communities: &Components,
    order: &[u32],
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Components> {
    // Visiting low-degree nodes before hubs gives parts that are more useful to move.
    let members = Members::new(communities, order.iter().rev().copied());
    let mut positions = vec![0; network.len()];
    for (position, &node) in members.nodes.iter().enumerate() {
        positions[node as usize] = position as u32;
    }
    // For each position, the position of the node that represents its part.
    let mut representatives: Vec<u32> = (0..network.len() as u32).collect();
    let mut rest = &mut representatives[..];
    let tasks: Vec<_> = (0..communities.count)
        .map(|community| members.of(community))
        .filter_map(|nodes| Some((nodes, rest.split_off_mut(..nodes.len())?)))
        .filter(|(nodes, _)| nodes.len() > 1)
        .collect();
    let theta = (options.theta / network.unit).min(1e100);
    let seed = if theta > 0.0 { rng.bits() } else { 0 };
    let new_refiner = || Refiner {
        network,
        members: &members.nodes,
        positions: &positions,
        null_scale: network.null_scale(options.resolution),
        theta,
        seed,
        lists: CandidateLists::default(),
        parts: Vec::new(),
        part_of: Vec::new(),
    };
    let grain = if network.n_entries < 1 << 14 {
        usize::MAX
    } else {
        1
    };
    (tasks.into_par_iter().with_min_len(grain)).try_for_each_init(
        new_refiner,
        |refiner, (nodes, representatives)| {
            InstructionSet::detect().dispatch(Split(refiner, nodes, representatives, control))
        },
    )?;
    let Components { labels, count } = renumber(representatives, network.len());
    let labels = compose(&positions, &labels);
    Ok(Components { labels, count })
}

struct Refiner<'a> {
    network: &'a Network<'a>,
    /// The nodes of all communities, and each node's position among them.
    members: &'a [u32],
    positions: &'a [u32],
    null_scale: f64,
    theta: f64,
    seed: u64,
    lists: CandidateLists,
    /// The volume of the part that each member represents, and whether another node has joined it.
    parts: Vec<(Volume, bool)>,
    part_of: Vec<u32>,
}

struct Split<'a, 'b>(
    &'a mut Refiner<'b>,
    &'a [u32],
    &'a mut [u32],
    &'a Control<'a>,
);

impl WithSimd for Split<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        self.0.split(simd, self.1, self.2, self.3)
    }
}

impl Refiner<'_> {
    #[inline(always)]
    fn split<S: Simd>(
        &mut self,
        simd: S,
        nodes: &[u32],
        representatives: &mut [u32],
        control: &Control,
    ) -> Result<()> {
        let (first, outside) = (representatives[0], nodes.len() as u32);
        let volume = |&node: &u32| self.network.nodes[node as usize].volume;
        self.parts.clear();
        self.parts
            .extend(nodes.iter().map(|node| (volume(node), false)));
        let mut largest = self
            .parts
            .iter()
            .fold([0.0; 2], |most, part| larger(most, part.0));
        // A sentinel entry for all other communities removes a branch from the loop over edges.
        self.part_of.clear();
        self.part_of.extend(0..=outside);
        let part_of = &mut self.part_of[..];
        for (member, &node) in nodes.iter().enumerate() {
            if member % 4096 == 0 {
                control.check()?;
            }
            // Communities are often small, so the prefetching continues into the next ones.
            let upcoming = &self.members[first as usize + member..];
            self.network.look_ahead(upcoming, self.positions);
            if self.parts[member].1 {
                continue;
            }
            let (node, own) = (node as usize, self.network.nodes[node as usize]);
            let (positions, parts_so_far) = (self.positions, &part_of[..]);
            let part = move |to: usize| {
                parts_so_far[positions[to].wrapping_sub(first).min(outside) as usize]
            };
            self.lists.clear();
            self.lists.read(self.network, node, outside, part);
            let max_penalty = self.null_scale * overlap(own.volume, largest) + own.slack();
            let (theta, seed) = (self.theta, self.seed);
            let floor = |heaviest: f64| heaviest - max_penalty - NOISE_RANGE * theta;
            let list = (self.lists).list(simd, self.network, node, (outside, nodes.len()), floor);
            let (parts, slack) = (&self.parts, own.slack());
            let gain = |part: u32, weight: f64| {
                let expected = self.null_scale * overlap(own.volume, parts[part as usize].0);
                let mut gain = weight + slack - expected;
                if theta > 0.0 && gain > 0.0 {
                    gain += theta * gumbel(Rng::keyed(seed, node as u64, part.into()));
                }
                gain.to_bits() as i64
            };
            if let Some((best, _)) = best(self.lists.get(list), 0, gain) {
                let joined = &mut self.parts[best as usize];
                *joined = (add(joined.0, own.volume), true);
                largest = larger(largest, joined.0);
                (part_of[member], representatives[member]) = (best, first + best);
            }
        }
        Ok(())
    }
}

/// Gumbel noise, shifted to be positive. The largest of some scores, each plus such noise, is a
/// draw from their softmax.
fn gumbel(mut rng: Rng) -> f64 {
    (4.0 - (-rng.uniform().ln()).ln()).max(0.0)
}
