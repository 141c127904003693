//! MAHR: one boosted model per label, each of which may reuse the others' hypotheses.
//!
//! A round finds every label's best stump in one sweep over the sorted columns, then mixes it with
//! the other labels' models of the round before. No sum is split between threads unless it is a
//! sum of integers, so the result does not depend on how many there are.

mod columns;
mod learner;
mod predict;
mod products;
mod reuse;
mod stumps;

use rayon::prelude::*;

pub use columns::Columns;
pub use predict::predict;

use crate::{Control, Error, Result};
use learner::Learner;

/// The most labels whose models one label reuses in one round.
pub const REUSED: usize = 7;
/// Vectors over the rows are padded to a multiple of the widest register.
const PADDING: usize = 16;

/// How to boost.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The number of rounds.
    pub rounds: usize,
    /// Without reuse this is one AdaBoost of stumps per label.
    pub reuse: bool,
}

/// What one round adds to one label's model.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Step {
    /// The column that the stump reads.
    pub feature: u32,
    /// The stump is +1 above this value and -1 elsewhere. A constant one has minus infinity.
    pub threshold: f64,
    /// The labels that are reused. A spare place has the weight 0.
    pub sources: [u32; REUSED],
    /// The weight of the stump, then those of the sources. Their sizes sum to 1.
    pub weights: [f64; REUSED + 1],
    /// The weight of the whole mixture in the model.
    pub alpha: f64,
}

/// The steps of all labels, round after round. `targets` holds all rows of one label after another.
pub fn mahr(
    columns: &Columns,
    targets: &[bool],
    options: &Options,
    control: &Control,
) -> Result<Vec<Step>> {
    let n_rows = columns.n_rows;
    if targets.is_empty() || !targets.len().is_multiple_of(n_rows) {
        return Err(Error::invalid("Y", "must have a row for each row of X"));
    }
    let mut learners: Vec<_> = (targets.chunks(n_rows).enumerate())
        .map(|(label, truth)| Learner::new(label, truth))
        .collect();
    let n_sources = if options.reuse { learners.len() } else { 0 };
    let mut hypotheses = vec![vec![0.0; n_rows.next_multiple_of(PADDING)]; n_sources];
    let group_size = reuse::group_size(n_sources);
    let mut search = stumps::Search::new(columns, learners.len());
    let mut steps = Vec::with_capacity(options.rounds * learners.len());
    control.begin("boosting", options.rounds);
    for _ in 0..options.rounds {
        let stumps = search.best(&learners, control)?;
        let groups = learners.par_chunks_mut(group_size);
        let taken = (groups.zip(stumps.par_chunks(group_size)))
            .map(|(group, stumps)| boost(group, stumps, &hypotheses, control))
            .collect::<Result<Vec<_>>>()?;
        steps.extend(taken.into_iter().flatten());
        (hypotheses.par_iter_mut().zip(&learners))
            .for_each(|(hypothesis, learner)| learner.write_hypothesis(hypothesis));
        control.advance(1)?;
    }
    Ok(steps)
}

fn boost(
    group: &mut [Learner],
    stumps: &[stumps::Stump],
    hypotheses: &[Vec<f32>],
    control: &Control,
) -> Result<Vec<Step>> {
    for (learner, stump) in group.iter_mut().zip(stumps) {
        learner.adopt(stump);
    }
    let sources = reuse::choose_sources(group, hypotheses, control)?;
    let step = |((learner, stump), sources): ((&mut Learner, _), Vec<u32>)| {
        control.check()?;
        Ok(learner.step(stump, &sources, hypotheses))
    };
    group
        .iter_mut()
        .zip(stumps)
        .zip(sources)
        .map(step)
        .collect()
}
