//! Bridges: short edges that join the connected components of a neighbour graph, found by Borůvka's
//! algorithm.

use std::sync::Mutex;

use super::Points;
use super::exact::{Collector, sweep};
use super::neighbors::Candidate;
use crate::graph::DisjointSets;
use crate::linalg::Real;
use crate::{Control, Error, Result};

/// Repeatedly joins each component to the nearest row outside it, until the remaining components
/// are more than `max_distance` apart. `components` gives each row's component. Returns the joined
/// pairs of rows.
pub fn bridges<T: Real>(
    points: &Points<T>,
    components: &[u32],
    max_distance: f64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    let max_squared = (max_distance * points.unit()).powi(2);
    join_components(components, points.len(), &|groups, n_groups| {
        shortest_edges(points, groups, n_groups, max_squared, control)
    })
}

/// Returns each group's shortest outgoing edge, or [`NO_PAIR`] if its scaled squared length exceeds
/// `max_squared`.
pub(super) fn shortest_edges<T: Real>(
    points: &Points<T>,
    groups: Vec<u32>,
    n_groups: usize,
    max_squared: f64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    let shortest = (0..n_groups).map(|_| Mutex::new((max_squared, NO_PAIR)));
    let shortest_edges = ShortestEdges {
        groups,
        shortest: shortest.collect(),
        max_squared,
    };
    sweep(points, None, &shortest_edges, control)?;
    let pair = |edge: Mutex<(f64, [u32; 2])>| edge.into_inner().expect("never poisoned").1;
    Ok(shortest_edges.shortest.into_iter().map(pair).collect())
}

/// Takes each row's group and the number of groups, and returns each group's shortest outgoing edge
/// or [`NO_PAIR`].
type FindEdges<'a> = dyn Fn(Vec<u32>, usize) -> Result<Vec<[u32; 2]>> + 'a;

/// Merges groups of components along their shortest outgoing edges until none is found.
pub(super) fn join_components(
    components: &[u32],
    n_rows: usize,
    find_edges: &FindEdges,
) -> Result<Vec<[u32; 2]>> {
    if components.len() != n_rows
        || components
            .iter()
            .any(|&component| component as usize >= n_rows)
    {
        return Err(Error::invalid(
            "components",
            "must give each row a number below their count",
        ));
    }
    let n_components = components.iter().max().map_or(0, |&last| last as usize + 1);
    let mut joined = DisjointSets::new(n_components);
    let mut bridges = Vec::new();
    while bridges.len() + 1 < n_components {
        let group_of = |&component: &u32| joined.find(component as usize) as u32;
        let before = bridges.len();
        for pair in find_edges(components.iter().map(group_of).collect(), n_components)? {
            let component = |end: usize| components[pair[end] as usize] as usize;
            if pair != NO_PAIR && joined.join(component(0), component(1)) {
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

/// Collects each group's shortest outgoing edge.
struct ShortestEdges {
    groups: Vec<u32>,
    shortest: Vec<Mutex<(f64, [u32; 2])>>,
    max_squared: f64,
}

impl Collector for ShortestEdges {
    const STAGE: &'static str = "joining components";

    fn max_squared(&self) -> f64 {
        self.max_squared
    }

    fn groups(&self) -> Option<&[u32]> {
        Some(&self.groups)
    }

    fn offer(&self, row: u32, (squared, other): Candidate) -> f64 {
        let edge = (squared, [row.min(other), row.max(other)]);
        let group = self.groups[row as usize] as usize;
        let mut shortest = self.shortest[group].lock().expect("never poisoned");
        if edge < *shortest {
            *shortest = edge;
        }
        shortest.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_are_joined_until_only_distant_ones_remain() {
        let values = [0.0, 1.0, 3.0, 4.0, 9.0, 10.0, 12.0, 13.0, 100.0, 101.0];
        let points = Points::new(&values, 1).unwrap();
        let components = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4];
        let found = bridges(&points, &components, 10.0, &Control::default()).unwrap();
        assert_eq!(found, [[1, 2], [5, 6], [3, 4]]);
    }
}
