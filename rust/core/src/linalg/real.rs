//! A trait for `f32` and `f64`, so that each SIMD kernel is written once.

use std::ops::{Add, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;

/// A floating-point type, and its vectors under any instruction set.
pub trait Real:
    Pod
    + Default
    + PartialOrd
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    /// As many of these numbers as one register holds.
    type Vector<S: Simd>: Pod;

    /// The largest relative error of one operation.
    const ROUNDING: f64;

    /// The nearest number of this type.
    fn from_f64(value: f64) -> Self;

    /// The same number as an `f64`.
    fn to_f64(self) -> f64;

    /// A vector with `self` in every lane.
    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;

    /// `a * b + c`, lane by lane.
    fn mul_add<S: Simd>(
        simd: S,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
        c: Self::Vector<S>,
    ) -> Self::Vector<S>;

    /// Computes `exp(min(0, 2 * self - first - second))`, the Gaussian kernel of a dot product and
    /// two squared norms. It has no branch and no call, so a loop over it vectorises. Subnormal
    /// results become 0. `fused` says whether the instruction set has a fused multiply-add.
    fn gaussian(self, first: Self, second: Self, fused: bool) -> Self;
}

macro_rules! real {
    ($float:ident, $vector:ident, $splat:ident, $mul_add:ident, terms = $terms:literal) => {
        impl Real for $float {
            type Vector<S: Simd> = S::$vector;

            const ROUNDING: f64 = $float::EPSILON as f64 / 2.0;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(
                simd: S,
                a: S::$vector,
                b: S::$vector,
                c: S::$vector,
            ) -> S::$vector {
                simd.$mul_add(a, b, c)
            }

            #[inline(always)]
            fn gaussian(self, first: Self, second: Self, fused: bool) -> Self {
                use std::$float::consts::{LN_2, LOG2_E};
                const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
                // Adding this rounds to an integer, and leaves it in the lowest bits.
                const ROUNDER: $float = 1.5 * (1_u64 << FRACTION_BITS) as $float;

                let exponent = (self + self - (first + second)) * LOG2_E;
                let exponent = if exponent < 0.0 { exponent } else { 0.0 };
                let rounded = exponent + ROUNDER;
                let rest = (exponent - (rounded - ROUNDER)) * LN_2;
                let mut series = INVERSE_FACTORIALS[$terms] as Self;
                for term in (0..$terms).rev() {
                    let next = INVERSE_FACTORIALS[term] as Self;
                    series = if fused {
                        series.mul_add(rest, next)
                    } else {
                        series * rest + next
                    };
                }
                let bits = series
                    .to_bits()
                    .wrapping_add(rounded.to_bits() << FRACTION_BITS);
                let is_normal = exponent > Self::MIN_EXP as Self;
                if is_normal {
                    Self::from_bits(bits)
                } else {
                    0.0
                }
            }
        }
    };
}

real!(f32, f32s, splat_f32s, mul_add_e_f32s, terms = 6);
real!(f64, f64s, splat_f64s, mul_add_e_f64s, terms = 12);

const INVERSE_FACTORIALS: [f64; 13] = {
    let mut values = [1.0; 13];
    let mut n = 1;
    while n < values.len() {
        values[n] = values[n - 1] / n as f64;
        n += 1;
    }
    values
};

/// The first numbers of `values` as a vector.
#[inline(always)]
pub fn load<T: Real, S: Simd>(values: &[T]) -> T::Vector<S> {
    let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..lanes]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gaussian_is_the_standard_exponential() {
        for step in 0..8000 {
            let x = f64::from(step) / 100.0;
            let fused = step % 2 == 0;
            let (double, single) = (
                0.0.gaussian(x, 0.0, fused),
                0.0.gaussian(x as f32, 0.0, fused),
            );
            assert!((double / (-x).exp() - 1.0).abs() < 1e-13);
            assert!((f64::from(single) / (-x).exp() - 1.0).abs() < 2e-5);
        }
        assert_eq!(0.0_f32.gaussian(1e30, 0.0, false), 0.0);
        assert_eq!(1.0_f64.gaussian(0.5, 0.5, false), 1.0);
    }
}
