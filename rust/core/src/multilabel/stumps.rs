//! The stump of least weighted error for every label, with the labels in vector lanes.
//!
//! With v = weight x target, a stump that is +1 on a prefix of a run has the edge
//! 2 sum(v over the prefix) - sum(v), so a run needs only its highest and lowest prefix sum. The v
//! are rounded to integers: their sums are exact, and an addition takes one cycle instead of four.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::columns::{Columns, Run, SPLIT, Stump};
use super::learner::Learner;
use crate::simd::InstructionSet;
use crate::{Control, Result};

/// The fixed-point value of the sum of all weights. It leaves one spare bit for rounding.
const ONE: f32 = (1 << 30) as f32;
const LANES: usize = 8;
const BATCH: usize = 8;
/// The entries that make a parallel task worth starting.
const TASK_ENTRIES: usize = 1 << 15;

/// One row's values for a block of labels, which never straddle a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Lanes(Sums);
type Sums = [i32; LANES];

struct Block {
    values: Vec<Lanes>,
    totals: [i64; LANES],
}

/// The absolute edge, and the run that has it. The largest edge wins, and the first run wins a tie.
type Candidate = (i64, Reverse<usize>);

pub(super) struct Search<'a> {
    runs: &'a [Run],
    /// The first run of each task, and the end of the last.
    bounds: Vec<usize>,
    blocks: Vec<Block>,
}

impl<'a> Search<'a> {
    pub fn new(columns: &'a Columns, n_labels: usize) -> Self {
        let runs = &columns.runs[..];
        let (mut bounds, mut entries) = (vec![0], 0);
        for (index, run) in runs.iter().enumerate() {
            entries += run.rows.len();
            if entries >= TASK_ENTRIES || index + 1 == runs.len() {
                bounds.push(index + 1);
                entries = 0;
            }
        }
        let block = |_| Block {
            values: vec![Lanes([0; LANES]); columns.n_rows],
            totals: [0; LANES],
        };
        let blocks = (0..n_labels.div_ceil(LANES)).map(block).collect();
        Self {
            runs,
            bounds,
            blocks,
        }
    }

    /// Each learner's best stump under its present weights.
    pub fn best(&mut self, learners: &[Learner], control: &Control) -> Result<Vec<Stump<'a>>> {
        let (runs, bounds, set) = (self.runs, &self.bounds, InstructionSet::detect());
        let search = |(block, learners): (&mut Block, &[Learner])| {
            set.vectorize(
                #[inline(always)]
                || block.load(learners),
            );
            let block = &*block;
            let sweep = |ends: &[usize]| {
                control.check()?;
                Ok(set.vectorize(
                    #[inline(always)]
                    || block.sweep(&runs[ends[0]..ends[1]], ends[0]),
                ))
            };
            let found: Vec<_> = bounds.par_windows(2).map(sweep).collect::<Result<_>>()?;
            let stump = |lane: usize| match found.iter().map(|task| task[lane]).max() {
                Some((edge, Reverse(run))) if edge > block.totals[lane].abs() => {
                    block.locate(&runs[run], lane, edge)
                }
                _ => Stump::constant(block.totals[lane]),
            };
            Ok((0..learners.len()).map(stump).collect())
        };
        let blocks = self.blocks.par_iter_mut().zip(learners.par_chunks(LANES));
        let stumps: Vec<Vec<_>> = blocks.map(search).collect::<Result<_>>()?;
        Ok(stumps.into_iter().flatten().collect())
    }
}

impl Block {
    #[inline(always)]
    fn load(&mut self, learners: &[Learner]) {
        for (lane, learner) in learners.iter().enumerate() {
            let mut total = 0;
            let rows = learner.weights.iter().zip(&learner.targets);
            for (values, (weight, target)) in self.values.iter_mut().zip(rows) {
                values.0[lane] = (weight * target * ONE) as i32;
                total += i64::from(values.0[lane]);
            }
            self.totals[lane] = total;
        }
    }

    #[inline(always)]
    fn sweep(&self, runs: &[Run], first: usize) -> [Candidate; LANES] {
        let mut best = [(0, Reverse(0)); LANES];
        for (index, run) in runs.iter().enumerate() {
            let [lowest, highest] = self.extremes(&run.rows);
            for (lane, best) in best.iter_mut().enumerate() {
                let edge = |sum: &Lanes| 2 * i64::from(sum.0[lane]) - self.totals[lane];
                let size = edge(&highest).max(-edge(&lowest));
                if size > best.0 {
                    *best = (size, Reverse(first + index));
                }
            }
        }
        best
    }

    /// The lowest and the highest sum of a prefix that ends at a split, or is empty.
    #[inline(always)]
    fn extremes(&self, rows: &[u32]) -> [Lanes; 2] {
        let (mut sums, mut lowest, mut highest) = ([0_i32; LANES], [0; LANES], [0; LANES]);
        let (batches, rest) = rows.as_chunks::<BATCH>();
        for batch in batches {
            // Counts and indicators are mostly ties, whose loads overlap if no branch separates
            // them.
            if batch.iter().fold(0, |marks, row| marks | row) & SPLIT == 0 {
                for &row in batch {
                    self.add(row, &mut sums);
                }
            } else {
                self.follow(batch, &mut sums, &mut lowest, &mut highest);
            }
        }
        self.follow(rest, &mut sums, &mut lowest, &mut highest);
        // Without `black_box`, the compiler splits the vectors into scalars inside the loop.
        std::hint::black_box([Lanes(lowest), Lanes(highest)])
    }

    #[inline(always)]
    fn follow(&self, rows: &[u32], sums: &mut Sums, lowest: &mut Sums, highest: &mut Sums) {
        for &row in rows {
            self.add(row & !SPLIT, sums);
            if row & SPLIT != 0 {
                for lane in 0..LANES {
                    lowest[lane] = lowest[lane].min(sums[lane]);
                    highest[lane] = highest[lane].max(sums[lane]);
                }
            }
        }
    }

    #[inline(always)]
    fn add(&self, row: u32, sums: &mut Sums) {
        for (sum, value) in sums.iter_mut().zip(&self.values[row as usize].0) {
            *sum += value;
        }
    }

    /// Finds the first split of `run` whose absolute edge is `size`.
    fn locate<'a>(&self, run: &'a Run, lane: usize, size: i64) -> Stump<'a> {
        let (mut edge, mut splits) = (-self.totals[lane], 0);
        let is_best = |&row: &u32| {
            edge += 2 * i64::from(self.values[(row & !SPLIT) as usize].0[lane]);
            splits += usize::from(row & SPLIT != 0);
            row & SPLIT != 0 && edge.abs() == size
        };
        let last = run.rows.iter().position(is_best);
        let inside = if run.falling { 1.0 } else { -1.0 };
        Stump {
            feature: run.feature,
            threshold: run.thresholds[splits - 1],
            rows: &run.rows[..=last.expect("the sweep found this edge in this run")],
            inside,
            edge: inside * edge as f32 / ONE,
        }
    }
}

impl Stump<'_> {
    fn constant(total: i64) -> Self {
        Self {
            feature: 0,
            threshold: f64::NEG_INFINITY,
            rows: &[],
            inside: -1.0,
            edge: total as f32 / ONE,
        }
    }
}
