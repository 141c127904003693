//! Rows rounded to small integers, whose squared distances fit 32 bits.
//!
//! Such distances are exact and symmetric, and the rows take a half or a quarter of the memory
//! traffic of `f32`.

use rayon::prelude::*;

use super::products::{Grain, LINE, Table, Tile};
use crate::affinity::Points;
use crate::linalg::{InstructionSet, Real, prefetch};
use crate::{Control, Result};

const PREFETCHED_LINES: usize = 16;
const CHUNK: usize = 256;

pub struct Codes {
    storage: Vec<i16>,
    depth: usize,
    grain: Grain,
    norms: Vec<u32>,
    /// Whether each row lay too far out for its codes to stand for it.
    pub clipped: Vec<bool>,
    /// The length that a difference of 1 stands for.
    pub step: f64,
    pub set: InstructionSet,
}

impl Codes {
    /// `encode` writes the codes of a row, and says whether it had to clip them.
    pub fn new<T: Real>(
        points: &Points<T>,
        (grain, step): (Grain, f64),
        control: &Control,
        encode: impl Fn(usize, &mut [i16]) -> bool + Sync,
    ) -> Result<Self> {
        let per_line = if grain == Grain::Fine { LINE } else { 2 * LINE };
        let mut codes = Self::zeros(
            points.len(),
            points.dimension().div_ceil(per_line),
            (grain, step),
            points.set,
        );
        let (start, width) = (codes.start(), codes.depth * LINE);
        let chunks = (
            codes.storage[start..].par_chunks_mut(CHUNK * width),
            codes.norms.par_chunks_mut(CHUNK),
            codes.clipped.par_chunks_mut(CHUNK),
        );
        let chunks = chunks.into_par_iter().enumerate();
        chunks.try_for_each(|(chunk, (rows, norms, clipped))| {
            points.set.vectorize(
                #[inline(always)]
                || {
                    for (place, out) in rows.chunks_mut(width).take(norms.len()).enumerate() {
                        clipped[place] = encode(chunk * CHUNK + place, out);
                        norms[place] = grain.dot(out, out);
                    }
                },
            );
            control.check()
        })?;
        Ok(codes)
    }

    /// The given rows, in the given order.
    pub fn reordered(&self, order: &[u32]) -> Self {
        let mut codes = Self::zeros(order.len(), self.depth, (self.grain, self.step), self.set);
        let start = codes.start();
        let rows = codes.storage[start..].par_chunks_mut(self.depth * LINE);
        (rows.zip(order))
            .for_each(|(out, &row)| out.copy_from_slice(self.table().row(row).as_flattened()));
        for (place, &row) in order.iter().enumerate() {
            codes.norms[place] = self.norms[row as usize];
            codes.clipped[place] = self.clipped[row as usize];
        }
        codes
    }

    pub fn len(&self) -> usize {
        self.norms.len()
    }

    /// The squared distance below which rounding may well change which of two rows is nearer.
    pub fn blur(&self) -> u32 {
        (1024 + 4 * self.depth * LINE) as u32
    }

    /// Starts to fetch a row; the processor follows on by itself in a long one.
    #[inline(always)]
    pub fn prefetch(&self, row: u32) {
        for line in 0..self.depth.min(PREFETCHED_LINES) {
            prefetch(self.table().lines, row as usize * self.depth + line);
        }
        prefetch(&self.norms, row as usize);
    }

    /// Fills a tile of `out` with squared distances for each four of `right`.
    #[inline(always)]
    pub fn distances(&self, left: [u32; 4], right: &[[u32; 4]], out: &mut [Tile]) {
        self.table().multiply(self.set, left, right, out);
        let norms = |[a, b, c, d]: [u32; 4]| {
            let norm = |row: u32| self.norms[row as usize];
            [norm(a), norm(b), norm(c), norm(d)]
        };
        let left = norms(left);
        for (&right, tile) in right.iter().zip(out) {
            let right = norms(right);
            for lane in 0..16 {
                let both = left[lane % 4] + right[lane / 4];
                tile[lane] = both.wrapping_sub(tile[lane].wrapping_mul(2));
            }
        }
    }

    fn zeros(
        n_rows: usize,
        depth: usize,
        (grain, step): (Grain, f64),
        set: InstructionSet,
    ) -> Self {
        Self {
            storage: vec![0; (n_rows * depth + 1) * LINE],
            depth,
            grain,
            norms: vec![0; n_rows],
            clipped: vec![false; n_rows],
            step,
            set,
        }
    }

    #[inline(always)]
    fn table(&self) -> Table<'_> {
        let (lines, _) = self.storage[self.start()..].as_chunks();
        Table {
            lines,
            depth: self.depth,
            grain: self.grain,
        }
    }

    /// Where the first whole cache line starts.
    #[inline(always)]
    fn start(&self) -> usize {
        (self.storage.as_ptr() as usize).wrapping_neg() / size_of::<i16>() % LINE
    }
}

/// Up to four `rows`, filled up with the last.
#[inline(always)]
pub fn four(rows: &[u32]) -> [u32; 4] {
    std::array::from_fn(|lane| rows[lane.min(rows.len() - 1)])
}
