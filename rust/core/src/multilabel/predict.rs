//! Scores of new rows, by replaying the rounds on a few rows at a time.

use rayon::prelude::*;

use super::Step;
use super::learner::normalizer;
use crate::simd::InstructionSet;
use crate::{Control, Error, Result};

const ROWS: usize = 32;
type Scores = [f64; ROWS];

/// The score of every label, row after row, for `values` in row-major order.
pub fn predict(
    steps: &[Step],
    n_labels: usize,
    values: &[f64],
    n_features: usize,
    control: &Control,
) -> Result<Vec<f64>> {
    let in_range = |step: &Step| {
        (step.feature as usize) < n_features
            && step
                .sources
                .iter()
                .all(|&label| (label as usize) < n_labels)
    };
    if steps.is_empty() || !steps.iter().all(in_range) {
        return Err(Error::invalid("steps", "must fit the features and labels"));
    }
    let mut scores = vec![0.0; values.len() / n_features * n_labels];
    let blocks = (scores.par_chunks_mut(ROWS * n_labels)).zip(values.par_chunks(ROWS * n_features));
    blocks.try_for_each(|(scores, values)| {
        let mut columns = vec![[0.0; ROWS]; n_features];
        for (row, values) in values.chunks(n_features).enumerate() {
            for (column, &value) in columns.iter_mut().zip(values) {
                column[row] = value;
            }
        }
        let models = InstructionSet::detect().vectorize(
            #[inline(always)]
            || replay(steps, n_labels, &columns, control),
        )?;
        for (row, scores) in scores.chunks_mut(n_labels).enumerate() {
            for (score, model) in scores.iter_mut().zip(&models) {
                *score = model[row];
            }
        }
        Ok(())
    })?;
    Ok(scores)
}

#[inline(always)]
fn replay(
    steps: &[Step],
    n_labels: usize,
    columns: &[Scores],
    control: &Control,
) -> Result<Vec<Scores>> {
    let mut models = vec![[0.0; ROWS]; n_labels];
    let (mut hypotheses, mut alphas) = (models.clone(), vec![0.0; n_labels]);
    for round in steps.chunks(n_labels) {
        control.check()?;
        for (step, model) in round.iter().zip(&mut models) {
            let (mut sums, vote) = (*model, step.alpha * step.weights[0]);
            for (sum, &value) in sums.iter_mut().zip(&columns[step.feature as usize]) {
                *sum += if value > step.threshold { vote } else { -vote };
            }
            for (&source, weight) in step.sources.iter().zip(&step.weights[1..]) {
                for (sum, value) in sums.iter_mut().zip(&hypotheses[source as usize]) {
                    *sum += step.alpha * weight * value;
                }
            }
            *model = sums;
        }
        for (label, step) in round.iter().enumerate() {
            alphas[label] += step.alpha;
            let scale = normalizer(alphas[label]);
            for (value, score) in hypotheses[label].iter_mut().zip(&models[label]) {
                *value = score * scale;
            }
        }
    }
    Ok(models)
}
