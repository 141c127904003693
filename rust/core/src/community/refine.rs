//! Leiden's refinement: splits each community into connected parts, grown from single nodes.
//!
//! A node that is still alone joins the part of its community that gains most. Communities do not
//! affect each other, so they are refined in parallel.

use rayon::prelude::*;

use super::groups::{Members, compose, renumber};
use super::network::{Network, Volume, add, overlap, take};
use super::tally::Tally;
use crate::graph::Components;
use crate::{Control, Result};

/// The parts, numbered community by community, which gives the next level its locality.
pub fn refine(
    network: &Network,
    communities: &Components,
    order: &[u32],
    resolution: f64,
    control: &Control,
) -> Result<Components> {
    // Leaves go before hubs here, which gives parts that are more worth moving.
    let members = Members::new(communities, order.iter().rev().copied());
    let mut places = vec![0; network.len()];
    for (place, &node) in members.nodes.iter().enumerate() {
        places[node as usize] = place as u32;
    }
    // The place of the founder of each place's part.
    let mut founders: Vec<u32> = (0..network.len() as u32).collect();
    let mut rest = &mut founders[..];
    let tasks: Vec<_> = (0..communities.count)
        .map(|community| members.of(community))
        .map(|nodes| (nodes, take(&mut rest, nodes.len())))
        .filter(|(nodes, _)| nodes.len() > 1)
        .collect();
    let new_refiner = || Refiner {
        network,
        places: &places,
        chance: network.chance(resolution),
        tally: Tally::default(),
        parts: Vec::new(),
    };
    let grain = if network.n_entries < 1 << 14 {
        usize::MAX
    } else {
        1
    };
    (tasks.into_par_iter().with_min_len(grain))
        .try_for_each_init(new_refiner, |refiner, (nodes, founders)| {
            refiner.split(nodes, founders, control)
        })?;
    let Components { labels, count } = renumber(founders, network.len());
    let labels = compose(&places, &labels);
    Ok(Components { labels, count })
}

struct Refiner<'a> {
    network: &'a Network<'a>,
    places: &'a [u32],
    chance: f64,
    tally: Tally,
    /// The volume of the part that each member founded, and whether another has joined it.
    parts: Vec<(Volume, bool)>,
}

impl Refiner<'_> {
    fn split(&mut self, nodes: &[u32], founders: &mut [u32], control: &Control) -> Result<()> {
        let (first, outside) = (founders[0], nodes.len() as u32);
        let volume = |&node: &u32| self.network.nodes[node as usize].volume;
        self.parts.clear();
        self.parts
            .extend(nodes.iter().map(|node| (volume(node), false)));
        // A last entry for all other communities spares the loop over edges a branch.
        let mut part_of: Vec<u32> = (0..=outside).collect();
        for (member, &node) in nodes.iter().enumerate() {
            if member % 4096 == 0 {
                control.check()?;
            }
            self.network.look_ahead(&nodes[member..], self.places);
            if self.parts[member].1 {
                continue;
            }
            let (node, own) = (node as usize, self.network.nodes[node as usize]);
            let part =
                |to: usize| part_of[self.places[to].wrapping_sub(first).min(outside) as usize];
            self.tally.reset(self.network.degree(node), part_of.len());
            self.network.tally(node, &mut self.tally, part);
            let (mut best, mut bar) = (member, -own.slack());
            for (part, weight) in self.tally.iter().filter(|&(part, _)| part != outside) {
                let gain = weight - self.chance * overlap(own.volume, self.parts[part as usize].0);
                if gain > bar {
                    (best, bar) = (part as usize, gain + own.slack());
                }
            }
            if best != member {
                self.parts[best] = (add(self.parts[best].0, own.volume), true);
                (part_of[member], founders[member]) = (best as u32, first + best as u32);
            }
        }
        Ok(())
    }
}
