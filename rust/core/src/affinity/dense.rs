//! Dense affinity matrices. The kernel is applied to each tile of dot products while it is still in
//! cache.

use rayon::prelude::*;

use super::Points;
use super::frame::Frame;
use crate::linalg::{PANEL, PanelColumn, Panels, Real, multiply};
use crate::simd::prefetch;
use crate::{Control, Error, Result};

/// The number of rows per task. Their panels stay in cache while the other panels stream past.
const BAND: usize = 4 * PANEL;
/// For rows of at least this many SIMD vectors, mirroring a tile across the diagonal is cheaper
/// than computing it.
const MIRROR_VECTORS: usize = 4;

/// The affinity of two rows `x` and `y`.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub enum Kernel {
    /// `exp(-|x - y|^2 / (2 sigma^2))`
    Gaussian { sigma: f64 },
    /// `(gamma x.y + offset)^degree`
    Polynomial {
        gamma: f64,
        offset: f64,
        degree: i32,
    },
    /// `tanh(gamma x.y + offset)`
    Sigmoid { gamma: f64, offset: f64 },
}

/// The symmetric n x n matrix of affinities, with a zero diagonal.
pub fn dense_affinity<T: Real>(
    points: &Points<T>,
    kernel: Kernel,
    control: &Control,
) -> Result<Vec<T>> {
    let n = points.len();
    let too_large = |()| {
        Error::invalid(
            "X",
            format!("has {n} rows, whose matrix does not fit in memory"),
        )
    };
    let mut matrix = bytemuck::try_zeroed_vec(n * n).map_err(too_large)?;
    if n == 0 {
        return Ok(matrix);
    }
    let job = Job::new(points, kernel);
    let mirrors = points.dimension() * size_of::<T>() >= MIRROR_VECTORS * points.set.vector_bytes();
    control.begin("computing affinities", n);
    let bands = matrix.par_chunks_mut(BAND * n).enumerate().with_max_len(1);
    bands.try_for_each(|(band, rows)| {
        let first_column = if mirrors { band * BAND } else { 0 };
        let mut tile = [[T::default(); PANEL]; PANEL];
        for column in (first_column..n).step_by(PANEL) {
            for (panel, rows) in rows.chunks_mut(PANEL * n).enumerate() {
                job.fill(band * BAND + panel * PANEL, column, &mut tile, rows);
            }
            control.check()?;
        }
        control.advance(rows.len() / n)
    })?;
    if mirrors {
        mirror(&mut matrix, n, control)?;
    }
    if !matches!(kernel, Kernel::Gaussian { .. }) {
        check_affinities(&matrix, n)?;
    }
    Ok(matrix)
}

/// Raises each value to a positive `degree`, by repeated squaring.
#[inline(always)]
fn powers(values: &mut [f64; PANEL], degree: i32) {
    let bases = *values;
    for bit in (0..degree.max(1).ilog2()).rev() {
        values.iter_mut().for_each(|value| *value *= *value);
        if degree >> bit & 1 == 1 {
            (0..PANEL).for_each(|lane| values[lane] *= bases[lane]);
        }
    }
}

/// Unlike the standard library's, this hyperbolic tangent vectorises.
#[inline(always)]
fn tanh(values: &mut [f64; PANEL]) {
    for x in values {
        let (decay, square) = ((-x.abs()).gaussian(0.0, 0.0, false), *x * *x);
        let quotient = ((1.0 - decay) / (1.0 + decay)).copysign(*x);
        // Near 0 the quotient loses digits, and the Taylor series does not.
        let series = *x * (1.0 - square * (1.0 / 3.0 - square * (2.0 / 15.0)));
        *x = if square >= 1e-5 { quotient } else { series };
    }
}

struct Job<'a, T> {
    points: &'a Points<'a, T>,
    kernel: Kernel,
    packed: Panels<T>,
    /// For each panel, the squared norms of its centred and scaled rows, and the largest of them.
    norms: Vec<(PanelColumn<T>, f64)>,
}

impl<'a, T: Real> Job<'a, T> {
    fn new(points: &'a Points<'a, T>, kernel: Kernel) -> Self {
        let frame = match kernel {
            Kernel::Gaussian { sigma } => Frame::centred(points, 0.5_f64.sqrt() / sigma),
            _ => Frame {
                centre: vec![0.0; points.dimension()],
                scale: 1.0,
            },
        };
        let rows: Vec<u32> = (0..points.len() as u32).collect();
        let mut packed = Panels::<T>::zeros(rows.len(), points.dimension());
        let panels = packed.par_iter_mut().zip(rows.par_chunks(PANEL));
        let norms = panels.map(|(panel, rows)| {
            frame.pack(points, rows, panel);
            let mut squares = [0.0; PANEL];
            for slab in panel {
                (0..PANEL).for_each(|lane| squares[lane] += slab[lane].to_f64().powi(2));
            }
            let largest = squares
                .into_iter()
                .max_by(|a, b| a.abs().total_cmp(&b.abs()));
            (squares.map(T::from_f64), largest.unwrap_or(0.0))
        });
        let norms = norms.collect();
        Self {
            points,
            kernel,
            packed,
            norms,
        }
    }

    /// Writes the tile at (`row`, `column`) into `rows`, the part of the matrix that starts at
    /// `row`.
    fn fill(&self, row: usize, column: usize, tile: &mut [PanelColumn<T>; PANEL], rows: &mut [T]) {
        let (n, set) = (self.points.len(), self.points.set);
        // Prefetch the output while the tile is computed.
        for start in (column..rows.len()).step_by(n) {
            prefetch(rows, start + PANEL / 2);
            prefetch(rows, start + PANEL - 1);
        }
        multiply(
            set,
            self.packed.panel(row / PANEL),
            self.packed.panel(column / PANEL),
            tile,
        );
        match self.kernel {
            Kernel::Gaussian { sigma } => self.finish_gaussian(row, column, sigma, tile),
            Kernel::Polynomial {
                gamma,
                offset,
                degree,
            } => self.map(
                tile,
                gamma,
                offset,
                #[inline(always)]
                |x| powers(x, degree),
            ),
            #[expect(clippy::redundant_closure, reason = "it forces inlining")]
            Kernel::Sigmoid { gamma, offset } => self.map(
                tile,
                gamma,
                offset,
                #[inline(always)]
                |x| tanh(x),
            ),
        }
        if row == column {
            (0..PANEL).for_each(|lane| tile[lane][lane] = T::default());
        }
        for (out, values) in rows.chunks_mut(n).zip(&*tile) {
            match out[column..].first_chunk_mut() {
                Some(out) => *out = *values,
                None => out[column..].copy_from_slice(&values[..n - column]),
            }
        }
    }

    /// Applies `function` to `gamma * dot + offset`, a column of the tile at a time.
    fn map(
        &self,
        tile: &mut [PanelColumn<T>; PANEL],
        gamma: f64,
        offset: f64,
        function: impl Fn(&mut [f64; PANEL]),
    ) {
        self.points.set.vectorize(
            #[inline(always)]
            || {
                for values in tile {
                    let mut column = [0.0; PANEL];
                    (0..PANEL)
                        .for_each(|lane| column[lane] = gamma * values[lane].to_f64() + offset);
                    function(&mut column);
                    (0..PANEL).for_each(|lane| values[lane] = T::from_f64(column[lane]));
                }
            },
        );
    }

    fn finish_gaussian(
        &self,
        row: usize,
        column: usize,
        sigma: f64,
        tile: &mut [PanelColumn<T>; PANEL],
    ) {
        let ((ours, our_largest), (theirs, their_largest)) =
            (&self.norms[row / PANEL], &self.norms[column / PANEL]);
        // Rounding changes an exponent by about this fraction of the two squared norms. Where a
        // weight could lose half of its digits, the distance is computed from differences instead.
        let share = (2.0 + (self.points.dimension() as f64).sqrt() / 4.0) * T::ROUNDING;
        let tolerance = T::ROUNDING.sqrt() / 2.0;
        let is_safe = share * (our_largest + their_largest) < tolerance;
        let (n, set) = (self.points.len(), self.points.set);
        set.vectorize(
            #[inline(always)]
            || {
                if is_safe && set.fuses() {
                    for (values, &ours) in tile.iter_mut().zip(ours) {
                        for lane in 0..PANEL {
                            values[lane] = values[lane].gaussian(ours, theirs[lane], true);
                        }
                    }
                    return;
                }
                for (i, values) in tile.iter_mut().enumerate().take(n - row) {
                    let products = *values;
                    for lane in 0..PANEL {
                        values[lane] = products[lane].gaussian(ours[i], theirs[lane], false);
                    }
                    for lane in 0..if is_safe { 0 } else { PANEL.min(n - column) } {
                        let norms = ours[i].to_f64() + theirs[lane].to_f64();
                        let least = norms - 2.0 * products[lane].to_f64() - 16.0 * share * norms;
                        let vanishes = least.is_finite()
                            && T::default().gaussian(T::from_f64(least), T::default(), false)
                                == T::default();
                        if !(share * norms < tolerance || vanishes) {
                            let squared = self
                                .points
                                .squared_distance(row + i, self.points.row(column + lane));
                            let exponent = (self.points.distance(squared) / sigma).powi(2) / 2.0;
                            values[lane] = T::from_f64((-exponent).exp());
                        }
                    }
                }
            },
        );
    }
}

/// Copies the computed upper part of the matrix to the lower part.
fn mirror<T: Real>(matrix: &mut [T], n: usize, control: &Control) -> Result<()> {
    let start = |row: usize| row / BAND * BAND;
    let halves = matrix
        .chunks_mut(n)
        .enumerate()
        .map(|(row, values)| values.split_at_mut(start(row)));
    let (mut lower, upper): (Vec<_>, Vec<_>) = halves.unzip();
    let bands = lower.par_chunks_mut(BAND).enumerate().with_max_len(1);
    bands.try_for_each(|(band, rows)| {
        let first = band * BAND;
        for column in (0..first).step_by(PANEL) {
            let sources: [&[T]; PANEL] =
                std::array::from_fn(|lane| &upper[column + lane][first - start(column)..]);
            for (offset, row) in rows.iter_mut().enumerate() {
                for (out, source) in row[column..column + PANEL].iter_mut().zip(&sources) {
                    *out = source[offset];
                }
            }
        }
        control.check()
    })
}

fn check_affinities<T: Real>(matrix: &[T], n: usize) -> Result<()> {
    let is_bad = |value: &T| !(0.0..f64::INFINITY).contains(&value.to_f64());
    let has_bad = |row: &[T]| row.iter().fold(false, |any, value| any | is_bad(value));
    let Some(row) = matrix.par_chunks(n).position_first(has_bad) else {
        return Ok(());
    };
    let column = matrix[row * n..].iter().take_while(|v| !is_bad(v)).count();
    let value = matrix[row * n + column].to_f64();
    let problem = format!(
        "gives rows {row} and {column} the affinity {value}; affinities must be finite and not \
         negative, so change coef0 or gamma"
    );
    Err(Error::invalid("the kernel", problem))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::affinity::testing::{low_rank, squared};
    use crate::simd::InstructionSet;

    #[test]
    fn every_instruction_set_gives_the_gaussian_even_far_from_the_centre() {
        for (dimension, shift) in [(5, 0.0), (70, 0.0), (70, 1e4)] {
            let mut values = low_rank(300, dimension, 2);
            values[..150 * dimension]
                .iter_mut()
                .for_each(|value| *value += shift);
            let mut points = Points::new(&values, dimension).unwrap();
            for set in InstructionSet::available() {
                points.set = set;
                let kernel = Kernel::Gaussian { sigma: 2.0 };
                let matrix = dense_affinity(&points, kernel, &Control::default()).unwrap();
                for (i, j) in (0..300).flat_map(|i| (0..300).map(move |j| (i, j))) {
                    let expected = (-squared(points.row(i), points.row(j)) / 8.0).exp();
                    let expected = if i == j { 0.0 } else { expected };
                    assert!((f64::from(matrix[i * 300 + j]) - expected).abs() < 1e-5);
                    assert_eq!(matrix[i * 300 + j], matrix[j * 300 + i]);
                }
            }
        }
    }
}
