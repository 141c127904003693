//! The coordinate system in which the sweep computes lower bounds on distances.
//!
//! The distance after an orthonormal projection is at most the full distance. Real data has most of
//! its variance in a few principal directions, so those rule out most pairs. Poor directions only
//! cost time and never lose a neighbour, so a sample and two power iterations are enough.

use rayon::prelude::*;

use crate::affinity::Points;
use crate::affinity::frame::{Frame, evenly_spaced};
use crate::linalg::{PANEL, Panels, Real};
use crate::rng::Rng;
use crate::simd::InstructionSet;
use crate::{Control, Result};

const SAMPLE: usize = 4096;
const MAX_DIRECTIONS: usize = 384;
const POWER_STEPS: usize = 2;
/// With fewer queries, finding and applying the directions takes longer than they save.
const MIN_QUERIES_PER_DIRECTION: usize = 2;
const TRIAL_QUERIES: usize = 32;
/// One exact distance costs about as much as a hundred pairs in a tile.
const MAX_SURVIVING_SHARE: f64 = 0.005;

pub struct Basis {
    frame: Frame,
    /// Orthonormal rows in order of decreasing variance, or `None` for small inputs.
    directions: Option<Panels<f32>>,
    /// Whether the bounds use these directions, or else the original features.
    rotates: bool,
}

impl Basis {
    pub fn fit<T: Real>(points: &Points<T>, n_queries: usize, control: &Control) -> Result<Self> {
        let frame = Frame::centred(points, points.max_abs().max(1e-300).recip());
        let n_directions = points.dimension().min(MAX_DIRECTIONS);
        let mut basis = Self {
            frame,
            directions: None,
            rotates: false,
        };
        if points.len() >= SAMPLE && n_queries >= MIN_QUERIES_PER_DIRECTION * n_directions {
            let directions = principal_directions(points, &basis.frame, n_directions, control)?;
            basis.directions = Some(directions);
            basis.rotates = true;
            basis.rotates =
                n_directions == points.dimension() || basis.prunes_well(points, control)?;
        }
        Ok(basis)
    }

    /// The factor that converts a distance in feature space to these coordinates.
    pub fn scale(&self) -> f64 {
        self.frame.scale
    }

    /// The number of coordinates that the bounds use.
    pub fn depth(&self) -> usize {
        let dimension = self.frame.centre.len();
        if self.rotates {
            dimension.min(MAX_DIRECTIONS)
        } else {
            dimension
        }
    }

    /// A bound on how far rounding moves a point's coordinates, relative to its norm.
    pub fn rounding(&self) -> f64 {
        let dimension = self.frame.centre.len();
        let per_coordinate = (dimension + 4) as f64 * f32::ROUNDING;
        per_coordinate * (dimension.min(MAX_DIRECTIONS) as f64).sqrt()
    }

    /// Returns the coordinates of `rows` that the bounds use, and an upper bound on each row's
    /// norm.
    pub fn coordinates<T: Real>(
        &self,
        points: &Points<T>,
        rows: &[u32],
        control: &Control,
    ) -> Result<(Panels<f32>, Vec<f32>)> {
        let directions = self.directions.as_ref().filter(|_| self.rotates);
        self.project(
            points,
            rows,
            directions.map(|all| (all, all.n_panels())),
            control,
        )
    }

    /// The coordinates of `rows` along the first few directions, or else their first features.
    pub fn leading<T: Real>(
        &self,
        points: &Points<T>,
        rows: &[u32],
        control: &Control,
    ) -> Result<Panels<f32>> {
        let directions = self.directions.as_ref().map(|all| (all, 1));
        Ok(self.project(points, rows, directions, control)?.0)
    }

    fn project<T: Real>(
        &self,
        points: &Points<T>,
        rows: &[u32],
        directions: Option<(&Panels<f32>, usize)>,
        control: &Control,
    ) -> Result<(Panels<f32>, Vec<f32>)> {
        let depth = directions.map_or(points.dimension(), |(_, n_panels)| n_panels * PANEL);
        let mut coordinates = Panels::zeros(rows.len(), depth);
        let mut norms = vec![0.0_f32; rows.len()];
        let tasks = (
            coordinates.par_iter_mut(),
            rows.par_chunks(PANEL),
            norms.par_chunks_mut(PANEL),
        );
        let scratch = || vec![[0.0; PANEL]; points.dimension()];
        tasks
            .into_par_iter()
            .try_for_each_init(scratch, |packed, (out, rows, norms)| {
                self.frame.pack(points, rows, packed);
                match directions {
                    Some((directions, _)) => directions.apply(points.set, packed, out),
                    None => out.copy_from_slice(packed),
                }
                let mut squares = [0.0_f32; PANEL];
                for slab in packed.iter() {
                    (0..PANEL).for_each(|lane| squares[lane] += slab[lane] * slab[lane]);
                }
                let margin = 1.0 + self.rounding() as f32;
                (norms.iter_mut().zip(squares)).for_each(|(norm, sum)| *norm = sum.sqrt() * margin);
                control.check()
            })?;
        Ok((coordinates, norms))
    }

    /// Tests on a new sample whether the bound rules out enough pairs.
    fn prunes_well<T: Real>(&self, points: &Points<T>, control: &Control) -> Result<bool> {
        let mut rng = Rng::new(1);
        let rows: Vec<u32> = (0..SAMPLE)
            .map(|_| rng.below(points.len()) as u32)
            .collect();
        let (coordinates, _) = self.coordinates(points, &rows, control)?;
        let survivors = |query: usize| {
            let others = || (0..SAMPLE).filter(|&other| rows[other] != rows[query]);
            let bound = |other: usize| -> f32 {
                let gap = |column| coordinates.get(query, column) - coordinates.get(other, column);
                (0..self.depth()).map(|column| gap(column).powi(2)).sum()
            };
            let mut bounds: Vec<(f32, u32)> =
                others().map(|other| (bound(other), rows[other])).collect();
            bounds.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let nearest =
                points.squared_distance(bounds[0].1 as usize, points.row(rows[query] as usize));
            let radius = points.distance(nearest) * self.scale();
            bounds.partition_point(|&(bound, _)| f64::from(bound) < radius * radius)
        };
        let surviving: usize = (0..TRIAL_QUERIES).into_par_iter().map(survivors).sum();
        Ok((surviving as f64) < MAX_SURVIVING_SHARE * (TRIAL_QUERIES * SAMPLE) as f64)
    }
}

/// Subspace iteration on a sample. Orthogonalising in order makes every prefix a good subspace.
fn principal_directions<T: Real>(
    points: &Points<T>,
    frame: &Frame,
    count: usize,
    control: &Control,
) -> Result<Panels<f32>> {
    let (set, dimension) = (points.set, points.dimension());
    let rows = evenly_spaced(points.len(), SAMPLE);
    let entry =
        |row: usize, column: usize| frame.map(points.row(rows[row] as usize)[column], column);
    let sample = Panels::<f32>::from_fn(SAMPLE, dimension, entry);
    let transposed = Panels::<f32>::from_fn(dimension, SAMPLE, |column, row| entry(row, column));

    let noise =
        |row: usize, column: usize| Rng::keyed(0, row as u64, column as u64).uniform() - 0.5;
    let mut directions = Panels::from_fn(count, dimension, |row, column| noise(row, column) as f32);
    for _ in 0..POWER_STEPS {
        control.check()?;
        let image = transposed.apply_to_all(set, &sample.apply_to_all(set, &directions));
        let row = |row| {
            (0..dimension)
                .map(|column| f64::from(image.get(row, column)))
                .collect()
        };
        let mut vectors: Vec<Vec<f64>> = (0..count).into_par_iter().map(row).collect();
        orthonormalize(set, &mut vectors);
        directions = Panels::from_fn(count, dimension, |row, column| vectors[row][column] as f32);
    }
    Ok(directions)
}

/// Gram-Schmidt orthonormalisation. A nearly dependent vector is replaced by a random one, so the
/// result is orthonormal to better than single precision whatever the rank of the sample.
fn orthonormalize(set: InstructionSet, vectors: &mut [Vec<f64>]) {
    let mut rng = Rng::new(2);
    set.vectorize(
        #[inline(always)]
        || {
            for next in 0..vectors.len() {
                let (done, rest) = vectors.split_at_mut(next);
                let vector = &mut rest[0];
                loop {
                    let original = dot(vector, vector);
                    let left = remove_span(vector, done);
                    let left = if left < 1e-2 * original {
                        remove_span(vector, done)
                    } else {
                        left
                    };
                    if left > 1e-16 * original {
                        vector.iter_mut().for_each(|value| *value /= left.sqrt());
                        break;
                    }
                    vector.fill_with(|| rng.uniform() - 0.5);
                }
            }
        },
    );
}

/// Subtracts the projections onto `units` from `vector`, and returns its remaining squared norm.
#[inline(always)]
fn remove_span(vector: &mut [f64], units: &[Vec<f64>]) -> f64 {
    for unit in units {
        let along = dot(vector, unit);
        for (value, unit) in vector.iter_mut().zip(unit) {
            *value -= along * unit;
        }
    }
    dot(vector, vector)
}

#[inline(always)]
fn dot(first: &[f64], second: &[f64]) -> f64 {
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<16>(), second.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (first, second) in first.iter().zip(second) {
        for lane in 0..16 {
            sums[lane] += first[lane] * second[lane];
        }
    }
    let rest: f64 = first_rest.iter().zip(second_rest).map(|(a, b)| a * b).sum();
    sums.iter().sum::<f64>() + rest
}
