//! Solves x = C x + b for a block of columns, until the caller's measure of the residual is met.
//!
//! Conjugate gradients on a large matrix start in single precision, which halves the memory
//! traffic, and go on in double precision if that stalls. Only residuals computed in double
//! precision are ever judged.

use rayon::prelude::*;

use super::InstructionSet;
use super::lanes::{Lanes, Real, magnitude};
use super::recurrence::{Recurrence, Scheme};
use super::sparse::{Coupling, View};
use crate::{Control, Result};

/// Rounding hides residuals below this share of the largest entry of the solution.
const ROUNDING: f64 = 1e-14;
/// The most that the residual may fall before it is computed afresh.
const LONGEST_LEG: f64 = 2e-4;
/// A system that needs more steps for one leg is too ill-conditioned for single precision.
const SINGLE_PRECISION_STEPS: usize = 500;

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
        if self.scheme == Scheme::Conjugate && self.coupling.is_large() {
            self.run(
                self.coupling.rounded(),
                sources,
                &mut iterate,
                excess,
                control,
            )?;
        }
        if iterate.stop == Stop::Exhausted {
            self.run(
                self.coupling.exact(),
                sources,
                &mut iterate,
                excess,
                control,
            )?;
        }
        Ok(iterate)
    }

    /// Improves `iterate` in legs, judging it after each.
    fn run<T: Real, const W: usize>(
        &self,
        matrix: View<'_, T>,
        sources: &[[f64; W]],
        iterate: &mut Iterate<W>,
        excess: &dyn Fn(&Iterate<W>) -> f64,
        control: &Control,
    ) -> Result<()> {
        let is_single = size_of::<T>() < size_of::<f64>();
        let leg_steps = if is_single {
            SINGLE_PRECISION_STEPS
        } else {
            usize::MAX
        };
        let mut recurrence = Recurrence::new(self.coupling, matrix, self.simd);
        let (mut goal, mut stalls) = (f64::INFINITY, 0);
        loop {
            let exact = (self.coupling.exact(), sources, &*iterate.solution);
            recurrence.correct(exact, &mut iterate.residuals);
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
            if stalls > if is_single { 1 } else { 8 } || iterate.iterations >= self.max_iterations {
                return Ok(());
            }
            goal = recurrence.norm() * (0.5 / wanted.min(possible)).clamp(LONGEST_LEG, 0.3);
            let last = iterate
                .iterations
                .saturating_add(leg_steps)
                .min(self.max_iterations);
            let first = iterate.iterations;
            while recurrence.norm() > goal && iterate.iterations < last {
                recurrence.step(self.scheme, 0.01 * goal);
                iterate.iterations += 1;
                control.advance(1)?;
            }
            if !recurrence.flush(&mut iterate.solution) || iterate.iterations == first {
                return Ok(());
            }
        }
    }
}
