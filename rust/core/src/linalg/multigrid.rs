//! Flexible conjugate gradients with a multigrid preconditioner (Notay and Vassilevski's K-cycle).
//!
//! An unpreconditioned step carries a label across one edge, so a wide grid needs thousands of
//! steps. This solver needs a few dozen at any width. Every level runs the same iteration, but a
//! coarse level takes only one or two steps.

use rayon::prelude::*;

use super::coarsening::CoarseLevel;
use super::lanes::{Lanes, add_product, each_lane, magnitude};
use super::recurrence::{Stepper, total};
use super::sparse::SparseMatrix;
use crate::simd::InstructionSet;

/// The damping factor of the Jacobi smoother, which runs before and after the coarse correction.
const DAMPING: f64 = 0.75;
/// A level gets two steps only if it is this many times cheaper than the one above.
const CHEAPER: f64 = 2.5;

/// The vectors of a running iteration on one level, and the levels below.
pub struct Multigrid<'a, const W: usize> {
    rows: Rows<'a>,
    below: Option<(&'a CoarseLevel, Box<Self>)>,
    update: Lanes<f64, W>,
    residual: Lanes<f64, W>,
    direction: Lanes<f64, W>,
    product: Lanes<f64, W>,
    /// The preconditioned residual, and scratch space for computing it.
    guess: Lanes<f64, W>,
    scratch: Lanes<f64, W>,
    /// For each column, the inner product of `direction` and `product`, and the squared norm of the
    /// residual.
    curvature: [f64; W],
    squares: [f64; W],
}

impl<'a, const W: usize> Multigrid<'a, W> {
    /// An iteration on I - `coupling` with no residual yet.
    pub fn new(
        coupling: &'a SparseMatrix,
        levels: &'a [CoarseLevel],
        simd: InstructionSet,
    ) -> Self {
        let zeros = || Lanes::zeros(coupling.n_rows());
        let below = |(next, rest): (&'a CoarseLevel, _)| {
            (next, Box::new(Self::new(&next.coupling, rest, simd)))
        };
        Self {
            rows: Rows { coupling, simd },
            below: levels.split_first().map(below),
            update: zeros(),
            residual: zeros(),
            direction: zeros(),
            product: zeros(),
            guess: zeros(),
            scratch: zeros(),
            curvature: [0.0; W],
            squares: [0.0; W],
        }
    }

    /// Pre-smooths, applies the coarse correction, and post-smooths. Returns the inner product of
    /// the result with the last `product`.
    fn precondition(&mut self) -> [f64; W] {
        let (rows, matrix, residual) = (self.rows, self.rows.coupling.exact(), &*self.residual);
        let mut coarse: (&[(u32, f64)], &[[f64; W]]) = (&[], &[]);
        if let Some((level, below)) = &mut self.below {
            rows.set(
                &mut self.scratch,
                #[inline(always)]
                |row, _| add_product(residual[row], [-DAMPING; W], matrix.apply(row, residual)),
            );
            let (members, left) = (level.members.exact(), &*self.scratch);
            below.squares = below.rows.set_and_square(
                &mut below.residual,
                #[inline(always)]
                |row, _| members.product(row, left),
            );
            below.update.fill([0.0; W]);
            below.curvature = [0.0; W];
            let is_cheap = CHEAPER * level.coupling.work() as f64 <= rows.coupling.work() as f64;
            (0..=usize::from(is_cheap)).for_each(|_| below.step(0.0));
            coarse = (&level.parents, &below.update);
        }
        rows.set(
            &mut self.scratch,
            #[inline(always)]
            |row, _| {
                let smoothed = each_lane(|lane| DAMPING * residual[row][lane]);
                match coarse
                    .0
                    .get(row)
                    .and_then(|&(parent, share)| Some((coarse.1.get(parent as usize)?, share)))
                {
                    Some((&correction, share)) => add_product(smoothed, [share; W], correction),
                    None => smoothed,
                }
            },
        );
        let (draft, product) = (&*self.scratch, &*self.product);
        let [overlap] = rows.pass(
            &mut self.guess,
            #[inline(always)]
            |row, guess| {
                let left = add_product(residual[row], [-1.0; W], matrix.apply(row, draft));
                *guess = add_product(draft[row], [DAMPING; W], left);
                [(*guess, product[row])]
            },
        );
        overlap
    }
}

impl<const W: usize> Stepper<W> for Multigrid<'_, W> {
    const COST: usize = 8;

    fn squares(&self) -> [f64; W] {
        self.squares
    }

    fn step(&mut self, negligible: f64) {
        let ratio = |above: f64, below: f64| if below > 0.0 { above / below } else { 0.0 };
        let overlap = self.precondition();
        let betas = each_lane(|lane| -ratio(overlap[lane], self.curvature[lane]));
        let (rows, matrix, guess) = (self.rows, self.rows.coupling.exact(), &*self.guess);
        rows.set(
            &mut self.direction,
            #[inline(always)]
            |row, old| add_product(guess[row], betas, old),
        );
        let (direction, residual) = (&*self.direction, &*self.residual);
        let [curvature, slope] = rows.pass(
            &mut self.product,
            #[inline(always)]
            |row, product| {
                *product = matrix.apply(row, direction);
                [(direction[row], *product), (direction[row], residual[row])]
            },
        );
        let is_moving = |lane: usize| self.squares[lane] > negligible * negligible;
        self.curvature = each_lane(|lane| {
            if is_moving(lane) {
                curvature[lane]
            } else {
                0.0
            }
        });
        let lengths: [f64; W] = each_lane(|lane| ratio(slope[lane], self.curvature[lane]));
        let (backwards, product) = (lengths.map(|length| -length), &*self.product);
        rows.set(
            &mut self.update,
            #[inline(always)]
            |row, old| add_product(old, lengths, direction[row]),
        );
        self.squares = rows.set_and_square(
            &mut self.residual,
            #[inline(always)]
            |row, old| add_product(old, backwards, product[row]),
        );
    }

    fn flush(&mut self, solution: &mut [[f64; W]]) {
        let update = &*self.update;
        self.rows
            .set(solution, |row, old| add_product(old, [1.0; W], update[row]));
        self.update.fill([0.0; W]);
    }

    fn correct(&mut self, sources: &[[f64; W]], solution: &[[f64; W]], sizes: &mut [f64]) {
        let matrix = self.rows.coupling.exact();
        self.squares = self.rows.set_and_square(
            &mut self.residual,
            #[inline(always)]
            |row, _| add_product(sources[row], [-1.0; W], matrix.apply(row, solution)),
        );
        let rows = sizes
            .par_iter_mut()
            .zip(&*self.residual)
            .with_min_len(1 << 12);
        rows.for_each(|(size, residual)| *size = magnitude(residual));
    }
}

/// Runs parallel passes over the rows of one level.
#[derive(Clone, Copy)]
struct Rows<'a> {
    coupling: &'a SparseMatrix,
    simd: InstructionSet,
}

impl Rows<'_> {
    /// Calls `visit` on each row of `block`, and sums the products of the pairs that it returns.
    fn pass<const W: usize, const N: usize>(
        self,
        block: &mut [[f64; W]],
        visit: impl Fn(usize, &mut [f64; W]) -> [([f64; W], [f64; W]); N] + Sync,
    ) -> [[f64; W]; N] {
        let (rows, grain) = self.coupling.chunking();
        let tasks = block.par_chunks_mut(rows).enumerate().with_min_len(grain);
        total(tasks.map(|(chunk, block)| {
            self.simd.vectorize(
                #[inline(always)]
                || {
                    let mut sums = [[0.0; W]; N];
                    for (row, values) in (chunk * rows..).zip(block) {
                        let pairs = visit(row, values);
                        for index in 0..N {
                            sums[index] = add_product(sums[index], pairs[index].0, pairs[index].1);
                        }
                    }
                    sums
                },
            )
        }))
    }

    /// Replaces each row of `block` by its `updated` value.
    fn set<const W: usize>(
        self,
        block: &mut [[f64; W]],
        updated: impl Fn(usize, [f64; W]) -> [f64; W] + Sync,
    ) {
        self.pass(
            block,
            #[inline(always)]
            |row, values| {
                *values = updated(row, *values);
                []
            },
        );
    }

    /// As [`Self::set`]; returns the squared norm of each column.
    fn set_and_square<const W: usize>(
        self,
        block: &mut [[f64; W]],
        updated: impl Fn(usize, [f64; W]) -> [f64; W] + Sync,
    ) -> [f64; W] {
        let [squares] = self.pass(
            block,
            #[inline(always)]
            |row, values| {
                *values = updated(row, *values);
                [(*values, *values)]
            },
        );
        squares
    }
}
