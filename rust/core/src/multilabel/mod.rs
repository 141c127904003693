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
pub use learner::{REUSED, Step};
pub use predict::predict;

use crate::{Control, Error, Result};
use columns::Stump;
use learner::{Learner, PADDING};

/// The boosting options.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The number of rounds.
    pub rounds: usize,
    /// Without reuse this is one AdaBoost of stumps per label.
    pub reuse: bool,
}

/// Trains MAHR, and returns the steps of all labels, round by round. `targets` is stored label by
/// label.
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
    stumps: &[Stump],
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
