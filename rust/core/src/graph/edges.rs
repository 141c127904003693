//! Builds graphs from edge lists. The result never depends on the order of the edges.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;

use super::Csr;
use super::sort::{Band, Entry, Source, Value, concatenate, sort_into_rows};
use crate::{Control, Error, Result};

/// Edges in any order, perhaps repeated, and not yet checked.
#[derive(Debug, Clone, Copy)]
pub struct Edges<'a> {
    /// The number of nodes, with or without edges.
    pub n_nodes: usize,
    /// Where each edge starts.
    pub sources: &'a [u32],
    /// Where each edge ends.
    pub targets: &'a [u32],
    /// Each edge's weight, if they have any.
    pub weights: Option<&'a [f64]>,
    /// Whether the edges are directed.
    pub directed: bool,
}

/// Builds the graph of `edges`.
///
/// A repeated edge counts once without weights, and its weights are summed otherwise. If every
/// undirected edge is also listed in reverse with the same weight, each such pair counts once.
/// Edges of weight 0 are dropped. A self-loop is stored once.
pub fn from_edges(edges: &Edges, control: &Control) -> Result<Csr> {
    edges.validate()?;
    let bands = match edges.weights {
        None => edges.sort(|_| Some([(); 2]), |_| (), control),
        Some(weights) => edges.add_up(weights, control),
    }?;
    match concatenate(&bands)? {
        (offsets, targets, None) => Ok(Csr::trusted(offsets, targets, None)),
        // A sum may have overflowed.
        (offsets, targets, weights) => Csr::new(offsets, targets, weights),
    }
}

/// Builds a graph from CSR arrays that may be unsorted and may contain zeros. Duplicates are
/// summed.
pub fn from_rows(
    offsets: &[u32],
    targets: &[u32],
    weights: &[f64],
    control: &Control,
) -> Result<Csr> {
    match Csr::new(offsets.to_vec(), targets.to_vec(), Some(weights.to_vec())) {
        Err(
            Error::InvalidArgument {
                name: "indices", ..
            }
            | Error::InvalidWeight { .. },
        ) => {}
        outcome => return outcome,
    }
    // The offsets are valid, because they are checked before the rows.
    let mut sources = Vec::with_capacity(targets.len());
    for (row, &end) in offsets[1..].iter().enumerate() {
        sources.resize(end as usize, row as u32);
    }
    let edges = Edges {
        n_nodes: offsets.len() - 1,
        sources: &sources,
        targets,
        weights: Some(weights),
        directed: true,
    };
    from_edges(&edges, control)
}

impl Edges<'_> {
    fn validate(&self) -> Result<()> {
        let (n_nodes, n_edges) = (self.n_nodes, self.sources.len());
        Csr::check_size("nodes", n_nodes)?;
        let n_weights = self.weights.map_or(n_edges, <[f64]>::len);
        for (name, length) in [("target", self.targets.len()), ("weight", n_weights)] {
            if length != n_edges {
                let problem = format!("has {length} values, but source has {n_edges}");
                return Err(Error::invalid(name, problem));
            }
        }
        let chunks = (self.sources.par_chunks(1 << 16)).chain(self.targets.par_chunks(1 << 16));
        let highest = chunks
            .map(|ends| ends.iter().fold(0, |a, &b| a.max(b)))
            .max();
        if let Some(node) = highest.filter(|&node| node as usize >= n_nodes) {
            let problem = format!("hold {node}, but must stay below {n_nodes}");
            return Err(Error::invalid("indices", problem));
        }
        let weights = self.weights.unwrap_or_default();
        let is_bad = |weight: &f64| !(0.0..f64::INFINITY).contains(weight);
        match weights
            .par_iter()
            .with_min_len(1 << 16)
            .position_first(is_bad)
        {
            None => Ok(()),
            Some(edge) => Err(Error::InvalidWeight {
                from: self.sources[edge] as usize,
                to: self.targets[edge] as usize,
                weight: weights[edge],
            }),
        }
    }

    /// Builds the rows, summing the weights of repeated edges.
    fn add_up(&self, weights: &[f64], control: &Control) -> Result<Vec<Band>> {
        // The sign records the direction in which an edge was listed.
        let both_ways = |edge: usize| Some(weights[edge]).filter(|&w| w > 0.0).map(|w| [w, -w]);
        let all_mirrored = AtomicBool::new(true);
        // A mirrored edge's weight depends on whether all edges are mirrored. A negative sign marks
        // it until that is known.
        let merge = |listings: &mut [Entry<f64>]| {
            // Sorting makes the rounding independent of the input order.
            listings.sort_unstable_by(|a, b| a.value.abs().total_cmp(&b.value.abs()));
            let sizes = listings.iter().map(|listing| listing.value.abs());
            if is_mirrored(listings) {
                return -sizes.step_by(2).sum::<f64>();
            }
            if all_mirrored.load(Relaxed) && listings[0].row != listings[0].target {
                all_mirrored.store(false, Relaxed);
            }
            sizes.sum()
        };
        let mut bands = self.sort(both_ways, merge, control)?;
        let factor = if all_mirrored.into_inner() {
            -1.0
        } else {
            -2.0
        };
        bands.par_iter_mut().for_each(|band| {
            for weight in band.weights.iter_mut().filter(|weight| **weight < 0.0) {
                *weight *= factor;
            }
        });
        Ok(bands)
    }

    /// `values` returns an edge's values for the listed and the reverse direction, or `None` to
    /// drop it.
    fn sort<V: Value>(
        &self,
        values: impl Fn(usize) -> Option<[V; 2]> + Sync,
        merge: impl Fn(&mut [Entry<V>]) -> V + Sync,
        control: &Control,
    ) -> Result<Vec<Band>> {
        let entry = |row, target, value| Entry { row, target, value };
        let list = |edges: Range<usize>, entries: &mut Vec<Entry<V>>| {
            for edge in edges {
                let (from, to) = (self.sources[edge], self.targets[edge]);
                if let Some([listed, mirrored]) = values(edge) {
                    entries.push(entry(from, to, listed));
                    if !self.directed && from != to {
                        entries.push(entry(to, from, mirrored));
                    }
                }
            }
        };
        let source = Source {
            n_nodes: self.n_nodes,
            n_items: self.sources.len(),
            targets_rise: false,
            list,
        };
        sort_into_rows(source, merge, control)
    }
}

/// Whether an edge's listings, sorted by absolute value, contain each weight equally often in both
/// directions.
fn is_mirrored(listings: &[Entry<f64>]) -> bool {
    listings
        .chunk_by(|a, b| a.value.abs() == b.value.abs())
        .all(|same| 2 * same.iter().filter(|one| one.value < 0.0).count() == same.len())
}
