//! Which hypotheses a label reuses in a round, and with what weights.
//!
//! A ridge regression on all labels would cost labels^3 x rows a round. So the stump is fitted
//! first, the hypotheses that best match what it leaves are taken, and these are solved exactly.

use std::array::from_fn;

use super::REUSED;
use super::learner::Learner;
use super::products::products;
use crate::{Control, Result};

pub(super) const RIDGE: f32 = 1.0;
const TERMS: usize = REUSED + 1;
/// The learners and the hypotheses whose products fill the 16 registers of AVX2.
const TILE: (usize, usize) = (4, 3);

/// How many learners share one pass over all hypotheses. It changes no result.
pub(super) fn group_size(n_sources: usize) -> usize {
    if n_sources <= TERMS {
        return 1;
    }
    let per_thread = n_sources.div_ceil(rayon::current_num_threads());
    per_thread.next_multiple_of(TILE.0).min(4 * TILE.0)
}

/// For each learner, the other labels that it reuses.
pub(super) fn choose_sources(
    group: &[Learner],
    hypotheses: &[Vec<f32>],
    control: &Control,
) -> Result<Vec<Vec<u32>>> {
    let others = |learner: &Learner| {
        let labels = 0..hypotheses.len() as u32;
        labels.filter(|&other| other != learner.label).collect()
    };
    let mut sources: Vec<Vec<u32>> = group.iter().map(others).collect();
    if hypotheses.len() > TERMS {
        for (sources, sizes) in sources.iter_mut().zip(matches(group, hypotheses, control)?) {
            sources.select_nth_unstable_by(REUSED, |&a, &b| {
                let by_size = sizes[b as usize].total_cmp(&sizes[a as usize]);
                by_size.then(a.cmp(&b))
            });
            sources.truncate(REUSED);
            sources.sort_unstable();
        }
    }
    Ok(sources)
}

/// The size of the product of each learner's weighted residual with each hypothesis.
fn matches(group: &[Learner], hypotheses: &[Vec<f32>], control: &Control) -> Result<Vec<Vec<f32>>> {
    let mut sizes = vec![Vec::with_capacity(hypotheses.len()); group.len()];
    for hypotheses in hypotheses.chunks(TILE.1) {
        control.check()?;
        for (learners, sizes) in group.chunks(TILE.0).zip(sizes.chunks_mut(TILE.0)) {
            // A tile at the edge is filled up with repeats.
            let tile = products::<{ TILE.0 }, { TILE.1 }>(
                from_fn(|at| &learners[at % learners.len()].residuals[..]),
                from_fn(|at| &hypotheses[at % hypotheses.len()][..]),
            );
            for (sizes, row) in sizes.iter_mut().zip(tile) {
                sizes.extend(row[..hypotheses.len()].iter().map(|product| product.abs()));
            }
        }
    }
    Ok(sizes)
}

/// The ridge regression of `targets` on `terms`, scaled so that the sizes of its coefficients sum
/// to 1, and the edge of that mixture. Both are 0 if no term has an edge.
#[inline(always)]
pub(super) fn mix(terms: &[&[f32]], targets: &[f32], weights: &[f32]) -> ([f64; TERMS], f64) {
    // Short enough to stay in the first cache, and for sums in single precision.
    const BLOCK: usize = 512;
    let mut system = [[0.0; TERMS + 1]; TERMS];
    let mut weighted = [[0.0; BLOCK]; 3];
    for (block, weights) in weights.chunks(BLOCK).enumerate() {
        let span = block * BLOCK..block * BLOCK + weights.len();
        // The targets are the last column, and also fill up the tiles.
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
