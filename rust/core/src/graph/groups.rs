//! The quotient graph of groups of nodes, and the neighbour averaging that maps results back to the
//! nodes.

use rayon::prelude::*;

use super::sort::{Band, concatenate};
use super::{Buckets, Csr};
use crate::simd::{InstructionSet, prefetch};
use crate::{Control, Error, Result};

const GROUPS_PER_TASK: usize = 64;
const ROWS_PER_TASK: usize = 512;
/// The rows of a table are prefetched this many edges before they are needed.
const LOOK_AHEAD: usize = 32;
const LANES: usize = 16;

/// Builds the graph with one node for each group. Edges within a group are summed into its
/// self-loop.
pub fn quotient(graph: &Csr, groups: &[u32], control: &Control) -> Result<Csr> {
    if groups.len() != graph.n_nodes() || groups.iter().any(|&g| g as usize >= groups.len()) {
        return Err(Error::invalid("groups", "must give each node a position"));
    }
    let count = groups.iter().max().map_or(0, |&last| last as usize + 1);
    let pairs = || (groups.par_iter().enumerate()).map(|(node, &group)| (group, node as u32));
    let members = Buckets::group(count, pairs);
    let band_from = |first: usize| {
        let (mut band, mut nodes, mut edges) = (Band::default(), Vec::new(), Vec::new());
        for group in first..count.min(first + GROUPS_PER_TASK) {
            members.read(group, &mut nodes);
            edges_of_group(graph, groups, &nodes, &mut edges);
            let before = band.targets.len();
            for alike in edges.chunk_by(|a, b| a.0 == b.0) {
                band.targets.push(alike[0].0);
                band.weights.push(alike.iter().map(|edge| edge.1).sum());
            }
            band.lengths.push((band.targets.len() - before) as u32);
        }
        control.check().map(|()| band)
    };
    let firsts = (0..count).into_par_iter().step_by(GROUPS_PER_TASK);
    let (offsets, targets, weights) =
        concatenate(&firsts.map(band_from).collect::<Result<Vec<_>>>()?)?;
    Csr::new(offsets, targets, weights)
}

/// Replaces `edges` by the edges of a group's `nodes`, sorted by target group.
fn edges_of_group(graph: &Csr, groups: &[u32], nodes: &[u32], edges: &mut Vec<(u32, f64)>) {
    edges.clear();
    let Some(own) = nodes.first().map(|&node| groups[node as usize]) else {
        return;
    };
    for &node in nodes {
        prefetch(graph.targets(), graph.span(node as usize).start);
        prefetch(
            graph.weights().unwrap_or_default(),
            graph.span(node as usize).start,
        );
    }
    for &node in nodes {
        edges.extend((graph.row(node as usize).iter()).map(|(to, weight)| (groups[to], weight)));
    }
    // Most edges stay inside, and need no sorting.
    let inside: f64 = (edges.iter().filter(|edge| edge.0 == own).map(|edge| edge.1)).sum();
    edges.retain(|edge| edge.0 != own);
    edges.extend((inside > 0.0).then_some((own, inside)));
    edges.sort_unstable_by_key(|edge| edge.0);
}

/// For each node, the weighted mean of its neighbours' rows of `table`, or its own if it has none.
pub fn neighbor_means(graph: &Csr, table: &[f32], control: &Control) -> Result<Vec<f32>> {
    if table.is_empty() || !table.len().is_multiple_of(graph.n_nodes()) {
        return Err(Error::invalid("table", "must have a row for each node"));
    }
    let (width, mut means) = (table.len() / graph.n_nodes(), vec![0.0; table.len()]);
    let tasks = means.par_chunks_mut(ROWS_PER_TASK * width).enumerate();
    tasks.try_for_each(|(task, means)| {
        InstructionSet::detect().vectorize(
            #[inline(always)]
            || {
                for (node, mean) in (task * ROWS_PER_TASK..).zip(means.chunks_mut(width)) {
                    mean_of_neighbors(graph, node, table, mean);
                }
            },
        );
        control.check()
    })?;
    Ok(means)
}

#[inline(always)]
fn mean_of_neighbors(graph: &Csr, node: usize, table: &[f32], mean: &mut [f32]) {
    let (row, width) = (graph.row(node), mean.len());
    if row.targets.is_empty() {
        return mean.copy_from_slice(&table[node * width..][..width]);
    }
    let unit = row.iter().map(|(_, weight)| weight).sum::<f64>().recip();
    for (first, part) in (0..).step_by(LANES).zip(mean.chunks_mut(LANES)) {
        let mut sums = [0.0; LANES];
        for (entry, (to, weight)) in graph.span(node).zip(row.iter()) {
            if let Some(&later) = graph.targets().get(entry + LOOK_AHEAD) {
                prefetch(table, later as usize * width + first);
                prefetch(table, later as usize * width + first + LANES - 1);
            }
            let (values, share) = (
                vector_at(&table[to * width + first..]),
                (weight * unit) as f32,
            );
            (0..LANES).for_each(|lane| sums[lane] += share * values[lane]);
        }
        part.copy_from_slice(&sums[..part.len()]);
    }
}

/// Reading past the end of a row keeps the sums in one register, whatever the width.
#[inline(always)]
fn vector_at(values: &[f32]) -> [f32; LANES] {
    match values.first_chunk() {
        Some(&whole) => whole,
        None => padded(values),
    }
}

#[cold]
fn padded(values: &[f32]) -> [f32; LANES] {
    std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(0.0))
}

/// Returns each node's weighted degree, divided by the largest weight so that it cannot overflow.
pub fn relative_degrees(graph: &Csr) -> Vec<f64> {
    let largest = graph.max_weight();
    let degree = |node| graph.row(node).iter().map(|edge| edge.1 / largest).sum();
    let nodes = (0..graph.n_nodes()).into_par_iter();
    nodes.with_min_len(ROWS_PER_TASK).map(degree).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The path 0 - 1 - 2 with the weights 1 and 3, and a node without edges.
    fn path() -> Csr {
        let weights = Some(vec![1.0, 1.0, 3.0, 3.0]);
        Csr::new(vec![0, 1, 3, 4, 4], vec![1, 0, 2, 1], weights).unwrap()
    }

    #[test]
    fn a_group_keeps_the_weight_of_its_nodes() {
        let found = quotient(&path(), &[1, 0, 0, 2], &Control::default()).unwrap();
        let expected = Csr::new(vec![0, 2, 3, 3], vec![0, 1, 0], Some(vec![6.0, 1.0, 1.0]));
        assert_eq!(Ok(found), expected);
    }

    #[test]
    fn a_node_gets_its_neighbours_mean_unless_it_is_isolated() {
        let means = neighbor_means(&path(), &[4.0, 1.0, 8.0, 5.0], &Control::default());
        assert_eq!(means, Ok(vec![1.0, 7.0, 1.0, 5.0]));
    }
}
