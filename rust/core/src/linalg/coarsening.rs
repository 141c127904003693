//! Builds the coarse levels of algebraic multigrid by aggregating strongly coupled rows (Notay
//! 2010).
//!
//! The matrix is treated as a network of conductances. A coarse pivot is then a sum of positive
//! terms, so there is no cancellation however weak the links between groups are.

use std::ops::RangeInclusive;

use super::sparse::{ABSENT, SparseMatrix};
use crate::{Control, Result};

/// If all roots are in this range, no conductance overflows or underflows.
const SAFE: RangeInclusive<f64> = 1e-100..=1e100;
/// The minimum fraction of a pivot that is conductance to ground, which keeps every coarse pivot
/// positive.
const MIN_GROUNDING: f64 = 1e-14;
/// A smaller fraction may be a rounding error.
const NEGLIGIBLE_GROUNDING: f64 = 1e-12;
/// A row whose links carry less than this fraction of its weight is not aggregated.
const WEAK_COUPLING: f64 = 0.2;

/// A coarse system, with its restriction and prolongation operators.
pub struct CoarseLevel {
    pub coupling: SparseMatrix,
    /// The restriction: for each coarse row, its fine rows and their coefficients.
    pub members: SparseMatrix,
    /// The prolongation: for each fine row, its coarse row or [`ABSENT`], and its coefficient.
    pub parents: Vec<(u32, f64)>,
}

/// Builds the coarse levels of I - `coupling`, for which `roots` is a near-null vector. Returns
/// `None` if the roots are too large or too small.
pub fn coarsen(
    coupling: &SparseMatrix,
    roots: &[f64],
    control: &Control,
) -> Result<Option<Vec<CoarseLevel>>> {
    if !roots.iter().all(|root| SAFE.contains(root)) {
        return Ok(None);
    }
    let (mut network, mut levels) = (Network::new(coupling, roots), Vec::new());
    loop {
        control.check()?;
        let pivots = network.pivots();
        let pairs = network.pair(&pivots, false);
        if pairs.count == 0 {
            return Ok(Some(levels));
        }
        let paired = network.merge(&pairs);
        let mut weights = vec![0.0; pairs.count];
        for (row, group) in pairs.assigned() {
            weights[group] += pivots[row];
        }
        let fours = paired.pair(&weights, true);
        network = paired.merge(&fours);
        let or_absent = |&pair: &u32| fours.labels.get(pair as usize).map_or(ABSENT, |&four| four);
        let labels = pairs.labels.iter().map(or_absent).collect();
        levels.push(network.level(&Groups { labels, ..fours }, &pivots));
    }
}

/// Each row's group, or [`ABSENT`].
struct Groups {
    labels: Vec<u32>,
    count: usize,
}

impl Groups {
    fn assigned(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.labels.iter().enumerate();
        all.filter(|&(_, &group)| group != ABSENT)
            .map(|(row, &group)| (row, group as usize))
    }

    /// The (group, row) pairs, sorted by group.
    fn members(&self) -> Vec<(u32, u32)> {
        let mut members: Vec<_> = self
            .assigned()
            .map(|(row, group)| (group as u32, row as u32))
            .collect();
        members.sort();
        members
    }
}

struct Network {
    links: SparseMatrix,
    /// Each row's conductance to the ground.
    grounding: Vec<f64>,
}

impl Network {
    fn new(coupling: &SparseMatrix, roots: &[f64]) -> Self {
        let links = SparseMatrix::from_rows((0..roots.len()).map(|row| {
            let entries = coupling.entries(row);
            entries.map(move |(to, value)| (to as u32, value * roots[row] * roots[to]))
        }));
        let mut network = Self {
            links,
            grounding: Vec::new(),
        };
        let to_ground = |(row, root): (usize, &f64)| {
            (root * root - network.link_sum(row)).max(MIN_GROUNDING * root * root)
        };
        network.grounding = roots.iter().enumerate().map(to_ground).collect();
        // Without a path to ground, rounding errors would blow up at the last level. Any row can be
        // grounded.
        let mut grounding = network.grounding.iter().zip(roots);
        if grounding.all(|(to_ground, root)| *to_ground <= NEGLIGIBLE_GROUNDING * root * root) {
            let heaviest = (0..roots.len()).max_by(|&a, &b| roots[a].total_cmp(&roots[b]));
            if let Some(row) = heaviest {
                network.grounding[row] = roots[row] * roots[row];
            }
        }
        network
    }

    fn link_sum(&self, row: usize) -> f64 {
        self.links.entries(row).map(|(_, link)| link).sum()
    }

    fn pivots(&self) -> Vec<f64> {
        let grounding = self.grounding.iter().enumerate();
        grounding
            .map(|(row, to_ground)| to_ground + self.link_sum(row))
            .collect()
    }

    /// Pairs each row with a strongly coupled free row, or else adds it to the group of its
    /// strongest neighbour. Rows whose links are weak relative to `weights` become singletons if
    /// `keeps_weak`, and get no group otherwise.
    fn pair(&self, weights: &[f64], keeps_weak: bool) -> Groups {
        let is_weak: Vec<bool> = (0..weights.len())
            .map(|row| self.link_sum(row) < WEAK_COUPLING * weights[row])
            .collect();
        let (mut labels, mut count) = (vec![ABSENT; weights.len()], 0);
        for row in 0..weights.len() {
            if labels[row] != ABSENT || is_weak[row] && !keeps_weak {
                continue;
            }
            let (mut strongest, mut partner) = ((row, 0.0), (row, 0.0));
            for (to, link) in self
                .links
                .entries(row)
                .filter(|&(to, _)| !is_weak[row] && (keeps_weak || !is_weak[to]))
            {
                if link > strongest.1 {
                    strongest = (to, link);
                }
                if link > partner.1 && labels[to] == ABSENT {
                    partner = (to, link);
                }
            }
            if partner.1 < strongest.1 / 2.0 {
                labels[row] = labels[strongest.0];
            } else if partner.0 != row || keeps_weak {
                (labels[row], labels[partner.0]) = (count, count);
                count += 1;
            }
        }
        Groups {
            labels,
            count: count as usize,
        }
    }

    /// Builds the network with one row for each group. Rows without a group become ground.
    fn merge(&self, groups: &Groups) -> Self {
        let (mut grounding, mut sums) = (vec![0.0; groups.count], vec![0.0; groups.count]);
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for members in groups.members().chunk_by(|a, b| a.0 == b.0) {
            for &(group, row) in members {
                grounding[group as usize] += self.grounding[row as usize];
                for (to, link) in self.links.entries(row as usize) {
                    match groups.labels[to] {
                        ABSENT => grounding[group as usize] += link,
                        other if other != group && link > 0.0 => {
                            if sums[other as usize] == 0.0 {
                                columns.push(other);
                            }
                            sums[other as usize] += link;
                        }
                        _ => {}
                    }
                }
            }
            let fresh = columns[values.len()..].iter();
            values.extend(fresh.map(|&other| std::mem::take(&mut sums[other as usize])));
            offsets.push(columns.len() as u32);
        }
        Self {
            links: SparseMatrix::new(offsets, columns, values),
            grounding,
        }
    }

    /// Scales this network to a unit diagonal, as the coarse level for rows with the pivots
    /// `finer`.
    fn level(&self, groups: &Groups, finer: &[f64]) -> CoarseLevel {
        let roots: Vec<f64> = self.pivots().into_iter().map(f64::sqrt).collect();
        let scaled = |row: usize| {
            let (entries, roots) = (self.links.entries(row), &roots);
            entries.map(move |(to, link)| (to as u32, link / (roots[row] * roots[to])))
        };
        let mut parents = vec![(ABSENT, 0.0); finer.len()];
        for (row, group) in groups.assigned() {
            parents[row] = (group as u32, finer[row].sqrt() / roots[group]);
        }
        let (members, share) = (groups.members(), |&(_, row): &(u32, u32)| {
            (row, parents[row as usize].1)
        });
        CoarseLevel {
            coupling: SparseMatrix::from_rows((0..roots.len()).map(scaled)),
            members: SparseMatrix::from_rows(
                members
                    .chunk_by(|a, b| a.0 == b.0)
                    .map(|rows| rows.iter().map(share)),
            ),
            parents,
        }
    }
}
