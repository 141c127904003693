//! Random forests (Breiman 2001) and extremely randomised trees (Geurts, Ernst, Wehenkel 2006).

use rayon::prelude::*;

use super::bins::binned;
use super::grow::{Grower, Shape, Weighted};
use super::{Examples, Fitted, Trees};
use crate::rng::Rng;
use crate::{Control, Error, Result};

const TREES_PER_TASK: usize = 8;
const MAX_DEPTH: usize = 64;

/// The options of [`forest`].
#[derive(Debug, Clone, Copy)]
pub struct Forest {
    /// The number of trees.
    pub n_trees: usize,
    /// How many features each split tries.
    pub n_tries: usize,
    /// The fewest rows in a leaf.
    pub min_rows: usize,
    /// Random thresholds on all rows, rather than the best ones on a bootstrap sample.
    pub extra: bool,
    /// Fixes every random choice.
    pub seed: u64,
}

/// Trees whose sum is the mean of their leaves' targets.
pub fn forest(examples: &Examples, options: &Forest, control: &Control) -> Result<Fitted> {
    examples.validate()?;
    if !(1..=100_000).contains(&options.n_trees) || options.n_tries == 0 {
        return Err(Error::invalid(
            "a forest",
            "needs from 1 to 100,000 trees, and a feature to try",
        ));
    }
    let columns = binned(examples.features, examples.chances.len());
    let shape = Shape {
        max_depth: MAX_DEPTH,
        min_weight: options.min_rows.max(1) as f32,
        penalty: 0.0,
        n_tries: options.n_tries,
        random_thresholds: options.extra,
    };
    let numbers: Vec<u64> = (0..options.n_trees as u64).collect();
    let parts = numbers.par_chunks(TREES_PER_TASK).map(|numbers| {
        let mut grower = Grower::new(&columns, examples.chances, examples.n_outputs, shape);
        let trees = numbers.iter().map(|&number| {
            control.check()?;
            Ok(grow(
                &mut grower,
                examples,
                options,
                &mut Rng::keyed(options.seed, 0, number),
            ))
        });
        let trees = Trees::joined(trees.collect::<Result<Vec<_>>>()?);
        Ok((trees, grower.gains))
    });
    let (trees, parts): (Vec<_>, Vec<_>) = parts.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let gains = (0..columns.len()).map(|feature| parts.iter().map(|gains| gains[feature]).sum());
    Ok(Fitted {
        trees: Trees::joined(trees),
        gains: gains.collect(),
    })
}

fn grow(grower: &mut Grower, examples: &Examples, options: &Forest, rng: &mut Rng) -> Trees {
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
    grower.grow(&targets, &mut rows, rng, |_, sums| {
        let weight = sums[0] * options.n_trees as f32;
        sums.iter_mut().for_each(|sum| *sum /= weight);
    })
}
