//! Nearest neighbours, epsilon graphs and bridges for sparse rows.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::inverted::{InvertedIndex, Query};
use super::rows::SparseRows;
use crate::affinity::Neighbors;
use crate::affinity::bridges::{NO_PAIR, join_components};
use crate::affinity::epsilon::{graph_of_rows, too_many_edges};
use crate::affinity::neighbors::{Candidate, NO_NEIGHBOR, check_k, insert};
use crate::graph::{Csr, MAX_SIZE};
use crate::{Control, Result};

/// Finds the `k` nearest indexed rows to each of `queries`, or by default to each indexed row,
/// excluding itself.
pub fn exact_neighbors(
    index: &InvertedIndex,
    queries: Option<&SparseRows>,
    k: usize,
    control: &Control,
) -> Result<Neighbors> {
    let own = queries.is_none();
    check_k(k, index.rows.len().saturating_sub(usize::from(own)))?;
    let queries = queries.unwrap_or(&index.rows);
    let mut entries = vec![NO_NEIGHBOR; queries.len() * k];
    control.begin("finding neighbours", queries.len());
    let lists = entries.par_chunks_mut(k).enumerate();
    lists.try_for_each_init(Finder::default, |finder, (row, list)| {
        let query = index.query(queries.row(row));
        let admits = |other: u32| !own || other as usize != row;
        finder.fill(list, index, query, f64::INFINITY, &admits);
        for entry in list {
            entry.0 = entry.0.sqrt() / query.unit;
        }
        control.advance(1)
    })?;
    let (distances, indices) = entries.into_iter().unzip();
    Ok(Neighbors {
        k,
        indices,
        distances,
    })
}

/// Builds the graph of all pairs at most `epsilon` apart, and fails if it has more than
/// `max_entries` entries.
pub fn epsilon_graph(
    index: &InvertedIndex,
    epsilon: f64,
    max_entries: usize,
    control: &Control,
) -> Result<Csr> {
    let (max_squared, max_entries) = ((epsilon * index.unit).powi(2), max_entries.min(MAX_SIZE));
    let n_entries = AtomicUsize::new(0);
    control.begin("finding close pairs", index.rows.len());
    let queries = (0..index.rows.len()).into_par_iter();
    let rows = queries.map_init(Vec::new, |cosines, row| {
        let query = index.query(index.rows.row(row));
        let is_close = |other| index.squared_distance(query, other).sqrt() / index.unit <= epsilon;
        let mut targets = Vec::new();
        index.scan(query, cosines, max_squared, &mut |other, _, most| {
            if other as usize != row && (most < max_squared || is_close(other)) {
                targets.push(other);
            }
            max_squared
        });
        if n_entries.fetch_add(targets.len(), Relaxed) + targets.len() > max_entries {
            return Err(too_many_edges(max_entries));
        }
        control.advance(1).map(|()| targets)
    });
    Ok(graph_of_rows(&rows.collect::<Result<Vec<_>>>()?))
}

/// The sparse form of [`bridges`](crate::affinity::bridges).
pub fn bridges(
    index: &InvertedIndex,
    components: &[u32],
    max_distance: f64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    let max_squared = (max_distance * index.unit).powi(2);
    join_components(components, index.rows.len(), &|groups, n_groups| {
        let mut sizes = vec![0_usize; n_groups];
        groups.iter().for_each(|&group| sizes[group as usize] += 1);
        // The largest group is skipped, because the other groups find every bridge to it.
        let largest = (0..n_groups).max_by_key(|&group| sizes[group]);
        let mut nearest = vec![NO_NEIGHBOR; groups.len()];
        control.begin("joining components", groups.len());
        let lists = nearest.par_chunks_mut(1).enumerate().zip(&groups);
        lists.try_for_each_init(Finder::default, |finder, ((row, list), &group)| {
            if Some(group as usize) != largest {
                let query = index.query(index.rows.row(row));
                finder.fill(list, index, query, max_squared, &|other| {
                    groups[other as usize] != group
                });
            }
            control.advance(1)
        })?;
        let mut shortest = vec![(f64::INFINITY, NO_PAIR); n_groups];
        for ((row, (squared, other)), &group) in (0_u32..).zip(nearest).zip(&groups) {
            let edge = (squared, [row.min(other), row.max(other)]);
            if other != NO_NEIGHBOR.1 && edge < shortest[group as usize] {
                shortest[group as usize] = edge;
            }
        }
        Ok(shortest.into_iter().map(|edge| edge.1).collect())
    })
}

/// One thread's scratch space.
#[derive(Default)]
struct Finder {
    cosines: Vec<f32>,
    /// Rows that may belong in the list, each with a lower bound on its squared distance.
    pending: Vec<Candidate>,
}

impl Finder {
    /// Fills `list` with the nearest rows within `max_squared` for which `admits` is true.
    fn fill(
        &mut self,
        list: &mut [Candidate],
        index: &InvertedIndex,
        query: Query,
        max_squared: f64,
        admits: &dyn Fn(u32) -> bool,
    ) {
        let last = list.len() - 1;
        list.fill((max_squared, NO_NEIGHBOR.1));
        self.pending.clear();
        index.scan(
            query,
            &mut self.cosines,
            max_squared,
            &mut |row, least, most| {
                if (least, row) < list[last] && admits(row) {
                    self.pending.push((least, row));
                    insert(list, (most, row));
                }
                list[last].0
            },
        );
        let worst = list[last];
        list.fill((max_squared, NO_NEIGHBOR.1));
        for &candidate in &self.pending {
            if candidate <= worst && candidate < list[last] {
                insert(
                    list,
                    (index.squared_distance(query, candidate.1), candidate.1),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::affinity::Points;
    use crate::affinity::testing::{by_brute_force, config, lattice};

    proptest! {
        #![proptest_config(config(24))]

        #[test]
        fn ties_and_duplicates_rank_as_by_brute_force(
            n in 2_usize..200, dimension in 1_usize..30, k in 1_usize..20, seed: u64,
        ) {
            let (mut dense, k) = (lattice(n, dimension, seed), k.min(n - 1));
            let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
            for (row, cells) in dense.chunks_mut(dimension).enumerate() {
                for (column, cell) in cells.iter_mut().enumerate() {
                    // Later columns are rarer, so that both kinds of column occur.
                    if row % (column + 1) != 0 {
                        *cell = 0.0;
                    } else if *cell != 0.0 {
                        columns.push(column as u32);
                        values.push(f64::from(*cell));
                    }
                }
                offsets.push(columns.len() as u32);
            }
            let points = SparseRows::new(&offsets, &columns, &values).unwrap();
            let control = Control::default();
            let index = InvertedIndex::new(points, false, &control).unwrap();
            let found = exact_neighbors(&index, None, k, &control).unwrap();
            let expected = by_brute_force(&Points::new(&dense, dimension).unwrap(), None, k);
            prop_assert_eq!(found.indices, expected);
        }
    }
}
