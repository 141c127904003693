//! Solves x = C x + b for a block of columns, until the caller's measure of the residual is met.
//!
//! Conjugate gradients on a large matrix start in single precision, which halves the memory
//! traffic, and go on in double precision if that is slow or stalls: first with coarser levels, and
//! plainly if even those fail. Only residuals computed in double precision are ever judged.

use rayon::prelude::*;

use super::InstructionSet;
use super::coarsening::coarsen;
use super::lanes::{Lanes, magnitude};
use super::multigrid::Multigrid;
use super::recurrence::{Recurrence, Scheme};
use super::sparse::Coupling;
use crate::{Control, Result};

/// Rounding hides residuals below this share of the largest entry of the solution.
const ROUNDING: f64 = 1e-14;
/// The most that the residual may fall before it is computed afresh.
const LONGEST_LEG: f64 = 2e-4;
/// A system that needs more plain steps for one leg is worth the making of coarser levels.
const PLAIN_STEPS: usize = 160;
/// Coarser levels that need more work than this for one leg do not suit the system.
const COARSE_STEPS: usize = 1600;

/// A running iteration on a block of `W` columns.
pub(super) trait Steps<const W: usize> {
    /// The plain steps that one of these counts as.
    const COST: usize;

    /// The squared norm of each column of the residual.
    fn squares(&self) -> [f64; W];

    /// Takes one step. Columns whose residual is below `negligible` rest, since going on with
    /// rounding errors alone could make them diverge.
    fn step(&mut self, negligible: f64);

    /// Adds the steps since the last call to `solution`.
    fn flush(&mut self, solution: &mut [[f64; W]]);

    /// Takes the true residual of `solution`, and stores each row's largest value in `sizes`.
    fn correct(&mut self, sources: &[[f64; W]], solution: &[[f64; W]], sizes: &mut [f64]);

    /// The largest norm of a column of the residual.
    fn norm(&self) -> f64 {
        self.squares().into_iter().fold(0.0, f64::max).sqrt()
    }
}

/// Why an iteration stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The caller's measure was met.
    Satisfied,
    /// The residual is down to rounding errors.
    Rounding,
    /// The iterations ran out, or led nowhere.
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
    pub fn noise(&self) -> f64 {
        self.residuals.iter().copied().fold(0.0, f64::max)
    }

    fn distance_to_rounding(&self) -> f64 {
        let rows = self.solution.par_iter().with_min_len(1 << 13);
        let largest = rows.map(magnitude).reduce(|| 0.0, f64::max);
        self.noise() / (ROUNDING * largest).max(f64::MIN_POSITIVE)
    }
}

/// A matrix and the way to iterate on it.
pub struct Iteration<'a> {
    /// The matrix C.
    pub coupling: &'a Coupling,
    /// The square roots of the pivots by which C was scaled; I - C nearly maps them to zero.
    pub roots: Vec<f64>,
    /// The kind of step.
    pub scheme: Scheme,
    /// The most steps to take.
    pub max_iterations: usize,
    /// The vector instructions to use.
    pub simd: InstructionSet,
}

impl Iteration<'_> {
    /// Solves for `sources`, whose largest entry should be about 1. `excess` tells by what factor
    /// an iterate's residual has yet to fall.
    pub fn solve<const W: usize>(
        &self,
        sources: &[[f64; W]],
        excess: &dyn Fn(&Iterate<W>) -> f64,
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
                excess,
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
                    excess,
                    control,
                )?;
            }
        }
        if iterate.stop == Stop::Exhausted {
            let steps = Recurrence::new(coupling, coupling.exact(), scheme, simd);
            self.run(steps, None, sources, &mut iterate, excess, control)?;
        }
        Ok(iterate)
    }

    /// Improves `iterate` in legs, judging it after each. With a `patience`, another way is still
    /// to come, so this one is given up after a leg that long, or sooner when it stalls.
    fn run<R: Steps<W>, const W: usize>(
        &self,
        mut recurrence: R,
        patience: Option<usize>,
        sources: &[[f64; W]],
        iterate: &mut Iterate<W>,
        excess: &dyn Fn(&Iterate<W>) -> f64,
        control: &Control,
    ) -> Result<()> {
        let (leg_steps, most_stalls) = patience.map_or((usize::MAX, 8), |steps| (steps, 1));
        let mut is_slow = false;
        let (mut goal, mut stalls) = (f64::INFINITY, 0);
        loop {
            recurrence.correct(sources, &iterate.solution, &mut iterate.residuals);
            let (wanted, possible) = (excess(iterate), iterate.distance_to_rounding());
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
            goal = recurrence.norm() * (0.5 / wanted.min(possible)).clamp(LONGEST_LEG, 0.3);
            let last = iterate
                .iterations
                .saturating_add(leg_steps)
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
