//! Nearest neighbours in few dimensions, by a kd-tree that several queries walk together.
//!
//! Each lane of a vector is one query. Near queries meet nearly the same leaves, and their lists
//! are kept sorted by selects, so there is almost no branch to mispredict.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Lists;
use super::arrange::{Item, LEAF, arrange, cut};
use crate::affinity::Points;
use crate::affinity::neighbors::Candidate;
use crate::linalg::{Real, load};
use crate::{Control, Result};

const QUERIES_PER_TASK: usize = 512;

/// Beyond these sizes the sweep is faster.
pub fn suits<T: Real>(points: &Points<T>, k: usize) -> bool {
    points.dimension() <= 8 && k <= 200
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

/// The lowest and the highest corner of a node's points. Nodes are stored parents first.
type Bounds<const D: usize> = [[f64; D]; 2];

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
        let (mut best, mut pending) = (Vec::new(), Vec::new());
        let lists = std::mem::take(&mut self.lists).chunks_mut(S::F64_LANES * k);
        for (queries, lists) in self.queries.chunks(S::F64_LANES).zip(lists) {
            best.clear();
            best.resize(k, [simd.splat_f64s(f64::MAX); 2]);
            self.walk(
                &mut Packet::new(simd, queries, self.skips_self, &mut best),
                &mut pending,
            );
            for (rank, pair) in best.iter().enumerate() {
                let (squares, rows) = bytemuck::cast_slice::<_, f64>(pair).split_at(S::F64_LANES);
                for lane in 0..queries.len() {
                    lists[lane * k + rank] = (squares[lane], rows[lane] as u32);
                }
            }
        }
    }
}

/// A node, its first item and the number of its items.
type Subtree = (usize, usize, usize);

impl<const D: usize> Search<'_, D> {
    #[inline(always)]
    fn walk<S: Simd>(&self, packet: &mut Packet<S, D>, pending: &mut Vec<(S::f64s, Subtree)>) {
        let simd = packet.simd;
        pending.push((simd.splat_f64s(0.0), (0, 0, self.items.len())));
        while let Some((gaps, (node, start, count))) = pending.pop() {
            if !packet.reaches(gaps) {
                continue;
            }
            if count <= LEAF {
                for item in &self.items[start..start + count] {
                    packet.meet(item);
                }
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
            pending.push(if low_is_nearer { low } else { high });
        }
    }
}

/// One query in each lane. Rows are held as floats, so that one mask selects them with their squares.
struct Packet<'a, S: Simd, const D: usize> {
    simd: S,
    coordinates: [S::f64s; D],
    own_rows: S::f64s,
    best: &'a mut [[S::f64s; 2]],
}

impl<'a, S: Simd, const D: usize> Packet<'a, S, D> {
    #[inline(always)]
    fn new(
        simd: S,
        queries: &[Item<f64, D>],
        skips_self: bool,
        best: &'a mut [[S::f64s; 2]],
    ) -> Self {
        let lanes: [_; LEAF] = std::array::from_fn(|lane| &queries[lane.min(queries.len() - 1)]);
        let own_rows = lanes.map(|item| if skips_self { f64::from(item.1) } else { -1.0 });
        Self {
            simd,
            coordinates: std::array::from_fn(|c| load::<f64, S>(&lanes.map(|item| item.0[c]))),
            own_rows: load::<f64, S>(&own_rows),
            best,
        }
    }

    /// Whether any query could take a point at these squared distances.
    #[inline(always)]
    fn reaches(&self, squares: S::f64s) -> bool {
        let worst = self.best[self.best.len() - 1][0];
        self.simd
            .reduce_max_f64s(self.simd.sub_f64s(worst, squares))
            >= 0.0
    }

    /// The squared distances to a box. Rounding never lifts them above those to a point in it.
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
    fn meet(&mut self, (point, row): &Item<f64, D>) {
        let simd = self.simd;
        let mut square = simd.splat_f64s(0.0);
        for (&query, &coordinate) in self.coordinates.iter().zip(point) {
            let gap = simd.sub_f64s(query, simd.splat_f64s(coordinate));
            square = simd.add_f64s(square, simd.mul_f64s(gap, gap));
        }
        if !self.reaches(square) {
            return;
        }
        let row = simd.splat_f64s(f64::from(*row));
        let is_self = simd.equal_f64s(row, self.own_rows);
        let square = simd.select_f64s(is_self, simd.splat_f64s(f64::INFINITY), square);
        // From its place on, each entry takes the value of the one before.
        let mut incoming = [square, row];
        for entry in self.best.iter_mut() {
            let [old_square, old_row] = *entry;
            let is_tie = simd.equal_f64s(square, old_square);
            let wins_tie = simd.and_m64s(is_tie, simd.less_than_f64s(row, old_row));
            let moves = simd.or_m64s(simd.less_than_f64s(square, old_square), wins_tie);
            entry[0] = simd.select_f64s(moves, incoming[0], old_square);
            entry[1] = simd.select_f64s(moves, incoming[1], old_row);
            incoming[0] = simd.select_f64s(moves, old_square, square);
            incoming[1] = simd.select_f64s(moves, old_row, row);
        }
    }
}
