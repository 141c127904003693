//! The entry point of Louvain and Leiden, which validates the input and runs the chosen method.

use std::borrow::Cow;

use super::ensemble::{best_of_ensemble, stability};
use super::louvain::{improve, louvain};
use super::network::Network;
use super::potts::potts_quality;
use super::{Method, Objective, Options, Start, modularity};
use crate::graph::{Csr, symmetrize};
use crate::rng::Rng;
use crate::{Control, Error, Result};

/// The maximum number of passes that refine the result of an ensemble.
const FINAL_PASSES: usize = 8;

/// Nested partitions.
#[derive(Debug, Clone, PartialEq)]
pub struct Hierarchy {
    /// The partitions from the finest to the final one. Communities are numbered in order of their
    /// first node.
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
    let mut levels = match options.method {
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
