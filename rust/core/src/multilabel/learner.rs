//! One label's boosted model on the training rows: its sample weights, and the ridge regression
//! that mixes each stump with the reused hypotheses.

use std::array::from_fn;

use super::columns::{SPLIT, Stump};
use super::products::products;
use crate::simd::InstructionSet;

/// The maximum number of other labels' models that a label reuses in one round.
pub const REUSED: usize = 7;
/// Vectors over the rows are padded to a multiple of the widest register.
pub(super) const PADDING: usize = 16;
const RIDGE: f32 = 1.0;
pub(super) const TERMS: usize = REUSED + 1;
/// Keeps alpha finite when a mixture is right on every row.
const MAX_EDGE: f64 = 1.0 - 1e-4;
/// Keeps weights above the subnormal range, where arithmetic is slow.
const MIN_WEIGHT: f32 = 1e-20;

/// What one round adds to one label's model.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Step {
    /// The column that the stump reads.
    pub feature: u32,
    /// The stump is +1 above this value and -1 elsewhere. A constant one has minus infinity.
    pub threshold: f64,
    /// The labels that are reused. An unused entry has weight 0.
    pub sources: [u32; REUSED],
    /// The weight of the stump, followed by those of the sources. Their absolute values sum to 1.
    pub weights: [f64; REUSED + 1],
    /// The weight of the whole mixture in the model.
    pub alpha: f64,
}

/// All vectors are padded with rows whose target and weight are 0.
pub(super) struct Learner {
    pub label: u32,
    /// -1 or +1.
    pub targets: Vec<f32>,
    /// The sample weights, which sum to 1.
    pub weights: Vec<f32>,
    /// The weighted residuals of the targets after fitting the stump alone.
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
        // The residuals are no longer needed, so their memory is reused.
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

    /// Writes the model's scores, normalised to [-1, 1], for other labels to reuse.
    pub fn write_hypothesis(&self, hypothesis: &mut [f32]) {
        let scale = normalizer(self.alphas) as f32;
        for (value, score) in hypothesis.iter_mut().zip(&self.scores) {
            *value = score * scale;
        }
    }
}

/// The factor that normalises a model whose alphas have this sum.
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

/// A vectorisable exponential that is accurate up to the largest alpha. It evaluates a series at x
/// / 8 and squares it three times.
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

/// Fits a ridge regression of `targets` on `terms`. Returns its coefficients, scaled to an L1 norm
/// of 1, and the edge of that mixture. Both are 0 if no term has an edge.
#[inline(always)]
fn mix(terms: &[&[f32]], targets: &[f32], weights: &[f32]) -> ([f64; TERMS], f64) {
    // A block is short enough to stay in the L1 cache, and to be summed in single precision.
    const BLOCK: usize = 512;
    let mut system = [[0.0; TERMS + 1]; TERMS];
    let mut weighted = [[0.0; BLOCK]; 3];
    for (block, weights) in weights.chunks(BLOCK).enumerate() {
        let span = block * BLOCK..block * BLOCK + weights.len();
        // The targets are the last column, and also pad the tiles.
        let column = |at: usize| &terms.get(at).unwrap_or(&targets)[span.clone()];
        for top in (0..terms.len()).step_by(3) {
            for (row, weighted) in weighted.iter_mut().enumerate() {
                let factors = column(top + row).iter().zip(weights);
                for (product, (value, weight)) in weighted.iter_mut().zip(factors) {
                    *product = value * weight;
                }
            }
            for left in (top..=terms.len()).step_by(3) {
                let rows = from_fn(|row| &weighted[row][..weights.len()]);
                let tile = products::<3, 3>(rows, from_fn(|at| column(left + at)));
                for (equation, products) in system[top..].iter_mut().zip(tile) {
                    for (sum, product) in equation[left..].iter_mut().zip(products) {
                        *sum += f64::from(product);
                    }
                }
            }
        }
    }
    let edges = system.map(|equation| equation[terms.len()]);
    let solution = solve(system, terms.len());
    let size: f64 = solution.iter().map(|weight| weight.abs()).sum();
    let mixture = solution.map(|weight| if size > 0.0 { weight / size } else { 0.0 });
    let edge = mixture.iter().zip(edges).map(|(a, b)| a * b).sum();
    (mixture, edge)
}

/// Adds the ridge to the upper triangle of `n` equations, whose right side is column `n`, and
/// solves them. The ridge makes every pivot at least 1.
fn solve(mut system: [[f64; TERMS + 1]; TERMS], n: usize) -> [f64; TERMS] {
    for pivot in 0..n {
        system[pivot][pivot] += f64::from(RIDGE);
        let above = system[pivot];
        for row in pivot + 1..n {
            for (value, upper) in system[row][row..=n].iter_mut().zip(&above[row..]) {
                *value -= above[row] / above[pivot] * upper;
            }
        }
    }
    let mut solution = [0.0; TERMS];
    for row in (0..n).rev() {
        let known: f64 = (row + 1..n).map(|at| system[row][at] * solution[at]).sum();
        solution[row] = (system[row][n] - known) / system[row][row];
    }
    solution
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
