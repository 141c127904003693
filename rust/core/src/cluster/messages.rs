//! One iteration of affinity propagation (Frey and Dueck 2007), on all pairs or on given edges.
//!
//! It visits each block of rows once, while it is in cache. It updates the block's availabilities
//! from the previous column sums, then its responsibilities, and lists the positive ones. They are
//! few, so they are added to the next sums serially, in a fixed order.

use pulp::{Scalar, Simd, WithSimd};
use rayon::prelude::*;

use crate::simd::InstructionSet;
use crate::{Control, Error, Result};

const BLOCK_ENTRIES: usize = 1 << 13;
const MIN_BLOCKS_PER_THREAD: usize = 4;
/// Availabilities that decayed towards 0 would become subnormal, which is many times slower.
const ALMOST_ZERO: f32 = -1e-25;

/// A row of `width` similarities for each point, one of which is its preference.
#[derive(Clone, Copy)]
pub struct Similarities<'a> {
    /// The rows.
    pub values: &'a [f32],
    /// The length of a row.
    pub width: usize,
    /// The point that each entry refers to, where each row's first is the row itself. Without them
    /// the matrix is square.
    pub candidates: Option<&'a [u32]>,
}

/// The state of the iteration, which starts as zeros.
pub struct Messages<'a> {
    /// One for each similarity.
    pub responsibilities: &'a mut [f32],
    /// One for each similarity. They lag one iteration behind.
    pub availabilities: &'a mut [f32],
    /// For each point k, a(k, k).
    pub own_availability: &'a mut [f32],
    /// For each point k, r(k, k) plus the positive responsibilities that it gets from others.
    pub support: &'a mut [f32],
}

/// The responsibilities of a block that the column sums need.
struct Votes {
    own: Vec<f32>,
    positive: Vec<(u32, f32)>,
}

impl Messages<'_> {
    /// Runs one iteration, and returns a(k, k) + r(k, k), which is positive for exemplars.
    /// `dampings` are those of the previous iteration and of this one.
    pub fn update(
        &mut self,
        similarities: Similarities,
        dampings: [f32; 2],
        control: &Control,
    ) -> Result<Vec<f32>> {
        self.validate(similarities)?;
        let n_rows = BLOCK_ENTRIES.div_ceil(similarities.width);
        let step = n_rows * similarities.width;
        let iteration = Iteration {
            similarities,
            own_availability: self.own_availability,
            support: self.support,
            dampings,
        };
        let blocks: Vec<Votes> = (self.responsibilities.par_chunks_mut(step))
            .zip(self.availabilities.par_chunks_mut(step))
            .enumerate()
            .with_min_len(MIN_BLOCKS_PER_THREAD)
            .map(|(block, (responsibilities, availabilities))| {
                control.check()?;
                let block = Block(&iteration, block * n_rows, responsibilities, availabilities);
                Ok(InstructionSet::detect().dispatch(block))
            })
            .collect::<Result<_>>()?;
        let (mut sums, mut evidence) = (vec![0.0; self.support.len()], Vec::new());
        for block in &blocks {
            evidence.extend_from_slice(&block.own);
            for &(point, vote) in &block.positive {
                let out_of_range = || Error::invalid("the candidates", "must be points");
                *sums.get_mut(point as usize).ok_or_else(out_of_range)? += f64::from(vote);
            }
        }
        let columns = self.support.iter_mut().zip(&mut *self.own_availability);
        for ((support, availability), (own, sum)) in columns.zip(evidence.iter_mut().zip(sums)) {
            *support = (f64::from(*own) + sum) as f32;
            *availability = damp(*availability, sum as f32, dampings[1]);
            *own += *availability;
        }
        Ok(evidence)
    }

    fn validate(&self, similarities: Similarities) -> Result<()> {
        let (n, width) = (self.support.len(), similarities.width);
        let lengths = [
            similarities.values.len(),
            similarities.candidates.map_or(n * n, <[u32]>::len),
            self.responsibilities.len(),
            self.availabilities.len(),
        ];
        if n * width == 0 || lengths != [n * width; 4] || self.own_availability.len() != n {
            let problem = "must have the shape of the similarities";
            return Err(Error::invalid("the messages", problem));
        }
        Ok(())
    }
}

/// What all blocks read during one iteration.
struct Iteration<'a> {
    similarities: Similarities<'a>,
    own_availability: &'a [f32],
    support: &'a [f32],
    dampings: [f32; 2],
}

struct Block<'a>(&'a Iteration<'a>, usize, &'a mut [f32], &'a mut [f32]);

impl WithSimd for Block<'_> {
    type Output = Votes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Votes {
        self.0.update_block(simd, self.1, self.2, self.3)
    }
}

impl Iteration<'_> {
    /// Updates the rows from `first` on. Each step is a separate loop, so that it vectorises.
    #[inline(always)]
    fn update_block<S: Simd>(
        &self,
        simd: S,
        first: usize,
        responsibilities: &mut [f32],
        availabilities: &mut [f32],
    ) -> Votes {
        let (width, [previous_damping, damping]) = (self.similarities.width, self.dampings);
        let span = first * width..first * width + responsibilities.len();
        let candidates = self.similarities.candidates.map(|all| &all[span.clone()]);
        let own_column = |row: usize| candidates.map_or(first + row, |_| 0);

        let mut gathered = Vec::new();
        let support = candidates.map_or(self.support, |points| {
            // A candidate that is out of range is reported if it gets a vote.
            let support = self.support;
            gathered.extend(
                points
                    .iter()
                    .map(|&k| support.get(k as usize).map_or(0.0, |&s| s)),
            );
            &gathered
        });
        let runs = availabilities.chunks_mut(support.len());
        for (run, responsibilities) in runs.zip(responsibilities.chunks(support.len())) {
            for ((a, &r), &support) in run.iter_mut().zip(responsibilities).zip(support) {
                let new = (support - r.max(0.0)).min(ALMOST_ZERO);
                *a = damp(*a, new, previous_damping);
            }
        }
        for (row, availabilities) in availabilities.chunks_mut(width).enumerate() {
            availabilities[own_column(row)] = self.own_availability[first + row];
        }

        let mut own = vec![0.0; span.len() / width];
        for (row, responsibilities) in responsibilities.chunks_mut(width).enumerate() {
            let similarities = &self.similarities.values[(first + row) * width..][..width];
            let availabilities = &availabilities[row * width..][..width];
            update_responsibilities(
                simd,
                responsibilities,
                availabilities,
                similarities,
                damping,
            );
            own[row] = responsibilities[own_column(row)];
        }

        let mut positive = Vec::with_capacity(2 * own.len());
        for (run, values) in responsibilities.chunks(64).enumerate() {
            let mut found = 0_u64;
            for (bit, &value) in values.iter().enumerate() {
                found |= u64::from(value > 0.0) << bit;
            }
            while found != 0 {
                let entry = 64 * run + found.trailing_zeros() as usize;
                found &= found - 1;
                let (row, column) = (entry / width, entry % width);
                if column != own_column(row) {
                    let point = candidates.map_or(column as u32, |points| points[entry]);
                    positive.push((point, responsibilities[entry]));
                }
            }
        }
        Votes { own, positive }
    }
}

#[inline(always)]
fn update_responsibilities<S: Simd>(
    simd: S,
    responsibilities: &mut [f32],
    availabilities: &[f32],
    similarities: &[f32],
    damping: f32,
) {
    let (r, r_rest) = S::as_mut_simd_f32s(responsibilities);
    let (a, a_rest) = S::as_simd_f32s(availabilities);
    let (s, s_rest) = S::as_simd_f32s(similarities);
    let none = simd.splat_f32s(f32::NEG_INFINITY);
    let [firsts, seconds] = two_largest_sums(simd, [none; 2], a, s);
    let first = simd.reduce_max_f32s(firsts);
    let is_first = simd.equal_f32s(firsts, simd.splat_f32s(first));
    let ties = simd.select_f32s(is_first, simd.splat_f32s(1.0), simd.splat_f32s(0.0));
    let others = simd.reduce_max_f32s(simd.select_f32s(is_first, seconds, firsts));
    let second = if simd.reduce_sum_f32s(ties) > 1.0 {
        first
    } else {
        others
    };
    let largest = two_largest_sums(Scalar::new(), [first, second], a_rest, s_rest);
    subtract_best_other(simd, r, (a, s), largest, damping);
    subtract_best_other(Scalar::new(), r_rest, (a_rest, s_rest), largest, damping);
}

/// Updates each lane's two largest values of `left + right`, which are equal if there is a tie.
#[inline(always)]
fn two_largest_sums<S: Simd>(
    simd: S,
    [mut first, mut second]: [S::f32s; 2],
    left: &[S::f32s],
    right: &[S::f32s],
) -> [S::f32s; 2] {
    for (&left, &right) in left.iter().zip(right) {
        let sum = simd.add_f32s(left, right);
        second = simd.max_f32s(second, simd.min_f32s(first, sum));
        first = simd.max_f32s(first, sum);
    }
    [first, second]
}

/// Damps each responsibility towards its similarity minus the largest sum of the other entries.
#[inline(always)]
fn subtract_best_other<S: Simd>(
    simd: S,
    responsibilities: &mut [S::f32s],
    (availabilities, similarities): (&[S::f32s], &[S::f32s]),
    [first, second]: [f32; 2],
    damping: f32,
) {
    let (first, second) = (simd.splat_f32s(first), simd.splat_f32s(second));
    let entries = availabilities.iter().zip(similarities);
    for (r, (&a, &s)) in responsibilities.iter_mut().zip(entries) {
        let is_first = simd.equal_f32s(simd.add_f32s(a, s), first);
        let new = simd.sub_f32s(s, simd.select_f32s(is_first, second, first));
        let kept = simd.mul_f32s(simd.sub_f32s(*r, new), simd.splat_f32s(damping));
        *r = simd.add_f32s(kept, new);
    }
}

#[inline(always)]
fn damp(old: f32, new: f32, damping: f32) -> f32 {
    (old - new) * damping + new
}
