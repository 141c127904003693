//! Builds a graph from a function that lists each row, in parallel and in place.

use rayon::prelude::*;

use super::Csr;
use crate::Result;

const ROWS_PER_TASK: usize = 256;

/// `list` appends a node's `degree` edges in any order. Its second argument is scratch space.
pub(crate) fn from_rows_of(
    n_nodes: usize,
    degree: impl Fn(usize) -> usize + Sync,
    list: impl Fn(usize, &mut Vec<u32>, &mut Vec<(u32, f64)>) + Sync,
) -> Result<Csr> {
    let nodes = (0..n_nodes).into_par_iter().with_min_len(ROWS_PER_TASK);
    let (mut offsets, mut total) = (vec![0], 0);
    for degree in nodes.map(&degree).collect::<Vec<_>>() {
        total += degree;
        offsets.push(total as u32);
    }
    Csr::check_size("stored edges", total)?;
    let (mut targets, mut weights) = (vec![0; total], vec![0.0; total]);
    let mut rest = (&mut targets[..], &mut weights[..]);
    let task_from = |first: usize| {
        let nodes = first..n_nodes.min(first + ROWS_PER_TASK);
        let span = ..(offsets[nodes.end] - offsets[first]) as usize;
        Some((
            nodes,
            rest.0.split_off_mut(span)?,
            rest.1.split_off_mut(span)?,
        ))
    };
    let tasks: Vec<_> = (0..n_nodes)
        .step_by(ROWS_PER_TASK)
        .filter_map(task_from)
        .collect();
    tasks.into_par_iter().for_each(|(nodes, targets, weights)| {
        let (mut scratch, mut edges) = (Vec::new(), Vec::with_capacity(targets.len()));
        for node in nodes {
            let start = edges.len();
            list(node, &mut scratch, &mut edges);
            edges[start..].sort_unstable_by_key(|edge| edge.0);
        }
        for ((target, weight), edge) in targets.iter_mut().zip(weights).zip(edges) {
            (*target, *weight) = edge;
        }
    });
    Csr::new(offsets, targets, Some(weights))
}
