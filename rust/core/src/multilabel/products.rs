//! Dot products of padded vectors, a tile at a time so that each load serves several.

use pulp::{Simd, WithSimd};

use crate::simd::InstructionSet;

/// Returns the dot product of each of `left` with each of `right`. The result does not depend on
/// the position in the tile.
pub(super) fn products<const A: usize, const B: usize>(
    left: [&[f32]; A],
    right: [&[f32]; B],
) -> [[f32; B]; A] {
    InstructionSet::detect().dispatch(Tile(left, right))
}

struct Tile<'a, const A: usize, const B: usize>([&'a [f32]; A], [&'a [f32]; B]);

impl<const A: usize, const B: usize> WithSimd for Tile<'_, A, B> {
    type Output = [[f32; B]; A];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let length = S::as_simd_f32s(self.0[0]).0.len();
        let (left, right) = (cut::<S, A>(self.0, length), cut::<S, B>(self.1, length));
        let mut sums = [[simd.splat_f32s(0.0); B]; A];
        for at in 0..length {
            for (sums, left) in sums.iter_mut().zip(&left) {
                for (sum, right) in sums.iter_mut().zip(&right) {
                    *sum = simd.mul_add_e_f32s(left[at], right[at], *sum);
                }
            }
        }
        let mut tile = [[0.0; B]; A];
        for (product, &sum) in tile.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *product = simd.reduce_sum_f32s(sum);
        }
        tile
    }
}

/// Truncates the vectors to one known length, which removes the loop's bounds checks.
#[inline(always)]
fn cut<S: Simd, const N: usize>(vectors: [&[f32]; N], length: usize) -> [&[S::f32s]; N] {
    let mut registers: [&[S::f32s]; N] = [&[]; N];
    for (registers, vector) in registers.iter_mut().zip(vectors) {
        *registers = &S::as_simd_f32s(vector).0[..length];
    }
    registers
}
