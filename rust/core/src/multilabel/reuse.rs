//! Chooses which hypotheses a label reuses in a round.
//!
//! A ridge regression on all labels would cost labels^3 x rows per round. Instead the stump is
//! fitted first, and only the hypotheses that correlate best with its residual enter the
//! regression.

use std::array::from_fn;

use super::learner::{Learner, REUSED, TERMS};
use super::products::products;
use crate::{Control, Result};

/// The numbers of learners and hypotheses whose products fill the 16 registers of AVX2.
const TILE: (usize, usize) = (4, 3);

/// The number of learners that share one pass over all hypotheses. It does not affect the result.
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

/// The absolute dot product of each learner's weighted residual with each hypothesis.
fn matches(group: &[Learner], hypotheses: &[Vec<f32>], control: &Control) -> Result<Vec<Vec<f32>>> {
    let mut sizes = vec![Vec::with_capacity(hypotheses.len()); group.len()];
    for hypotheses in hypotheses.chunks(TILE.1) {
        control.check()?;
        for (learners, sizes) in group.chunks(TILE.0).zip(sizes.chunks_mut(TILE.0)) {
            // A tile at the boundary is padded with repeats.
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
