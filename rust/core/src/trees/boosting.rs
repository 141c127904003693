//! Gradient boosting (Friedman 2001, 2002) with one shallow tree per round for all outputs.
//!
//! Splits are chosen by least squares on the residuals, and leaves take a Newton step.

use super::bins::binned;
use super::grow::{TreeBuilder, TreeOptions, Weighted};
use super::{Fitted, TrainingSet, Trees};
use crate::rng::Rng;
use crate::{Control, Error, Result};

/// The fraction of the rows that each tree is fitted to.
const SUBSAMPLE: f64 = 0.8;

/// The loss function, which determines what the predictions mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// Squared error, for regression.
    Squared,
    /// Multinomial log loss. The predictions are the logits of mutually exclusive classes.
    Softmax,
    /// Binary log loss. The predictions are the logits of independent tags.
    Logistic,
}

/// The options of [`boost`].
#[derive(Debug, Clone, Copy)]
pub struct BoostingOptions {
    /// What is minimised.
    pub loss: Loss,
    /// The number of trees.
    pub n_rounds: usize,
    /// The fraction of its Newton step that each tree takes.
    pub learning_rate: f32,
    /// The maximum depth of a tree.
    pub depth: usize,
    /// The number of features that each split considers.
    pub max_features: usize,
    /// The minimum number of rows in a leaf.
    pub min_samples_leaf: usize,
    /// The L2 penalty, which is added to the Hessian of each leaf.
    pub penalty: f32,
    /// The seed for all random choices.
    pub seed: u64,
}

/// Fits trees whose predictions are added to `start`, which holds an initial score for each output.
pub fn boost(
    examples: &TrainingSet,
    start: &[f64],
    options: &BoostingOptions,
    control: &Control,
) -> Result<Fitted> {
    examples.validate()?;
    let (n_rows, n_features, n_outputs) = (
        examples.n_rows(),
        examples.feature_weights.len(),
        examples.n_outputs,
    );
    if start.len() != n_outputs || options.max_features == 0 || options.n_rounds > 100_000 {
        return Err(Error::invalid(
            "boosting",
            "needs a start for each output, a feature to try, and at most 100,000 rounds",
        ));
    }
    let columns = binned(examples.features, n_features);
    let tree_options = TreeOptions {
        max_depth: options.depth,
        min_weight: options.min_samples_leaf.max(1) as f32,
        penalty: options.penalty,
        max_features: options.max_features,
        random_thresholds: false,
    };
    let mut builder = TreeBuilder::new(&columns, examples.feature_weights, n_outputs, tree_options);
    let (mut scores, mut trees) = (start.repeat(n_rows), Vec::new());
    let (mut residuals, mut curvatures) =
        (vec![1.0; n_rows * (n_outputs + 1)], vec![1.0; scores.len()]);
    for round in 0..options.n_rounds {
        control.check()?;
        let by_row = scores
            .chunks(n_outputs)
            .zip(examples.targets.chunks(n_outputs));
        let slots = residuals
            .chunks_mut(n_outputs + 1)
            .zip(curvatures.chunks_mut(n_outputs));
        for ((scores, targets), (residuals, curvatures)) in by_row.zip(slots) {
            options
                .loss
                .derivatives(scores, targets, &mut residuals[1..], curvatures);
        }
        let mut rng = Rng::keyed(options.seed, round as u64, 0);
        let mut rows: Vec<u32> = (0..n_rows as u32).collect();
        rng.shuffle(&mut rows);
        rows.truncate((SUBSAMPLE * n_rows as f64).ceil() as usize);
        let targets = Weighted {
            rows: &residuals,
            stride: n_outputs + 1,
        };
        let tree = builder.grow(&targets, &mut rows, &mut rng, |rows, sums| {
            for (output, sum) in sums[1..].iter_mut().enumerate() {
                let curvature: f32 = rows
                    .iter()
                    .map(|&row| curvatures[row as usize * n_outputs + output])
                    .sum();
                *sum *= options.learning_rate / (curvature + options.penalty);
            }
        });
        tree.view()
            .add_leaves((examples.features, n_features), (&mut scores, n_outputs));
        trees.push(tree);
    }
    Ok(Fitted {
        trees: Trees::joined(trees),
        gains: builder.gains,
    })
}

impl Loss {
    /// Computes one row's residuals (negative gradients) and the diagonal of its Hessian.
    fn derivatives(
        self,
        scores: &[f64],
        targets: &[f32],
        residuals: &mut [f32],
        curvatures: &mut [f32],
    ) {
        let peak = scores.iter().copied().fold(f64::MIN, f64::max);
        for (predicted, &score) in residuals.iter_mut().zip(scores) {
            *predicted = match self {
                Self::Squared => score as f32,
                Self::Softmax => ((score - peak) as f32).exp(),
                Self::Logistic => 1.0 / (1.0 + (-score as f32).exp()),
            };
        }
        let total = if self == Self::Softmax {
            residuals.iter().sum()
        } else {
            1.0
        };
        for ((residual, curvature), target) in residuals.iter_mut().zip(curvatures).zip(targets) {
            let predicted = *residual / total;
            *curvature = if self == Self::Squared {
                1.0
            } else {
                predicted * (1.0 - predicted)
            };
            *residual = target - predicted;
        }
    }
}
