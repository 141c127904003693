//! For each column in use, the rows that have it. A query adds up its cosine with every row in a
//! dense accumulator, in single precision, which bounds its distance to each.

use rayon::prelude::*;

use super::rows::{Row, SparseRows};
use crate::linalg::InstructionSet;
use crate::{Control, Result};

/// A column that one row in this many has is stored in full, where vector instructions add it up
/// sooner than its entries could be scattered.
const COMMON: usize = 8;
/// The rows that are ruled out together.
const LANES: usize = 32;

/// A column's values, each divided by the length of its row.
enum Column {
    Rare(Vec<(u32, f32)>),
    Common(Vec<f32>),
}

/// A row to search from. Its squared distances are between rows multiplied by `unit`.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    row: Row<'a>,
    pub unit: f64,
}

/// Sparse rows, prepared for any number of searches.
pub struct InvertedIndex {
    pub(super) rows: SparseRows,
    /// The unit of the norms, and of every query that is one of the rows.
    pub(super) unit: f64,
    norms: Vec<f64>,
    /// The columns in use, in rising order.
    names: Vec<u32>,
    columns: Vec<Column>,
    normalized: bool,
    set: InstructionSet,
}

impl InvertedIndex {
    /// `normalized` promises that every row and query has length 1.
    pub fn new(rows: SparseRows, normalized: bool, control: &Control) -> Result<Self> {
        let unit = rows.unit();
        let norm_of = |row| rows.row(row).norm(unit);
        let norms: Vec<f64> = (0..rows.len()).into_par_iter().map(norm_of).collect();
        let mut used = rows.columns.clone();
        used.par_sort_unstable();
        let empty_column = |run: &[u32]| {
            if run.len() * COMMON >= rows.len() {
                (run[0], Column::Common(vec![0.0; rows.len()]))
            } else {
                (run[0], Column::Rare(Vec::with_capacity(run.len())))
            }
        };
        let (names, mut columns): (Vec<_>, Vec<_>) =
            used.chunk_by(|a, b| a == b).map(empty_column).unzip();
        drop(used);
        for (index, &norm) in norms.iter().enumerate() {
            let row = rows.row(index);
            for (name, &value) in row.columns.iter().zip(row.values) {
                let share = share_of(value * unit, norm);
                match &mut columns[names.partition_point(|other| other < name)] {
                    Column::Rare(entries) => entries.push((index as u32, share)),
                    Column::Common(shares) => shares[index] = share,
                }
            }
            control.check()?;
        }
        Ok(Self {
            rows,
            norms,
            names,
            columns,
            normalized,
            unit,
            set: InstructionSet::detect(),
        })
    }

    pub(super) fn query<'a>(&self, row: Row<'a>) -> Query<'a> {
        let unit = self.unit.min(row.unit());
        Query { row, unit }
    }

    /// The direct squared distance from `query` to a row.
    pub(super) fn squared_distance(&self, query: Query, row: u32) -> f64 {
        let (squared, overlap) = query
            .row
            .squared_distance(self.rows.row(row as usize), query.unit);
        self.right_angle(query)
            .filter(|_| !overlap)
            .unwrap_or(squared)
    }

    /// Among rows of length 1, the squared distance of any two that share no column. It is exact,
    /// so that they tie, and need no direct distance.
    fn right_angle(&self, query: Query) -> Option<f64> {
        self.normalized.then_some(2.0 * query.unit * query.unit)
    }

    /// Calls `visit(row, least, most)`, in order, for each row whose squared distance to `query`
    /// may be within `reach`. Each call returns the reach from then on. `cosines` is scratch space.
    pub(super) fn scan(
        &self,
        query: Query,
        cosines: &mut Vec<f32>,
        mut reach: f64,
        visit: &mut dyn FnMut(u32, f64, f64) -> f64,
    ) {
        let (ours, shrink) = (query.row.norm(query.unit), query.unit / self.unit);
        let right_angle = self.right_angle(query);
        // Each term of a cosine rounds by less than this share of the two squared norms.
        let slack = (query.row.columns.len() + 8) as f64 * f64::from(f32::EPSILON);
        let bound = |theirs: f64, cosine: f32, factor: f64| {
            let theirs = theirs * shrink;
            factor * (ours * ours + theirs * theirs) - 2.0 * ours * theirs * f64::from(cosine)
        };
        cosines.clear();
        cosines.resize(self.rows.len(), 0.0);
        self.set.vectorize(
            #[inline(always)]
            || {
                self.accumulate(query, ours, cosines);
                let blocks = self.norms.chunks(LANES).zip(cosines.chunks(LANES));
                for (block, (norms, cosines)) in blocks.enumerate() {
                    let pairs = norms.iter().zip(cosines);
                    let is_near = |(&norm, &cosine)| bound(norm, cosine, 1.0 - slack) <= reach;
                    if !pairs.clone().fold(false, |any, pair| any | is_near(pair)) {
                        continue;
                    }
                    for (lane, (&norm, &cosine)) in pairs.enumerate() {
                        let [least, most] = match right_angle {
                            Some(squared) if cosine == 0.0 => [squared; 2],
                            _ => [1.0 - slack, 1.0 + slack].map(|f| bound(norm, cosine, f)),
                        };
                        if least <= reach {
                            reach = visit((block * LANES + lane) as u32, least.max(0.0), most);
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn accumulate(&self, query: Query, norm: f64, cosines: &mut [f32]) {
        for (name, &value) in query.row.columns.iter().zip(query.row.values) {
            let Ok(place) = self.names.binary_search(name) else {
                continue;
            };
            let ours = share_of(value * query.unit, norm);
            match &self.columns[place] {
                Column::Rare(entries) => {
                    for &(row, theirs) in entries {
                        cosines[row as usize] += ours * theirs;
                    }
                }
                Column::Common(shares) => {
                    for (cosine, theirs) in cosines.iter_mut().zip(shares) {
                        *cosine += ours * theirs;
                    }
                }
            }
        }
    }
}

/// A norm is 0 beside a value only if its square vanished.
#[inline(always)]
fn share_of(value: f64, norm: f64) -> f32 {
    if norm > 0.0 {
        (value / norm) as f32
    } else {
        0.0
    }
}
