//! A pruned all-pairs scan, which passes a collector every pair that it could need and few others.
//!
//! A tile of dot products is accumulated in stages. After each stage, the Cauchy-Schwarz inequality
//! bounds what the remaining coordinates can add, and the tile is dropped once none of its pairs
//! can be near enough. Pairs that survive the last stage get an exact distance. Nearby blocks are
//! compared first so that the limits tighten early, and each pair updates both of its rows.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::basis::Basis;
use super::layout::{BLOCK, Layout};
use crate::affinity::Points;
use crate::affinity::neighbors::Candidate;
use crate::linalg::{PANEL, PanelColumn, Real, Tile};
use crate::{Control, Result};

const NEAR_BLOCKS: usize = 16;

/// Receives the pairs of a sweep. Its result must not depend on their order.
pub trait Collector: Sync {
    /// The name of the work in progress reports.
    const STAGE: &'static str;

    /// The scaled squared distance beyond which no candidate is ever needed.
    fn max_squared(&self) -> f64 {
        f64::INFINITY
    }

    /// A group for each row, if pairs within a group are not wanted.
    fn groups(&self) -> Option<&[u32]> {
        None
    }

    /// Receives a candidate for `row`, and returns the squared distance beyond which that row needs
    /// no more.
    fn offer(&self, row: u32, candidate: Candidate) -> f64;

    /// Fails if the sweep should stop.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// Compares each of `queries` with each of `points`, or by default the points with each other.
pub fn sweep<T: Real, C: Collector>(
    points: &Points<T>,
    queries: Option<&Points<T>>,
    collector: &C,
    control: &Control,
) -> Result<()> {
    let basis = Basis::fit(points, queries.unwrap_or(points).len(), control)?;
    let lay_out = |side| Layout::new(side, &basis, points.unit(), collector.groups(), control);
    let (right, others) = (lay_out(points)?, queries.map(lay_out).transpose()?);
    let left = others.as_ref().unwrap_or(&right);
    for position in 0..left.rows.len() {
        left.tighten(position, collector.max_squared());
    }
    let mutual = queries.is_none();
    let job = Job {
        points,
        queries: queries.unwrap_or(points),
        left,
        right: &right,
        mutual,
        collector,
    };

    let (n_left, n_right) = (left.blocks.len(), right.blocks.len());
    control.begin(
        C::STAGE,
        if mutual {
            n_left * (n_left + 1) / 2
        } else {
            n_left * n_right
        },
    );
    let visit_all = |partners: &(dyn Fn(usize) -> Vec<usize> + Sync)| {
        let blocks = (0..n_left).into_par_iter().with_max_len(1);
        blocks.try_for_each(|block| {
            partners(block).into_iter().try_for_each(|partner| {
                job.visit(block, partner);
                collector.check()?;
                control.advance(1)
            })
        })
    };
    let near: Vec<Vec<usize>> = (0..n_left)
        .into_par_iter()
        .map(|block| job.near_blocks(block))
        .collect();
    let is_near = |block: usize, partner: usize| near[block].contains(&partner);
    if mutual {
        visit_all(&|block| vec![block])?;
    }
    visit_all(&|block| {
        let is_theirs = |partner: usize| mutual && partner < block && is_near(partner, block);
        near[block]
            .iter()
            .copied()
            .filter(|&partner| !is_theirs(partner))
            .collect()
    })?;
    visit_all(&|block| {
        let is_visited = |partner| is_near(block, partner) || (mutual && is_near(partner, block));
        let first = if mutual { block + 1 } else { 0 };
        (first..n_right)
            .filter(|&partner| !is_visited(partner))
            .collect()
    })
}

struct Job<'a, T, C> {
    points: &'a Points<'a, T>,
    queries: &'a Points<'a, T>,
    left: &'a Layout,
    right: &'a Layout,
    mutual: bool,
    collector: &'a C,
}

impl<T: Real, C: Collector> Job<'_, T, C> {
    fn near_blocks(&self, block: usize) -> Vec<usize> {
        let separation =
            |other: usize| self.left.blocks[block].separation(&self.right.blocks[other]);
        let others = (0..self.right.blocks.len()).filter(|&other| !self.mutual || other != block);
        let mut others: Vec<_> = others
            .map(|other| (separation(other).to_bits(), other))
            .collect();
        if others.len() > NEAR_BLOCKS {
            others.select_nth_unstable(NEAR_BLOCKS);
            others.truncate(NEAR_BLOCKS);
        }
        others.sort_unstable();
        others.iter().map(|&(_, other)| other).collect()
    }

    fn visit(&self, block: usize, partner: usize) {
        let (ours, theirs) = (&self.left.blocks[block], &self.right.blocks[partner]);
        if ours.group.is_some() && ours.group == theirs.group {
            return;
        }
        let their_limits = if self.mutual {
            self.right.limits(partner)
        } else {
            [0.0; BLOCK]
        };
        let limits = [self.left.limits(block), their_limits];
        let gap = ours.gap(theirs);
        if limits
            .as_flattened()
            .iter()
            .fold(false, |any, &limit| any | (gap <= limit))
        {
            let blocks = [block, partner];
            self.points.set.dispatch(BlockPair {
                job: self,
                blocks,
                limits,
            });
        }
    }
}

/// A left and a right block, with the limits of their rows.
struct BlockPair<'a, T, C> {
    job: &'a Job<'a, T, C>,
    blocks: [usize; 2],
    limits: [[f32; BLOCK]; 2],
}

/// Where a tile starts within a panel, and what the panel holds.
#[derive(Clone, Copy)]
struct Strip<'a> {
    coordinates: &'a [PanelColumn<f32>],
    norms: &'a [PanelColumn<f32>],
    start: usize,
    lane: usize,
}

impl<'a> Strip<'a> {
    /// The panel that begins at position `start` of a block.
    #[inline(always)]
    fn new(layout: &'a Layout, block: usize, start: usize) -> Self {
        let panel = (block * BLOCK + start) / PANEL;
        let (coordinates, norms) = (layout.coordinates.panel(panel), layout.norms.panel(panel));
        Self {
            coordinates,
            norms,
            start,
            lane: 0,
        }
    }
}

impl<T: Real, C: Collector> WithSimd for BlockPair<'_, T, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (job, [block, partner]) = (self.job, self.blocks);
        let is_diagonal = job.mutual && block == partner;
        for right_start in (0..job.right.positions(partner).len()).step_by(PANEL) {
            let mut right = Strip::new(job.right, partner, right_start);
            let left_end = if is_diagonal {
                right_start + 1
            } else {
                job.left.positions(block).len()
            };
            for left_start in (0..left_end).step_by(PANEL) {
                let mut left = Strip::new(job.left, block, left_start);
                for column in 0..PANEL / Tile::<f32, S>::WIDTH {
                    for row in 0..PANEL / Tile::<f32, S>::HEIGHT {
                        left.lane = row * Tile::<f32, S>::HEIGHT;
                        right.lane = column * Tile::<f32, S>::WIDTH;
                        if let Some(tile) = self.screen(simd, left, right) {
                            self.measure_survivors::<S>(
                                tile,
                                left.start + left.lane,
                                right.start + right.lane,
                            );
                        }
                    }
                }
            }
        }
    }
}

impl<T: Real, C: Collector> BlockPair<'_, T, C> {
    /// Returns a tile of negated half squared distances, or `None` if the bounds rule out all its
    /// pairs.
    #[inline(always)]
    fn screen<S: Simd>(&self, simd: S, left: Strip, right: Strip) -> Option<Tile<f32, S>> {
        let (height, stages) = (Tile::<f32, S>::HEIGHT, &self.job.left.stages);
        let left_limits = &self.limits[0][left.start + left.lane..][..height];
        let right_limits = Tile::<f32, S>::vectors(&self.limits[1], right.start + right.lane);

        let mut tile = Tile::<f32, S>::zero();
        let left_halves = &left.norms[stages.len()][left.lane..][..height];
        let right_halves = Tile::<f32, S>::vectors(&right.norms[stages.len()], right.lane);
        for (sums, half) in tile.sums.iter_mut().zip(left_halves) {
            let half = simd.splat_f32s(-half);
            *sums = [
                simd.sub_f32s(half, right_halves[0]),
                simd.sub_f32s(half, right_halves[1]),
            ];
        }
        for (stage, columns) in stages.iter().enumerate() {
            let (ours, theirs) = (
                &left.coordinates[columns.clone()],
                &right.coordinates[columns.clone()],
            );
            tile.add(simd, ours, left.lane, theirs, right.lane);
            let left_tails = &left.norms[stage][left.lane..][..height];
            let right_tails = Tile::<f32, S>::vectors(&right.norms[stage], right.lane);
            let mut margins = [simd.splat_f32s(-1.0); 2];
            for row in 0..height {
                let (tail, limit) = (
                    simd.splat_f32s(left_tails[row]),
                    simd.splat_f32s(left_limits[row]),
                );
                for half in 0..2 {
                    let best = simd.mul_add_e_f32s(tail, right_tails[half], tile.sums[row][half]);
                    let margin = simd.add_f32s(best, simd.max_f32s(limit, right_limits[half]));
                    margins[half] = simd.max_f32s(margins[half], margin);
                }
            }
            if simd.reduce_max_f32s(simd.max_f32s(margins[0], margins[1])) < 0.0 {
                return None;
            }
        }
        Some(tile)
    }

    #[inline(always)]
    fn measure_survivors<S: Simd>(
        &mut self,
        tile: Tile<f32, S>,
        first_left: usize,
        first_right: usize,
    ) {
        let width = Tile::<f32, S>::WIDTH;
        let sums = tile.sums;
        for (left, sums) in (first_left..).zip(&sums[..Tile::<f32, S>::HEIGHT]) {
            let sums: &[f32] = bytemuck::cast_slice(sums);
            let (limit, their_limits) = (
                self.limits[0][left],
                &self.limits[1][first_right..][..width],
            );
            let mut survivors = 0_u32;
            for lane in 0..width {
                let survives = (-sums[lane] <= limit) | (-sums[lane] <= their_limits[lane]);
                survivors |= u32::from(survives) << lane;
            }
            while survivors != 0 {
                let lane = survivors.trailing_zeros() as usize;
                survivors &= survivors - 1;
                self.measure(left, first_right + lane, -sums[lane]);
            }
        }
    }

    /// Computes a pair's exact distance, and offers it to each of its rows whose limit is at least
    /// `bound`.
    #[inline(always)]
    fn measure(&mut self, left: usize, right: usize, bound: f32) {
        let (job, [block, partner]) = (self.job, self.blocks);
        let is_diagonal = job.mutual && block == partner;
        let wanted = [
            bound <= self.limits[0][left],
            job.mutual && bound <= self.limits[1][right],
        ];
        if wanted == [false; 2] || (is_diagonal && left >= right) {
            return;
        }
        let positions = [block * BLOCK + left, partner * BLOCK + right];
        let (query, point) = (job.left.rows[positions[0]], job.right.rows[positions[1]]);
        let groups = job.collector.groups();
        if groups.is_some_and(|groups| groups[query as usize] == groups[point as usize]) {
            return;
        }
        let squared =
            (job.points).squared_distance(point as usize, job.queries.row(query as usize));
        for (side, slot, row, other) in [(0, left, query, point), (1, right, point, query)] {
            if wanted[side] {
                let limit = job
                    .left
                    .tighten(positions[side], job.collector.offer(row, (squared, other)));
                self.limits[side][slot] = limit;
                if is_diagonal {
                    self.limits[1 - side][slot] = limit;
                }
            }
        }
    }
}
