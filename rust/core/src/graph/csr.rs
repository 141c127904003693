//! The validated adjacency matrix.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::Ordering;
use crate::simd::prefetch;
use crate::{Control, Error, Result};

/// The maximum number of nodes, and of stored entries, so that SciPy can view the arrays with
/// 32-bit indices.
pub const MAX_SIZE: usize = i32::MAX as usize;

/// A square matrix in compressed sparse rows (CSR). An undirected edge is stored in both
/// directions.
///
/// Kernels rely on these invariants. The offsets start at 0, never decrease, and end at the number
/// of entries. Each row's targets increase strictly and are below the number of nodes. Weights are
/// finite and positive, and are absent if all are 1.
#[derive(Debug, Clone)]
pub struct Csr {
    offsets: Vec<u32>,
    targets: Vec<u32>,
    weights: Option<Vec<f64>>,
    ordering: OnceLock<Ordering>,
}

impl PartialEq for Csr {
    fn eq(&self, other: &Self) -> bool {
        (&self.offsets, &self.targets, &self.weights)
            == (&other.offsets, &other.targets, &other.weights)
    }
}

/// The edges that leave one node.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    /// Their targets, in ascending order.
    pub targets: &'a [u32],
    /// Their weights, unless all in the graph are 1.
    pub weights: Option<&'a [f64]>,
}

impl<'a> Row<'a> {
    /// Each edge's target and weight.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = (usize, f64)> + 'a {
        let weight = move |slot: usize| self.weights.map_or(1.0, |weights| weights[slot]);
        (self.targets.iter().enumerate()).map(move |(slot, &to)| (to as usize, weight(slot)))
    }
}

impl Csr {
    /// Builds a graph from untrusted arrays, and checks every invariant.
    pub fn new(offsets: Vec<u32>, targets: Vec<u32>, weights: Option<Vec<f64>>) -> Result<Self> {
        let graph = Self::assemble(offsets, targets, weights);
        graph.validate()?;
        Ok(graph)
    }

    /// Builds a graph from arrays that already satisfy the invariants.
    pub(crate) fn trusted(offsets: Vec<u32>, targets: Vec<u32>, weights: Option<Vec<f64>>) -> Self {
        let graph = Self::assemble(offsets, targets, weights);
        debug_assert_eq!(graph.validate(), Ok(()));
        graph
    }

    /// Checks that a number of nodes or entries is at most [`MAX_SIZE`].
    pub fn check_size(what: &'static str, count: usize) -> Result<()> {
        if count > MAX_SIZE {
            let limit = MAX_SIZE;
            return Err(Error::TooLarge { what, count, limit });
        }
        Ok(())
    }

    /// The number of nodes.
    #[inline]
    pub fn n_nodes(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of stored entries.
    #[inline]
    pub fn n_entries(&self) -> usize {
        self.targets.len()
    }

    /// Where each row starts, and where the last ends.
    #[inline]
    pub fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    /// The targets of all rows.
    #[inline]
    pub fn targets(&self) -> &[u32] {
        &self.targets
    }

    /// The weights of all rows, unless all are 1.
    #[inline]
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// Where a node's edges lie among all entries.
    #[inline]
    pub fn span(&self, node: usize) -> Range<usize> {
        self.offsets[node] as usize..self.offsets[node + 1] as usize
    }

    /// The edges that leave `node`.
    #[inline]
    pub fn row(&self, node: usize) -> Row<'_> {
        Row {
            targets: &self.targets[self.span(node)],
            weights: self.weights().map(|weights| &weights[self.span(node)]),
        }
    }

    /// Prefetches the rows of the `upcoming` nodes, which the hardware cannot predict.
    #[inline(always)]
    pub fn look_ahead(&self, upcoming: &[u32]) {
        if let Some(&node) = upcoming.get(16) {
            prefetch(self.offsets(), node as usize);
        }
        if let Some(&node) = upcoming.get(8) {
            let Range { start, end } = self.span(node as usize);
            for entry in [start, start.midpoint(end), end.wrapping_sub(1)] {
                prefetch(self.targets(), entry);
                if let Some(weights) = self.weights() {
                    prefetch(weights, entry);
                }
            }
        }
    }

    /// Whether any node has an edge to itself.
    pub fn has_loops(&self) -> bool {
        // Without an early exit, this loop vectorises.
        let has_loop = |node: usize| {
            let targets = self.targets[self.span(node)].iter();
            targets.fold(false, |found, &to| found | (to == node as u32))
        };
        let nodes = (0..self.n_nodes()).into_par_iter();
        nodes.with_min_len(4096).any(has_loop)
    }

    /// The largest weight, or 1 without edges. Kernels divide by it, so the unit of the weights
    /// never matters.
    pub fn max_weight(&self) -> f64 {
        let largest = |weights: &[f64]| weights.iter().copied().fold(0.0, f64::max);
        self.weights().map_or(1.0, |weights| {
            let chunks = weights.par_chunks(1 << 16);
            chunks.map(largest).reduce(|| 0.0, f64::max)
        })
    }

    /// A cache-friendly order of the nodes. It is computed once, because that work is serial.
    pub(crate) fn ordering(&self, control: &Control) -> Result<&Ordering> {
        if let Some(ordering) = self.ordering.get() {
            return Ok(ordering);
        }
        let found = Ordering::new(&self.offsets, &self.targets, control)?;
        Ok(self.ordering.get_or_init(|| found))
    }

    fn assemble(offsets: Vec<u32>, targets: Vec<u32>, weights: Option<Vec<f64>>) -> Self {
        let is_unit = |all: &[f64]| all.len() == targets.len() && all.iter().all(|&w| w == 1.0);
        let weights = weights.filter(|weights| !is_unit(weights));
        Self {
            offsets,
            targets,
            weights,
            ordering: OnceLock::new(),
        }
    }

    fn validate(&self) -> Result<()> {
        let entries = self.n_entries();
        Self::check_size("stored edges", entries)?;
        Self::check_size("nodes", self.offsets.len().saturating_sub(1))?;
        let ends = (self.offsets.first(), self.offsets.last());
        if ends != (Some(&0), Some(&(entries as u32))) || !self.offsets.is_sorted() {
            let problem = format!("must rise from 0 to the number of entries, {entries}");
            return Err(Error::invalid("indptr", problem));
        }
        if let Some(weights) = self.weights().filter(|weights| weights.len() != entries) {
            let problem = format!("has {} values for {entries} entries", weights.len());
            return Err(Error::invalid("data", problem));
        }
        let nodes = (0..self.n_nodes()).into_par_iter().with_min_len(1024);
        let first_fault = nodes.find_map_first(|node| self.validate_row(node).err());
        first_fault.map_or(Ok(()), Err)
    }

    fn validate_row(&self, from: usize) -> Result<()> {
        let (row, n_nodes) = (self.row(from), self.n_nodes());
        let in_range = row.targets.last().is_none_or(|&to| (to as usize) < n_nodes);
        if !in_range || !row.targets.is_sorted_by(|a, b| a < b) {
            let problem = format!("of row {from} must rise strictly and stay below {n_nodes}");
            return Err(Error::invalid("indices", problem));
        }
        match row.iter().find(|&(_, w)| !(w > 0.0 && w.is_finite())) {
            Some((to, weight)) => Err(Error::InvalidWeight { from, to, weight }),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_arrays_are_refused() {
        assert!(Csr::new(vec![], vec![], None).is_err());
        assert!(Csr::new(vec![0, 2, 1], vec![0], None).is_err());
        assert!(Csr::new(vec![0, 1], vec![1], None).is_err());
        assert!(Csr::new(vec![0, 2, 2], vec![1, 1], None).is_err());
        assert!(Csr::new(vec![0, 1], vec![0], Some(vec![])).is_err());
    }

    #[test]
    fn a_bad_weight_is_named_with_its_edge() {
        let error = Csr::new(vec![0, 0, 1], vec![0], Some(vec![-0.5])).unwrap_err();
        assert!(error.to_string().starts_with("edge (1, 0) has weight -0.5"));
    }
}
