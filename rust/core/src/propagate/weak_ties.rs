//! Groups of nodes that hang on edges so weak that no residual shows their level to be wrong.

use rayon::prelude::*;

use super::elimination::eliminate;
use crate::graph::{Components, DisjointSets};
use crate::linalg::{Coupling, add_product, magnitude};
use crate::{Control, Result};

/// A residual cannot show the error of a group that hangs on scaled weights below this.
const WEAK_TIE: f64 = 1e-5;
/// The most groups whose levels are solved for: that takes a fraction of a second.
const MOST_GROUPS: usize = 1000;
/// Among more groups, one that is out of balance by this share of its scores is wrong.
const IMBALANCE: f64 = 1e-3;

/// The groups that strong edges hold together, if there are several.
pub fn weak_groups(coupling: &Coupling) -> Option<Components> {
    let (rows, is_weak) = (0..coupling.n_rows(), |&(_, value): &(usize, f64)| {
        value < WEAK_TIE
    });
    let has_weak = |row: usize| coupling.entries(row).any(|entry| is_weak(&entry));
    if !rows
        .clone()
        .into_par_iter()
        .with_min_len(4096)
        .any(has_weak)
    {
        return None;
    }
    let mut sets = DisjointSets::new(rows.len());
    for row in rows {
        for (column, _) in coupling.entries(row).filter(|entry| !is_weak(entry)) {
            sets.join(row, column);
        }
    }
    Some(sets.components()).filter(|groups| groups.count > 1)
}

/// Shifts each group's `scores` so that what flows out of it equals its `sources`. `roots` undo the
/// scaling of `coupling`. Tells whether that holds now; too many groups are only checked.
pub fn balance<const W: usize>(
    (coupling, roots): (&Coupling, &[f64]),
    groups: &Components,
    sources: &[[f64; W]],
    scores: &mut [[f64; W]],
    control: &Control,
) -> Result<bool> {
    let (mut surpluses, mut ties) = (vec![[0.0; W]; groups.count], vec![Vec::new(); groups.count]);
    let mut sizes = vec![0.0; groups.count];
    for (row, &group) in groups.labels.iter().enumerate() {
        let surplus = &mut surpluses[group as usize];
        *surplus = add_product(*surplus, [1.0; W], sources[row]);
        for (to, value) in coupling
            .entries(row)
            .filter(|&(to, _)| groups.labels[to] != group)
        {
            let conductance = value * roots[row] * roots[to];
            *surplus = add_product(
                *surplus,
                [conductance; W],
                add_product(scores[to], [-1.0; W], scores[row]),
            );
            sizes[group as usize] += conductance * magnitude(&scores[row]);
            ties[group as usize].push((groups.labels[to], conductance));
        }
    }
    if groups.count > MOST_GROUPS {
        return Ok((surpluses.iter().zip(sizes))
            .all(|(surplus, size)| magnitude(surplus) <= IMBALANCE * size));
    }
    let network = Coupling::from_rows(ties.into_iter().map(Vec::into_iter));
    // Levels are free up to a constant, so the first group is tied to zero.
    let exits = (surpluses.into_iter().enumerate())
        .map(|(group, surplus)| (f64::from(group == 0), surplus));
    let shifts = eliminate(&network, exits, control)?;
    for (scores, &group) in scores.iter_mut().zip(&groups.labels) {
        *scores = add_product(*scores, [1.0; W], shifts[group as usize]);
    }
    Ok(true)
}
