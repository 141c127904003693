//! The Dirichlet energy, which measures how much values vary along the edges.

use rayon::prelude::*;

use crate::graph::Csr;
use crate::{Control, Error, Result};

const CHUNK_NODES: usize = 256;

/// Half the sum of w_ij |F_i - F_j|^2 over all stored entries; `values` holds one row per node.
pub fn energy(graph: &Csr, values: &[f64], n_columns: usize, control: &Control) -> Result<f64> {
    let n_nodes = graph.n_nodes();
    if n_nodes.checked_mul(n_columns) != Some(values.len()) {
        let problem = format!("must have one row for each of the {n_nodes} nodes");
        return Err(Error::invalid("values", problem));
    }
    let row = |node: usize| &values[node * n_columns..][..n_columns];
    let of_node = |node: usize| {
        let of_edge = |(to, weight): (usize, f64)| {
            let squares = row(node)
                .iter()
                .zip(row(to))
                .map(|(a, b)| (a - b) * (a - b));
            0.5 * weight * squares.sum::<f64>()
        };
        graph.row(node).iter().map(of_edge).sum::<f64>()
    };
    let of_chunk = |first: usize| {
        control.check()?;
        Ok((first..n_nodes.min(first + CHUNK_NODES)).map(of_node).sum())
    };
    let chunks = (0..n_nodes).into_par_iter().step_by(CHUNK_NODES);
    let sums: Vec<f64> = chunks.map(of_chunk).collect::<Result<_>>()?;
    Ok(sums.iter().fold(0.0, |total, sum| total + sum))
}
