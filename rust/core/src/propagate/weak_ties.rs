//! Groups of nodes that hang on edges so weak that no residual shows their level to be wrong.

use rayon::prelude::*;

use super::elimination::eliminate;
use crate::graph::{Components, DisjointSets};
use crate::linalg::{Coupling, add_product, each_lane, magnitude};
use crate::{Control, Result};

/// A residual cannot show the error of a group that hangs on scaled weights below this.
const WEAK_TIE: f64 = 1e-5;
/// The most groups whose levels are solved for: that takes a fraction of a second.
const MOST_GROUPS: usize = 1000;
/// Among more groups, one that is out of balance by this share of its scores is wrong.
const IMBALANCE: f64 = 1e-3;
/// A smaller share of a score may be a rounding error, which must not count as a flow.
const ROUNDING: f64 = 1e-13;

/// The groups that strong edges hold together, and the ties between them.
pub struct WeakTies {
    groups: Components,
    /// Two rows and the conductance between them, in both directions.
    ties: Vec<(usize, usize, f64)>,
}

impl WeakTies {
    /// None if all rows are one group. `root` undoes the scaling of a row of `coupling`.
    pub fn find(coupling: &Coupling, root: impl Fn(usize) -> f64) -> Option<Self> {
        let rows = 0..coupling.n_rows();
        let has_weak = |row: usize| coupling.entries(row).any(|(_, value)| value < WEAK_TIE);
        if !rows
            .clone()
            .into_par_iter()
            .with_min_len(4096)
            .any(has_weak)
        {
            return None;
        }
        let entries = || {
            rows.clone().flat_map(|row| {
                coupling
                    .entries(row)
                    .map(move |(to, value)| (row, to, value))
            })
        };
        let mut sets = DisjointSets::new(rows.len());
        for (row, to, _) in entries().filter(|entry| entry.2 >= WEAK_TIE) {
            sets.join(row, to);
        }
        let groups = Some(sets.components()).filter(|groups| groups.count > 1)?;
        let ties = entries().filter(|&(row, to, _)| groups.labels[row] != groups.labels[to]);
        let ties = ties
            .map(|(row, to, value)| (row, to, value * root(row) * root(to)))
            .collect();
        Some(Self { groups, ties })
    }

    /// Adds to each row's source what the ties bring it at these `scores`.
    pub fn add_flows<const W: usize>(&self, scores: &[[f64; W]], sources: &mut [[f64; W]]) {
        for &(row, to, conductance) in &self.ties {
            let rises = each_lane(|lane| match scores[to][lane] - scores[row][lane] {
                rise if rise.abs()
                    > ROUNDING * scores[to][lane].abs().max(scores[row][lane].abs()) =>
                {
                    rise
                }
                _ => 0.0,
            });
            sources[row] = add_product(sources[row], [conductance; W], rises);
        }
    }

    /// Shifts each group's `scores` so that what flows out of it equals its `sources`. Tells whether
    /// that holds now; too many groups are only checked.
    pub fn balance<const W: usize>(
        &self,
        sources: &[[f64; W]],
        scores: &mut [[f64; W]],
        control: &Control,
    ) -> Result<bool> {
        let (Components { labels, count }, mut sources) = (&self.groups, sources.to_vec());
        self.add_flows(scores, &mut sources);
        let mut surpluses = vec![[0.0; W]; *count];
        for (&group, source) in labels.iter().zip(sources) {
            surpluses[group as usize] = add_product(surpluses[group as usize], [1.0; W], source);
        }
        let (mut ties, mut sizes) = (vec![Vec::new(); *count], vec![0.0; *count]);
        for &(row, to, conductance) in &self.ties {
            ties[labels[row] as usize].push((labels[to], conductance));
            sizes[labels[row] as usize] += conductance * magnitude(&scores[row]);
        }
        if *count > MOST_GROUPS {
            let is_balanced = |(surplus, size): (_, f64)| magnitude(surplus) <= IMBALANCE * size;
            return Ok(surpluses.iter().zip(sizes).all(is_balanced));
        }
        let network = Coupling::from_rows(ties.into_iter().map(Vec::into_iter));
        // Levels are free up to a constant, so the first group is tied to zero.
        let exits = (0..)
            .zip(surpluses)
            .map(|(group, surplus)| (f64::from(group == 0), surplus));
        let shifts = eliminate(&network, exits, control)?;
        for (scores, &group) in scores.iter_mut().zip(labels) {
            *scores = add_product(*scores, [1.0; W], shifts[group as usize]);
        }
        Ok(true)
    }
}
