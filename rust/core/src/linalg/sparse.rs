//! The sparse matrix C of a system x = C x + b, and its product with a block of columns.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::Real;
use super::lanes::{CACHE_LINE, add_product, each_lane};
use crate::graph::Csr;
use crate::simd::prefetch;
use crate::{Control, Result};

/// Marks a node that has no row in the matrix.
pub const ABSENT: u32 = u32::MAX;
/// The entries that one task handles.
const CHUNK_ENTRIES: usize = 1 << 14;
/// Rows of a block are prefetched this many entries before they are needed.
const LOOK_AHEAD: usize = 48;
/// With fewer entries, waking another thread costs more than it saves.
const PARALLEL_ENTRIES: usize = 1 << 16;

/// A CSR matrix. It is square with an empty diagonal, unless it is a multigrid restriction.
pub struct SparseMatrix {
    offsets: Vec<u32>,
    columns: Vec<u32>,
    /// All columns are below this.
    width: usize,
    values: Vec<f64>,
    rounded: OnceLock<Vec<f32>>,
}

/// A view of a [`SparseMatrix`] with its values in one float type.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    offsets: &'a [u32],
    columns: &'a [u32],
    width: usize,
    values: &'a [T],
}

impl SparseMatrix {
    /// The matrix with these compressed rows.
    pub fn new(offsets: Vec<u32>, columns: Vec<u32>, values: Vec<f64>) -> Self {
        Self {
            width: width_of(&columns),
            offsets,
            columns,
            values,
            rounded: OnceLock::new(),
        }
    }

    /// Builds the submatrix induced by `nodes`, without self-loops, with the values
    /// `value(from, to, weight)`. `slots` holds each node's position in `nodes`, or [`ABSENT`].
    pub fn induced(
        graph: &Csr,
        nodes: &[u32],
        slots: &[u32],
        value: impl Fn(usize, usize, f64) -> f64 + Sync,
        control: &Control,
    ) -> Result<Self> {
        let edges = |&node: &u32| {
            let is_kept = move |&(to, _): &(usize, f64)| slots[to] != ABSENT && to != node as usize;
            graph.row(node as usize).iter().filter(is_kept)
        };
        let mut offsets = vec![0; nodes.len() + 1];
        let chunks = offsets[1..].par_chunks_mut(256).zip(nodes.par_chunks(256));
        chunks.for_each(|(counts, nodes)| {
            for (index, (count, node)) in counts.iter_mut().zip(nodes).enumerate() {
                graph.look_ahead(&nodes[index..]);
                *count = edges(node).count() as u32;
            }
        });
        for row in 0..nodes.len() {
            offsets[row + 1] += offsets[row];
        }
        let n_entries = offsets[nodes.len()] as usize;
        let (mut columns, mut values) = (vec![0; n_entries], vec![0.0; n_entries]);
        let mut rest = (&mut columns[..], &mut values[..]);
        let mut tasks = Vec::new();
        for (chunk, nodes) in nodes.chunks(256).enumerate() {
            let span = ..(offsets[chunk * 256 + nodes.len()] - offsets[chunk * 256]) as usize;
            let parts = rest.0.split_off_mut(span).zip(rest.1.split_off_mut(span));
            tasks.push((nodes, parts.expect("the offsets count the entries")));
        }
        (tasks.into_par_iter()).try_for_each(|(nodes, (columns, values))| {
            let mut entry = 0;
            for (index, node) in nodes.iter().enumerate() {
                graph.look_ahead(&nodes[index..]);
                for (to, weight) in edges(node) {
                    (columns[entry], values[entry]) =
                        (slots[to], value(*node as usize, to, weight));
                    entry += 1;
                }
            }
            control.check()
        })?;
        Ok(Self::new(offsets, columns, values))
    }

    /// The matrix with the given columns and values in each row; repeated columns add up.
    pub fn from_rows(rows: impl Iterator<Item = impl Iterator<Item = (u32, f64)>>) -> Self {
        let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        for row in rows {
            entries.extend(row);
            offsets.push(entries.0.len() as u32);
        }
        Self::new(offsets, entries.0, entries.1)
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The columns and values of one row.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let (columns, values) = self.exact().row(row);
        columns
            .iter()
            .zip(values)
            .map(|(&column, &value)| (column as usize, value))
    }

    /// The cost of a step of an iteration, in entries.
    pub fn work(&self) -> usize {
        self.values.len() + 8 * self.n_rows()
    }

    /// Whether the matrix is large enough to gain from threads and from single precision.
    pub fn is_large(&self) -> bool {
        self.values.len() >= PARALLEL_ENTRIES
    }

    /// Returns the number of rows per task, and the minimum number of tasks per thread. Sums are
    /// taken per task, so neither may depend on the number of threads.
    pub fn chunking(&self) -> (usize, usize) {
        let rows = CHUNK_ENTRIES / (self.work() / self.n_rows().max(1)).max(1);
        (rows.max(8), if self.is_large() { 1 } else { usize::MAX })
    }

    /// The matrix in double precision.
    pub fn exact(&self) -> View<'_, f64> {
        self.view(&self.values)
    }

    /// The matrix in single precision, without the values whose products would be subnormal.
    pub fn rounded(&self) -> View<'_, f32> {
        let round = |&value: &f64| if value < 1e-20 { 0.0 } else { value as f32 };
        let values = self.values.par_iter().with_min_len(PARALLEL_ENTRIES);
        self.view((self.rounded).get_or_init(|| values.map(round).collect()))
    }

    fn view<'a, T>(&'a self, values: &'a [T]) -> View<'a, T> {
        View {
            offsets: &self.offsets,
            columns: &self.columns,
            width: self.width,
            values,
        }
    }
}

impl<'a, T: Real> View<'a, T> {
    /// The matrix with these compressed rows.
    pub fn new(offsets: &'a [u32], columns: &'a [u32], values: &'a [T]) -> Self {
        Self {
            offsets,
            columns,
            width: width_of(columns),
            values,
        }
    }

    /// The columns and values of one row.
    #[inline(always)]
    pub fn row(self, row: usize) -> (&'a [u32], &'a [T]) {
        let span = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        (&self.columns[span.clone()], &self.values[span])
    }

    /// One row of (I - C) `block`.
    #[inline(always)]
    pub fn apply<const W: usize>(self, row: usize, block: &[[T; W]]) -> [T; W] {
        let (own, others) = (block[row], self.product(row, block));
        each_lane(|lane| own[lane] - others[lane])
    }

    /// One row of C `block`.
    #[inline(always)]
    pub fn product<const W: usize>(self, row: usize, block: &[[T; W]]) -> [T; W] {
        let (columns, values) = self.row(row);
        let ahead = self.offsets[row] as usize + LOOK_AHEAD;
        let later = self
            .columns
            .get(ahead..ahead + columns.len())
            .unwrap_or(columns);
        assert!(self.width <= block.len());
        let (column_pairs, last_column) = columns.as_chunks::<2>();
        let (value_pairs, last_value) = values.as_chunks::<2>();
        let (later_pairs, last_later) = later.as_chunks::<2>();
        // Two sums, so that an addition need not wait for the one before it.
        let (mut even, mut odd) = ([T::zeroed(); W], [T::zeroed(); W]);
        for ((columns, values), later) in column_pairs.iter().zip(value_pairs).zip(later_pairs) {
            fetch(block, later[0]);
            fetch(block, later[1]);
            // SAFETY: every column is below the width, which the assertion shows `block` to have.
            let [first, second] = unsafe {
                [
                    block.get_unchecked(columns[0] as usize),
                    block.get_unchecked(columns[1] as usize),
                ]
            };
            even = add_product(even, [values[0]; W], *first);
            odd = add_product(odd, [values[1]; W], *second);
        }
        if let ([column], [value], [later]) = (last_column, last_value, last_later) {
            fetch(block, *later);
            even = add_product(even, [*value; W], block[*column as usize]);
        }
        each_lane(|lane| even[lane] + odd[lane])
    }
}

fn width_of(columns: &[u32]) -> usize {
    let highest = columns
        .iter()
        .fold(0, |highest, &column| column.max(highest));
    highest as usize + usize::from(!columns.is_empty())
}

/// Prefetches every cache line of a row.
#[inline(always)]
fn fetch<T, const W: usize>(block: &[[T; W]], row: u32) {
    let first = row as usize * W;
    for line in 0..size_of::<[T; W]>().div_ceil(CACHE_LINE) {
        prefetch(
            block.as_flattened(),
            first + line * CACHE_LINE / size_of::<T>(),
        );
    }
    if !size_of::<[T; W]>().is_power_of_two() {
        // Rows of this size straddle cache lines.
        prefetch(block.as_flattened(), first + W - 1);
    }
}
