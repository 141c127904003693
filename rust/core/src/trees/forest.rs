//! Random forests (Breiman 2001) and extremely randomised trees (Geurts, Ernst, Wehenkel 2006).

use rayon::prelude::*;

use super::bins::binned;
use super::grow::{TreeBuilder, TreeOptions, Weighted};
use super::{Fitted, TrainingSet, Trees};
use crate::rng::Rng;
use crate::{Control, Error, Result};

const TREES_PER_TASK: usize = 8;
const MAX_DEPTH: usize = 64;

/// The options of [`forest`].
#[derive(Debug, Clone, Copy)]
pub struct ForestOptions {
    /// The number of trees.
    pub n_trees: usize,
    /// The number of features that each split considers.
    pub max_features: usize,
    /// The minimum number of rows in a leaf.
    pub min_samples_leaf: usize,
    /// Whether to use random thresholds on all rows (extra trees), instead of the best thresholds
    /// on a bootstrap sample.
    pub extra: bool,
    /// The seed for all random choices.
    pub seed: u64,
}

/// Fits a forest. The leaf values are scaled so that their sum over the trees is the mean
/// prediction.
pub fn forest(
    examples: &TrainingSet,
    options: &ForestOptions,
    control: &Control,
) -> Result<Fitted> {
    examples.validate()?;
    if !(1..=100_000).contains(&options.n_trees) || options.max_features == 0 {
        return Err(Error::invalid(
            "a forest",
            "needs from 1 to 100,000 trees, and a feature to try",
        ));
    }
    let columns = binned(examples.features, examples.feature_weights.len());
    let tree_options = TreeOptions {
        max_depth: MAX_DEPTH,
        min_weight: options.min_samples_leaf.max(1) as f32,
        penalty: 0.0,
        max_features: options.max_features,
        random_thresholds: options.extra,
    };
    let numbers: Vec<u64> = (0..options.n_trees as u64).collect();
    let parts = numbers.par_chunks(TREES_PER_TASK).map(|numbers| {
        let mut builder = TreeBuilder::new(
            &columns,
            examples.feature_weights,
            examples.n_outputs,
            tree_options,
        );
        let trees = numbers.iter().map(|&number| {
            control.check()?;
            Ok(grow(
                &mut builder,
                examples,
                options,
                &mut Rng::keyed(options.seed, 0, number),
            ))
        });
        let trees = Trees::joined(trees.collect::<Result<Vec<_>>>()?);
        Ok((trees, builder.gains))
    });
    let (trees, parts): (Vec<_>, Vec<_>) = parts.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let gains = (0..columns.len()).map(|feature| parts.iter().map(|gains| gains[feature]).sum());
    Ok(Fitted {
        trees: Trees::joined(trees),
        gains: gains.collect(),
    })
}

fn grow(
    builder: &mut TreeBuilder,
    examples: &TrainingSet,
    options: &ForestOptions,
    rng: &mut Rng,
) -> Trees {
    let n_rows = examples.n_rows();
    let mut counts = vec![f32::from(options.extra); n_rows];
    for _ in 0..if options.extra { 0 } else { n_rows } {
        counts[rng.below(n_rows)] += 1.0;
    }
    let mut weighted = Vec::with_capacity(n_rows + examples.targets.len());
    for (&count, targets) in counts
        .iter()
        .zip(examples.targets.chunks(examples.n_outputs))
    {
        weighted.push(count);
        weighted.extend(targets.iter().map(|target| target * count));
    }
    let targets = Weighted {
        rows: &weighted,
        stride: examples.n_outputs + 1,
    };
    let mut rows: Vec<u32> = (0..n_rows as u32)
        .filter(|&row| counts[row as usize] > 0.0)
        .collect();
    builder.grow(&targets, &mut rows, rng, |_, sums| {
        let weight = sums[0] * options.n_trees as f32;
        sums.iter_mut().for_each(|sum| *sum /= weight);
    })
}
