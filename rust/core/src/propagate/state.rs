//! The solver's state for a block of columns. A node is "settled" once its values are final, and
//! "open" until then.
//!
//! A node's row is stored as an average together with the logarithm of its total weight (its
//! "level"), so that scores can fall by any number of orders of magnitude without underflow.

use rayon::prelude::*;

use super::equations::Equations;
use crate::Result;
use crate::linalg::{Lanes, add_product};

/// Sources whose log ratio to the largest is below this are dropped, to avoid subnormal numbers in
/// the solver.
const NEGLIGIBLE_LEVEL: f64 = -60.0;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unreached,
    Open,
    /// Open, and visited by the current search.
    Visited,
    Settled,
}

pub struct BlockState<'a, const W: usize> {
    equations: &'a Equations<'a>,
    states: Vec<State>,
    /// The averages of a settled node, or the targets of an open one; lane 0 is 1.
    averages: Lanes<f64, W>,
    /// The logarithm of the total weight of a settled node, or of the source of an open one.
    levels: Vec<f64>,
    any_settled: bool,
}

impl<'a, const W: usize> BlockState<'a, W> {
    pub fn new(equations: &'a Equations, open: &[u32]) -> Self {
        let n_nodes = equations.inverse_pivots.len();
        let mut states = vec![State::Unreached; n_nodes];
        open.iter()
            .for_each(|&node| states[node as usize] = State::Open);
        Self {
            equations,
            states,
            averages: Lanes::zeros(n_nodes),
            levels: vec![f64::NEG_INFINITY; n_nodes],
            any_settled: false,
        }
    }

    pub fn averages(&self) -> &[[f64; W]] {
        &self.averages
    }

    pub fn into_levels(self) -> Vec<f64> {
        self.levels
    }

    pub fn is_open(&self, node: u32) -> bool {
        self.states[node as usize] == State::Open
    }

    /// Gives a node a source of the given logarithmic strength; an infinite one fixes it.
    pub fn label(&mut self, node: usize, targets: [f64; W], strength: f64) {
        if strength.is_finite() {
            (self.averages[node], self.levels[node]) = (targets, strength);
        } else {
            self.settle(node, &targets, 0.0);
        }
    }

    /// Fixes a node at the normalised `sums`, with a total weight of exp(`level`).
    pub fn settle(&mut self, node: usize, sums: &[f64; W], level: f64) {
        let scale = sums[0].max(f64::MIN_POSITIVE).recip();
        self.averages[node] = sums.map(|sum| (sum * scale).clamp(-1.0, 1.0));
        self.averages[node][0] = 1.0;
        (self.levels[node], self.states[node]) = (level, State::Settled);
        self.any_settled = true;
    }

    /// Sums what an open node receives from its own source and its settled neighbours. Returns the
    /// sums and the logarithm of their scale.
    pub fn inflow(&self, node: usize) -> ([f64; W], f64) {
        let (mut sums, mut level) = (self.averages[node], self.levels[node]);
        if !self.any_settled {
            return (sums, level);
        }
        let log_gain = self.equations.gain.ln();
        for (from, weight) in self.equations.operator.graph.row(node).iter() {
            if self.states[from] == State::Settled {
                let other = self.levels[from] + weight.ln() + log_gain;
                let share = [(-(other - level).abs()).exp(); W];
                sums = if other > level {
                    add_product(self.averages[from], share, sums)
                } else {
                    add_product(sums, share, self.averages[from])
                };
                level = level.max(other);
            }
        }
        (sums, level)
    }

    /// Returns the right-hand side of the scaled system on `nodes`, and the logarithm of its scale.
    pub fn sources(&self, nodes: &[u32]) -> Result<(Lanes<f64, W>, f64)> {
        let mut sources = Lanes::zeros(nodes.len());
        let mut levels = vec![f64::NEG_INFINITY; nodes.len()];
        let rows = (&mut *sources, &mut levels, nodes).into_par_iter();
        rows.with_min_len(1024)
            .try_for_each(|(source, level, &node)| {
                let (sums, unit) = self.inflow(node as usize);
                if unit.is_finite() {
                    (*source, *level) = (sums, unit + self.equations.log_row_scale(node as usize));
                    self.equations.control.check()?;
                }
                Ok(())
            })?;
        let top = levels.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (source, level) in sources
            .iter_mut()
            .zip(levels)
            .filter(|(_, level)| level.is_finite())
        {
            let share = if level - top < NEGLIGIBLE_LEVEL {
                0.0
            } else {
                (level - top).exp()
            };
            *source = source.map(|sum| sum * share);
        }
        Ok((sources, top))
    }

    /// Returns those of `nodes` that are open and have a source or a settled neighbour.
    pub fn frontier(&self, nodes: &[u32]) -> Vec<u32> {
        let graph = self.equations.operator.graph;
        let is_fed = |node: usize| {
            let is_settled = |&from: &u32| self.states[from as usize] == State::Settled;
            self.levels[node].is_finite() || graph.row(node).targets.iter().any(is_settled)
        };
        (nodes
            .iter()
            .copied()
            .filter(|&node| self.is_open(node) && is_fed(node as usize)))
        .collect()
    }

    /// Returns the open nodes within `hops` of the open `seeds`, and the position at which the
    /// outermost, unexpanded ones start.
    pub fn neighborhood(&mut self, seeds: &[u32], hops: usize) -> Result<(Vec<u32>, usize)> {
        let reverse = &self.equations.operator.reverse;
        let mut found = seeds.to_vec();
        seeds
            .iter()
            .for_each(|&node| self.states[node as usize] = State::Visited);
        let (mut head, mut depth) = (0, 0);
        while head < found.len() && depth < hops {
            let ring_end = found.len();
            while head < ring_end {
                self.equations.control.check()?;
                for &next in reverse.row(found[head] as usize).targets {
                    if self.is_open(next) {
                        self.states[next as usize] = State::Visited;
                        found.push(next);
                    }
                }
                head += 1;
            }
            depth += 1;
        }
        found
            .iter()
            .for_each(|&node| self.states[node as usize] = State::Open);
        Ok((found, head))
    }
}
