//! Approximate bridges between large or many connected components, without comparing all pairs of
//! rows.
//!
//! Each group of components finds its shortest outgoing edge among a sample of the rows. Beam
//! searches on the graph then move the two endpoints closer, each within its own component.

use rayon::prelude::*;

use super::beam_search::BeamSearch;
use super::descent::SearchOptions;
use super::search::approximate_neighbors;
use crate::affinity::Points;
use crate::affinity::bridges::{NO_PAIR, bridges, join_components, shortest_edges};
use crate::affinity::frame::evenly_spaced;
use crate::graph::Csr;
use crate::linalg::Real;
use crate::{Control, Error, Result};

/// The bridges are exact if comparing all pairs across components takes at most this many
/// multiplications.
const EXACT_WORK: f64 = 2e10;
/// The number of rows that are sampled in addition to one row per component.
const SAMPLE: usize = 8192;
/// With more components than this, one row represents a whole group. With more groups than this,
/// the sample is searched approximately.
const MAX_EXACT_GROUPS: usize = 16_384;
const SAMPLE_NEIGHBORS: usize = 6;
const BEAM_WIDTH: usize = 16;
const SHORTENING_STEPS: usize = 4;

/// Approximates [`bridges`] in about linear time. `components` labels the connected components of
/// `links`.
pub fn approximate_bridges<T: Real>(
    points: &Points<T>,
    links: &Csr,
    components: &[u32],
    max_distance: f64,
    seed: u64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    if links.n_nodes() != points.len() {
        return Err(Error::invalid("the graph", "must have a node for each row"));
    }
    let mut sorted = components.to_vec();
    sorted.par_sort_unstable();
    let sizes = sorted.chunk_by(u32::eq).map(<[u32]>::len);
    let n_pairs = sizes
        .map(|size| (size * (components.len() - size)) as f64)
        .sum::<f64>()
        / 2.0;
    if n_pairs * points.dimension() as f64 <= EXACT_WORK {
        return bridges(points, components, max_distance, control);
    }
    let max_squared = (max_distance * points.unit()).powi(2);
    join_components(components, points.len(), &|groups, n_components| {
        let labels = if n_components <= MAX_EXACT_GROUPS {
            components
        } else {
            &groups
        };
        let rough = sampled_edges(
            points,
            &sample(labels, n_components),
            &groups,
            seed,
            control,
        )?;
        let searcher = || BeamSearch::new(points, None, links, BEAM_WIDTH);
        let shorten = |searcher: &mut BeamSearch<T>, pair| {
            let (squared, pair) = shortened(points, searcher, pair);
            control.check().map(|()| (squared, pair))
        };
        let mut found: Vec<_> = rough
            .into_par_iter()
            .map_init(searcher, shorten)
            .collect::<Result<_>>()?;
        // Where bridges would form a cycle, the longest is left out.
        found.sort_unstable_by_key(|&(squared, pair)| (squared.to_bits(), pair));
        Ok(found
            .iter()
            .filter(|edge| edge.0 <= max_squared)
            .map(|edge| edge.1)
            .collect())
    })
}

/// Samples the first row of each of the `labels`, and evenly spaced other rows.
fn sample(labels: &[u32], n_labels: usize) -> Vec<u32> {
    let mut seen = vec![false; n_labels];
    let is_first = |&row: &u32| !std::mem::replace(&mut seen[labels[row as usize] as usize], true);
    let mut rows: Vec<u32> = (0..labels.len() as u32).filter(is_first).collect();
    rows.extend(evenly_spaced(labels.len(), SAMPLE));
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// Finds each group's shortest outgoing edge among `rows`.
fn sampled_edges<T: Real>(
    points: &Points<T>,
    rows: &[u32],
    groups: &[u32],
    seed: u64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    let mut names: Vec<u32> = rows.iter().map(|&row| groups[row as usize]).collect();
    names.sort_unstable();
    names.dedup();
    let renamed = |&row: &u32| names.partition_point(|&name| name < groups[row as usize]) as u32;
    let (groups, sample): (Vec<u32>, _) =
        (rows.iter().map(renamed).collect(), points.select(rows)?);
    let pairs = if names.len() <= MAX_EXACT_GROUPS {
        shortest_edges(&sample, groups, names.len(), f64::INFINITY, control)?
    } else {
        let search = SearchOptions {
            seed,
            ..SearchOptions::default()
        };
        let found = approximate_neighbors(&sample, SAMPLE_NEIGHBORS, search, control)?.neighbors;
        let mut shortest = vec![(f64::INFINITY, NO_PAIR); names.len()];
        for (position, (&other, &distance)) in
            found.indices.iter().zip(&found.distances).enumerate()
        {
            let (row, group) = (
                (position / SAMPLE_NEIGHBORS) as u32,
                groups[position / SAMPLE_NEIGHBORS],
            );
            if groups[other as usize] != group && distance < shortest[group as usize].0 {
                shortest[group as usize] = (distance, [row.min(other), row.max(other)]);
            }
        }
        shortest.into_iter().map(|edge| edge.1).collect()
    };
    let found = pairs.into_iter().filter(|&pair| pair != NO_PAIR);
    let mut pairs: Vec<_> = found
        .map(|pair| pair.map(|position| rows[position as usize]))
        .collect();
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

/// Moves the endpoints of a bridge closer in turn, and returns its scaled squared length and its
/// endpoints.
fn shortened<T: Real>(
    points: &Points<T>,
    searcher: &mut BeamSearch<T>,
    mut ends: [u32; 2],
) -> (f64, [u32; 2]) {
    let mut squared = f64::INFINITY;
    for turn in 0..SHORTENING_STEPS {
        let (moving, before) = (turn % 2, ends);
        searcher.restart();
        searcher.walk(&[ends[moving]], points.row(ends[1 - moving] as usize));
        (squared, ends[moving]) = searcher.best().next().expect("a walk meets its start");
        if turn > 0 && ends == before {
            break;
        }
    }
    (squared, [ends[0].min(ends[1]), ends[0].max(ends[1])])
}
