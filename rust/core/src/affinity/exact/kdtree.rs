//! Nearest neighbours in low dimensions, by a kd-tree that several queries traverse together.
//!
//! Each SIMD lane holds one query, and nearby queries visit nearly the same leaves. A point's
//! position in the tree overwrites the lowest bits of its squared distance, so that minima and
//! maxima keep a list sorted without branches. Exact distances then order the remaining candidates.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::spatial_sort::{Item, LEAF, arrange, cut};
use crate::affinity::Points;
use crate::affinity::neighbors::{Candidate, Lists, NO_NEIGHBOR, insert};
use crate::linalg::{Real, load};
use crate::{Control, Result};

const QUERIES_PER_TASK: usize = 512;
/// A list is searched backwards from its end in steps of this size.
const STRIDE: usize = 16;

/// Whether to use the kd-tree. Beyond these sizes the sweep is faster.
pub fn is_suitable<T: Real>(points: &Points<T>, k: usize) -> bool {
    points.dimension() <= 8 && k <= 1000
}

pub fn search<T: Real>(
    points: &Points<T>,
    queries: Option<&Points<T>>,
    k: usize,
    control: &Control,
) -> Result<Lists> {
    match points.dimension() {
        ..=2 => search_in::<T, 2>(points, queries, k, control),
        3 => search_in::<T, 3>(points, queries, k, control),
        4..=5 => search_in::<T, 5>(points, queries, k, control),
        _ => search_in::<T, 8>(points, queries, k, control),
    }
}

fn search_in<T: Real, const D: usize>(
    points: &Points<T>,
    queries: Option<&Points<T>>,
    k: usize,
    control: &Control,
) -> Result<Lists> {
    let items = arranged::<T, D>(points, points.unit());
    let mut bounds = vec![[[0.0; D]; 2]; nodes_over(items.len())];
    fill_bounds(&items, &mut bounds);
    let others = queries.map(|queries| arranged::<T, D>(queries, points.unit()));
    let queries = others.as_ref().unwrap_or(&items);

    control.begin("finding neighbours", queries.len());
    let mut entries = vec![(0.0, 0); queries.len() * k];
    let tasks =
        (queries.par_chunks(QUERIES_PER_TASK)).zip(entries.par_chunks_mut(QUERIES_PER_TASK * k));
    tasks.try_for_each(|(queries, lists)| {
        points.set.dispatch(Search {
            items: &items,
            bounds: &bounds,
            queries,
            lists,
            skips_self: others.is_none(),
        });
        control.advance(queries.len())
    })?;
    let rows = queries.iter().map(|item| item.1).collect();
    Ok(Lists { rows, entries })
}

fn arranged<T: Real, const D: usize>(points: &Points<T>, unit: f64) -> Vec<Item<f64, D>> {
    let item = |row: usize| {
        let scaled = |column| {
            points
                .row(row)
                .get(column)
                .map_or(0.0, |x: &T| x.to_f64() * unit)
        };
        (std::array::from_fn(scaled), row as u32)
    };
    let mut items: Vec<_> = (0..points.len()).into_par_iter().map(item).collect();
    arrange(&mut items);
    items
}

/// The lower and upper corners of a node's bounding box. Nodes are stored in preorder.
type Bounds<const D: usize> = [[f64; D]; 2];

#[inline(always)]
fn nodes_over(n_items: usize) -> usize {
    2 * n_items.div_ceil(LEAF) - 1
}

fn fill_bounds<const D: usize>(items: &[Item<f64, D>], bounds: &mut [Bounds<D>]) {
    let union = |a: Bounds<D>, b: Bounds<D>| {
        let low = std::array::from_fn(|column| a[0][column].min(b[0][column]));
        [
            low,
            std::array::from_fn(|column| a[1][column].max(b[1][column])),
        ]
    };
    if items.len() <= LEAF {
        let corners = items.iter().map(|item| [item.0; 2]);
        bounds[0] = corners.fold([items[0].0; 2], union);
        return;
    }
    let (low, high) = items.split_at(cut(items.len()));
    let (low_bounds, high_bounds) = bounds[1..].split_at_mut(nodes_over(low.len()));
    rayon::join(
        || fill_bounds(low, low_bounds),
        || fill_bounds(high, high_bounds),
    );
    bounds[0] = union(low_bounds[0], high_bounds[0]);
}

struct Search<'a, const D: usize> {
    items: &'a [Item<f64, D>],
    bounds: &'a [Bounds<D>],
    queries: &'a [Item<f64, D>],
    lists: &'a mut [Candidate],
    skips_self: bool,
}

impl<const D: usize> WithSimd for Search<'_, D> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let k = self.lists.len() / self.queries.len();
        // The bits of a key that hold a position.
        let position_bits = (self.items.len() + LEAF).next_power_of_two() as u64 - 1;
        let (mut keys, mut pending) = (Vec::new(), Vec::new());
        let mut found = vec![Vec::new(); S::F64_LANES];
        let lists = std::mem::take(&mut self.lists).chunks_mut(S::F64_LANES * k);
        for (queries, lists) in self.queries.chunks(S::F64_LANES).zip(lists) {
            let packet = Packet::<S, D>::new(simd, queries);
            // One extra key shows whether the overwritten bits affect the result.
            keys.clear();
            keys.resize(
                k + usize::from(self.skips_self) + 1,
                simd.splat_f64s(f64::INFINITY),
            );
            self.walk(
                &packet,
                &mut Nearest(&mut keys, position_bits),
                &mut pending,
            );
            let (needed, spare) =
                bytemuck::cast_slice::<_, u64>(&keys).split_at((keys.len() - 1) * S::F64_LANES);
            let last = &needed[needed.len() - S::F64_LANES..];
            found.iter_mut().for_each(Vec::clear);
            if last
                .iter()
                .zip(spare)
                .all(|(last, spare)| last | position_bits < *spare)
            {
                for (lane, found) in found.iter_mut().enumerate() {
                    let keys = needed[lane..].iter().step_by(S::F64_LANES);
                    found.extend(keys.map(|key| (key & position_bits) as u32));
                }
            } else {
                let radius =
                    with_position(simd, keys[keys.len() - 2], position_bits, position_bits);
                self.walk(&packet, &mut Within::<S>(radius, &mut found), &mut pending);
            }
            for ((query, list), positions) in queries.iter().zip(lists.chunks_mut(k)).zip(&found) {
                self.rank(query, positions, list);
            }
        }
    }
}

/// A node, its first item and the number of its items.
type Subtree = (usize, usize, usize);

impl<const D: usize> Search<'_, D> {
    /// Fills `list` with the nearest of the points at `positions`, which are already almost sorted.
    #[inline(always)]
    fn rank(&self, query: &Item<f64, D>, positions: &[u32], list: &mut [Candidate]) {
        let mut length = 0;
        for &position in positions {
            let (point, row) = &self.items[position as usize];
            if !(self.skips_self && *row == query.1) {
                let square = |sum: f64, (a, b): (&f64, &f64)| sum + (a - b) * (a - b);
                if length < list.len() {
                    (list[length], length) = (NO_NEIGHBOR, length + 1);
                }
                insert(
                    &mut list[..length],
                    (query.0.iter().zip(point).fold(0.0, square), *row),
                );
            }
        }
    }

    /// Passes to `visitor` every leaf that is within its radius of a query.
    #[inline(always)]
    fn walk<S: Simd>(
        &self,
        packet: &Packet<S, D>,
        visitor: &mut impl Visitor<S>,
        pending: &mut Vec<(S::f64s, Subtree)>,
    ) {
        let simd = packet.simd;
        let mut next = Some((simd.splat_f64s(0.0), (0, 0, self.items.len())));
        while let Some((gaps, (node, start, count))) = next.take().or_else(|| pending.pop()) {
            if !any_within(simd, gaps, visitor.radius()) {
                continue;
            }
            if count <= LEAF {
                let mut squares = [simd.splat_f64s(f64::MAX); LEAF];
                for (square, item) in squares.iter_mut().zip(&self.items[start..start + count]) {
                    *square = packet.squares(&item.0);
                }
                visitor.visit(simd, squares, start);
                continue;
            }
            let middle = cut(count);
            let (low, high) = (node + 1, node + 1 + nodes_over(middle));
            let low = (packet.gaps(&self.bounds[low]), (low, start, middle));
            let high = (
                packet.gaps(&self.bounds[high]),
                (high, start + middle, count - middle),
            );
            let low_is_nearer = simd.reduce_sum_f64s(simd.sub_f64s(low.0, high.0)) <= 0.0;
            pending.push(if low_is_nearer { high } else { low });
            next = Some(if low_is_nearer { low } else { high });
        }
    }
}

/// Processes the leaves that a traversal reaches.
trait Visitor<S: Simd> {
    /// For each query, the squared distance beyond which points are not needed.
    fn radius(&self) -> S::f64s;

    /// Receives the squared distances to the points that start at position `first`.
    fn visit(&mut self, simd: S, squares: [S::f64s; LEAF], first: usize);
}

/// Keeps the smallest keys in order. The second field masks the bits that hold a position.
struct Nearest<'a, V>(&'a mut [V], u64);

impl<S: Simd> Visitor<S> for Nearest<'_, S::f64s> {
    #[inline(always)]
    fn radius(&self) -> S::f64s {
        self.0[self.0.len() - 1]
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, mut keys: [S::f64s; LEAF], first: usize) {
        for (position, key) in (first as u64..).zip(&mut keys) {
            *key = with_position(simd, *key, self.1, position);
        }
        // Most points belong near the end of a long list, so its start can be skipped.
        let mut start = self.0.len().saturating_sub(STRIDE);
        if start > 0 {
            let mut least = keys[0];
            for &key in &keys {
                least = simd.min_f64s(least, key);
            }
            while start > 0 && any_within(simd, least, self.0[start - 1]) {
                start = start.saturating_sub(STRIDE);
            }
        }
        for entry in &mut self.0[start..] {
            let mut least = *entry;
            for key in &mut keys {
                (least, *key) = (simd.min_f64s(least, *key), simd.max_f64s(least, *key));
            }
            *entry = least;
        }
    }
}

/// Collects, for each query, the positions of all points within a radius.
struct Within<'a, S: Simd>(S::f64s, &'a mut [Vec<u32>]);

impl<S: Simd> Visitor<S> for Within<'_, S> {
    #[inline(always)]
    fn radius(&self) -> S::f64s {
        self.0
    }

    #[inline(always)]
    fn visit(&mut self, _: S, squares: [S::f64s; LEAF], first: usize) {
        let radii: &[f64] = bytemuck::cast_slice(std::slice::from_ref(&self.0));
        let squares: &[f64] = bytemuck::cast_slice(&squares);
        for (lane, (found, radius)) in self.1.iter_mut().zip(radii).enumerate() {
            let points = (first as u32..).zip(squares[lane..].iter().step_by(S::F64_LANES));
            found.extend(
                points
                    .filter(|(_, square)| *square <= radius)
                    .map(|(position, _)| position),
            );
        }
    }
}

#[inline(always)]
fn with_position<S: Simd>(simd: S, squares: S::f64s, bits: u64, position: u64) -> S::f64s {
    let leading = simd.and_u64s(simd.transmute_u64s_f64s(squares), simd.splat_u64s(!bits));
    simd.transmute_f64s_u64s(simd.or_u64s(leading, simd.splat_u64s(position)))
}

#[inline(always)]
fn any_within<S: Simd>(simd: S, squares: S::f64s, radius: S::f64s) -> bool {
    simd.first_true_m64s(simd.less_than_or_equal_f64s(squares, radius)) < S::F64_LANES
}

/// One query in each lane.
struct Packet<S: Simd, const D: usize> {
    simd: S,
    coordinates: [S::f64s; D],
}

impl<S: Simd, const D: usize> Packet<S, D> {
    #[inline(always)]
    fn new(simd: S, queries: &[Item<f64, D>]) -> Self {
        let lanes: [_; LEAF] = std::array::from_fn(|lane| &queries[lane.min(queries.len() - 1)]);
        let coordinates = std::array::from_fn(|c| load::<f64, S>(&lanes.map(|item| item.0[c])));
        Self { simd, coordinates }
    }

    /// The squared distances to a box. Even with rounding, they never exceed those to a point in
    /// the box.
    #[inline(always)]
    fn gaps(&self, [low, high]: &Bounds<D>) -> S::f64s {
        let simd = self.simd;
        let mut sum = simd.splat_f64s(0.0);
        for (column, &query) in self.coordinates.iter().enumerate() {
            let above_low = simd.max_f64s(query, simd.splat_f64s(low[column]));
            let gap = simd.sub_f64s(
                query,
                simd.min_f64s(above_low, simd.splat_f64s(high[column])),
            );
            sum = simd.add_f64s(sum, simd.mul_f64s(gap, gap));
        }
        sum
    }

    #[inline(always)]
    fn squares(&self, point: &[f64; D]) -> S::f64s {
        let simd = self.simd;
        let mut square = simd.splat_f64s(0.0);
        for (&query, &coordinate) in self.coordinates.iter().zip(point) {
            let gap = simd.sub_f64s(query, simd.splat_f64s(coordinate));
            square = simd.add_f64s(square, simd.mul_f64s(gap, gap));
        }
        square
    }
}
