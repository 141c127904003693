//! The graph of an image: each pixel is joined to the 4 or 8 around it.

use rayon::prelude::*;

use super::Points;
use crate::graph::Csr;
use crate::linalg::Real;
use crate::{Control, Error, Result};

/// The shape of an image whose pixels are numbered row by row.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    /// The number of rows of pixels.
    pub height: usize,
    /// The number of pixels in a row.
    pub width: usize,
    /// Whether pixels that share only a corner are joined too.
    pub diagonals: bool,
}

/// Builds the grid graph, whose weights are a Gaussian of the difference between two `pixels`. The
/// default `sigma` is the root mean square of those differences. A constant image has weights of 1.
pub fn grid_graph<T: Real>(
    grid: Grid,
    pixels: &Points<T>,
    sigma: Option<f64>,
    control: &Control,
) -> Result<Csr> {
    let n = pixels.len();
    if grid.height.checked_mul(grid.width) != Some(n) {
        return Err(Error::invalid(
            "image",
            format!("has {n} pixels, which do not fill {grid:?}"),
        ));
    }
    Csr::check_size("stored edges", n * if grid.diagonals { 8 } else { 4 })?;
    let mut offsets = vec![0];
    let mut targets = Vec::new();
    for row in 0..grid.height {
        control.check()?;
        for column in 0..grid.width {
            targets.extend(grid.around(row, column));
            offsets.push(targets.len() as u32);
        }
    }
    let squares_from = |pixel: usize| {
        let around = &targets[offsets[pixel] as usize..offsets[pixel + 1] as usize];
        around
            .iter()
            .map(move |&other| pixels.squared_distance(pixel, pixels.row(other as usize)))
    };
    let mut weights: Vec<f64> = (0..n).into_par_iter().flat_map_iter(squares_from).collect();
    let typical = || pixels.distance(weights.iter().sum::<f64>() / weights.len() as f64);
    let sigma = sigma.unwrap_or_else(typical).max(f64::MIN_POSITIVE);
    weights.par_iter_mut().for_each(|weight| {
        // The lower bound keeps the grid connected across the sharpest contrast.
        *weight = (-(pixels.distance(*weight) / sigma).powi(2) / 2.0)
            .exp()
            .max(f64::MIN_POSITIVE);
    });
    Ok(Csr::trusted(offsets, targets, Some(weights)))
}

impl Grid {
    fn around(self, row: usize, column: usize) -> impl Iterator<Item = u32> {
        let near =
            |position: usize, size: usize| position.saturating_sub(1)..size.min(position + 2);
        near(row, self.height)
            .flat_map(move |r| near(column, self.width).map(move |c| (r, c)))
            .filter(move |&(r, c)| (r == row) != (c == column) || (self.diagonals && r != row))
            .map(move |(r, c)| (r * self.width + c) as u32)
    }
}
