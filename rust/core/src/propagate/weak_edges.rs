//! Handles groups of nodes that are attached by edges so weak that the residual does not reveal an
//! error in their common offset.

use rayon::prelude::*;

use super::elimination::eliminate;
use crate::graph::{Components, DisjointSets};
use crate::linalg::{SparseMatrix, add_product, each_lane, magnitude};
use crate::{Control, Result};

/// The residual cannot reveal the error of a group that is attached by scaled weights below this.
const WEAK_EDGE: f64 = 1e-5;
/// The maximum number of groups whose offsets are solved for, which takes a fraction of a second.
const MAX_GROUPS: usize = 1000;
/// With more groups, one counts as unconverged if its flow imbalance exceeds this fraction of its
/// scores.
const IMBALANCE: f64 = 1e-3;
/// A smaller relative difference in scores may be a rounding error, which must not count as a flow.
const ROUNDING: f64 = 1e-13;

/// The components formed by the strong edges, and the weak edges between them.
pub struct WeakEdges {
    groups: Components,
    /// Two rows and the conductance between them, in both directions.
    edges: Vec<(usize, usize, f64)>,
}

impl WeakEdges {
    /// Returns `None` if all rows form one group. `root` undoes the scaling of a row of `coupling`.
    pub fn find(coupling: &SparseMatrix, root: impl Fn(usize) -> f64) -> Option<Self> {
        let rows = 0..coupling.n_rows();
        let has_weak = |row: usize| coupling.entries(row).any(|(_, value)| value < WEAK_EDGE);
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
        for (row, to, _) in entries().filter(|entry| entry.2 >= WEAK_EDGE) {
            sets.join(row, to);
        }
        let groups = Some(sets.components()).filter(|groups| groups.count > 1)?;
        let edges = entries().filter(|&(row, to, _)| groups.labels[row] != groups.labels[to]);
        let edges = edges
            .map(|(row, to, value)| (row, to, value * root(row) * root(to)))
            .collect();
        Some(Self { groups, edges })
    }

    /// Adds to each row's source the flow that the weak edges carry at these `scores`.
    pub fn add_flows<const W: usize>(&self, scores: &[[f64; W]], sources: &mut [[f64; W]]) {
        for &(row, to, conductance) in &self.edges {
            let differences = each_lane(|lane| match scores[to][lane] - scores[row][lane] {
                difference
                    if difference.abs()
                        > ROUNDING * scores[to][lane].abs().max(scores[row][lane].abs()) =>
                {
                    difference
                }
                _ => 0.0,
            });
            sources[row] = add_product(sources[row], [conductance; W], differences);
        }
    }

    /// Shifts each group's `scores` so that its outflow equals its `sources`, and returns whether
    /// all groups are balanced. If there are too many groups, it only checks them.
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
        let (mut edges, mut sizes) = (vec![Vec::new(); *count], vec![0.0; *count]);
        for &(row, to, conductance) in &self.edges {
            edges[labels[row] as usize].push((labels[to], conductance));
            sizes[labels[row] as usize] += conductance * magnitude(&scores[row]);
        }
        if *count > MAX_GROUPS {
            let is_balanced = |(surplus, size): (_, f64)| magnitude(surplus) <= IMBALANCE * size;
            return Ok(surpluses.iter().zip(sizes).all(is_balanced));
        }
        let network = SparseMatrix::from_rows(edges.into_iter().map(Vec::into_iter));
        // The offsets are determined only up to a constant, so the first group is grounded.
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
