//! One label's sample weights and model, on the training rows.

use super::columns::SPLIT;
use super::reuse::{RIDGE, mix};
use super::stumps::Stump;
use super::{PADDING, Step};
use crate::linalg::InstructionSet;

/// Keeps alpha finite when a mixture is right on every row.
const MAX_EDGE: f64 = 1.0 - 1e-4;
/// Keeps weights clear of the subnormal numbers, which are slow.
const MIN_WEIGHT: f32 = 1e-20;

/// All vectors are padded with rows whose target and weight are 0.
pub(super) struct Learner {
    pub label: u32,
    /// -1 or +1.
    pub targets: Vec<f32>,
    /// They sum to 1.
    pub weights: Vec<f32>,
    /// What the stump alone leaves of the targets, times the weights.
    pub residuals: Vec<f32>,
    votes: Vec<f32>,
    scores: Vec<f32>,
    alphas: f64,
}

impl Learner {
    pub fn new(label: usize, truth: &[bool]) -> Self {
        let length = truth.len().next_multiple_of(PADDING);
        let sign = |&has: &bool| if has { 1.0 } else { -1.0 };
        let mut targets: Vec<f32> = truth.iter().map(sign).collect();
        targets.resize(length, 0.0);
        let share = 1.0 / truth.len() as f32;
        Self {
            label: label as u32,
            weights: targets.iter().map(|target| target.abs() * share).collect(),
            targets,
            residuals: vec![0.0; length],
            votes: vec![0.0; length],
            scores: vec![0.0; length],
            alphas: 0.0,
        }
    }

    /// Starts a round with this stump.
    pub fn adopt(&mut self, stump: &Stump) {
        self.votes.fill(-stump.inside);
        for row in stump.rows {
            self.votes[(row & !SPLIT) as usize] = stump.inside;
        }
        let fitted = stump.edge / (1.0 + RIDGE);
        let rows = self.targets.iter().zip(&self.votes).zip(&self.weights);
        for (residual, ((target, vote), weight)) in self.residuals.iter_mut().zip(rows) {
            *residual = weight * (target - fitted * vote);
        }
    }

    /// Ends the round: mixes the stump with the sources' hypotheses, and adds that to the model.
    pub fn step(&mut self, stump: &Stump, sources: &[u32], hypotheses: &[Vec<f32>]) -> Step {
        let mut step = Step {
            feature: stump.feature,
            threshold: stump.threshold,
            ..Step::default()
        };
        step.sources[..sources.len()].copy_from_slice(sources);
        let reused = sources.iter().map(|&label| &hypotheses[label as usize][..]);
        let terms: Vec<_> = [&self.votes[..]].into_iter().chain(reused).collect();
        // The residuals have served, so their memory is free.
        let gains = &mut self.residuals;
        InstructionSet::detect().vectorize(
            #[inline(always)]
            || {
                let (mixture, edge) = mix(&terms, &self.targets, &self.weights);
                (step.weights, step.alpha) = (mixture, edge.clamp(0.0, MAX_EDGE).atanh());
                gains.fill(0.0);
                for (term, weight) in terms.iter().zip(mixture) {
                    add_scaled(gains, (step.alpha * weight) as f32, term);
                }
                add_scaled(&mut self.scores, 1.0, gains);
                reweigh(&mut self.weights, &self.targets, gains);
            },
        );
        self.alphas += step.alpha;
        step
    }

    /// The model as others reuse it, between -1 and 1.
    pub fn write_hypothesis(&self, hypothesis: &mut [f32]) {
        let scale = normalizer(self.alphas) as f32;
        for (value, score) in hypothesis.iter_mut().zip(&self.scores) {
            *value = score * scale;
        }
    }
}

/// What turns a model with this sum of alphas into its hypothesis.
pub(super) fn normalizer(alphas: f64) -> f64 {
    if alphas > 0.0 { 1.0 / alphas } else { 0.0 }
}

#[inline(always)]
fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

#[inline(always)]
fn reweigh(weights: &mut [f32], targets: &[f32], gains: &[f32]) {
    for ((weight, target), gain) in weights.iter_mut().zip(targets).zip(gains) {
        *weight = (*weight * exp(-target * gain)).max(MIN_WEIGHT * target.abs());
    }
    let mut sums = [0.0; PADDING];
    for weights in weights.as_chunks::<PADDING>().0 {
        for (sum, &weight) in sums.iter_mut().zip(weights) {
            *sum += f64::from(weight);
        }
    }
    let scale = sums.iter().sum::<f64>().recip() as f32;
    for weight in weights {
        *weight *= scale;
    }
}

/// The exponential up to the largest alpha, in a form that vectorises: a series at x / 8, squared
/// three times.
#[inline(always)]
fn exp(x: f32) -> f32 {
    let mut series = 0.0;
    for factorial in [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = series * (x / 8.0) + 1.0 / factorial;
    }
    for _ in 0..3 {
        series *= series;
    }
    series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_holds_for_every_alpha() {
        for step in -100..=100 {
            let x = MAX_EDGE.atanh() as f32 * step as f32 / 100.0;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5, "at {x}");
        }
    }
}
