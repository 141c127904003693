//! Ever smaller copies of a system, in which strongly tied rows are one (Notay 2010).
//!
//! The matrix is read as a network of conductances. A coarse pivot is then a sum, so no digits
//! cancel however weak the ties between groups are.

use std::ops::RangeInclusive;

use super::sparse::{ABSENT, Coupling};
use crate::{Control, Result};

/// Within this range of roots no conductance leaves the range of floats.
const SAFE: RangeInclusive<f64> = 1e-100..=1e100;
/// The least share of a pivot that leads out, which keeps every coarse pivot positive.
const LEAST_EXIT: f64 = 1e-14;
/// A smaller share may be a rounding error.
const NO_EXIT: f64 = 1e-12;
/// A row whose links carry less than this share of its weight is left to itself.
const LOOSE: f64 = 0.2;

/// A coarser system, and the ways there and back.
pub struct Coarser {
    pub coupling: Coupling,
    /// For each of its rows, the finer rows that it stands for, and their shares.
    pub members: Coupling,
    /// For each finer row, the row that stands for it, or [`ABSENT`], and its share.
    pub parents: Vec<(u32, f64)>,
}

/// The levels below I - `coupling`, which nearly maps `roots` to zero. None if those are extreme.
pub fn coarsen(
    coupling: &Coupling,
    roots: &[f64],
    control: &Control,
) -> Result<Option<Vec<Coarser>>> {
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

    /// The rows of each group in turn.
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
    links: Coupling,
    /// Each row's conductance to the ground.
    exits: Vec<f64>,
}

impl Network {
    fn new(coupling: &Coupling, roots: &[f64]) -> Self {
        let links = Coupling::from_rows((0..roots.len()).map(|row| {
            let entries = coupling.entries(row);
            entries.map(move |(to, value)| (to as u32, value * roots[row] * roots[to]))
        }));
        let mut network = Self {
            links,
            exits: Vec::new(),
        };
        let exit = |(row, root): (usize, &f64)| {
            (root * root - network.tied(row)).max(LEAST_EXIT * root * root)
        };
        network.exits = roots.iter().enumerate().map(exit).collect();
        // With no way out, rounding errors would blow up in the last level. Any ground will do.
        let mut exits = network.exits.iter().zip(roots);
        if exits.all(|(exit, root)| *exit <= NO_EXIT * root * root) {
            let heaviest = (0..roots.len()).max_by(|&a, &b| roots[a].total_cmp(&roots[b]));
            if let Some(row) = heaviest {
                network.exits[row] = roots[row] * roots[row];
            }
        }
        network
    }

    fn tied(&self, row: usize) -> f64 {
        self.links.entries(row).map(|(_, link)| link).sum()
    }

    fn pivots(&self) -> Vec<f64> {
        let exits = self.exits.iter().enumerate();
        exits.map(|(row, exit)| exit + self.tied(row)).collect()
    }

    /// Pairs each row with a strongly tied one that is free, or else adds it to the group of its
    /// strongest. Rows that are loose for their `weights` stay alone if `keeps_loose`, or get no group.
    fn pair(&self, weights: &[f64], keeps_loose: bool) -> Groups {
        let is_loose: Vec<bool> = (0..weights.len())
            .map(|row| self.tied(row) < LOOSE * weights[row])
            .collect();
        let (mut labels, mut count) = (vec![ABSENT; weights.len()], 0);
        for row in 0..weights.len() {
            if labels[row] != ABSENT || is_loose[row] && !keeps_loose {
                continue;
            }
            let (mut strongest, mut partner) = ((row, 0.0), (row, 0.0));
            for (to, link) in self
                .links
                .entries(row)
                .filter(|&(to, _)| !is_loose[row] && (keeps_loose || !is_loose[to]))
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
            } else if partner.0 != row || keeps_loose {
                (labels[row], labels[partner.0]) = (count, count);
                count += 1;
            }
        }
        Groups {
            labels,
            count: count as usize,
        }
    }

    /// The network with a row for each group. Rows without one become ground.
    fn merge(&self, groups: &Groups) -> Self {
        let (mut exits, mut sums) = (vec![0.0; groups.count], vec![0.0; groups.count]);
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for members in groups.members().chunk_by(|a, b| a.0 == b.0) {
            for &(group, row) in members {
                exits[group as usize] += self.exits[row as usize];
                for (to, link) in self.links.entries(row as usize) {
                    match groups.labels[to] {
                        ABSENT => exits[group as usize] += link,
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
            links: Coupling::new(offsets, columns, values),
            exits,
        }
    }

    /// This network scaled to a unit diagonal, as the level below rows with `finer` pivots.
    fn level(&self, groups: &Groups, finer: &[f64]) -> Coarser {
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
        Coarser {
            coupling: Coupling::from_rows((0..roots.len()).map(scaled)),
            members: Coupling::from_rows(
                members
                    .chunk_by(|a, b| a.0 == b.0)
                    .map(|rows| rows.iter().map(share)),
            ),
            parents,
        }
    }
}
