//! The steps of the search: remove duplicates, quantise, run NN-descent, re-rank and repair.

use rayon::prelude::*;

use super::codes::Codes;
use super::descent::{Descent, LEAF_SIZE, SearchOptions, build_tree, first_width};
use super::duplicates::Duplicates;
use super::entry::Entry;
use super::lists::Lists;
use super::quantize::{coarse_codes, fine_codes};
use super::recall::RecallSample;
use super::repair::repair;
use crate::affinity::neighbors::{NO_NEIGHBOR, check_k, insert};
use crate::affinity::{Neighbors, Points, exact_neighbors};
use crate::linalg::Real;
use crate::rng::Rng;
use crate::{Control, Result};

/// Quantisation changes a code distance by about 0.4, so this is several standard deviations.
const ROUNDING_MARGIN: f64 = 1.5;
/// A rough search trusts a squared code distance that is this many times the noise floor.
const ACCURATE_RATIO: u32 = 16;
/// Coarse codes are used if they fail for at most one sampled row in this many.
const SAMPLES_PER_FAILURE: usize = 16;
/// Exact search is cheaper if there are fewer rows than this times the squared list length.
const MIN_ROWS_PER_PAIR: usize = 8;

/// Approximate neighbours and their estimated recall.
#[derive(Debug, Clone, PartialEq)]
pub struct Approximation {
    /// The lists, with their distances.
    pub neighbors: Neighbors,
    /// The recall on a sample of rows, or `None` if the search was exact.
    pub recall: Option<f64>,
}

/// Finds the approximate `k` nearest neighbours of each of `points`, excluding itself.
pub fn approximate_neighbors<T: Real>(
    points: &Points<T>,
    k: usize,
    search: SearchOptions,
    control: &Control,
) -> Result<Approximation> {
    check_k(k, points.len().saturating_sub(1))?;
    let copies = Duplicates::find(points);
    Ok(
        match search_distinct(&points.select(&copies.distinct)?, k, (search, 0), control)? {
            Some((found, recall)) => Approximation {
                neighbors: copies.expand(found, k),
                recall: Some(recall),
            },
            None => Approximation {
                neighbors: exact_neighbors(points, None, k, control)?,
                recall: None,
            },
        },
    )
}

/// Returns the lists and their estimated recall, or `None` if exact search suits these rows better.
fn search_distinct<T: Real>(
    points: &Points<T>,
    k: usize,
    (search, depth): (SearchOptions, usize),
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
    let positions = || (0..order.len()).into_par_iter();
    let unreliable: Vec<u32> = positions()
        .filter(|&position| codes.clipped[position] || is_unresolved(&codes, lists.of(position), k))
        .map(|position| order[position])
        .collect();
    let is_trusted = |position| search.is_rough && is_accurate(&codes, lists.of(position), k);
    let trusted = (positions().map(is_trusted).collect(), codes.step);
    drop(codes);
    let mut found = rank(points, &order, &lists, trusted, k, control)?;
    drop(lists);
    let search_cluster = |cluster: &Points<T>| {
        let found = search_distinct(cluster, k, (search, depth + 1), control)?;
        Ok(found.map(|(lists, _)| lists))
    };
    repair(
        points,
        unreliable,
        &mut found,
        depth,
        &search_cluster,
        control,
    )?;
    Ok(Some((found, recall)))
}

/// Reorders the rows for locality, and chooses the coarsest codes that resolve the neighbours of
/// most sampled rows.
fn prepare<T: Real>(
    points: &Points<T>,
    k: usize,
    is_rough: bool,
    rng: &mut Rng,
    control: &Control,
) -> Result<(Vec<u32>, Codes, RecallSample)> {
    let width = first_width(k);
    let mut arrange = |unordered: Codes| {
        let order = build_tree(&unordered, LEAF_SIZE, rng, control)?.order;
        // In a tree's order, the rows that one join reads are still in cache for the next.
        let codes = unordered.reordered(&order);
        let probes = RecallSample::new(&codes, width, is_rough, rng.bits(), control)?;
        Ok((order, codes, probes))
    };
    if let Some(codes) = coarse_codes(points, control)? {
        let (order, codes, probes) = arrange(codes)?;
        let is_poor =
            |list: &&[Entry]| list[k - 1].squared() < codes.noise_floor() || is_crowded(list, k);
        let truths = probes.truth.entries.chunks(width);
        if truths.clone().filter(is_poor).count() * SAMPLES_PER_FAILURE <= truths.len() {
            return Ok((order, codes, probes));
        }
    }
    arrange(fine_codes(points, control)?)
}

/// Whether quantisation error may have pushed a true neighbour off the end of the list.
fn is_crowded(list: &[Entry], k: usize) -> bool {
    candidates(list, k).len() == list.len()
}

/// Whether the list is filled with rows that are too close together for the codes to resolve.
fn is_unresolved(codes: &Codes, list: &[Entry], k: usize) -> bool {
    list[k - 1].squared() < codes.noise_floor() && is_crowded(list, k)
}

/// Whether the code distances to the first `k` entries are within 1% of the exact ones, and
/// separate those entries from the rest.
fn is_accurate(codes: &Codes, list: &[Entry], k: usize) -> bool {
    let is_clipped = |entry: &Entry| codes.clipped[entry.row() as usize];
    list[0].squared() / ACCURATE_RATIO >= codes.noise_floor()
        && !is_crowded(list, k)
        && !list[..k].iter().any(is_clipped)
}

/// The entries that could be among the nearest `k`, allowing for quantisation error.
#[inline(always)]
fn candidates(list: &[Entry], k: usize) -> &[Entry] {
    let limit = (f64::from(list[k - 1].squared()).sqrt() + ROUNDING_MARGIN).powi(2);
    let near = |entry: &&Entry| f64::from(entry.squared()) <= limit;
    &list[..k + list[k..].iter().take_while(near).count()]
}

/// Selects the nearest `k` of each list by exact distance, and restores the original row order and
/// indices. The `trusted` lists keep their code distances, multiplied by `step`.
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
    let scratch = || (vec![NO_NEIGHBOR; k], Vec::new());
    outputs.try_for_each_init(scratch, |(best, rows), (position, (indices, distances))| {
        if trusted[position] {
            for (slot, entry) in lists.of(position)[..k].iter().enumerate() {
                indices[slot] = order[entry.row() as usize];
                distances[slot] = f64::from(entry.squared()).sqrt() * step;
            }
            return Ok(());
        }
        rows.clear();
        rows.extend(
            (candidates(lists.of(position), k).iter()).map(|entry| order[entry.row() as usize]),
        );
        rows.iter().for_each(|&row| points.prefetch(row as usize));
        best.fill(NO_NEIGHBOR);
        let own = points.row(order[position] as usize);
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
