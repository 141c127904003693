//! Blocks of columns stored by rows, each row as wide as a whole number of vector registers.

use std::ops::{Deref, DerefMut};

use super::Real;

pub const CACHE_LINE: usize = 64;

/// Rows of `W` numbers, aligned so that reading one touches as few cache lines as possible.
pub struct Lanes<T, const W: usize> {
    storage: Vec<T>,
    start: usize,
    n_rows: usize,
}

impl<T: Real, const W: usize> Lanes<T, W> {
    /// `n_rows` rows of zeros.
    pub fn zeros(n_rows: usize) -> Self {
        let storage: Vec<T> = bytemuck::zeroed_vec(n_rows * W + CACHE_LINE / size_of::<T>());
        let start = storage.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        Self {
            storage,
            start,
            n_rows,
        }
    }
}

impl<T, const W: usize> Deref for Lanes<T, W> {
    type Target = [[T; W]];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.storage[self.start..].as_chunks().0[..self.n_rows]
    }
}

impl<T, const W: usize> DerefMut for Lanes<T, W> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.storage[self.start..].as_chunks_mut().0[..self.n_rows]
    }
}

/// `base + left * right` in each lane. Not fused, so every instruction set gives the same bits.
#[inline(always)]
pub fn add_product<T: Real, const W: usize>(base: [T; W], left: [T; W], right: [T; W]) -> [T; W] {
    each_lane(
        #[inline(always)]
        |lane| base[lane] + left[lane] * right[lane],
    )
}

/// Like `std::array::from_fn`, but always inlined, so that it is compiled for the caller's
/// instruction set.
#[inline(always)]
pub fn each_lane<T: Real, const W: usize>(value: impl Fn(usize) -> T) -> [T; W] {
    let (mut lanes, mut lane) = ([T::zeroed(); W], 0);
    while lane < W {
        lanes[lane] = value(lane);
        lane += 1;
    }
    lanes
}

/// The largest absolute value in a row.
#[inline(always)]
pub fn magnitude<const W: usize>(row: &[f64; W]) -> f64 {
    let larger = |most: f64, value: &f64| {
        if value.abs() > most {
            value.abs()
        } else {
            most
        }
    };
    row.iter().fold(0.0, larger)
}
