//! Centring and scaling, which keep products of rows in range and their cancellation small.

use super::Points;
use crate::linalg::{PANEL, Real, Slab};

const CENTRE_SAMPLE: usize = 1024;

/// The map `x -> (x - centre) * scale`.
pub struct Frame {
    pub centre: Vec<f64>,
    pub scale: f64,
}

impl Frame {
    /// A frame about the middle of `points`, as a sample shows it.
    pub fn centred<T: Real>(points: &Points<T>, scale: f64) -> Self {
        let rows = evenly_spaced(points.len(), CENTRE_SAMPLE);
        let mut centre = vec![0.0; points.dimension()];
        for &row in &rows {
            for (sum, value) in centre.iter_mut().zip(points.row(row as usize)) {
                *sum += value.to_f64();
            }
        }
        centre.iter_mut().for_each(|sum| *sum /= rows.len() as f64);
        Self { centre, scale }
    }

    /// One feature in this frame.
    #[inline(always)]
    pub fn map<T: Real, U: Real>(&self, value: T, column: usize) -> U {
        U::from_f64((value.to_f64() - self.centre[column]) * self.scale)
    }

    /// Packs up to [`PANEL`] of the rows, in this frame, into `panel`.
    pub fn pack<T: Real, U: Real>(&self, points: &Points<T>, rows: &[u32], panel: &mut [Slab<U>]) {
        // A panel is filled in strips that fit the nearest cache, as it is written across its grain.
        const STRIP: usize = 128;
        let mut mapped = [U::default(); STRIP];
        for (start, slabs) in (0..).step_by(STRIP).zip(panel.chunks_mut(STRIP)) {
            for (lane, &row) in (0..PANEL).zip(rows) {
                let values = points.row(row as usize)[start..]
                    .iter()
                    .zip(&self.centre[start..]);
                for (out, (value, centre)) in mapped.iter_mut().zip(values) {
                    *out = U::from_f64((value.to_f64() - centre) * self.scale);
                }
                for (slab, &value) in slabs.iter_mut().zip(&mapped) {
                    slab[lane] = value;
                }
            }
        }
    }
}

/// Up to `most` of the numbers below `count`, spread over them.
pub fn evenly_spaced(count: usize, most: usize) -> Vec<u32> {
    let taken = most.min(count);
    (0..taken)
        .map(|step| (step * count / taken) as u32)
        .collect()
}
