//! Combines several Leiden runs by contracting the nodes on which they all agree.
//!
//! The contracted network is clustered again. A new and better partition replaces the worst run;
//! otherwise the worst is dropped. This repeats until one run is left.

use std::collections::HashMap;

use rayon::prelude::*;

use super::Options;
use super::groups::{compose, project, renumber};
use super::louvain::{TIE, improve};
use super::network::Network;
use crate::rng::Rng;
use crate::{Control, Result};

const PASSES: usize = 4;
/// The limit on replacements per run. A large graph nearly always allows another small gain.
const MAX_REPLACEMENTS: usize = 4;

#[derive(Clone)]
struct Run {
    labels: Vec<u32>,
    quality: f64,
}

/// Returns the best partition found, and stores the `size` initial runs in `first_runs`.
pub fn best_of_ensemble(
    first: &Network,
    start: &[u32],
    size: usize,
    options: &Options,
    first_runs: &mut Vec<Vec<u32>>,
    control: &Control,
) -> Result<Vec<u32>> {
    let mut runs = run_many(first, start, size, 0, options, control)?;
    first_runs.extend(runs.iter().map(|run| run.labels.clone()));
    let mut core_of_node: Vec<u32> = (0..first.len() as u32).collect();
    let (mut contracted, mut replacements) = (None, MAX_REPLACEMENTS * size);
    control.begin("combining runs", size - 1);
    for round in 1.. {
        runs.sort_by(|a, b| b.quality.total_cmp(&a.quality));
        if runs.len() == 1 {
            break;
        }
        let network: &Network = contracted.as_ref().unwrap_or(first);
        let cores = network.pieces(|a, b| runs.iter().all(|run| run.labels[a] == run.labels[b]));
        let network: &Network = contracted.insert(network.aggregate(&cores, control)?);
        core_of_node = compose(&core_of_node, &cores.labels);
        for run in &mut runs {
            run.labels = renumber(project(&run.labels, &cores), cores.labels.len()).labels;
        }
        let alone = network.alone_unless_fixed(&runs[0].labels).labels;
        let tries = run_many(network, &alone, size.div_ceil(4), round, options, control)?;
        let best = (tries.into_iter()).max_by(|a, b| a.quality.total_cmp(&b.quality));
        let (best, worst) = best.zip(runs.pop()).expect("there are runs of both kinds");
        let is_new = runs
            .iter()
            .all(|run| (run.quality - best.quality).abs() > TIE);
        let is_wanted = replacements > 0 || best.quality > runs[0].quality;
        if is_new && is_wanted && best.quality > worst.quality + TIE {
            runs.push(best);
            if replacements == 0 {
                runs.swap_remove(runs.len() - 2);
            }
            replacements = replacements.saturating_sub(1);
        } else {
            control.advance(1)?;
        }
    }
    Ok(compose(&core_of_node, &runs[0].labels))
}

/// For each node, the mean Jaccard index between its community in `labels` and its community in
/// each of `runs`.
pub fn stability(labels: &[u32], runs: &[Vec<u32>]) -> Vec<f64> {
    let sizes = |labels: &[u32]| {
        let mut sizes = vec![0.0; labels.len()];
        labels
            .iter()
            .for_each(|&label| sizes[label as usize] += 1.0);
        sizes
    };
    let (our_sizes, mut sums) = (sizes(labels), vec![0.0; labels.len()]);
    for run in runs {
        let (their_sizes, mut shared) = (sizes(run), HashMap::new());
        for pair in labels.iter().zip(run) {
            *shared.entry(pair).or_insert(0.0) += 1.0;
        }
        for (sum, (ours, theirs)) in sums.iter_mut().zip(labels.iter().zip(run)) {
            let both = shared[&(ours, theirs)];
            *sum += both / (our_sizes[*ours as usize] + their_sizes[*theirs as usize] - both);
        }
    }
    sums.iter().map(|sum| sum / runs.len() as f64).collect()
}

fn run_many(
    network: &Network,
    start: &[u32],
    count: usize,
    round: u64,
    options: &Options,
    control: &Control,
) -> Result<Vec<Run>> {
    let run = |index: usize| {
        let rng = &mut Rng::keyed(options.seed, round, index as u64);
        let outcome = improve(network, start.to_vec(), PASSES, options, rng, control)?;
        Ok(Run {
            labels: outcome.labels,
            quality: outcome.quality,
        })
    };
    if !network.is_large() {
        (0..count).into_par_iter().map(run).collect()
    } else {
        // Each run uses every thread, and running one at a time needs the least memory.
        (0..count).map(run).collect()
    }
}
