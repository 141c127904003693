//! Solves x = C x + b for a block of columns, until the caller's stopping criterion is met.
//!
//! On a large matrix, conjugate gradients start in single precision, which halves the memory
//! traffic. If that is slow or stalls, they continue in double precision with multigrid, and
//! without it if that fails too. Convergence is judged only by residuals computed in double
//! precision.

use rayon::prelude::*;

use super::coarsening::coarsen;
use super::lanes::{Lanes, magnitude};
use super::multigrid::Multigrid;
use super::recurrence::{Recurrence, Scheme, Stepper};
use super::sparse::SparseMatrix;
use crate::simd::InstructionSet;
use crate::{Control, Result};

/// Residuals below this fraction of the solution's largest entry are lost in rounding.
const ROUNDING: f64 = 1e-14;
/// The true residual is recomputed once the residual has fallen by this factor. The steps in
/// between are one cycle.
const MAX_CYCLE_REDUCTION: f64 = 2e-4;
/// Multigrid is worth setting up if one cycle needs more unpreconditioned steps than this.
const PLAIN_STEPS: usize = 160;
/// Multigrid is abandoned if one cycle needs more work than this.
const COARSE_STEPS: usize = 1600;

/// Why an iteration stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The caller's stopping criterion was met.
    Satisfied,
    /// The residual is down to rounding errors.
    Rounding,
    /// The iteration limit was reached, or the iteration stalled.
    Exhausted,
}

/// An approximate solution.
pub struct Iterate<const W: usize> {
    /// Its rows.
    pub solution: Lanes<f64, W>,
    /// The largest absolute residual in each row.
    pub residuals: Vec<f64>,
    /// The steps taken.
    pub iterations: usize,
    /// Why no more were taken.
    pub stop: Stop,
}

impl<const W: usize> Iterate<W> {
    /// The largest absolute residual.
    pub fn max_residual(&self) -> f64 {
        self.residuals.iter().copied().fold(0.0, f64::max)
    }

    fn distance_to_rounding(&self) -> f64 {
        let rows = self.solution.par_iter().with_min_len(1 << 13);
        let largest = rows.map(magnitude).reduce(|| 0.0, f64::max);
        self.max_residual() / (ROUNDING * largest).max(f64::MIN_POSITIVE)
    }
}

/// A matrix and the settings of its solver.
pub struct Iteration<'a> {
    /// The matrix C.
    pub coupling: &'a SparseMatrix,
    /// The square roots of the pivots by which C was scaled. They form a near-null vector of I - C.
    pub roots: Vec<f64>,
    /// The kind of step.
    pub scheme: Scheme,
    /// The maximum number of steps.
    pub max_iterations: usize,
    /// The vector instructions to use.
    pub simd: InstructionSet,
}

impl Iteration<'_> {
    /// Solves for the right-hand side `sources`, whose largest entry should be about 1.
    /// `error_ratio` returns the factor by which an iterate's residual still has to fall.
    pub fn solve<const W: usize>(
        &self,
        sources: &[[f64; W]],
        error_ratio: &dyn Fn(&Iterate<W>) -> f64,
        control: &Control,
    ) -> Result<Iterate<W>> {
        let mut iterate = Iterate {
            solution: Lanes::zeros(sources.len()),
            residuals: vec![0.0; sources.len()],
            iterations: 0,
            stop: Stop::Exhausted,
        };
        let (coupling, scheme, simd) = (self.coupling, self.scheme, self.simd);
        let may_go_on =
            |it: &Iterate<W>| it.stop == Stop::Exhausted && it.iterations < self.max_iterations;
        if scheme == Scheme::Conjugate && coupling.is_large() {
            let steps = Recurrence::new(coupling, coupling.rounded(), scheme, simd);
            self.run(
                steps,
                Some(PLAIN_STEPS),
                sources,
                &mut iterate,
                error_ratio,
                control,
            )?;
            if may_go_on(&iterate)
                && let Some(levels) = coarsen(coupling, &self.roots, control)?
            {
                let steps = Multigrid::new(coupling, &levels, simd);
                self.run(
                    steps,
                    Some(COARSE_STEPS),
                    sources,
                    &mut iterate,
                    error_ratio,
                    control,
                )?;
            }
        }
        if iterate.stop == Stop::Exhausted {
            let steps = Recurrence::new(coupling, coupling.exact(), scheme, simd);
            self.run(steps, None, sources, &mut iterate, error_ratio, control)?;
        }
        Ok(iterate)
    }

    /// Improves `iterate` in cycles, and tests it after each. A `step_budget` means that a fallback
    /// solver exists, so this one gives up after a cycle of that length, and tolerates fewer
    /// stalls.
    fn run<R: Stepper<W>, const W: usize>(
        &self,
        mut recurrence: R,
        step_budget: Option<usize>,
        sources: &[[f64; W]],
        iterate: &mut Iterate<W>,
        error_ratio: &dyn Fn(&Iterate<W>) -> f64,
        control: &Control,
    ) -> Result<()> {
        let (cycle_steps, most_stalls) = step_budget.map_or((usize::MAX, 8), |steps| (steps, 1));
        let mut is_slow = false;
        let (mut goal, mut stalls) = (f64::INFINITY, 0);
        loop {
            recurrence.correct(sources, &iterate.solution, &mut iterate.residuals);
            let (wanted, possible) = (error_ratio(iterate), iterate.distance_to_rounding());
            if wanted <= 1.0 || possible <= 1.0 {
                iterate.stop = if wanted <= 1.0 {
                    Stop::Satisfied
                } else {
                    Stop::Rounding
                };
                return Ok(());
            }
            stalls += usize::from(recurrence.norm() > 2.0 * goal);
            if is_slow || stalls > most_stalls || iterate.iterations >= self.max_iterations {
                return Ok(());
            }
            goal = recurrence.norm() * (0.5 / wanted.min(possible)).clamp(MAX_CYCLE_REDUCTION, 0.3);
            let last = iterate
                .iterations
                .saturating_add(cycle_steps)
                .min(self.max_iterations);
            let first = iterate.iterations;
            while recurrence.norm() > goal && iterate.iterations < last {
                recurrence.step(0.01 * goal);
                iterate.iterations = last.min(iterate.iterations + R::COST);
                control.advance(R::COST)?;
            }
            let has_overflowed = !recurrence.squares().iter().all(|sum| sum.is_finite());
            if has_overflowed || iterate.iterations == first {
                return Ok(());
            }
            recurrence.flush(&mut iterate.solution);
            is_slow = recurrence.norm() > 4.0 * goal;
        }
    }
}
