//! Personalised PageRank of one source by local push (Andersen, Chung and Lang 2006).
//!
//! Each node holds a residual, which is probability mass that has not been propagated yet. A push
//! settles the part that stops at the node and distributes the rest to its successors. The exact
//! scores always equal the settled mass, plus each residual times the personalised PageRank of its
//! node.

use crate::graph::Csr;
use crate::simd::prefetch;
use crate::{Control, Result};

/// The options of the top-k personalised PageRank.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The number of nodes to return for each source.
    pub k: usize,
    /// The probability of following an edge instead of returning to the source, which must be below
    /// 1.
    pub damping: f64,
    /// The residual that a node may keep per edge, as a fraction of the k-th score.
    pub tolerance: f64,
    /// The over-relaxation factor of a push. It must be 1, or in [1, 2) for an undirected graph.
    pub relaxation: f64,
    /// For an undirected graph, the fraction of the residual flowing in from its neighbours that is
    /// added to a node's score.
    pub incoming_share: f64,
}

/// The transition probabilities and degrees, which all sources share.
pub(super) struct Walk<'a> {
    pub graph: &'a Csr,
    /// The transition probability of each edge, or `None` for an unweighted graph.
    pub probabilities: Option<Vec<f64>>,
    /// For an undirected graph, each node's weighted degree divided by the `largest` weight.
    pub strengths: Option<Vec<f64>>,
    pub largest: f64,
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a Csr, directed: bool) -> Self {
        let (nodes, largest) = (0..graph.n_nodes(), graph.max_weight());
        let probabilities = graph.weights().map(|weights| {
            let of_row = |node: usize| {
                let row = &weights[graph.span(node)];
                let unit = row.iter().copied().fold(0.0, f64::max);
                let sum: f64 = row.iter().map(|weight| weight / unit).sum();
                row.iter().map(move |weight| weight / unit / sum)
            };
            nodes.clone().flat_map(of_row).collect()
        });
        let strength = |node: usize| {
            let row = graph.row(node);
            let sum = |weights: &[f64]| weights.iter().map(|weight| weight / largest).sum();
            row.weights
                .map_or(row.targets.len() as f64, sum)
                .max(f64::MIN_POSITIVE)
        };
        let strengths = (!directed).then(|| nodes.map(strength).collect());
        Self {
            graph,
            probabilities,
            strengths,
            largest,
        }
    }
}

/// The per-node state that a push along an edge reads and writes.
#[derive(Clone, Copy)]
struct Cell {
    residual: f64,
    /// The multiple of the threshold that the residual may reach. It grows with the degree, as the
    /// cost of a push does.
    threshold_factor: f32,
    is_seen: bool,
    is_queued: bool,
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

/// One thread's scratch space, which is reused for each source.
pub struct Pusher<'a> {
    walk: &'a Walk<'a>,
    options: &'a Options,
    source: u32,
    cells: Vec<Cell>,
    settled: Vec<f64>,
    seen: List,
    queue: List,
    round: Vec<u32>,
}

impl<'a> Pusher<'a> {
    pub fn new(walk: &'a Walk, options: &'a Options) -> Self {
        let n = walk.graph.n_nodes();
        // Whatever its degree, a hub may not hold a residual larger than the k-th score.
        let most = options.tolerance.recip() as f32;
        let cell = |node: usize| Cell {
            residual: 0.0,
            threshold_factor: (walk.graph.span(node).len().max(1) as f32).min(most),
            is_seen: false,
            is_queued: false,
        };
        Self {
            walk,
            options,
            source: 0,
            cells: (0..n).map(cell).collect(),
            settled: vec![0.0; n],
            seen: List::new(n),
            queue: List::new(n),
            round: Vec::new(),
        }
    }

    /// Resets the state, and puts all the mass on `source`.
    pub fn start(&mut self, source: u32) {
        for &node in self.seen.as_slice() {
            let cell = &mut self.cells[node as usize];
            (cell.residual, cell.is_seen, cell.is_queued) = (0.0, false, false);
            self.settled[node as usize] = 0.0;
        }
        (self.source, self.seen.len, self.queue.len) = (source, 0, 0);
        self.distribute(std::iter::once((source, 1.0)), 0.0);
    }

    /// Pushes until no residual exceeds `threshold` times its node's threshold factor.
    pub fn push_down_to(&mut self, threshold: f64, control: &Control) -> Result<()> {
        for &node in self.seen.as_slice() {
            self.cells[node as usize].enqueue_if_over(
                node,
                threshold,
                &mut self.queue.nodes,
                &mut self.queue.len,
            );
        }
        let mut round = std::mem::take(&mut self.round);
        while self.queue.len > 0 {
            control.check()?;
            round.clear();
            round.extend(self.queue.as_slice());
            self.queue.len = 0;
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

    /// The nodes that have received mass, starting with the source.
    pub fn seen(&self) -> &[u32] {
        self.seen.as_slice()
    }

    #[inline]
    pub fn residual(&self, node: usize) -> f64 {
        self.cells[node].residual
    }

    /// The mass settled at `node`, plus what its next push would settle.
    #[inline]
    pub fn score(&self, node: usize) -> f64 {
        self.settled[node] + (1.0 - self.options.damping) * self.residual(node)
    }

    #[inline]
    fn push(&mut self, node: u32, threshold: f64) {
        let (walk, cell) = (self.walk, &mut self.cells[node as usize]);
        let mass = self.options.relaxation * cell.residual;
        (cell.residual, cell.is_queued) = (cell.residual - mass, false);
        cell.enqueue_if_over(node, threshold, &mut self.queue.nodes, &mut self.queue.len);
        self.settled[node as usize] += (1.0 - self.options.damping) * mass;
        let (onward, span) = (self.options.damping * mass, walk.graph.span(node as usize));
        let targets = walk.graph.targets()[span.clone()].iter().copied();
        if span.is_empty() {
            self.distribute(std::iter::once((self.source, onward)), threshold);
        } else if let Some(probabilities) = &walk.probabilities {
            let shares = probabilities[span]
                .iter()
                .map(|probability| onward * probability);
            self.distribute(targets.zip(shares), threshold);
        } else {
            let share = onward / span.len() as f64;
            self.distribute(targets.map(|to| (to, share)), threshold);
        }
    }

    #[inline(always)]
    fn distribute(&mut self, shares: impl Iterator<Item = (u32, f64)>, threshold: f64) {
        let (cells, seen, queue) = (
            &mut self.cells[..],
            &mut self.seen.nodes[..],
            &mut self.queue.nodes[..],
        );
        let (mut n_seen, mut n_queued) = (self.seen.len, self.queue.len);
        for (node, share) in shares {
            let cell = &mut cells[node as usize];
            cell.residual += share;
            seen[n_seen] = node;
            n_seen += usize::from(!std::mem::replace(&mut cell.is_seen, true));
            cell.enqueue_if_over(node, threshold, queue, &mut n_queued);
        }
        (self.seen.len, self.queue.len) = (n_seen, n_queued);
    }
}

impl Cell {
    /// Whether a node is queued is unpredictable, so it is written either way to avoid a branch.
    #[inline(always)]
    fn enqueue_if_over(
        &mut self,
        node: u32,
        threshold: f64,
        queue: &mut [u32],
        n_queued: &mut usize,
    ) {
        let is_over = self.residual.abs() > threshold * f64::from(self.threshold_factor);
        let is_new = is_over & !self.is_queued;
        self.is_queued |= is_over;
        queue[*n_queued] = node;
        *n_queued += usize::from(is_new);
    }
}
