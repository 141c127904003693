//! Clamped propagation and label spreading, which both give each node a weighted average of the
//! targets.
//!
//! Lane 0 of every block solves for the indicator of the labelled nodes. That is the sum of the
//! weights, so it normalises the other lanes and sets the scale of their errors.

use std::ops::Range;

use rayon::prelude::*;

use super::equations::Equations;
use super::rescaling::RescalingSolver;
use super::state::BlockState;
use super::{Labels, MAX_LANES, Operator, Options, Solution};
use crate::linalg::{ABSENT, SparseMatrix};
use crate::{Control, Result};

/// One problem for clamped propagation or label spreading.
pub struct Averaging<'a> {
    equations: Equations<'a>,
    labels: Labels<'a>,
    /// The logarithm of each labelled node's source strength, which is infinite if the node is
    /// fixed.
    strengths: Vec<f64>,
}

/// Maps a column's targets to [-1, 1] and back.
#[derive(Clone, Copy)]
struct ColumnScale {
    centre: f64,
    radius: f64,
    bounds: (f64, f64),
}

impl<'a> Averaging<'a> {
    pub fn clamp(
        operator: &'a Operator,
        labels: Labels<'a>,
        mu: Option<&[f64]>,
        options: &'a Options,
        control: &'a Control,
    ) -> Self {
        let mut equations = Equations::laplacian(operator, options, control);
        let mut strengths = vec![f64::INFINITY; labels.nodes.len()];
        for ((&node, &mu), strength) in
            (labels.nodes.iter().zip(mu.unwrap_or_default())).zip(&mut strengths)
        {
            let pivot = operator.roots[node as usize][0].hypot(mu.sqrt());
            (equations.inverse_pivots[node as usize], *strength) = (pivot.recip(), mu.ln());
        }
        Self {
            equations,
            labels,
            strengths,
        }
    }

    /// With F = D^1/2 x the system is (D - alpha W) x = D^1/2 Y, and a row's factor cancels.
    pub fn spreading(
        operator: &'a Operator,
        labels: Labels<'a>,
        alpha: f64,
        options: &'a Options,
        control: &'a Control,
    ) -> Self {
        let or_unit = |root: f64| if root > 0.0 { root } else { operator.unit_root };
        let mut equations = Equations::laplacian(operator, options, control);
        equations.gain = alpha;
        for (inverse, &[others, own]) in equations.inverse_pivots.iter_mut().zip(&operator.roots) {
            if own > 0.0 || others == 0.0 {
                *inverse = or_unit(others.hypot(own * (1.0 - alpha).sqrt())).recip();
            }
        }
        let strength = |&node: &u32| or_unit(operator.degree_root(node as usize)).ln();
        let strengths = labels.nodes.iter().map(strength).collect();
        Self {
            equations,
            labels,
            strengths,
        }
    }

    pub fn solve(&self) -> Result<Solution> {
        let (operator, n_columns) = (self.equations.operator, self.labels.n_columns);
        let mut solution = Solution::zeros(operator.graph.n_nodes(), n_columns)?;
        solution.reached = self.reached()?;
        let mut is_open = solution.reached.clone();
        for (index, node) in self.sources() {
            is_open[node] = self.strengths[index].is_finite();
        }
        let mut open = operator.ordering.nodes.clone();
        open.retain(|&node| is_open[node as usize]);
        let coupling = self
            .equations
            .coupling(&open, &mut vec![ABSENT; is_open.len()])?;
        let spans = self.spans();
        for first in (0..n_columns).step_by(MAX_LANES - 1) {
            let columns = first..n_columns.min(first + MAX_LANES - 1);
            with_lanes!(
                columns.len() + 1,
                self.solve_block(columns, &spans, &open, &coupling, &mut solution)
            )?;
        }
        if self.labels.are_scores && n_columns > 0 {
            let rows = solution
                .values
                .par_chunks_mut(n_columns)
                .zip(&solution.reached);
            (rows.with_min_len(4096).filter(|(_, reached)| **reached))
                .for_each(|(row, _)| normalize(row));
        }
        Ok(solution)
    }

    /// The index and node of each label with non-zero strength.
    fn sources(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self
            .labels
            .nodes
            .iter()
            .map(|&node| node as usize)
            .enumerate();
        all.filter(|&(index, _)| self.strengths[index] > f64::NEG_INFINITY)
    }

    fn reached(&self) -> Result<Vec<bool>> {
        let operator = self.equations.operator;
        let mut reached = vec![false; operator.graph.n_nodes()];
        let mut pending: Vec<usize> = self.sources().map(|(_, node)| node).collect();
        pending.iter().for_each(|&node| reached[node] = true);
        if !operator.directed {
            for component in operator.ordering.parts() {
                let is_reached = component.iter().any(|&node| reached[node as usize]);
                component
                    .iter()
                    .for_each(|&node| reached[node as usize] = is_reached);
            }
            return Ok(reached);
        }
        while let Some(node) = pending.pop() {
            self.equations.control.check()?;
            let reverse = operator
                .reverse
                .row(node)
                .iter()
                .map(|(predecessor, _)| predecessor);
            pending.extend(reverse.filter(|&next| !std::mem::replace(&mut reached[next], true)));
        }
        Ok(reached)
    }

    fn spans(&self) -> Vec<ColumnScale> {
        let mut bounds = vec![(f64::MAX, f64::MIN); self.labels.n_columns];
        for (index, _) in self.sources() {
            for ((low, high), &target) in bounds.iter_mut().zip(self.labels.row(index)) {
                (*low, *high) = (low.min(target), high.max(target));
            }
        }
        let span = |&(low, high): &(f64, f64)| {
            let centre = if self.labels.are_scores {
                0.0
            } else {
                low.midpoint(high)
            };
            let radius = (high - centre).max(f64::MIN_POSITIVE);
            ColumnScale {
                centre,
                radius,
                bounds: (low, high),
            }
        };
        bounds.iter().map(span).collect()
    }

    fn solve_block<const W: usize>(
        &self,
        columns: Range<usize>,
        spans: &[ColumnScale],
        open: &[u32],
        coupling: &SparseMatrix,
        solution: &mut Solution,
    ) -> Result<()> {
        let spans = &spans[columns.clone()];
        let mut state = BlockState::<W>::new(&self.equations, open);
        for (index, node) in self.sources() {
            let mut lanes = [0.0; W];
            lanes[0] = 1.0;
            let targets = self.labels.row(index)[columns.clone()].iter().zip(spans);
            for (lane, (target, span)) in lanes[1..].iter_mut().zip(targets) {
                *lane = (target - span.centre) / span.radius;
            }
            state.label(node, lanes, self.strengths[index]);
        }
        RescalingSolver::new(&self.equations, &mut state, solution).settle_all(open, coupling)?;
        let rows = solution.values.par_chunks_mut(self.labels.n_columns);
        let rows = rows
            .zip(state.averages())
            .zip(&solution.reached)
            .with_min_len(4096);
        rows.filter(|(_, reached)| **reached)
            .for_each(|((row, lanes), _)| {
                for ((value, lane), span) in
                    row[columns.clone()].iter_mut().zip(&lanes[1..]).zip(spans)
                {
                    *value = (span.centre + lane * span.radius)
                        .max(span.bounds.0)
                        .min(span.bounds.1);
                }
            });
        if !self.labels.are_scores {
            // Scaling and unscaling could change the last digit of a fixed value.
            for (index, node) in self
                .sources()
                .filter(|&(index, _)| self.strengths[index].is_infinite())
            {
                let row = &mut solution.values[node * self.labels.n_columns..];
                row[columns.clone()].copy_from_slice(&self.labels.row(index)[columns.clone()]);
            }
        }
        solution.levels = state.into_levels();
        Ok(())
    }
}

fn normalize(scores: &mut [f64]) {
    let (total, even) = (scores.iter().sum::<f64>(), 1.0 / scores.len() as f64);
    (scores.iter_mut()).for_each(|score| *score = if total > 0.0 { *score / total } else { even });
}
