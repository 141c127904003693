//! A beam search on a neighbour graph for the nodes nearest to a target, which need not be a node.

use crate::affinity::Points;
use crate::affinity::neighbors::Candidate;
use crate::graph::Csr;
use crate::linalg::Real;

/// Keeps the nearest nodes visited so far, and expands each of them once.
pub struct BeamSearch<'a, T> {
    points: &'a Points<'a, T>,
    /// The row of each node, or `None` if node indices are row indices.
    rows: Option<&'a [u32]>,
    links: &'a Csr,
    width: usize,
    /// The nodes sorted by distance, and whether each has been expanded.
    beam: Vec<(Candidate, bool)>,
    /// All entries before this one have been expanded.
    cursor: usize,
    visited: Vec<u32>,
    visited_bits: Vec<u64>,
}

impl<'a, T: Real> BeamSearch<'a, T> {
    /// Creates a search with a beam of `width` nodes.
    pub fn new(
        points: &'a Points<'a, T>,
        rows: Option<&'a [u32]>,
        links: &'a Csr,
        width: usize,
    ) -> Self {
        Self {
            points,
            rows,
            links,
            width,
            beam: Vec::with_capacity(width + 1),
            cursor: 0,
            visited: Vec::new(),
            visited_bits: vec![0; links.n_nodes().div_ceil(64)],
        }
    }

    /// Resets the search, in time that is independent of the size of the graph.
    pub fn restart(&mut self) {
        for node in self.visited.drain(..) {
            self.visited_bits[node as usize / 64] = 0;
        }
        self.beam.clear();
        self.cursor = 0;
    }

    /// The nodes nearest to the target so far, the nearest first.
    pub fn best(&self) -> impl ExactSizeIterator<Item = Candidate> {
        self.beam.iter().map(|entry| entry.0)
    }

    /// Searches from `starts` until every node in the beam has been expanded.
    pub fn walk<U: Real>(&mut self, starts: &[u32], target: &[U]) {
        self.points.set.vectorize(
            #[inline(always)]
            || {
                self.visit(starts, target);
                while let Some((candidate, is_followed)) = self.beam.get_mut(self.cursor) {
                    self.cursor += 1;
                    if !std::mem::replace(is_followed, true) {
                        let next = self.links.row(candidate.1 as usize).targets;
                        self.visit(next, target);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn visit<U: Real>(&mut self, nodes: &[u32], target: &[U]) {
        let (first, rows) = (self.visited.len(), self.rows);
        let row_of = |node: u32| rows.map_or(node, |rows| rows[node as usize]) as usize;
        for &node in nodes {
            let (word, bit) = (&mut self.visited_bits[node as usize / 64], 1 << (node % 64));
            if *word & bit == 0 {
                *word |= bit;
                self.visited.push(node);
                self.points.prefetch(row_of(node));
            }
        }
        for &node in &self.visited[first..] {
            let candidate = (self.points.squared_distance(row_of(node), target), node);
            if self.beam.len() < self.width || candidate < self.beam[self.width - 1].0 {
                let position = self.beam.partition_point(|entry| entry.0 < candidate);
                self.beam.insert(position, (candidate, false));
                self.beam.truncate(self.width);
                self.cursor = self.cursor.min(position);
            }
        }
    }
}
