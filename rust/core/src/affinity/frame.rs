//! Centring and scaling, which keep products of rows in range and their cancellation small.

use super::Points;
use crate::linalg::{PANEL, PanelColumn, Real};

const CENTRE_SAMPLE: usize = 1024;

/// The map `x -> (x - centre) * scale`.
pub struct Frame {
    pub centre: Vec<f64>,
    pub scale: f64,
}

impl Frame {
    /// Centres on the mean of a sample of `points`.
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

    /// Centres and scales one feature value.
    #[inline(always)]
    pub fn map<T: Real, U: Real>(&self, value: T, column: usize) -> U {
        U::from_f64((value.to_f64() - self.centre[column]) * self.scale)
    }

    /// Centres and scales up to [`PANEL`] rows, and packs them into `panel`.
    pub fn pack<T: Real, U: Real>(
        &self,
        points: &Points<T>,
        rows: &[u32],
        panel: &mut [PanelColumn<U>],
    ) {
        // Packing transposes the rows, so it works in strips that fit in the L1 cache.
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

/// Returns up to `most` evenly spaced integers below `count`.
pub fn evenly_spaced(count: usize, most: usize) -> Vec<u32> {
    let taken = most.min(count);
    (0..taken)
        .map(|step| (step * count / taken) as u32)
        .collect()
}
