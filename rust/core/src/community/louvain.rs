//! Louvain (Blondel et al. 2008) and Leiden (Traag, Waltman and van Eck 2019).
//!
//! Both move nodes between communities, then merge nodes, and repeat on the smaller network.
//! Louvain merges whole communities. Leiden merges connected parts of them, which can later move
//! on their own, and ends only when each community is one node, and therefore connected.

use std::borrow::Cow;

use rayon::prelude::*;

use super::ensemble::{best_of_ensemble, stability};
use super::groups::{compose, project, renumber};
use super::modularity;
use super::moving::move_nodes;
use super::network::Network;
use super::order::{hubs_first, shuffled};
use super::potts::potts_quality;
use super::refine::refine;
use crate::graph::{Components, Csr, symmetrize};
use crate::rng::Rng;
use crate::{Control, Error, Result};

/// A smaller change of quality is rounding.
pub(super) const TIE: f64 = 1e-12;
/// The most passes that polish the result of an ensemble.
const FINAL_PASSES: usize = 8;
/// With so few passes speed matters, and one is left out if fewer than one node in so many would
/// move at its start.
const FEW_PASSES: usize = 2;
const NODES_PER_STRAY: usize = 5000;

/// Which algorithm to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Merge whole communities.
    Louvain,
    /// Refine before merging.
    Leiden {
        /// The most times to go through the hierarchy, each from the last one's result.
        passes: usize,
        /// The number of runs to learn from; 1 is a plain run.
        ensemble: usize,
    },
}

/// What to maximise.
#[derive(Debug, Clone, Copy)]
pub enum Objective<'a> {
    /// The weight inside communities, less what the degrees lead one to expect.
    Modularity,
    /// The constant Potts model: the weight inside, less the resolution for each pair inside.
    Potts {
        /// The sizes of the negative weights, on the same nodes as the graph.
        negative: Option<&'a Csr>,
    },
}

/// How to search.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The algorithm.
    pub method: Method,
    /// Larger values give smaller communities.
    pub resolution: f64,
    /// Take any move that gains, rather than the best.
    pub moves_at_random: bool,
    /// No move makes a community larger than this.
    pub max_size: Option<u32>,
    /// Fixes the order of the nodes.
    pub seed: u64,
}

/// The partition to start from.
#[derive(Debug, Clone, Copy)]
pub struct Start<'a> {
    /// Each node's community, below the number of nodes.
    pub labels: &'a [u32],
    /// The nodes that stay in it.
    pub fixed: &'a [bool],
}

/// Nested partitions.
#[derive(Debug, Clone, PartialEq)]
pub struct Hierarchy {
    /// Each node's community, numbered by first node, from the finest level to the result.
    pub levels: Vec<Vec<u32>>,
    /// The objective's value at the last level.
    pub quality: f64,
    /// For an ensemble, the mean Jaccard index of each node's community with those of the runs.
    pub stability: Option<Vec<f64>>,
}

/// Finds communities of high quality. The graphs must be symmetric unless `directed`.
pub fn maximize(
    objective: Objective,
    graph: &Csr,
    directed: bool,
    start: Option<Start>,
    options: &Options,
    control: &Control,
) -> Result<Hierarchy> {
    let n = graph.n_nodes();
    validate(n, start, options)?;
    let (symmetric, fixed) = (both_ways(graph, directed)?, start.map(|start| start.fixed));
    let network = match objective {
        Objective::Modularity => Network::new(graph, &symmetric, directed, fixed),
        Objective::Potts { negative } => {
            if negative.is_some_and(|negative| negative.n_nodes() != n) {
                return Err(Error::invalid(
                    "negative",
                    "must have the nodes of the graph",
                ));
            }
            let negative = negative.map(|it| both_ways(it, directed)).transpose()?;
            Network::potts(&symmetric, negative.as_deref(), options.resolution, fixed)
        }
    };
    let labels = start.map_or_else(|| (0..n as u32).collect(), |start| start.labels.to_vec());
    control.begin("finding communities", 0);
    let (mut rng, mut runs) = (Rng::new(options.seed), Vec::new());
    let levels = match options.method {
        Method::Leiden {
            ensemble: size @ 2..,
            ..
        } => {
            let best = best_of_ensemble(&network, &labels, size, options, &mut runs, control)?;
            improve(&network, best, FINAL_PASSES, options, &mut rng, control)?.levels()
        }
        Method::Leiden { passes, .. } => {
            improve(&network, labels, passes, options, &mut rng, control)?.levels()
        }
        Method::Louvain => louvain(network, labels, options, &mut rng, control)?,
    };
    let mut levels: Vec<_> = levels
        .into_par_iter()
        .map(|level| renumber(level, n).labels)
        .collect();
    levels.dedup();
    let labels = &levels[levels.len() - 1];
    Ok(Hierarchy {
        quality: match objective {
            Objective::Modularity => modularity(graph, directed, labels, options.resolution),
            Objective::Potts { negative } => {
                potts_quality(graph, negative, directed, labels, options.resolution)
            }
        },
        stability: (!runs.is_empty()).then(|| stability(labels, &runs)),
        levels,
    })
}

fn both_ways(graph: &Csr, directed: bool) -> Result<Cow<'_, Csr>> {
    Ok(if directed {
        Cow::Owned(symmetrize(graph)?)
    } else {
        Cow::Borrowed(graph)
    })
}

/// The result of one run.
pub(super) struct Outcome {
    /// For each level, the node of the next that each node is part of.
    merges: Vec<Vec<u32>>,
    pub labels: Vec<u32>,
    pub quality: f64,
}

impl Outcome {
    /// Each node's part at each level.
    fn levels(&self) -> Vec<Vec<u32>> {
        let mut levels = vec![self.merges[0].clone()];
        for merge in &self.merges[1..] {
            levels.push(compose(&levels[levels.len() - 1], merge));
        }
        levels
    }
}

/// In a large network, stale choices and sweeps left out cost some modularity. Moving the first
/// level's communities once more at the end wins it back, at a fraction of the first level's time.
fn louvain(
    first: Network,
    labels: Vec<u32>,
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Vec<Vec<u32>>> {
    if !first.is_large() {
        return Ok(climb(&first, labels, options, rng, control)?.levels());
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
    let draft = climb(
        &second,
        (0..groups.count as u32).collect(),
        options,
        rng,
        control,
    )?;
    let mut finer = draft.levels();
    finer.pop();
    let last = climb(&second, draft.labels, options, rng, control)?.levels();
    // The draft's levels are cut where the last moves cross them, so that all stay nested.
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

/// Goes through the hierarchy up to `passes` times, while that gains.
pub(super) fn improve(
    network: &Network,
    labels: Vec<u32>,
    passes: usize,
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Outcome> {
    let mut outcome = climb(network, labels, options, rng, control)?;
    for _ in 1..passes {
        let (before, order) = (outcome.quality, order_of_turns(network, options, rng));
        let labels = move_nodes(
            network,
            outcome.labels.clone(),
            &order,
            options,
            rng,
            control,
        )?;
        let n_moved = labels
            .iter()
            .zip(&outcome.labels)
            .filter(|(a, b)| a != b)
            .count();
        if passes <= FEW_PASSES && network.is_large() && n_moved < network.len() / NODES_PER_STRAY {
            break;
        }
        outcome = climb_from(network, (labels, order), options, rng, control)?;
        if outcome.quality <= before + TIE {
            break;
        }
    }
    Ok(outcome)
}

fn order_of_turns(network: &Network, options: &Options, rng: &mut Rng) -> Vec<u32> {
    let order = shuffled(network, rng);
    match options.method {
        Method::Louvain => order,
        // This order is slower to follow, but finds more where degrees are very uneven.
        Method::Leiden { .. } => hubs_first(network, &order),
    }
}

/// Goes through the hierarchy once.
pub(super) fn climb(
    first: &Network,
    labels: Vec<u32>,
    options: &Options,
    rng: &mut Rng,
    control: &Control,
) -> Result<Outcome> {
    let order = order_of_turns(first, options, rng);
    let labels = move_nodes(first, labels, &order, options, rng, control)?;
    climb_from(first, (labels, order), options, rng, control)
}

/// Goes on from the `labels` that the nodes of `first` have moved to, in this `order`.
fn climb_from(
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
            Method::Leiden { .. } => parts_of(&network, &communities, &order, options, control)?,
        };
        if parts.count == n && !merges.is_empty() {
            break;
        }
        labels = renumber(project(&communities.labels, &parts), n).labels;
        network = Cow::Owned(network.aggregate(&parts, control)?);
        merges.push(parts.labels);
        order = order_of_turns(&network, options, rng);
        labels = move_nodes(&network, labels, &order, options, rng, control)?;
    }
    let last = (0..network.len() as u32).collect();
    Ok(Outcome {
        labels: (merges.iter().rev()).fold(last, |outer: Vec<u32>, inner| compose(inner, &outer)),
        quality: network.quality(options.resolution),
        merges,
    })
}

/// What Leiden merges. Nothing, only if each community is one node or falls apart into them.
fn parts_of(
    network: &Network,
    communities: &Components,
    order: &[u32],
    options: &Options,
    control: &Control,
) -> Result<Components> {
    let (n, labels) = (network.len(), &communities.labels);
    let mut parts = refine(network, communities, order, options.resolution, control)?;
    if parts.count == n {
        parts = network.pieces(|first, second| labels[first] == labels[second]);
    }
    if parts.count == n {
        // Fixed nodes stay together even with no path between them.
        parts = network.alone_unless_fixed(labels);
    }
    Ok(parts)
}

fn validate(n_nodes: usize, start: Option<Start>, options: &Options) -> Result<()> {
    if !(0.0..f64::INFINITY).contains(&options.resolution) {
        let problem = format!(
            "is {}; it must be finite and not negative",
            options.resolution
        );
        return Err(Error::invalid("resolution", problem));
    }
    let fits = |Start { labels, fixed }| {
        [labels.len(), fixed.len()] == [n_nodes; 2]
            && labels.iter().all(|&l| (l as usize) < n_nodes)
    };
    if !start.is_none_or(fits) {
        let problem = "must give each node a community below the number of nodes";
        return Err(Error::invalid("initial", problem));
    }
    Ok(())
}
