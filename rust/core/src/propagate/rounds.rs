//! Settles every reached node to the same relative accuracy, however small its scores.
//!
//! One solve leaves about the same absolute error everywhere. The nodes whose scores stand well
//! above it are settled, and become the rescaled boundary of another solve for the rest.

use rayon::prelude::*;

use super::elimination::{eliminate, patience};
use super::equations::Equations;
use super::field::Field;
use super::{Solution, chains};
use crate::linalg::{ABSENT, Coupling, Iterate, Stop};
use crate::{Convergence, Result};

/// One node in this many may be left to a later round, which costs less than going on with all.
const STRAGGLERS: usize = 16;
/// Left-over groups up to this size are eliminated at once.
const TINY_GROUP: usize = 32;

pub struct Rounds<'r, 'a, const W: usize> {
    equations: &'a Equations<'a>,
    field: &'r mut Field<'a, W>,
    solution: &'r mut Solution,
    slots: Vec<u32>,
}

/// A solve on some open nodes, in units of exp(`level`).
struct Round<const W: usize> {
    iterate: Iterate<W>,
    level: f64,
}

impl<'r, 'a, const W: usize> Rounds<'r, 'a, W> {
    pub fn new(
        equations: &'a Equations,
        field: &'r mut Field<'a, W>,
        solution: &'r mut Solution,
    ) -> Self {
        let slots = vec![ABSENT; solution.reached.len()];
        Self {
            equations,
            field,
            solution,
            slots,
        }
    }

    /// Settles the `open` nodes, whose matrix is `coupling`.
    pub fn settle_all(&mut self, open: &[u32], coupling: &Coupling) -> Result<()> {
        if open.is_empty() {
            Ok(())
        } else if self.is_harmonic() && self.equations.is_conjugate() {
            self.settle_groups(open, coupling)
        } else {
            self.settle_outwards(open, coupling)
        }
    }

    /// Whether every node's total weight is known to be 1, as for the undirected clamp.
    fn is_harmonic(&self) -> bool {
        self.equations.gain == 1.0 && !self.equations.operator.directed
    }

    /// Follows falling scores outwards. A round needs only as much of the frontier's surroundings
    /// as its scores take to fall below its errors, so a long path takes linear time.
    fn settle_outwards(&mut self, open: &[u32], coupling: &Coupling) -> Result<()> {
        let first = self.solve(open, coupling, usize::MAX)?;
        let mut hops = 2 * first.iterate.iterations + 2;
        self.accept(open, first);
        let mut frontier = self.field.frontier(open);
        while !frontier.is_empty() {
            let (nodes, rim) = self.field.surroundings(&frontier, hops)?;
            let coupling = self.equations.coupling(&nodes, &mut self.slots)?;
            let round = self.solve(&nodes, &coupling, usize::MAX)?;
            let noise = round.iterate.noise();
            if round.iterate.solution[rim..]
                .iter()
                .any(|sums| sums[0].abs() > noise)
            {
                hops = 2 * hops.max(round.iterate.iterations);
                continue;
            }
            self.accept(&nodes, round);
            frontier = self.field.frontier(&nodes);
        }
        Ok(())
    }

    /// The clamp's scores do not fall. What it leaves open are groups that hang on weak edges.
    fn settle_groups(&mut self, open: &[u32], coupling: &Coupling) -> Result<()> {
        self.settle_group(open, coupling)?;
        for &node in open {
            while self.field.is_open(node) {
                let (group, _) = self.field.surroundings(&[node], usize::MAX)?;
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

    fn settle_group(&mut self, nodes: &[u32], coupling: &Coupling) -> Result<()> {
        let patience =
            patience(nodes.len()).filter(|&steps| steps < self.equations.options.max_iterations);
        let round = self.solve(nodes, coupling, patience.unwrap_or(usize::MAX))?;
        if patience.is_none() || round.iterate.stop == Stop::Satisfied {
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

    /// The share of a node's pivot that leads out of the open nodes, and what comes in that way.
    fn exit(&self, node: u32) -> (f64, [f64; W]) {
        let (sums, level) = self.field.inflow(node as usize);
        let share = (level + 2.0 * self.equations.log_row_scale(node as usize)).exp();
        (sums[0] * share, sums.map(|sum| sum * share))
    }

    fn eliminate(&mut self, nodes: &[u32]) -> Result<()> {
        let transitions = self.equations.transitions(nodes, &mut self.slots)?;
        let exits = nodes.iter().map(|&node| self.exit(node));
        let rows = eliminate(&transitions, exits, self.equations.control)?;
        for (&node, sums) in nodes.iter().zip(&rows) {
            // Only weights that span more than the range of floats leave a node with nothing.
            self.solution.convergence.converged &= sums[0] > 0.5;
            self.field.settle(node as usize, sums, 0.0);
        }
        Ok(())
    }

    fn solve(&self, nodes: &[u32], coupling: &Coupling, patience: usize) -> Result<Round<W>> {
        let (sources, level) = self.field.sources(nodes)?;
        let excess = |iterate: &Iterate<W>| {
            let mut excesses = self.excesses(nodes, iterate, level);
            let (worse, &mut straggler, _) =
                excesses.select_nth_unstable_by(nodes.len() / STRAGGLERS, |a, b| b.total_cmp(a));
            let worst = worse.iter().copied().fold(straggler, f64::max);
            if worst < 2.0 * straggler {
                worst
            } else {
                straggler
            }
        };
        let mut iteration = self.equations.iteration(nodes, coupling, 1.0);
        iteration.max_iterations = iteration.max_iterations.min(patience);
        let iterate = if self.is_harmonic() {
            let exit = |node| self.exit(node).0;
            chains::solve(self.equations, &iteration, nodes, exit, &sources, &excess)?
        } else {
            iteration.solve(&sources, &excess, self.equations.control)?
        };
        Ok(Round { iterate, level })
    }

    /// By what factor each node's estimated error exceeds the tolerance.
    fn excesses(&self, nodes: &[u32], iterate: &Iterate<W>, level: f64) -> Vec<f64> {
        let (equations, options) = (self.equations, self.equations.options);
        let needed = iterate.noise() / options.residual_goal(iterate.iterations);
        // A weakly tied group can be far off with no residual to show for it; its weight shows it.
        let unit = self.is_harmonic().then(|| level.exp());
        let allowed_deficit = (4.0 * options.tolerance).clamp(1e-8, 0.1);
        let excess = |(&node, sums): (&u32, &[f64; W])| {
            let weight = |unit: f64| sums[0] * (unit * equations.unit(node as usize));
            let deficit = unit.map_or(0.0, |unit| (weight(unit) - 1.0).abs() / allowed_deficit);
            if sums[0] > f64::MIN_POSITIVE {
                deficit.max(needed / sums[0])
            } else {
                f64::INFINITY
            }
        };
        let rows = nodes.par_iter().zip(&*iterate.solution);
        rows.with_min_len(1 << 13).map(excess).collect()
    }

    /// Settles the accurate nodes. After a failed solve it settles all that have a score, so that
    /// the rounds end and every node has an answer.
    fn accept(&mut self, nodes: &[u32], Round { iterate, level }: Round<W>) {
        let excesses = self.excesses(nodes, &iterate, level);
        let converged =
            iterate.stop != Stop::Exhausted && excesses.iter().any(|&excess| excess <= 1.0);
        let is_harmonic = self.is_harmonic();
        let mut any_settled = false;
        for ((&node, sums), excess) in nodes.iter().zip(&*iterate.solution).zip(excesses) {
            if excess <= 1.0 || (!converged && sums[0] > f64::MIN_POSITIVE) {
                let unit = self.equations.unit(node as usize);
                let level = if is_harmonic {
                    0.0
                } else {
                    level + sums[0].ln() + unit.ln()
                };
                self.field.settle(node as usize, sums, level);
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

    /// The last resort, when a solve has broken down: one step of the plain iteration.
    fn settle_frontier(&mut self, nodes: &[u32]) {
        for node in self.field.frontier(nodes) {
            let (sums, level) = self.field.inflow(node as usize);
            let level =
                level + sums[0].ln() + 2.0 * self.equations.inverse_pivots[node as usize].ln();
            self.field.settle(
                node as usize,
                &sums,
                if self.is_harmonic() { 0.0 } else { level },
            );
        }
    }
}
