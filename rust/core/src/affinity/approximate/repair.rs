//! Better lists for the rows that rounding did not do justice, the far out and the tightly packed.
//!
//! A large, tight cluster is searched again by itself, so that the codes fit its own scale.
//! What is left then goes to the exact search.

use rayon::prelude::*;

use super::{Search, search_distinct};
use crate::affinity::frame::evenly_spaced;
use crate::affinity::{Neighbors, Points, exact_neighbors};
use crate::linalg::Real;
use crate::{Control, Result};

/// Clusters are looked for around this many of the rows.
const CENTRES: usize = 64;
/// A cluster's radius over the distance from its centre to the last neighbour.
const RADIUS: f64 = 16.0;
/// Fewer rows are not worth a search of their own.
const MIN_CLUSTER: usize = 4096;
/// How deeply clusters within clusters are followed.
const MAX_DEPTH: usize = 3;

/// Replaces the lists of the `doubtful` rows. `depth` counts the clusters that hold `points`.
pub fn repair<T: Real>(
    points: &Points<T>,
    mut doubtful: Vec<u32>,
    found: &mut Neighbors,
    (search, depth): (Search, usize),
    control: &Control,
) -> Result<()> {
    doubtful.sort_unstable();
    let places = evenly_spaced(doubtful.len(), CENTRES).into_iter();
    let centres: Vec<u32> = places.map(|place| doubtful[place as usize]).collect();
    let k = found.k;
    for centre in centres {
        if depth == MAX_DEPTH || doubtful.len() < MIN_CLUSTER {
            break;
        }
        if doubtful.binary_search(&centre).is_err() {
            continue;
        }
        control.check()?;
        let radius = RADIUS * found.distances[(centre as usize + 1) * k - 1];
        let gaps = distances_from(points, centre);
        let is_inner = |&&row: &&u32| gaps[row as usize] <= radius / 2.0;
        let n_inner = doubtful.iter().filter(is_inner).count();
        let is_member = |&row: &u32| gaps[row as usize] <= radius;
        let members: Vec<u32> = (0..points.len() as u32).filter(is_member).collect();
        if n_inner < MIN_CLUSTER.max(members.len() / 4) || members.len() == points.len() {
            continue;
        }
        let cluster = points.select(&members)?;
        let lists = match search_distinct(&cluster, k, (search, depth + 1), control)? {
            Some((lists, _)) => lists,
            None => exact_neighbors(&cluster, None, k, control)?,
        };
        doubtful.retain(|&row| {
            let Ok(member) = members.binary_search(&row) else {
                return true;
            };
            // Near the rim, a row outside the cluster might be nearer than those that are listed.
            if gaps[row as usize] + lists.distances[(member + 1) * k - 1] > radius {
                return true;
            }
            for (slot, place) in (row as usize * k..).zip(member * k..(member + 1) * k) {
                found.indices[slot] = members[lists.indices[place] as usize];
                found.distances[slot] = lists.distances[place];
            }
            false
        });
    }
    search_exactly(points, &doubtful, found, control)
}

fn distances_from<T: Real>(points: &Points<T>, centre: u32) -> Vec<f64> {
    let centre = points.row(centre as usize);
    let distance = |row: usize| {
        points.set.vectorize(
            #[inline(always)]
            || points.distance(points.squared_distance(row, centre)),
        )
    };
    (0..points.len()).into_par_iter().map(distance).collect()
}

/// Replaces the lists of `rows` by exact ones.
fn search_exactly<T: Real>(
    points: &Points<T>,
    rows: &[u32],
    found: &mut Neighbors,
    control: &Control,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let k = found.k;
    let exact = exact_neighbors(points, Some(&points.select(rows)?), k + 1, control)?;
    for (start, &row) in (0..).step_by(k + 1).zip(rows) {
        let others = (start..=start + k).filter(|&place| exact.indices[place] != row);
        for (slot, place) in (row as usize * k..).zip(others.take(k)) {
            found.indices[slot] = exact.indices[place];
            found.distances[slot] = exact.distances[place];
        }
    }
    Ok(())
}
