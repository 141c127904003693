//! A best-first walk over a neighbour graph, towards a target that need not be on it.

use crate::affinity::Points;
use crate::affinity::neighbors::Candidate;
use crate::graph::Csr;
use crate::linalg::Real;

/// Keeps the best nodes that it has met, and goes on from each of them once.
pub struct Walker<'a, T> {
    points: &'a Points<'a, T>,
    /// The row of each node, unless it has the node's own number.
    rows: Option<&'a [u32]>,
    links: &'a Csr,
    width: usize,
    /// Sorted nodes, and whether their links have been followed.
    beam: Vec<(Candidate, bool)>,
    /// No entry before this one is waiting.
    cursor: usize,
    met: Vec<u32>,
    met_bits: Vec<u64>,
}

impl<'a, T: Real> Walker<'a, T> {
    /// A walker that keeps `width` nodes.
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
            met: Vec::new(),
            met_bits: vec![0; links.n_nodes().div_ceil(64)],
        }
    }

    /// Forgets the last walk, at a cost that does not grow with the graph.
    pub fn restart(&mut self) {
        for node in self.met.drain(..) {
            self.met_bits[node as usize / 64] = 0;
        }
        self.beam.clear();
        self.cursor = 0;
    }

    /// The nodes nearest to the target so far, the nearest first.
    pub fn best(&self) -> impl ExactSizeIterator<Item = Candidate> {
        self.beam.iter().map(|entry| entry.0)
    }

    /// Walks on from `starts` until no link of the best nodes leads to a better one.
    pub fn walk<U: Real>(&mut self, starts: &[u32], target: &[U]) {
        self.points.set.vectorize(
            #[inline(always)]
            || {
                self.meet(starts, target);
                while let Some((candidate, is_followed)) = self.beam.get_mut(self.cursor) {
                    self.cursor += 1;
                    if !std::mem::replace(is_followed, true) {
                        let next = self.links.row(candidate.1 as usize).targets;
                        self.meet(next, target);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn meet<U: Real>(&mut self, nodes: &[u32], target: &[U]) {
        let (first, rows) = (self.met.len(), self.rows);
        let row_of = |node: u32| rows.map_or(node, |rows| rows[node as usize]) as usize;
        for &node in nodes {
            let (word, bit) = (&mut self.met_bits[node as usize / 64], 1 << (node % 64));
            if *word & bit == 0 {
                *word |= bit;
                self.met.push(node);
                self.points.prefetch(row_of(node));
            }
        }
        for &node in &self.met[first..] {
            let candidate = (self.points.squared_distance(row_of(node), target), node);
            if self.beam.len() < self.width || candidate < self.beam[self.width - 1].0 {
                let place = self.beam.partition_point(|entry| entry.0 < candidate);
                self.beam.insert(place, (candidate, false));
                self.beam.truncate(self.width);
                self.cursor = self.cursor.min(place);
            }
        }
    }
}
