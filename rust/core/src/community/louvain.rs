//! Louvain (Blondel et al. 2008) and Leiden (Traag, Waltman and van Eck 2019).
//!
//! Both move nodes between communities, then merge nodes, and repeat on the smaller network.
//! Louvain merges whole communities. Leiden merges connected parts of them, which can later move
//! on their own, and ends only when each community is one node, and therefore connected.
//!
//! On a large network, the first of several passes of Leiden is a cheaper [`draft`].

use std::borrow::Cow;

use rayon::prelude::*;

use super::groups::{compose, project, renumber};
use super::moving::{move_nodes, move_nodes_until};
use super::network::Network;
use super::order::{hubs_first, shuffled};
use super::refine::refine;
use super::{Method, Options};
use crate::graph::Components;
use crate::rng::Rng;
use crate::{Control, Result};

/// A smaller change in quality is treated as rounding error.
pub(super) const TIE: f64 = 1e-12;
/// With at most this many passes speed matters, so a pass is skipped if its first sweep moves fewer
/// than one node in `NODES_PER_MOVE`.
const FEW_PASSES: usize = 2;
const NODES_PER_MOVE: usize = 5000;
/// A draft leaves its first level after a sweep that brings at most this share of the gain.
const DRAFT_SHARE: f64 = 0.1;

/// The result of one run.
pub(super) struct Outcome {
    /// For each level, the node of the next level that each node is merged into.
    merges: Vec<Vec<u32>>,
    pub labels: Vec<u32>,
    pub quality: f64,
}

impl Outcome {
    /// Each node's part at each level, numbered in order of first occurrence.
    pub fn levels(&self) -> Vec<Vec<u32>> {
        let first = renumber(self.merges[0].clone(), self.labels.len());
        let mut levels = vec![project(&self.merges[0], &first)];
        for merge in &self.merges[1..] {
            levels.push(compose(&levels[levels.len() - 1], merge));
        }
        let expand = |level| compose(&first.labels, &renumber(level, first.count).labels);
        levels.into_par_iter().map(expand).collect()
    }
}

/// In a large network, stale choices and skipped sweeps lose some modularity. Moving the first
/// level's communities once more at the end recovers it, in a fraction of the first level's time.
pub(super) fn louvain(
    first: Network,
    labels: Vec<u32>,
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Vec<Vec<u32>>> {
    if !first.is_large() {
        return Ok(run_levels(&first, labels, options, rng, control)?.levels());
    }
    let labels = move_nodes(
        &first,
        labels,
        &shuffled(&first, rng),
        options,
        rng,
        control,
    )?;
    let groups = renumber(labels, first.len());
    let second = first.aggregate(&groups, control)?;
    drop(first);
    let draft = run_levels(
        &second,
        (0..groups.count as u32).collect(),
        options,
        rng,
        control,
    )?;
    let mut finer = draft.levels();
    finer.pop();
    let last = run_levels(&second, draft.labels, options, rng, control)?.levels();
    // The draft's levels are split wherever the final moves cross them, so that all levels stay
    // nested.
    let cut = |level: Vec<u32>| {
        second
            .pieces(|a, b| level[a] == level[b] && last[0][a] == last[0][b])
            .labels
    };
    let coarser = finer.into_par_iter().map(cut).chain(last.clone());
    let mut levels: Vec<_> = coarser
        .map(|level| compose(&groups.labels, &level))
        .collect();
    levels.insert(0, groups.labels);
    Ok(levels)
}

/// Runs up to `passes` passes over the hierarchy, and stops early once the quality no longer
/// improves.
pub(super) fn improve(
    network: &Network,
    labels: Vec<u32>,
    passes: usize,
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Outcome> {
    // Starts a later pass. Also returns whether so few nodes moved that the rest may be skipped.
    let restart = |before: &[u32], rng: &mut Rng| {
        let order = visit_order(network, options, rng);
        let labels = move_nodes(network, before.to_vec(), &order, options, rng, control)?;
        let n_moved = labels.iter().zip(before).filter(|(a, b)| a != b).count();
        let may_skip = passes <= FEW_PASSES && network.is_large();
        Ok((
            (labels, order),
            may_skip && n_moved < network.len() / NODES_PER_MOVE,
        ))
    };
    // The Potts model's communities are often too small to recover from a draft.
    let has_draft = passes > 1 && network.is_large() && network.pair_cost.is_none();
    let mut outcome = if has_draft {
        match restart(&draft(network, labels, true, options, rng, control)?, rng)? {
            ((labels, _), true) => connect(network, &labels, options, rng, control)?,
            (start, false) => run_levels_from(network, start, options, rng, control)?,
        }
    } else {
        run_levels(network, labels, options, rng, control)?
    };
    for _ in 1 + usize::from(has_draft)..passes {
        let (before, (start, has_settled)) = (outcome.quality, restart(&outcome.labels, rng)?);
        if has_settled {
            break;
        }
        outcome = run_levels_from(network, start, options, rng, control)?;
        if outcome.quality <= before + TIE {
            break;
        }
    }
    Ok(outcome)
}

/// A pass whose communities may be disconnected. The first level, which is the most expensive, is
/// left early and is merged without refinement. To make up for that, the nodes of the other levels
/// move again on the way back (Rotta and Noack 2011).
fn draft(
    network: &Network,
    labels: Vec<u32>,
    is_first: bool,
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Vec<u32>> {
    let (n, order) = (network.len(), visit_order(network, options, rng));
    let share = if is_first { DRAFT_SHARE } else { 0.0 };
    let labels = move_nodes_until(share, network, labels, &order, options, rng, control)?;
    let communities = renumber(labels, n);
    let parts = match is_first {
        true => communities.clone(),
        false => parts_of(network, &communities, &order, options, rng, control)?,
    };
    if parts.count == n {
        return Ok(communities.labels);
    }
    let labels = renumber(project(&communities.labels, &parts), n).labels;
    let labels = draft(
        &network.aggregate(&parts, control)?,
        labels,
        false,
        options,
        rng,
        control,
    )?;
    let labels = compose(&parts.labels, &labels);
    match is_first {
        true => Ok(labels),
        false => move_nodes(network, labels, &order, options, rng, control),
    }
}

/// Finishes a draft that needs no refinement, by a pass over its communities' connected components.
fn connect(
    network: &Network,
    labels: &[u32],
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Outcome> {
    let parts = network.pieces(|first, second| labels[first] == labels[second]);
    let labels = renumber(project(labels, &parts), network.len()).labels;
    let mut outcome = run_levels(
        &network.aggregate(&parts, control)?,
        labels,
        options,
        rng,
        control,
    )?;
    outcome.labels = compose(&parts.labels, &outcome.labels);
    outcome.merges.insert(0, parts.labels);
    Ok(outcome)
}

fn visit_order(network: &Network, options: &Options, rng: &mut Rng) -> Vec<u32> {
    let order = shuffled(network, rng);
    match options.method {
        Method::Louvain => order,
        // This order is less cache-friendly, but gives better quality when degrees are very uneven.
        Method::Leiden { .. } => hubs_first(network, &order),
    }
}

/// Runs one pass over the hierarchy.
pub(super) fn run_levels(
    first: &Network,
    labels: Vec<u32>,
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Outcome> {
    let order = visit_order(first, options, rng);
    let labels = move_nodes(first, labels, &order, options, rng, control)?;
    run_levels_from(first, (labels, order), options, rng, control)
}

/// Continues a pass after local moving on `first`, which visited the nodes in `order` and produced
/// `labels`.
fn run_levels_from(
    first: &Network,
    (mut labels, mut order): (Vec<u32>, Vec<u32>),
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Outcome> {
    let (mut network, mut merges) = (Cow::Borrowed(first), Vec::new());
    loop {
        let n = network.len();
        let communities = renumber(labels, n);
        let parts = match options.method {
            Method::Louvain => communities.clone(),
            Method::Leiden { .. } => {
                parts_of(&network, &communities, &order, options, rng, control)?
            }
        };
        if parts.count == n && !merges.is_empty() {
            break;
        }
        labels = renumber(project(&communities.labels, &parts), n).labels;
        network = Cow::Owned(network.aggregate(&parts, control)?);
        merges.push(parts.labels);
        order = visit_order(&network, options, rng);
        labels = move_nodes(&network, labels, &order, options, rng, control)?;
    }
    let last = (0..network.len() as u32).collect();
    Ok(Outcome {
        labels: (merges.iter().rev()).fold(last, |outer: Vec<u32>, inner| compose(inner, &outer)),
        quality: network.quality(options.resolution),
        merges,
    })
}

/// Returns the parts that Leiden aggregates. They are all singletons only if every community is a
/// single node or has no internal edges.
fn parts_of(
    network: &Network,
    communities: &Components,
    order: &[u32],
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Components> {
    let (n, labels) = (network.len(), &communities.labels);
    let mut parts = refine(network, communities, order, options, rng, control)?;
    if parts.count == n {
        parts = network.pieces(|first, second| labels[first] == labels[second]);
    }
    if parts.count == n {
        // Fixed nodes stay together even with no path between them.
        parts = network.alone_unless_fixed(labels);
    }
    Ok(parts)
}
