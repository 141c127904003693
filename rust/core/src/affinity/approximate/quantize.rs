//! Quantises rows to 16-bit (fine) or 7-bit (coarse) codes.

use rayon::prelude::*;

use super::codes::Codes;
use super::products::Precision;
use crate::affinity::Points;
use crate::affinity::frame::evenly_spaced;
use crate::linalg::Real;
use crate::{Control, Result};

const CENTRE_SAMPLE: usize = 127;
const RADIUS_SAMPLE: usize = 1024;
/// The radius of the quantisation ball, as a multiple of the radius that contains 99% of the rows.
const HEADROOM: f64 = 3.0;
/// With fewer columns coarse codes save little, and with more their squared distances could
/// overflow.
const COARSE_COLUMNS: std::ops::Range<usize> = 128..100_000;
const MAX_COARSE_CODE: f64 = 127.0;
const CHUNK: usize = 1024;

/// Quantises to 16 bits within a ball, so that a squared distance fits in 32 bits.
pub fn fine_codes<T: Real>(points: &Points<T>, control: &Control) -> Result<Codes> {
    let (centre, radius) = ball(points);
    // Rounding can increase a row's norm by half the square root of its dimension.
    let longest = (f64::from(i16::MAX) - (centre.len() as f64).sqrt()).max(0.0);
    Codes::new(
        points,
        (Precision::Fine, radius / longest / points.unit()),
        control,
        #[inline(always)]
        |row, out| {
            let length = points.squared_distance(row, &centre).sqrt();
            let scale = longest / length.max(radius);
            for ((code, value), centre) in out.iter_mut().zip(points.row(row)).zip(&centre) {
                *code = round((value.to_f64() - centre) * points.unit() * scale);
            }
            length > radius
        },
    )
}

/// Quantises to 7 bits within a bounding cube. It applies only to rows with many columns, where the
/// rounding errors average out.
pub fn coarse_codes<T: Real>(points: &Points<T>, control: &Control) -> Result<Option<Codes>> {
    if !COARSE_COLUMNS.contains(&points.dimension()) {
        return Ok(None);
    }
    let [lows, highs] =
        bounds(points).map(|ends| ends.into_iter().map(T::to_f64).collect::<Vec<_>>());
    let sides = lows.iter().zip(highs).map(|(low, high)| high - low);
    let scale = MAX_COARSE_CODE / sides.fold(1e-300, f64::max);
    let codes = Codes::new(
        points,
        (Precision::Coarse, scale.recip()),
        control,
        #[inline(always)]
        |row, out| {
            let out: &mut [u8] = bytemuck::cast_slice_mut(out);
            for ((code, value), low) in out.iter_mut().zip(points.row(row)).zip(&lows) {
                *code = round((value.to_f64() - low) * scale) as u8;
            }
            false
        },
    );
    codes.map(Some)
}

/// The minimum and the maximum of each column.
fn bounds<T: Real>(points: &Points<T>) -> [Vec<T>; 2] {
    let start = || [points.row(0).to_vec(), points.row(0).to_vec()];
    let widen = |[lows, highs]: &mut [Vec<T>; 2], row: &[T]| {
        points.set.vectorize(
            #[inline(always)]
            || {
                for ((low, high), &value) in lows.iter_mut().zip(highs).zip(row) {
                    *low = if value < *low { value } else { *low };
                    *high = if value > *high { value } else { *high };
                }
            },
        );
    };
    let rows = (0..points.len()).into_par_iter().with_min_len(CHUNK);
    let parts = rows.fold(start, |mut bounds, row| {
        widen(&mut bounds, points.row(row));
        bounds
    });
    parts.reduce(start, |mut bounds, other| {
        other.iter().for_each(|ends| widen(&mut bounds, ends));
        bounds
    })
}

/// Returns a centre and a scaled radius that are robust to outliers.
fn ball<T: Real>(points: &Points<T>) -> (Vec<f64>, f64) {
    let quantile = |mut values: Vec<f64>, percent: usize| {
        let position = values.len() * percent / 100;
        *values.select_nth_unstable_by(position, f64::total_cmp).1
    };
    let rows = evenly_spaced(points.len(), CENTRE_SAMPLE);
    let median = |column: usize| {
        let value = |&row: &u32| points.row(row as usize)[column].to_f64();
        quantile(rows.iter().map(value).collect(), 50)
    };
    let centre: Vec<f64> = (0..points.dimension())
        .into_par_iter()
        .map(median)
        .collect();
    let rows = evenly_spaced(points.len(), RADIUS_SAMPLE);
    let length = |&row: &u32| points.squared_distance(row as usize, &centre).sqrt();
    let radius = HEADROOM * quantile(rows.iter().map(length).collect(), 99);
    (centre, radius.max(1e-150))
}

/// Unlike a cast, this vectorises. The sum holds the nearest integer in its lowest bits.
#[inline(always)]
fn round(value: f64) -> i16 {
    (value + 1.5 * (1_u64 << 52) as f64).to_bits() as i16
}
