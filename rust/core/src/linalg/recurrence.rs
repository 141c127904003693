//! The steps of conjugate gradients and of the fixed-point iteration, on a block of columns.
//!
//! A step takes two passes over memory: the matrix product with all its inner products, and then
//! all the updates. The passes may run in single precision. [`Stepper::flush`] then adds their work
//! to a solution in double precision, and [`Stepper::correct`] replaces the drifting residual by
//! the true one while keeping the search direction (Sleijpen and van der Vorst's reliable updates).

use rayon::prelude::*;

use super::Real;
use super::lanes::{Lanes, add_product, each_lane, magnitude};
use super::sparse::{SparseMatrix, View};
use crate::simd::InstructionSet;

/// The state of an iterative solver on a block of `W` columns.
pub(super) trait Stepper<const W: usize> {
    /// The cost of one step, in unpreconditioned steps.
    const COST: usize;

    /// The squared norm of each column of the residual.
    fn squares(&self) -> [f64; W];

    /// Takes one step. Columns whose residual is below `negligible` are frozen, because iterating
    /// on rounding errors could make them diverge.
    fn step(&mut self, negligible: f64);

    /// Adds the steps since the last call to `solution`.
    fn flush(&mut self, solution: &mut [[f64; W]]);

    /// Recomputes the true residual of `solution`, and stores each row's largest absolute value in
    /// `sizes`.
    fn correct(&mut self, sources: &[[f64; W]], solution: &[[f64; W]], sizes: &mut [f64]);

    /// The largest norm of a column of the residual.
    fn norm(&self) -> f64 {
        self.squares().into_iter().fold(0.0, f64::max).sqrt()
    }
}

/// How the next iterate is found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scheme {
    /// Conjugate gradients; the matrix must be symmetric.
    Conjugate,
    /// x += step * (C x + b - x).
    Plain {
        /// A step below 1 damps the oscillation on a bipartite graph.
        step: f64,
    },
}

/// The vectors of a running iteration.
pub struct Recurrence<'a, T, const W: usize> {
    matrix: View<'a, T>,
    exact: View<'a, f64>,
    scheme: Scheme,
    chunking: (usize, usize),
    simd: InstructionSet,
    update: Lanes<T, W>,
    residual: Lanes<T, W>,
    direction: Lanes<T, W>,
    product: Lanes<T, W>,
    /// The squared norm of each column of the residual.
    squares: [f64; W],
}

impl<'a, T: Real, const W: usize> Recurrence<'a, T, W> {
    /// An iteration with no residual yet; `matrix` is a view of `coupling`.
    pub fn new(
        coupling: &'a SparseMatrix,
        matrix: View<'a, T>,
        scheme: Scheme,
        simd: InstructionSet,
    ) -> Self {
        let zeros = || Lanes::zeros(coupling.n_rows());
        Self {
            matrix,
            exact: coupling.exact(),
            scheme,
            chunking: coupling.chunking(),
            simd,
            update: zeros(),
            residual: zeros(),
            direction: zeros(),
            product: zeros(),
            squares: [0.0; W],
        }
    }

    /// Sets q = (I - C) p, and returns p.q, r.q and q.q.
    fn multiply(&mut self) -> [[f64; W]; 3] {
        let ((rows, grain), simd, matrix) = (self.chunking, self.simd, self.matrix);
        let direction = &*self.direction;
        let chunks = (self.product.par_chunks_mut(rows)).zip(self.residual.par_chunks(rows));
        let tasks = chunks.enumerate().with_min_len(grain);
        total(tasks.map(|(chunk, (products, residuals))| {
            simd.vectorize(
                #[inline(always)]
                move || {
                    let [mut curvature, mut overlap, mut squares] = [[T::zeroed(); W]; 3];
                    let pairs = products.iter_mut().zip(residuals);
                    for (row, (output, residual)) in (chunk * rows..).zip(pairs) {
                        let product = matrix.apply(row, direction);
                        curvature = add_product(curvature, direction[row], product);
                        overlap = add_product(overlap, *residual, product);
                        squares = add_product(squares, product, product);
                        *output = product;
                    }
                    [curvature, overlap, squares]
                },
            )
        }))
    }

    /// Sets x += length p, r -= length q and p = r + beta p.
    fn advance(&mut self, lengths: [T; W], betas: [T; W]) {
        let ((rows, grain), simd) = (self.chunking, self.simd);
        let backwards = lengths.map(|length| T::zeroed() - length);
        let chunks = (
            self.update.par_chunks_mut(rows),
            self.residual.par_chunks_mut(rows),
            self.direction.par_chunks_mut(rows),
            self.product.par_chunks(rows),
        );
        let tasks = chunks.into_par_iter().with_min_len(grain);
        [self.squares] = total(tasks.map(|(updates, residuals, directions, products)| {
            simd.vectorize(
                #[inline(always)]
                move || {
                    let mut squares = [T::zeroed(); W];
                    let outputs = updates.iter_mut().zip(residuals).zip(directions);
                    for (((update, residual), direction), product) in outputs.zip(products) {
                        let (old, new) = (*direction, add_product(*residual, backwards, *product));
                        *update = add_product(*update, lengths, old);
                        (*residual, *direction) = (new, add_product(new, betas, old));
                        squares = add_product(squares, new, new);
                    }
                    [squares]
                },
            )
        }));
    }
}

impl<T: Real, const W: usize> Stepper<W> for Recurrence<'_, T, W> {
    const COST: usize = 1;

    fn squares(&self) -> [f64; W] {
        self.squares
    }

    fn step(&mut self, negligible: f64) {
        let [curvature, overlap, product_squares] = self.multiply();
        let (mut lengths, mut betas) = ([T::zeroed(); W], [T::zeroed(); W]);
        for (lane, &squares) in self.squares.iter().enumerate() {
            if let Scheme::Plain { step } = self.scheme {
                lengths[lane] = T::from_f64(step);
            } else if squares > negligible * negligible && curvature[lane] > 0.0 {
                let length = squares / curvature[lane];
                let next =
                    squares + length * (length * product_squares[lane] - 2.0 * overlap[lane]);
                lengths[lane] = T::from_f64(length);
                betas[lane] = T::from_f64(next.max(0.0) / squares);
            }
        }
        self.advance(lengths, betas);
    }

    fn flush(&mut self, solution: &mut [[f64; W]]) {
        let (rows, grain) = self.chunking;
        let chunks = (
            solution.par_chunks_mut(rows),
            self.update.par_chunks_mut(rows),
        );
        (chunks.into_par_iter().with_min_len(grain)).for_each(|(solution, update)| {
            for (total, part) in
                (solution.as_flattened_mut().iter_mut()).zip(update.as_flattened_mut())
            {
                *total += std::mem::replace(part, T::zeroed()).to_f64();
            }
        });
    }

    fn correct(&mut self, sources: &[[f64; W]], solution: &[[f64; W]], sizes: &mut [f64]) {
        let ((rows, grain), simd) = (self.chunking, self.simd);
        let matrix = self.exact;
        let chunks = (
            self.residual.par_chunks_mut(rows),
            self.direction.par_chunks_mut(rows),
            sizes.par_chunks_mut(rows),
        );
        let tasks = chunks.into_par_iter().enumerate().with_min_len(grain);
        [self.squares] = total(tasks.map(|(chunk, (residual, direction, sizes))| {
            simd.vectorize(
                #[inline(always)]
                || {
                    let mut squares = [0.0; W];
                    let outputs = residual.iter_mut().zip(direction).zip(sizes);
                    for (row, ((residual, direction), size)) in (chunk * rows..).zip(outputs) {
                        let product = matrix.apply(row, solution);
                        let exact: [f64; W] = each_lane(|lane| sources[row][lane] - product[lane]);
                        let rounded = each_lane::<T, W>(|lane| T::from_f64(exact[lane]));
                        *direction =
                            each_lane(|lane| direction[lane] - residual[lane] + rounded[lane]);
                        (*residual, *size) = (rounded, magnitude(&exact));
                        squares = add_product(squares, exact, exact);
                    }
                    [squares]
                },
            )
        }));
    }
}

/// Adds up the tasks' sums in their order.
pub(super) fn total<T: Real, const W: usize, const N: usize>(
    tasks: impl IndexedParallelIterator<Item = [[T; W]; N]>,
) -> [[f64; W]; N] {
    let mut totals = [[0.0; W]; N];
    for sums in tasks.collect::<Vec<_>>() {
        for (total, sum) in totals
            .as_flattened_mut()
            .iter_mut()
            .zip(sums.as_flattened())
        {
            *total += sum.to_f64();
        }
    }
    totals
}
