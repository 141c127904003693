//! Bridges between large or many islands, without comparing all their rows.
//!
//! Each group of islands finds its way out among a sample of the rows. Both ends of that bridge
//! then walk towards each other over the graph, which keeps each on its own island.

use rayon::prelude::*;

use super::walk::Walker;
use super::{Search, approximate_neighbors};
use crate::affinity::Points;
use crate::affinity::frame::evenly_spaced;
use crate::affinity::islands::{NO_PAIR, bridges, exits, join_islands};
use crate::graph::Csr;
use crate::linalg::Real;
use crate::{Control, Error, Result};

/// Up to this many products of features, over all pairs across islands, the bridges are exact.
const EXACT_WORK: f64 = 2e10;
/// The rows that are sampled beside one of each island.
const SAMPLE: usize = 8192;
/// With more islands than this one row stands for a whole group, and with more groups than
/// this the sample is searched approximately.
const MANY: usize = 16_384;
const LISTED: usize = 6;
const WALK_WIDTH: usize = 16;
const TURNS: usize = 4;

/// Nearly what [`bridges`] gives, in about linear time. `islands` are the components of `links`.
pub fn short_bridges<T: Real>(
    points: &Points<T>,
    links: &Csr,
    islands: &[u32],
    far: f64,
    seed: u64,
    control: &Control,
) -> Result<Vec<[u32; 2]>> {
    if links.n_nodes() != points.len() {
        return Err(Error::invalid("the graph", "must have a node for each row"));
    }
    let mut sorted = islands.to_vec();
    sorted.par_sort_unstable();
    let sizes = sorted.chunk_by(u32::eq).map(<[u32]>::len);
    let n_pairs = sizes
        .map(|size| (size * (islands.len() - size)) as f64)
        .sum::<f64>()
        / 2.0;
    if n_pairs * points.dimension() as f64 <= EXACT_WORK {
        return bridges(points, islands, far, control);
    }
    let reach = (far * points.unit()).powi(2);
    join_islands(islands, points.len(), &|groups, n_islands| {
        let kinds = if n_islands <= MANY { islands } else { &groups };
        let rough = sampled_exits(points, &sample(kinds, n_islands), &groups, seed, control)?;
        let walker = || Walker::new(points, None, links, WALK_WIDTH);
        let shorten = |walker: &mut Walker<T>, pair| {
            let (squared, pair) = shortened(points, walker, pair);
            control.check().map(|()| (squared, pair))
        };
        let mut found: Vec<_> = rough
            .into_par_iter()
            .map_init(walker, shorten)
            .collect::<Result<_>>()?;
        // Where bridges would close a ring, the longest is the one to leave out.
        found.sort_unstable_by_key(|&(squared, pair)| (squared.to_bits(), pair));
        Ok(found
            .iter()
            .filter(|exit| exit.0 <= reach)
            .map(|exit| exit.1)
            .collect())
    })
}

/// The first row of each of the `kinds`, and others from all over.
fn sample(kinds: &[u32], n_kinds: usize) -> Vec<u32> {
    let mut seen = vec![false; n_kinds];
    let is_first = |&row: &u32| !std::mem::replace(&mut seen[kinds[row as usize] as usize], true);
    let mut rows: Vec<u32> = (0..kinds.len() as u32).filter(is_first).collect();
    rows.extend(evenly_spaced(kinds.len(), SAMPLE));
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// Each group's shortest way out among `rows`.
fn sampled_exits<T: Real>(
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
    let pairs = if names.len() <= MANY {
        exits(&sample, groups, names.len(), f64::INFINITY, control)?
    } else {
        let search = Search {
            seed,
            ..Search::default()
        };
        let found = approximate_neighbors(&sample, LISTED, search, control)?.neighbors;
        let mut shortest = vec![(f64::INFINITY, NO_PAIR); names.len()];
        for (place, (&other, &distance)) in found.indices.iter().zip(&found.distances).enumerate() {
            let (row, group) = ((place / LISTED) as u32, groups[place / LISTED]);
            if groups[other as usize] != group && distance < shortest[group as usize].0 {
                shortest[group as usize] = (distance, [row.min(other), row.max(other)]);
            }
        }
        shortest.into_iter().map(|exit| exit.1).collect()
    };
    let found = pairs.into_iter().filter(|&pair| pair != NO_PAIR);
    let mut pairs: Vec<_> = found
        .map(|pair| pair.map(|place| rows[place as usize]))
        .collect();
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

/// The scaled square and the ends of a bridge, after they have taken turns to come nearer.
fn shortened<T: Real>(
    points: &Points<T>,
    walker: &mut Walker<T>,
    mut ends: [u32; 2],
) -> (f64, [u32; 2]) {
    let mut squared = f64::INFINITY;
    for turn in 0..TURNS {
        let (moving, before) = (turn % 2, ends);
        walker.restart();
        walker.walk(&[ends[moving]], points.row(ends[1 - moving] as usize));
        (squared, ends[moving]) = walker.best().next().expect("a walk meets its start");
        if turn > 0 && ends == before {
            break;
        }
    }
    (squared, [ends[0].min(ends[1]), ends[0].max(ends[1])])
}
