//! One operand of a sweep: its rows, spatially sorted and packed, with the data for the distance
//! bounds.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::basis::Basis;
use super::spatial_sort::arrange;
use crate::affinity::Points;
use crate::linalg::{PANEL, Panels, Real};
use crate::{Control, Result};

/// The number of rows in a block. Comparing two blocks is one unit of work.
pub const BLOCK: usize = 256;

const LEADING: usize = 16;
/// Coordinates are at most 2, so these finite values can stand in for infinity.
const NO_LIMIT: f64 = 1e20;
const PADDING_NORM: f32 = 1e30;
/// Allows for underflow in single precision.
const MIN_LIMIT: f64 = 1e-30;

pub struct Layout {
    /// The row at each position.
    pub rows: Vec<u32>,
    pub coordinates: Panels<f32>,
    /// The coordinates that each stage adds; a tile is tested after each.
    pub stages: Vec<Range<usize>>,
    /// For each stage, the norm of the remaining coordinates. The last column is half the full
    /// squared norm, reduced by a margin for the rounding of a tile's sums.
    pub norms: Panels<f32>,
    pub blocks: Vec<Block>,
    /// For each position, half the squared distance in these coordinates beyond which no candidate
    /// is needed. A stale value is only too large, so threads need not synchronise.
    limits: Vec<AtomicU32>,
    /// A bound on the rounding error of each position's coordinates, and of any candidate near it.
    rounding_errors: Vec<f32>,
    stretch: f64,
}

/// The bounding box and the mean of a block in the leading coordinates.
pub struct Block {
    low: [f32; LEADING],
    high: [f32; LEADING],
    mean: [f32; LEADING],
    /// The group of its rows, if all are in the same one.
    pub group: Option<u32>,
}

impl Layout {
    /// `unit` is the scale factor of the distances. Rows in the same one of `groups` are kept
    /// adjacent.
    pub fn new<T: Real>(
        points: &Points<T>,
        basis: &Basis,
        unit: f64,
        groups: Option<&[u32]>,
        control: &Control,
    ) -> Result<Self> {
        let all: Vec<u32> = (0..points.len() as u32).collect();
        let leading = basis.leading(points, &all, control)?;
        let item = |row: usize| {
            let get = |column| {
                if column < leading.depth() {
                    leading.get(row, column)
                } else {
                    0.0
                }
            };
            (std::array::from_fn::<_, LEADING, _>(get), row as u32)
        };
        let mut items: Vec<_> = (0..points.len()).into_par_iter().map(item).collect();
        drop(leading);
        arrange(&mut items);
        if let Some(groups) = groups {
            let mut first_position = vec![usize::MAX; points.len()];
            for (position, item) in items.iter().enumerate().rev() {
                first_position[groups[item.1 as usize] as usize] = position;
            }
            items.par_sort_by_key(|item| first_position[groups[item.1 as usize] as usize]);
        }
        let blocks = items
            .par_chunks(BLOCK)
            .map(|items| Block::around(items, groups))
            .collect();
        let rows: Vec<u32> = items.into_iter().map(|item| item.1).collect();

        let (coordinates, lengths) = basis.coordinates(points, &rows, control)?;
        let stages = stages(basis.depth());
        let rounding_error = |length: &f32| length * (2.0 * basis.rounding()) as f32;
        Ok(Self {
            norms: norms(&coordinates, &stages, rows.len()),
            limits: rows
                .iter()
                .map(|_| AtomicU32::new((NO_LIMIT as f32).to_bits()))
                .collect(),
            rounding_errors: lengths.iter().map(rounding_error).collect(),
            stretch: (1.0 + 2.0 * basis.rounding()) * (basis.scale() / unit),
            rows,
            coordinates,
            stages,
            blocks,
        })
    }

    /// The range of positions in a block.
    pub fn positions(&self, block: usize) -> Range<usize> {
        block * BLOCK..self.rows.len().min((block + 1) * BLOCK)
    }

    /// The limits of a block's positions, padded with zeros.
    pub fn limits(&self, block: usize) -> [f32; BLOCK] {
        let mut limits = [0.0; BLOCK];
        for (limit, shared) in limits.iter_mut().zip(&self.limits[self.positions(block)]) {
            *limit = f32::from_bits(shared.load(Relaxed));
        }
        limits
    }

    /// Records that `position` needs no candidate beyond a scaled squared distance, and returns its
    /// new limit.
    #[inline]
    pub fn tighten(&self, position: usize, squared: f64) -> f32 {
        let radius = squared.sqrt() * self.stretch + f64::from(self.rounding_errors[position]);
        let limit = (radius * radius * 0.500_01 + MIN_LIMIT).min(NO_LIMIT) as f32;
        self.limits[position].store(limit.to_bits(), Relaxed);
        limit
    }
}

impl Block {
    fn around(items: &[([f32; LEADING], u32)], groups: Option<&[u32]>) -> Self {
        let (mut low, mut high, mut mean) = (items[0].0, items[0].0, [0.0; LEADING]);
        for (coordinates, _) in items {
            for (column, &value) in coordinates.iter().enumerate() {
                low[column] = low[column].min(value);
                high[column] = high[column].max(value);
                mean[column] += value / items.len() as f32;
            }
        }
        let group = groups.and_then(|groups| {
            let first = groups[items[0].1 as usize];
            (first == groups[items[items.len() - 1].1 as usize]).then_some(first)
        });
        Self {
            low,
            high,
            mean,
            group,
        }
    }

    /// Half the squared distance between the blocks' boxes.
    pub fn gap(&self, other: &Self) -> f32 {
        let gap = |c: usize| (self.low[c] - other.high[c]).max(other.low[c] - self.high[c]);
        (0..LEADING)
            .map(|column| gap(column).max(0.0).powi(2))
            .sum::<f32>()
            / 2.0
    }

    /// The squared distance between the blocks' means.
    pub fn separation(&self, other: &Self) -> f32 {
        self.mean
            .iter()
            .zip(&other.mean)
            .map(|(a, b)| (a - b).powi(2))
            .sum()
    }
}

/// Each stage doubles the coordinates seen, so the tests stay a small share of the work.
fn stages(depth: usize) -> Vec<Range<usize>> {
    let mut stages = Vec::new();
    let mut start = 0;
    while start < depth {
        let end = (2 * start).max(16);
        let end = if end + end / 4 >= depth { depth } else { end };
        stages.push(start..end);
        start = end;
    }
    stages
}

fn norms(coordinates: &Panels<f32>, stages: &[Range<usize>], n_rows: usize) -> Panels<f32> {
    let slack = (2 * coordinates.depth() + 16) as f64 * f32::ROUNDING;
    let mut norms = Panels::zeros(n_rows, stages.len() + 1);
    norms.par_iter_mut().enumerate().for_each(|(index, out)| {
        let mut squares = [0.0_f64; PANEL];
        for (stage, columns) in stages.iter().enumerate().rev() {
            out[stage] = squares.map(|sum| sum.sqrt() as f32);
            for slab in &coordinates.panel(index)[columns.clone()] {
                (0..PANEL).for_each(|lane| squares[lane] += f64::from(slab[lane]).powi(2));
            }
        }
        out[stages.len()] = squares.map(|sum| (sum * (1.0 - slack) / 2.0) as f32);
        out[stages.len()][PANEL.min(n_rows - index * PANEL)..].fill(PADDING_NORM);
    });
    norms
}
