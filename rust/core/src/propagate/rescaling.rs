//! Solves for every reached node to the same relative accuracy, however small its scores are.
//!
//! One solve leaves about the same absolute error everywhere. The nodes whose scores are well above
//! that error are settled, and become the rescaled boundary of another solve for the rest.

use rayon::prelude::*;

use super::elimination::{eliminate, step_budget};
use super::equations::Equations;
use super::state::BlockState;
use super::{Solution, chains};
use crate::linalg::{ABSENT, Iterate, SparseMatrix, Stop};
use crate::{Convergence, Result};

/// One node in this many may be left to a later round, which is cheaper than continuing with all
/// nodes.
const STRAGGLERS: usize = 16;
/// Remaining groups of up to this size are solved directly by elimination.
const TINY_GROUP: usize = 32;

pub struct RescalingSolver<'r, 'a, const W: usize> {
    equations: &'a Equations<'a>,
    state: &'r mut BlockState<'a, W>,
    solution: &'r mut Solution,
    slots: Vec<u32>,
}

/// A solve on some open nodes, in units of exp(`level`).
struct Round<const W: usize> {
    iterate: Iterate<W>,
    level: f64,
}

impl<'r, 'a, const W: usize> RescalingSolver<'r, 'a, W> {
    pub fn new(
        equations: &'a Equations,
        state: &'r mut BlockState<'a, W>,
        solution: &'r mut Solution,
    ) -> Self {
        let slots = vec![ABSENT; solution.reached.len()];
        Self {
            equations,
            state,
            solution,
            slots,
        }
    }

    /// Settles the `open` nodes, whose matrix is `coupling`.
    pub fn settle_all(&mut self, open: &[u32], coupling: &SparseMatrix) -> Result<()> {
        if open.is_empty() {
            Ok(())
        } else if self.is_harmonic() && self.equations.is_conjugate() {
            self.settle_groups(open, coupling)
        } else {
            self.settle_outwards(open, coupling)
        }
    }

    /// Whether every node's total weight is known to be 1, as in clamping on an undirected graph.
    fn is_harmonic(&self) -> bool {
        self.equations.gain == 1.0 && !self.equations.operator.directed
    }

    /// Settles nodes outwards from the labels as their scores decay. A round includes only the
    /// neighbourhood of the frontier in which scores are above the solver's error, so a long path
    /// takes linear time.
    fn settle_outwards(&mut self, open: &[u32], coupling: &SparseMatrix) -> Result<()> {
        let first = self.solve(open, coupling, usize::MAX)?;
        let mut hops = 2 * first.iterate.iterations + 2;
        self.accept(open, first);
        let mut frontier = self.state.frontier(open);
        while !frontier.is_empty() {
            let (nodes, rim) = self.state.neighborhood(&frontier, hops)?;
            let coupling = self.equations.coupling(&nodes, &mut self.slots)?;
            let round = self.solve(&nodes, &coupling, usize::MAX)?;
            let max_residual = round.iterate.max_residual();
            if round.iterate.solution[rim..]
                .iter()
                .any(|sums| sums[0].abs() > max_residual)
            {
                hops = 2 * hops.max(round.iterate.iterations);
                continue;
            }
            self.accept(&nodes, round);
            frontier = self.state.frontier(&nodes);
        }
        Ok(())
    }

    /// With clamping, scores do not decay, so the nodes that stay open are groups attached by weak
    /// edges.
    fn settle_groups(&mut self, open: &[u32], coupling: &SparseMatrix) -> Result<()> {
        self.settle_group(open, coupling)?;
        for &node in open {
            while self.state.is_open(node) {
                let (group, _) = self.state.neighborhood(&[node], usize::MAX)?;
                if group.len() <= TINY_GROUP {
                    self.eliminate(&group)?;
                } else {
                    let coupling = self.equations.coupling(&group, &mut self.slots)?;
                    self.settle_group(&group, &coupling)?;
                }
            }
        }
        Ok(())
    }

    fn settle_group(&mut self, nodes: &[u32], coupling: &SparseMatrix) -> Result<()> {
        let step_budget =
            step_budget(nodes.len()).filter(|&steps| steps < self.equations.options.max_iterations);
        let round = self.solve(nodes, coupling, step_budget.unwrap_or(usize::MAX))?;
        if step_budget.is_none() || round.iterate.stop == Stop::Satisfied {
            self.accept(nodes, round);
            return Ok(());
        }
        let (iterations, converged) = (round.iterate.iterations, true);
        self.solution.record(Convergence {
            iterations,
            converged,
        });
        self.eliminate(nodes)
    }

    /// Returns the fraction of a node's pivot that leads out of the open nodes, and the inflow
    /// along those edges.
    fn exit(&self, node: u32) -> (f64, [f64; W]) {
        let (sums, level) = self.state.inflow(node as usize);
        let share = (level + 2.0 * self.equations.log_row_scale(node as usize)).exp();
        (sums[0] * share, sums.map(|sum| sum * share))
    }

    fn eliminate(&mut self, nodes: &[u32]) -> Result<()> {
        let transitions = self.equations.transitions(nodes, &mut self.slots)?;
        let exits = nodes.iter().map(|&node| self.exit(node));
        let rows = eliminate(&transitions, exits, self.equations.control)?;
        for (&node, sums) in nodes.iter().zip(&rows) {
            // A node receives nothing only if the weights span more than the range of floats.
            self.solution.convergence.converged &= sums[0] > 0.5;
            self.state.settle(node as usize, sums, 0.0);
        }
        Ok(())
    }

    fn solve(
        &self,
        nodes: &[u32],
        coupling: &SparseMatrix,
        step_budget: usize,
    ) -> Result<Round<W>> {
        let (sources, level) = self.state.sources(nodes)?;
        let error_ratio = |iterate: &Iterate<W>| {
            let mut error_ratios = self.error_ratios(nodes, iterate, level);
            let (worse, &mut straggler, _) = error_ratios
                .select_nth_unstable_by(nodes.len() / STRAGGLERS, |a, b| b.total_cmp(a));
            let worst = worse.iter().copied().fold(straggler, f64::max);
            if worst < 2.0 * straggler {
                worst
            } else {
                straggler
            }
        };
        let mut iteration = self.equations.iteration(nodes, coupling, 1.0);
        iteration.max_iterations = iteration.max_iterations.min(step_budget);
        let iterate = if self.is_harmonic() {
            let exit = |node| self.exit(node).0;
            chains::solve(
                self.equations,
                &iteration,
                nodes,
                exit,
                &sources,
                &error_ratio,
            )?
        } else {
            iteration.solve(&sources, &error_ratio, self.equations.control)?
        };
        Ok(Round { iterate, level })
    }

    /// The ratio of each node's estimated error to the tolerance.
    fn error_ratios(&self, nodes: &[u32], iterate: &Iterate<W>, level: f64) -> Vec<f64> {
        let (equations, options) = (self.equations, self.equations.options);
        let needed = iterate.max_residual() / options.residual_goal(iterate.iterations);
        // A weakly connected group can have a large error with a small residual, but its total
        // weight reveals that.
        let unit = self.is_harmonic().then(|| level.exp());
        let allowed_deficit = (4.0 * options.tolerance).clamp(1e-8, 0.1);
        let error_ratio = |(&node, sums): (&u32, &[f64; W])| {
            let weight = |unit: f64| sums[0] * (unit * equations.unit(node as usize));
            let deficit = unit.map_or(0.0, |unit| (weight(unit) - 1.0).abs() / allowed_deficit);
            if sums[0] > f64::MIN_POSITIVE {
                deficit.max(needed / sums[0])
            } else {
                f64::INFINITY
            }
        };
        let rows = nodes.par_iter().zip(&*iterate.solution);
        rows.with_min_len(1 << 13).map(error_ratio).collect()
    }

    /// Settles the accurate nodes. After a failed solve it settles all that have a score, so that
    /// the rounds end and every node has an answer.
    fn accept(&mut self, nodes: &[u32], Round { iterate, level }: Round<W>) {
        let error_ratios = self.error_ratios(nodes, &iterate, level);
        let converged = iterate.stop != Stop::Exhausted
            && error_ratios.iter().any(|&error_ratio| error_ratio <= 1.0);
        let is_harmonic = self.is_harmonic();
        let mut any_settled = false;
        for ((&node, sums), error_ratio) in nodes.iter().zip(&*iterate.solution).zip(error_ratios) {
            if error_ratio <= 1.0 || (!converged && sums[0] > f64::MIN_POSITIVE) {
                let unit = self.equations.unit(node as usize);
                let level = if is_harmonic {
                    0.0
                } else {
                    level + sums[0].ln() + unit.ln()
                };
                self.state.settle(node as usize, sums, level);
                any_settled = true;
            }
        }
        if !any_settled {
            self.settle_frontier(nodes);
        }
        let iterations = iterate.iterations;
        self.solution.record(Convergence {
            iterations,
            converged,
        });
    }

    /// The fallback when a solve has broken down, which is one step of the fixed-point iteration.
    fn settle_frontier(&mut self, nodes: &[u32]) {
        for node in self.state.frontier(nodes) {
            let (sums, level) = self.state.inflow(node as usize);
            let level =
                level + sums[0].ln() + 2.0 * self.equations.inverse_pivots[node as usize].ln();
            self.state.settle(
                node as usize,
                &sums,
                if self.is_harmonic() { 0.0 } else { level },
            );
        }
    }
}
