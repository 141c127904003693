//! Approximate nearest neighbours by NN-descent (Dong, Charikar and Li, 2011) on rounded rows.
//!
//! The lists that it finds are ranked again by direct distances. A rough search does that only
//! where rounding matters.

mod codes;
mod copies;
mod descent;
mod entry;
mod index;
mod lists;
mod probes;
mod products;
mod repair;
mod round;
mod rounding;
mod shortcuts;
#[cfg(test)]
mod tests;
mod tree;
mod walk;

use rayon::prelude::*;

use super::neighbors::{NOBODY, check_k, insert};
use super::{Neighbors, Points, exact_neighbors};
use crate::linalg::Real;
use crate::rng::Rng;
use crate::{Control, Result};
use codes::Codes;
use copies::Copies;
use descent::{Descent, LEAF_SIZE, first_width, plant};
use entry::Entry;
pub use index::{Branch, Index, Signposts, signposts};
use lists::Lists;
use probes::Probes;
use repair::repair;
use rounding::{coarse_codes, fine_codes};
pub use shortcuts::short_bridges;

/// Rounding moves a distance of codes by about 0.4, so this is several standard deviations.
const ROUNDING_MARGIN: f64 = 1.5;
/// A squared distance of codes that is this many times their blur is good enough for a rough search.
const SHARP: u32 = 16;
/// Coarse codes are used if they serve all but one probe in this many.
const PROBES_PER_POOR: usize = 16;
/// With fewer rows than this times the square of the lists' width, the exact search is cheaper.
const MIN_ROWS_PER_PAIR: usize = 8;

/// How to search.
#[derive(Debug, Clone, Copy)]
pub struct Search {
    /// Fixes the trees and the sample.
    pub seed: u64,
    /// Whether to search exactly if a cheap search misses many neighbours, rather than harder.
    pub exact_if_hard: bool,
    /// The sampled recall that is not worth a new start with longer lists.
    pub enough: f64,
    /// The sampled recall that ends the search.
    pub target: f64,
    /// Whether to take the steps that are quickest to a low target, and distances within 1%.
    pub is_rough: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            seed: 0,
            exact_if_hard: false,
            enough: 0.993,
            target: 0.996,
            is_rough: false,
        }
    }
}

/// Neighbours, and how good they are.
#[derive(Debug, Clone, PartialEq)]
pub struct Approximation {
    /// The lists, with their distances.
    pub neighbors: Neighbors,
    /// The share of true neighbours that a sample of rows got; `None` if the search was exact.
    pub recall: Option<f64>,
}

/// Nearly the `k` nearest of `points` to each of them but itself.
pub fn approximate_neighbors<T: Real>(
    points: &Points<T>,
    k: usize,
    search: Search,
    control: &Control,
) -> Result<Approximation> {
    check_k(k, points.len().saturating_sub(1))?;
    let copies = Copies::find(points);
    Ok(
        match search_distinct(&points.select(&copies.distinct)?, k, (search, 0), control)? {
            Some((found, recall)) => Approximation {
                neighbors: copies.spread(found, k),
                recall: Some(recall),
            },
            None => Approximation {
                neighbors: exact_neighbors(points, None, k, control)?,
                recall: None,
            },
        },
    )
}

/// Lists and their sampled recall, unless the exact search suits these rows better.
fn search_distinct<T: Real>(
    points: &Points<T>,
    k: usize,
    (search, depth): (Search, usize),
    control: &Control,
) -> Result<Option<(Neighbors, f64)>> {
    let width = first_width(k);
    if points.len() / width / width < MIN_ROWS_PER_PAIR {
        return Ok(None);
    }
    let mut rng = Rng::new(search.seed);
    let (order, codes, probes) = prepare(points, k, search.is_rough, &mut rng, control)?;
    let descent = Descent {
        codes: &codes,
        probes: &probes,
        k,
        control,
    };
    let Some((lists, recall)) = descent.run(search, &mut rng)? else {
        return Ok(None);
    };
    let places = || (0..order.len()).into_par_iter();
    let doubtful: Vec<u32> = places()
        .filter(|&place| codes.clipped[place] || is_blurred(&codes, lists.of(place), k))
        .map(|place| order[place])
        .collect();
    let is_trusted = |place| search.is_rough && is_sharp(&codes, lists.of(place), k);
    let trusted = (places().map(is_trusted).collect(), codes.step);
    drop(codes);
    let mut found = rank(points, &order, &lists, trusted, k, control)?;
    drop(lists);
    repair(points, doubtful, &mut found, (search, depth), control)?;
    Ok(Some((found, recall)))
}

/// An order of the rows, and in it the coarsest codes that tell most probes' neighbours apart.
fn prepare<T: Real>(
    points: &Points<T>,
    k: usize,
    is_rough: bool,
    rng: &mut Rng,
    control: &Control,
) -> Result<(Vec<u32>, Codes, Probes)> {
    let width = first_width(k);
    let mut arrange = |unordered: Codes| {
        let order = plant(&unordered, LEAF_SIZE, rng, control)?.order;
        // In a tree's order, the rows that one join reads are still in cache for the next.
        let codes = unordered.reordered(&order);
        let probes = Probes::new(&codes, width, is_rough, rng.bits(), control)?;
        Ok((order, codes, probes))
    };
    if let Some(codes) = coarse_codes(points, control)? {
        let (order, codes, probes) = arrange(codes)?;
        let is_poor = |list: &&[Entry]| list[k - 1].squared() < codes.blur() || is_crowded(list, k);
        let truths = probes.truth.entries.chunks(width);
        if truths.clone().filter(is_poor).count() * PROBES_PER_POOR <= truths.len() {
            return Ok((order, codes, probes));
        }
    }
    arrange(fine_codes(points, control)?)
}

/// Whether rounding may have pushed one of the first `k` off the end of the list.
fn is_crowded(list: &[Entry], k: usize) -> bool {
    contenders(list, k).len() == list.len()
}

/// Whether the list is crowded with rows that are too close together for the codes.
fn is_blurred(codes: &Codes, list: &[Entry], k: usize) -> bool {
    list[k - 1].squared() < codes.blur() && is_crowded(list, k)
}

/// Whether the codes' distances to the first `k` are within 1% of the direct ones, and tell them
/// from the rest.
fn is_sharp(codes: &Codes, list: &[Entry], k: usize) -> bool {
    let is_clipped = |entry: &Entry| codes.clipped[entry.row() as usize];
    list[0].squared() / SHARP >= codes.blur()
        && !is_crowded(list, k)
        && !list[..k].iter().any(is_clipped)
}

/// The entries that could be among the first `k` but for rounding.
#[inline(always)]
fn contenders(list: &[Entry], k: usize) -> &[Entry] {
    let limit = (f64::from(list[k - 1].squared()).sqrt() + ROUNDING_MARGIN).powi(2);
    let near = |entry: &&Entry| f64::from(entry.squared()) <= limit;
    &list[..k + list[k..].iter().take_while(near).count()]
}

/// The best `k` of each list by direct distances, in the rows' own order and numbers. The
/// `trusted` lists keep the distances of their codes, of which one is the length `step`.
fn rank<T: Real>(
    points: &Points<T>,
    order: &[u32],
    lists: &Lists,
    (trusted, step): (Vec<bool>, f64),
    k: usize,
    control: &Control,
) -> Result<Neighbors> {
    let (mut indices, mut distances) = (vec![0; order.len() * k], vec![0.0; order.len() * k]);
    let outputs = indices.chunks_mut(k).zip(distances.chunks_mut(k));
    let mut outputs: Vec<_> = outputs.map(Some).collect();
    let outputs: Vec<_> = (order.iter().filter_map(|&row| outputs[row as usize].take())).collect();
    let outputs = outputs.into_par_iter().enumerate();
    let scratch = || (vec![NOBODY; k], Vec::new());
    outputs.try_for_each_init(scratch, |(best, rows), (place, (indices, distances))| {
        if trusted[place] {
            for (slot, entry) in lists.of(place)[..k].iter().enumerate() {
                indices[slot] = order[entry.row() as usize];
                distances[slot] = f64::from(entry.squared()).sqrt() * step;
            }
            return Ok(());
        }
        rows.clear();
        rows.extend(
            (contenders(lists.of(place), k).iter()).map(|entry| order[entry.row() as usize]),
        );
        rows.iter().for_each(|&row| points.prefetch(row as usize));
        best.fill(NOBODY);
        let own = points.row(order[place] as usize);
        points.set.vectorize(
            #[inline(always)]
            || {
                for &row in rows.iter() {
                    insert(best, (points.squared_distance(row as usize, own), row));
                }
            },
        );
        for (slot, &(squared, row)) in best.iter().enumerate() {
            (indices[slot], distances[slot]) = (row, points.distance(squared));
        }
        control.check()
    })?;
    Ok(Neighbors {
        k,
        indices,
        distances,
    })
}
