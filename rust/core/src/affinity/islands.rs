//! Bridges between the islands of a neighbour graph, by Borůvka's rounds.

use std::sync::Mutex;

use super::Points;
use super::exact::{Collector, sweep};
use super::neighbors::Candidate;
use crate::graph::DisjointSets;
use crate::linalg::Real;
use crate::{Control, Error, Result};

/// Pairs of rows that join each island to the nearest row outside it, again and again, until
/// every island that is left lies more than `far` from all others. `islands` holds each row's.
pub fn bridges<T: Real>(
    points: &Points<T>,
    islands: &[u32],
    far: f64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    let reach = (far * points.unit()).powi(2);
    join_islands(islands, points.len(), &|groups, n_groups| {
        exits(points, groups, n_groups, reach, control)
    })
}

/// Each group's shortest way out whose scaled square is within `reach`, or [`NO_PAIR`].
pub(super) fn exits<T: Real>(
    points: &Points<T>,
    groups: Vec<u32>,
    n_groups: usize,
    reach: f64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    let shortest = (0..n_groups).map(|_| Mutex::new((reach, NO_PAIR)));
    let exits = Exits {
        groups,
        shortest: shortest.collect(),
        reach,
    };
    sweep(points, None, &exits, control)?;
    let pair = |exit: Mutex<(f64, [u32; 2])>| exit.into_inner().expect("never poisoned").1;
    Ok(exits.shortest.into_iter().map(pair).collect())
}

/// From each row's group and the number of groups, each group's shortest way out, or [`NO_PAIR`].
type FindExits<'a> = dyn Fn(Vec<u32>, usize) -> Result<Vec<[u32; 2]>> + 'a;

/// Joins groups of islands by their exits until no more are found.
pub(super) fn join_islands(
    islands: &[u32],
    n_rows: usize,
    find_exits: &FindExits,
) -> Result<Vec<[u32; 2]>> {
    if islands.len() != n_rows || islands.iter().any(|&island| island as usize >= n_rows) {
        return Err(Error::invalid(
            "islands",
            "must give each row a number below their count",
        ));
    }
    let n_islands = islands.iter().max().map_or(0, |&last| last as usize + 1);
    let mut joined = DisjointSets::new(n_islands);
    let mut bridges = Vec::new();
    while bridges.len() + 1 < n_islands {
        let group_of = |&island: &u32| joined.find(island as usize) as u32;
        let before = bridges.len();
        for pair in find_exits(islands.iter().map(group_of).collect(), n_islands)? {
            let island = |end: usize| islands[pair[end] as usize] as usize;
            if pair != NO_PAIR && joined.join(island(0), island(1)) {
                bridges.push(pair);
            }
        }
        if bridges.len() == before {
            break;
        }
    }
    Ok(bridges)
}

pub(super) const NO_PAIR: [u32; 2] = [u32::MAX; 2];

/// Each group's shortest pair with one end outside it.
struct Exits {
    groups: Vec<u32>,
    shortest: Vec<Mutex<(f64, [u32; 2])>>,
    reach: f64,
}

impl Collector for Exits {
    const STAGE: &'static str = "joining islands";

    fn reach(&self) -> f64 {
        self.reach
    }

    fn groups(&self) -> Option<&[u32]> {
        Some(&self.groups)
    }

    fn offer(&self, row: u32, (squared, other): Candidate) -> f64 {
        let exit = (squared, [row.min(other), row.max(other)]);
        let group = self.groups[row as usize] as usize;
        let mut shortest = self.shortest[group].lock().expect("never poisoned");
        if exit < *shortest {
            *shortest = exit;
        }
        shortest.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn islands_are_joined_until_only_far_ones_are_left() {
        let values = [0.0, 1.0, 3.0, 4.0, 9.0, 10.0, 12.0, 13.0, 100.0, 101.0];
        let points = Points::new(&values, 1).unwrap();
        let islands = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4];
        let found = bridges(&points, &islands, 10.0, &Control::default()).unwrap();
        assert_eq!(found, [[1, 2], [5, 6], [3, 4]]);
    }
}
