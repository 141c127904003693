//! Rows quantised to small integers (codes), whose squared distances fit in 32 bits.
//!
//! These distances are exact and symmetric, and the codes need a half or a quarter of the memory
//! traffic of `f32`.

use rayon::prelude::*;

use super::products::{LINE, Precision, Table, Tile};
use crate::affinity::Points;
use crate::linalg::Real;
use crate::simd::{InstructionSet, prefetch};
use crate::{Control, Result};

const PREFETCHED_LINES: usize = 16;
const CHUNK: usize = 256;

pub struct Codes {
    storage: Vec<i16>,
    depth: usize,
    precision: Precision,
    norms: Vec<u32>,
    /// Whether each row was outside the quantisation range.
    pub clipped: Vec<bool>,
    /// The distance in feature space that corresponds to a difference of 1 in the codes.
    pub step: f64,
    pub set: InstructionSet,
}

impl Codes {
    /// `encode` writes the codes of a row, and returns whether it had to clip them.
    pub fn new<T: Real>(
        points: &Points<T>,
        (precision, step): (Precision, f64),
        control: &Control,
        encode: impl Fn(usize, &mut [i16]) -> bool + Sync,
    ) -> Result<Self> {
        let per_line = if precision == Precision::Fine {
            LINE
        } else {
            2 * LINE
        };
        let mut codes = Self::zeros(
            points.len(),
            points.dimension().div_ceil(per_line),
            (precision, step),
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
                    for (position, out) in rows.chunks_mut(width).take(norms.len()).enumerate() {
                        clipped[position] = encode(chunk * CHUNK + position, out);
                        norms[position] = precision.dot(out, out);
                    }
                },
            );
            control.check()
        })?;
        Ok(codes)
    }

    /// The given rows, in the given order.
    pub fn reordered(&self, order: &[u32]) -> Self {
        let mut codes = Self::zeros(
            order.len(),
            self.depth,
            (self.precision, self.step),
            self.set,
        );
        let start = codes.start();
        let rows = codes.storage[start..].par_chunks_mut(self.depth * LINE);
        (rows.zip(order))
            .for_each(|(out, &row)| out.copy_from_slice(self.table().row(row).as_flattened()));
        for (position, &row) in order.iter().enumerate() {
            codes.norms[position] = self.norms[row as usize];
            codes.clipped[position] = self.clipped[row as usize];
        }
        codes
    }

    pub fn len(&self) -> usize {
        self.norms.len()
    }

    /// The squared distance below which quantisation error is likely to reorder neighbours.
    pub fn noise_floor(&self) -> u32 {
        (1024 + 4 * self.depth * LINE) as u32
    }

    /// Prefetches the start of a row. The hardware prefetcher loads the rest of a long row.
    #[inline(always)]
    pub fn prefetch(&self, row: u32) {
        for line in 0..self.depth.min(PREFETCHED_LINES) {
            prefetch(self.table().lines, row as usize * self.depth + line);
        }
        prefetch(&self.norms, row as usize);
    }

    /// Fills one tile of `out` with squared distances for each group of four rows in `right`.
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
        (precision, step): (Precision, f64),
        set: InstructionSet,
    ) -> Self {
        Self {
            storage: vec![0; (n_rows * depth + 1) * LINE],
            depth,
            precision,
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
            precision: self.precision,
        }
    }

    /// The offset of the first cache-aligned word.
    #[inline(always)]
    fn start(&self) -> usize {
        (self.storage.as_ptr() as usize).wrapping_neg() / size_of::<i16>() % LINE
    }
}

/// Takes up to four `rows`, and pads them by repeating the last.
#[inline(always)]
pub fn pad_to_four(rows: &[u32]) -> [u32; 4] {
    std::array::from_fn(|lane| rows[lane.min(rows.len() - 1)])
}
