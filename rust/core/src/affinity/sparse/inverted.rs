//! An inverted index, which lists the rows that use each column. A query accumulates its cosine
//! with every row in single precision, which bounds its distance to each.

use rayon::prelude::*;

use super::rows::{Row, SparseRows};
use crate::simd::InstructionSet;
use crate::{Control, Result};

/// A column is stored densely if at least one row in this many uses it, because SIMD addition is
/// then faster than scattering.
const COMMON: usize = 8;
/// This many rows are tested against the bound at once.
const LANES: usize = 32;

/// A column's values, each divided by the norm of its row.
enum Column {
    Rare(Vec<(u32, f32)>),
    Common(Vec<f32>),
}

/// A query row. Its squared distances are computed after multiplying the rows by `unit`.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    row: Row<'a>,
    pub unit: f64,
}

/// Sparse rows, prepared for any number of searches.
pub struct InvertedIndex {
    pub(super) rows: SparseRows,
    /// The scale factor of the norms, and of every query that is an indexed row.
    pub(super) unit: f64,
    norms: Vec<f64>,
    /// The indices of the non-empty columns, in ascending order.
    names: Vec<u32>,
    columns: Vec<Column>,
    normalized: bool,
    set: InstructionSet,
}

impl InvertedIndex {
    /// `normalized` means that all rows and queries have unit length.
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

    /// The exact squared distance from `query` to a row.
    pub(super) fn squared_distance(&self, query: Query, row: u32) -> f64 {
        let (squared, overlap) = query
            .row
            .squared_distance(self.rows.row(row as usize), query.unit);
        self.orthogonal_distance(query)
            .filter(|_| !overlap)
            .unwrap_or(squared)
    }

    /// The squared distance between two unit rows that share no column. Using this constant makes
    /// such pairs tie exactly, and saves computing their distances.
    fn orthogonal_distance(&self, query: Query) -> Option<f64> {
        self.normalized.then_some(2.0 * query.unit * query.unit)
    }

    /// Calls `visit(row, least, most)` in row order for each row whose squared distance to `query`
    /// may be at most `max_squared`. `least` and `most` bound that distance, and each call returns
    /// the new `max_squared`. `cosines` is scratch space.
    pub(super) fn scan(
        &self,
        query: Query,
        cosines: &mut Vec<f32>,
        mut max_squared: f64,
        visit: &mut dyn FnMut(u32, f64, f64) -> f64,
    ) {
        let (ours, shrink) = (query.row.norm(query.unit), query.unit / self.unit);
        let orthogonal_distance = self.orthogonal_distance(query);
        // The rounding error of each term of a cosine is less than this fraction of the two squared
        // norms.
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
                    let is_near =
                        |(&norm, &cosine)| bound(norm, cosine, 1.0 - slack) <= max_squared;
                    if !pairs.clone().fold(false, |any, pair| any | is_near(pair)) {
                        continue;
                    }
                    for (lane, (&norm, &cosine)) in pairs.enumerate() {
                        let [least, most] = match orthogonal_distance {
                            Some(squared) if cosine == 0.0 => [squared; 2],
                            _ => [1.0 - slack, 1.0 + slack].map(|f| bound(norm, cosine, f)),
                        };
                        if least <= max_squared {
                            max_squared =
                                visit((block * LANES + lane) as u32, least.max(0.0), most);
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn accumulate(&self, query: Query, norm: f64, cosines: &mut [f32]) {
        for (name, &value) in query.row.columns.iter().zip(query.row.values) {
            let Ok(position) = self.names.binary_search(name) else {
                continue;
            };
            let ours = share_of(value * query.unit, norm);
            match &self.columns[position] {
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

/// A non-empty row has norm 0 only if its squares underflowed.
#[inline(always)]
fn share_of(value: f64, norm: f64) -> f32 {
    if norm > 0.0 {
        (value / norm) as f32
    } else {
        0.0
    }
}
