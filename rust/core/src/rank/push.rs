//! Personalised PageRank of one source by local push (Andersen, Chung and Lang 2006).
//!
//! Each node holds a residual: walkers that have arrived and not yet been followed. A push settles
//! those that stop there and hands the rest on. At any time the exact scores are what is settled,
//! plus each residual times the personalised PageRank of its node.

use super::related::{Options, Walk};
use crate::linalg::prefetch;
use crate::{Control, Result};

/// What an edge that leads to a node reads and writes.
#[derive(Clone, Copy)]
struct Cell {
    residual: f64,
    /// How many times the threshold it may hold: a push costs as much as the node has edges.
    allowance: f32,
    is_seen: bool,
    is_due: bool,
}

/// A list of distinct nodes that grows without a branch.
struct List {
    nodes: Vec<u32>,
    len: usize,
}

impl List {
    fn new(n_nodes: usize) -> Self {
        Self {
            nodes: vec![0; n_nodes + 1],
            len: 0,
        }
    }

    fn as_slice(&self) -> &[u32] {
        &self.nodes[..self.len]
    }
}

/// One thread's working space. It is reused from source to source.
pub struct Pusher<'a> {
    walk: &'a Walk<'a>,
    options: &'a Options,
    source: u32,
    cells: Vec<Cell>,
    settled: Vec<f64>,
    seen: List,
    due: List,
    round: Vec<u32>,
}

impl<'a> Pusher<'a> {
    pub fn new(walk: &'a Walk, options: &'a Options) -> Self {
        let n = walk.graph.n_nodes();
        // However many edges a hub has, it may not hold back more than the k-th score.
        let most = options.tolerance.recip() as f32;
        let cell = |node: usize| Cell {
            residual: 0.0,
            allowance: (walk.graph.span(node).len().max(1) as f32).min(most),
            is_seen: false,
            is_due: false,
        };
        Self {
            walk,
            options,
            source: 0,
            cells: (0..n).map(cell).collect(),
            settled: vec![0.0; n],
            seen: List::new(n),
            due: List::new(n),
            round: Vec::new(),
        }
    }

    /// Forgets the last source, and starts all walkers at this one.
    pub fn start(&mut self, source: u32) {
        for &node in self.seen.as_slice() {
            let cell = &mut self.cells[node as usize];
            (cell.residual, cell.is_seen, cell.is_due) = (0.0, false, false);
            self.settled[node as usize] = 0.0;
        }
        (self.source, self.seen.len, self.due.len) = (source, 0, 0);
        self.hand_on(std::iter::once((source, 1.0)), 0.0);
    }

    /// Pushes until no residual is larger than `threshold` times its node's allowance.
    pub fn push_down_to(&mut self, threshold: f64, control: &Control) -> Result<()> {
        for &node in self.seen.as_slice() {
            self.cells[node as usize].list_if_due(
                node,
                threshold,
                &mut self.due.nodes,
                &mut self.due.len,
            );
        }
        let mut round = std::mem::take(&mut self.round);
        while self.due.len > 0 {
            control.check()?;
            round.clear();
            round.extend(self.due.as_slice());
            self.due.len = 0;
            for (index, &node) in round.iter().enumerate() {
                if let Some(&later) = round.get(index + 2) {
                    let first = self.walk.graph.span(later as usize).start;
                    prefetch(self.walk.graph.targets(), first);
                }
                self.push(node, threshold);
            }
        }
        self.round = round;
        Ok(())
    }

    /// The nodes that walkers have come to, the source first.
    pub fn seen(&self) -> &[u32] {
        self.seen.as_slice()
    }

    #[inline]
    pub fn residual(&self, node: usize) -> f64 {
        self.cells[node].residual
    }

    /// What is settled at `node`, and what its next push would settle.
    #[inline]
    pub fn score(&self, node: usize) -> f64 {
        self.settled[node] + (1.0 - self.options.damping) * self.residual(node)
    }

    #[inline]
    fn push(&mut self, node: u32, threshold: f64) {
        let (walk, cell) = (self.walk, &mut self.cells[node as usize]);
        let mass = self.options.relaxation * cell.residual;
        (cell.residual, cell.is_due) = (cell.residual - mass, false);
        cell.list_if_due(node, threshold, &mut self.due.nodes, &mut self.due.len);
        self.settled[node as usize] += (1.0 - self.options.damping) * mass;
        let (onward, span) = (self.options.damping * mass, walk.graph.span(node as usize));
        let targets = walk.graph.targets()[span.clone()].iter().copied();
        if span.is_empty() {
            self.hand_on(std::iter::once((self.source, onward)), threshold);
        } else if let Some(chances) = &walk.chances {
            let shares = chances[span].iter().map(|chance| onward * chance);
            self.hand_on(targets.zip(shares), threshold);
        } else {
            let share = onward / span.len() as f64;
            self.hand_on(targets.map(|to| (to, share)), threshold);
        }
    }

    #[inline(always)]
    fn hand_on(&mut self, shares: impl Iterator<Item = (u32, f64)>, threshold: f64) {
        let (cells, seen, due) = (
            &mut self.cells[..],
            &mut self.seen.nodes[..],
            &mut self.due.nodes[..],
        );
        let (mut n_seen, mut n_due) = (self.seen.len, self.due.len);
        for (node, share) in shares {
            let cell = &mut cells[node as usize];
            cell.residual += share;
            seen[n_seen] = node;
            n_seen += usize::from(!std::mem::replace(&mut cell.is_seen, true));
            cell.list_if_due(node, threshold, due, &mut n_due);
        }
        (self.seen.len, self.due.len) = (n_seen, n_due);
    }
}

impl Cell {
    /// Whether a node becomes due cannot be predicted, so it is written down either way.
    #[inline(always)]
    fn list_if_due(&mut self, node: u32, threshold: f64, due: &mut [u32], n_due: &mut usize) {
        let is_over = self.residual.abs() > threshold * f64::from(self.allowance);
        let is_new = is_over & !self.is_due;
        self.is_due |= is_over;
        due[*n_due] = node;
        *n_due += usize::from(is_new);
    }
}
