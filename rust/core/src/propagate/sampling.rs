//! Evaluates label spreading at a few nodes, for several values of alpha at once.
//!
//! 1 / (1 - alpha x) = (1 + 2 sum of r^k T_k(x)) / sqrt(1 - alpha^2), where T_k are the Chebyshev
//! polynomials. The vectors T_k(S) Y do not depend on alpha and do not decay with k, so single
//! precision is enough even far from every label.

use rayon::prelude::*;

use super::{MAX_LANES, Operator};
use crate::linalg::{Lanes, SparseMatrix, each_lane};
use crate::simd::InstructionSet;
use crate::{Control, Error, Result};

/// Partial sums are averaged over this many steps, which cancels their oscillation.
const WINDOW: usize = 8;
/// Only two vectors are stored, so a block can be wider than a solver's, which shares more of the
/// matrix reads.
const WIDE: usize = 2 * MAX_LANES;
const MAX_STEPS: usize = 1024;
/// The fraction of the probes that may still be unconverged at the end.
const STRAGGLERS: f64 = 0.05;

/// Independent problems of `n_classes` columns each, and the nodes at which to evaluate them.
#[derive(Debug, Clone, Copy)]
pub struct Sampling<'a> {
    /// The node of each entry of Y.
    pub nodes: &'a [u32],
    /// Its column: the problem's number times `n_classes`, plus the class.
    pub columns: &'a [u32],
    /// Its value.
    pub values: &'a [f64],
    /// The number of problems.
    pub n_problems: usize,
    /// The number of columns in each problem.
    pub n_classes: usize,
    /// The nodes at which to evaluate the scores.
    pub probes: &'a [u32],
    /// Values between -1 and 1, with the largest last. A negative alpha flips the sign of walks of
    /// odd length.
    pub alphas: &'a [f64],
    /// A probe has converged once a window of steps changes it by less than this fraction.
    pub tolerance: f64,
}

impl Sampling<'_> {
    fn n_columns(&self) -> usize {
        self.n_problems * self.n_classes
    }

    fn validate(&self, n_nodes: usize) -> Result<()> {
        let below = |list: &[u32], end: usize| list.iter().all(|&item| (item as usize) < end);
        let fits = self.nodes.len() == self.columns.len() && self.nodes.len() == self.values.len();
        if !(fits && below(self.nodes, n_nodes) && below(self.columns, self.n_columns())) {
            return Err(Error::invalid("labels", "must lie within the graph"));
        }
        if !below(self.probes, n_nodes) {
            return Err(Error::invalid("probes", "must lie within the graph"));
        }
        if self.alphas.is_empty() || !self.alphas.iter().all(|&alpha| alpha.abs() < 1.0) {
            return Err(Error::invalid("alphas", "must lie between -1 and 1"));
        }
        Ok(())
    }
}

impl Operator<'_> {
    /// Computes (I - alpha S)^-1 Y, indexed by probe, alpha and column. The graph must be
    /// undirected.
    pub fn sample(&self, sampling: &Sampling, control: &Control) -> Result<Vec<f64>> {
        sampling.validate(self.graph.n_nodes())?;
        let series = ChebyshevSeries::new(self, sampling, control)?;
        let n_columns = sampling.n_columns();
        let mut partial_sums = vec![0.0; sampling.probes.len() * sampling.alphas.len() * n_columns];
        control.begin("cross-validating", n_columns.div_ceil(WIDE));
        // The first problem determines the number of steps for all. Convergence is judged on whole
        // rows, so if that problem is wider than a block, a trial run folds several classes into
        // each lane.
        let (n_classes, mut steps) = (sampling.n_classes, None);
        if n_classes > WIDE {
            let folded = |column| (column < n_classes).then_some(column % MAX_LANES);
            steps = Some(series.sum::<MAX_LANES>(folded, None)?.0);
        }
        for first in (0..n_columns).step_by(WIDE) {
            steps = Some(match n_columns - first {
                left @ ..=MAX_LANES => {
                    with_lanes!(left, series.read(first, steps, &mut partial_sums))?
                }
                _ => series.read::<WIDE>(first, steps, &mut partial_sums)?,
            });
            control.advance(1)?;
        }
        Ok(partial_sums)
    }
}

/// Evaluates the series. It holds S with its rows in the operator's order.
struct ChebyshevSeries<'a> {
    sampling: &'a Sampling<'a>,
    watched: Vec<usize>,
    slots: Vec<u32>,
    coupling: SparseMatrix,
    diagonal: Vec<f32>,
    control: &'a Control<'a>,
}

/// The partial sum of the series at one probe, for one alpha.
#[derive(Clone, Copy)]
struct PartialSum<const W: usize> {
    sum: [f64; W],
    mean: [f64; W],
    previous_mean: [f64; W],
}

impl<'a> ChebyshevSeries<'a> {
    fn new(operator: &'a Operator, sampling: &'a Sampling, control: &'a Control) -> Result<Self> {
        let nodes = &operator.ordering.nodes;
        let mut slots = vec![0; nodes.len()];
        for (slot, &node) in nodes.iter().enumerate() {
            slots[node as usize] = slot as u32;
        }
        let root = |node| operator.degree_root(node);
        let normalised = |from, to, weight: f64| weight / root(from) / root(to);
        let loop_share = |&node: &u32| match operator.roots[node as usize][1] {
            0.0 => 0.0,
            own => (own / root(node as usize)).powi(2) as f32,
        };
        Ok(Self {
            sampling,
            watched: reachable_probes(operator, sampling, &slots),
            coupling: SparseMatrix::induced(operator.graph, nodes, &slots, normalised, control)?,
            diagonal: nodes.iter().map(loop_share).collect(),
            slots,
            control,
        })
    }

    /// Stores the results for the columns from `first` in `output`, and returns the number of steps
    /// taken.
    fn read<const W: usize>(
        &self,
        first: usize,
        steps: Option<usize>,
        output: &mut [f64],
    ) -> Result<usize> {
        let n_columns = self.sampling.n_columns();
        let width = W.min(n_columns - first);
        let lane_of = |column: usize| column.checked_sub(first).filter(|&lane| lane < W);
        let (steps, partial_sums) = self.sum::<W>(lane_of, steps)?;
        for (row, partial) in output.chunks_mut(n_columns).zip(&partial_sums) {
            row[first..first + width].copy_from_slice(&partial.mean[..width]);
        }
        Ok(steps)
    }

    /// Sums the series for the given number of `steps`, or by default until the first problem has
    /// converged.
    fn sum<const W: usize>(
        &self,
        lane_of: impl Fn(usize) -> Option<usize>,
        steps: Option<usize>,
    ) -> Result<(usize, Vec<PartialSum<W>>)> {
        let sampling = self.sampling;
        let [mut newer, mut older] = [(); 2].map(|()| Lanes::<f32, W>::zeros(self.slots.len()));
        let entries = (sampling.nodes.iter().zip(sampling.columns)).zip(sampling.values);
        for ((&node, &column), &value) in entries {
            if let Some(lane) = lane_of(column as usize) {
                newer[self.slots[node as usize] as usize][lane] += value as f32;
            }
        }
        let empty = PartialSum {
            sum: [0.0; W],
            mean: [0.0; W],
            previous_mean: [0.0; W],
        };
        let mut partial_sums = vec![empty; sampling.probes.len() * sampling.alphas.len()];
        for step in 0.. {
            self.record(step, &newer, &mut partial_sums);
            let may_end = steps.is_none() && (step + 1) % WINDOW == 0;
            if step + 1 == steps.unwrap_or(MAX_STEPS)
                || may_end && self.has_converged(&partial_sums)
            {
                return Ok((step + 1, partial_sums));
            }
            self.advance(&newer, &mut older, if step == 0 { 1.0 } else { 2.0 });
            std::mem::swap(&mut newer, &mut older);
            self.control.check()?;
        }
        unreachable!("the steps are limited")
    }

    /// Replaces `older` by `factor` S `newer` - `older`.
    fn advance<const W: usize>(&self, newer: &[[f32; W]], older: &mut [[f32; W]], factor: f32) {
        let ((rows, grain), simd) = (self.coupling.chunking(), InstructionSet::detect());
        let (matrix, diagonal) = (self.coupling.rounded(), &self.diagonal[..]);
        let tasks = older.par_chunks_mut(rows).enumerate().with_min_len(grain);
        tasks.for_each(|(chunk, older)| {
            simd.vectorize(
                #[inline(always)]
                move || {
                    for (row, older) in (chunk * rows..).zip(older) {
                        let (others, own) = (matrix.product(row, newer), newer[row]);
                        let (share, before) = (diagonal[row], *older);
                        *older = each_lane(
                            #[inline(always)]
                            |lane| factor * (others[lane] + share * own[lane]) - before[lane],
                        );
                    }
                },
            )
        });
    }

    fn record<const W: usize>(
        &self,
        step: usize,
        newer: &[[f32; W]],
        partial_sums: &mut [PartialSum<W>],
    ) {
        let Sampling { alphas, probes, .. } = *self.sampling;
        let coefficient = |alpha: &f64| {
            let root = (1.0 - alpha * alpha).sqrt();
            (alpha / (1.0 + root)).powi(step as i32) * if step == 0 { 1.0 } else { 2.0 } / root
        };
        let coefficients: Vec<f64> = alphas.iter().map(coefficient).collect();
        let tasks = partial_sums.par_chunks_mut(alphas.len()).zip(probes);
        tasks.with_min_len(512).for_each(|(partial_sums, &node)| {
            let term = newer[self.slots[node as usize] as usize];
            for (partial, coefficient) in partial_sums.iter_mut().zip(&coefficients) {
                if step.is_multiple_of(WINDOW) {
                    partial.previous_mean = std::mem::replace(&mut partial.mean, [0.0; W]);
                }
                let PartialSum { sum, mean, .. } = partial;
                *sum = each_lane(|lane| sum[lane] + coefficient * f64::from(term[lane]));
                *mean = each_lane(|lane| mean[lane] + sum[lane] / WINDOW as f64);
            }
        });
    }

    /// Tests convergence for the largest alpha, whose series is the slowest.
    fn has_converged<const W: usize>(&self, partial_sums: &[PartialSum<W>]) -> bool {
        let n_alphas = self.sampling.alphas.len();
        let is_moving = |&&probe: &&usize| {
            let partial = &partial_sums[(probe + 1) * n_alphas - 1];
            let (mut change, mut size) = (0.0, 0.0);
            for lane in 0..W.min(self.sampling.n_classes) {
                change += (partial.mean[lane] - partial.previous_mean[lane]).abs();
                size += partial.mean[lane];
            }
            change >= self.sampling.tolerance * size
        };
        let n_moving = self.watched.iter().filter(is_moving).count();
        n_moving as f64 <= STRAGGLERS * self.watched.len() as f64
    }
}

/// The probes that the first problem can reach.
fn reachable_probes(operator: &Operator, sampling: &Sampling, slots: &[u32]) -> Vec<usize> {
    let searches = &operator.ordering.searches;
    let component = |node: u32| searches.partition_point(|part| part.end <= slots[node as usize]);
    let mut is_labelled = vec![false; searches.len()];
    for (&node, &column) in sampling.nodes.iter().zip(sampling.columns) {
        is_labelled[component(node)] |= (column as usize) < sampling.n_classes;
    }
    let probes = 0..sampling.probes.len();
    (probes.filter(|&probe| is_labelled[component(sampling.probes[probe])])).collect()
}
