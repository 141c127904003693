//! Dense matrix products on rows that are packed for SIMD.
//!
//! A BLAS product writes all its results to memory. These stay in registers, where the neighbour
//! search can inspect a partial sum and stop early.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::lanes::CACHE_LINE;
use super::{Real, load};
use crate::simd::InstructionSet;

/// The rows in a panel.
pub const PANEL: usize = 32;

/// One column of a panel's rows.
pub type PanelColumn<T> = [T; PANEL];

/// This many bytes of each of two panels stay in the L1 cache while all their tiles are summed.
const STRIP_BYTES: usize = 12 << 10;

/// A matrix stored in panels of [`PANEL`] rows, each in column-major order. The last panel is
/// padded with zero rows.
pub struct Panels<T> {
    storage: Vec<T>,
    n_panels: usize,
    depth: usize,
}

impl<T: Real> Panels<T> {
    /// `n_rows` zero rows of `depth` columns; `depth` must be positive.
    pub fn zeros(n_rows: usize, depth: usize) -> Self {
        let n_panels = n_rows.div_ceil(PANEL);
        let storage = bytemuck::zeroed_vec(n_panels * depth * PANEL + CACHE_LINE);
        Self {
            storage,
            n_panels,
            depth,
        }
    }

    /// The matrix whose entries are `entry(row, column)`.
    pub fn from_fn(n_rows: usize, depth: usize, entry: impl Fn(usize, usize) -> T + Sync) -> Self {
        let mut panels = Self::zeros(n_rows, depth);
        panels
            .par_iter_mut()
            .enumerate()
            .for_each(|(index, panel)| {
                for (column, slab) in panel.iter_mut().enumerate() {
                    for (value, row) in slab.iter_mut().zip(index * PANEL..n_rows) {
                        *value = entry(row, column);
                    }
                }
            });
        panels
    }

    /// The number of panels.
    pub fn n_panels(&self) -> usize {
        self.n_panels
    }

    /// The number of columns.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The columns of one panel.
    #[inline(always)]
    pub fn panel(&self, index: usize) -> &[PanelColumn<T>] {
        let (slabs, _) = self.storage[self.start()..].as_chunks();
        &slabs[index * self.depth..][..self.depth]
    }

    /// One entry.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> T {
        self.panel(row / PANEL)[column][row % PANEL]
    }

    /// Every panel, for filling in parallel.
    pub fn par_iter_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [PanelColumn<T>]> {
        let start = self.start();
        let (slabs, _) = self.storage[start..].as_chunks_mut();
        slabs[..self.n_panels * self.depth].par_chunks_mut(self.depth)
    }

    /// Sets `out[i][j]` to the product of this matrix's row `i` with row `j` of `panel`.
    /// `out` holds whole panels of rows, and may stop short of the last ones.
    pub fn apply(&self, set: InstructionSet, panel: &[PanelColumn<T>], out: &mut [PanelColumn<T>]) {
        for (index, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
            multiply(set, self.panel(index), panel, out);
        }
    }

    /// The product of `rows` and this matrix's transpose.
    pub fn apply_to_all(&self, set: InstructionSet, rows: &Self) -> Self {
        let mut product = Self::zeros(rows.n_panels * PANEL, self.n_panels * PANEL);
        let panels = product.par_iter_mut().enumerate();
        panels.for_each(|(index, out)| self.apply(set, rows.panel(index), out));
        product
    }

    /// Loads that cross a cache line cost twice as much, so the storage is aligned.
    #[inline(always)]
    fn start(&self) -> usize {
        (self.storage.as_ptr() as usize).wrapping_neg() % CACHE_LINE / size_of::<T>()
    }
}

/// The dot products of a few rows of one panel with a few rows of another, as many as fit in
/// registers.
pub struct Tile<T: Real, S: Simd> {
    /// For each left row, two vectors of sums with the right rows.
    pub sums: [[T::Vector<S>; 2]; 8],
}

impl<T: Real, S: Simd> Tile<T, S> {
    /// The number of values in a SIMD vector.
    pub const LANES: usize = size_of::<T::Vector<S>>() / size_of::<T>();
    /// The number of left rows in use.
    pub const HEIGHT: usize = if S::REGISTER_COUNT >= 32 { 8 } else { 4 };
    /// The number of right rows.
    pub const WIDTH: usize = 2 * Self::LANES;

    /// Creates a tile of zeros.
    #[inline(always)]
    pub fn zero() -> Self {
        let sums = bytemuck::Zeroable::zeroed();
        Self { sums }
    }

    /// The two vectors of `slab` that start at `column`.
    #[inline(always)]
    pub fn vectors(slab: &[T], column: usize) -> [T::Vector<S>; 2] {
        let values = &slab[column..][..Self::WIDTH];
        [load::<T, S>(values), load::<T, S>(&values[Self::LANES..])]
    }

    /// Adds the products of `left`'s rows from `row` with `right`'s rows from `column`.
    #[inline(always)]
    pub fn add(
        &mut self,
        simd: S,
        left: &[PanelColumn<T>],
        row: usize,
        right: &[PanelColumn<T>],
        column: usize,
    ) {
        accumulate::<T, S>(
            simd,
            &mut self.sums[..Self::HEIGHT],
            left,
            row,
            right,
            column,
        );
    }
}

#[inline(always)]
fn accumulate<T: Real, S: Simd>(
    simd: S,
    sums: &mut [[T::Vector<S>; 2]],
    left: &[PanelColumn<T>],
    row: usize,
    right: &[PanelColumn<T>],
    column: usize,
) {
    assert!(row <= PANEL - sums.len() && column <= PANEL - Tile::<T, S>::WIDTH);
    for (left, right) in left.iter().zip(right) {
        let [low, high] = Tile::<T, S>::vectors(right, column);
        for offset in 0..sums.len() {
            let factor = left[row + offset].splat(simd);
            let sums = &mut sums[offset];
            sums[0] = T::mul_add(simd, factor, low, sums[0]);
            sums[1] = T::mul_add(simd, factor, high, sums[1]);
        }
    }
}

/// Sets `out[i][j]` to the product of `left`'s row `i` and `right`'s row `j`.
pub fn multiply<T: Real>(
    set: InstructionSet,
    left: &[PanelColumn<T>],
    right: &[PanelColumn<T>],
    out: &mut [PanelColumn<T>; PANEL],
) {
    set.dispatch(Multiply { left, right, out });
}

struct Multiply<'a, T> {
    left: &'a [PanelColumn<T>],
    right: &'a [PanelColumn<T>],
    out: &'a mut [PanelColumn<T>; PANEL],
}

impl<T: Real> WithSimd for Multiply<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { left, right, out } = self;
        let strip = STRIP_BYTES / size_of::<PanelColumn<T>>();
        for (index, (left, right)) in left.chunks(strip).zip(right.chunks(strip)).enumerate() {
            let strip = Strip {
                left,
                right,
                is_first: index == 0,
            };
            for column in (0..PANEL).step_by(Tile::<T, S>::WIDTH) {
                if Tile::<T, S>::HEIGHT == 8 {
                    for row in (0..PANEL).step_by(8) {
                        strip.add::<S, 8>(simd, row, column, out);
                    }
                } else {
                    // With nothing else to hold, 16 registers have room for six rows.
                    for row in [0, 6] {
                        strip.add::<S, 6>(simd, row, column, out);
                    }
                    for row in [12, 17, 22, 27] {
                        strip.add::<S, 5>(simd, row, column, out);
                    }
                }
            }
        }
    }
}

/// The same few columns of two panels.
struct Strip<'a, T> {
    left: &'a [PanelColumn<T>],
    right: &'a [PanelColumn<T>],
    is_first: bool,
}

impl<T: Real> Strip<'_, T> {
    /// Adds their products to `HEIGHT` rows of `out`, from `row` and `column` on.
    #[inline(always)]
    fn add<S: Simd, const HEIGHT: usize>(
        &self,
        simd: S,
        row: usize,
        column: usize,
        out: &mut [PanelColumn<T>; PANEL],
    ) {
        let mut sums: [[T::Vector<S>; 2]; HEIGHT] = [bytemuck::Zeroable::zeroed(); HEIGHT];
        if !self.is_first {
            for (offset, sums) in sums.iter_mut().enumerate() {
                *sums = Tile::<T, S>::vectors(&out[row + offset], column);
            }
        }
        accumulate::<T, S>(simd, &mut sums, self.left, row, self.right, column);
        for (offset, sums) in sums.into_iter().enumerate() {
            out[row + offset][column..][..Tile::<T, S>::WIDTH]
                .copy_from_slice(bytemuck::cast_slice(&sums));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_product() {
        let left = |row: usize, column: usize| ((row * 7 + column * 3) % 11) as f32;
        let right = |row: usize, column: usize| ((row + column * 5) % 13) as f32 - 6.0;
        let (lefts, rights) = (Panels::from_fn(40, 9, left), Panels::from_fn(70, 9, right));
        for set in InstructionSet::available() {
            let product = lefts.apply_to_all(set, &rights);
            for (i, j) in (0..40).flat_map(|i| (0..70).map(move |j| (i, j))) {
                let expected: f32 = (0..9).map(|k| left(i, k) * right(j, k)).sum();
                assert_eq!(product.get(j, i), expected, "{}", set.name());
            }
        }
    }
}
