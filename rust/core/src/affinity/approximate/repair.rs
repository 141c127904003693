//! Recomputes the lists that quantisation made unreliable: those of outliers and of very dense
//! clusters.
//!
//! A large dense cluster is searched again on its own, so that the codes match its scale. The
//! remaining rows are searched exactly.

use rayon::prelude::*;

use crate::affinity::frame::evenly_spaced;
use crate::affinity::{Neighbors, Points, exact_neighbors};
use crate::linalg::Real;
use crate::{Control, Result};

/// This many rows are tried as cluster centres.
const CENTRES: usize = 64;
/// A cluster's radius, as a multiple of the distance from its centre to the centre's last
/// neighbour.
const RADIUS: f64 = 16.0;
/// A smaller cluster is not worth a separate search.
const MIN_CLUSTER: usize = 4096;
/// The maximum recursion depth for nested clusters.
const MAX_DEPTH: usize = 3;

/// Replaces the lists of the `unreliable` rows. `depth` is the recursion depth. `search_cluster`
/// searches a cluster approximately, or returns `None` if exact search suits it better.
pub fn repair<T: Real>(
    points: &Points<T>,
    mut unreliable: Vec<u32>,
    found: &mut Neighbors,
    depth: usize,
    search_cluster: &dyn Fn(&Points<T>) -> Result<Option<Neighbors>>,
    control: &Control,
) -> Result<()> {
    unreliable.sort_unstable();
    let positions = evenly_spaced(unreliable.len(), CENTRES).into_iter();
    let centres: Vec<u32> = positions
        .map(|position| unreliable[position as usize])
        .collect();
    let k = found.k;
    for centre in centres {
        if depth == MAX_DEPTH || unreliable.len() < MIN_CLUSTER {
            break;
        }
        if unreliable.binary_search(&centre).is_err() {
            continue;
        }
        control.check()?;
        let radius = RADIUS * found.distances[(centre as usize + 1) * k - 1];
        let gaps = distances_from(points, centre);
        let is_inner = |&&row: &&u32| gaps[row as usize] <= radius / 2.0;
        let n_inner = unreliable.iter().filter(is_inner).count();
        let is_member = |&row: &u32| gaps[row as usize] <= radius;
        let members: Vec<u32> = (0..points.len() as u32).filter(is_member).collect();
        if n_inner < MIN_CLUSTER.max(members.len() / 4) || members.len() == points.len() {
            continue;
        }
        let cluster = points.select(&members)?;
        let lists = match search_cluster(&cluster)? {
            Some(lists) => lists,
            None => exact_neighbors(&cluster, None, k, control)?,
        };
        unreliable.retain(|&row| {
            let Ok(member) = members.binary_search(&row) else {
                return true;
            };
            // Near the boundary, a row outside the cluster might be nearer than those in the list.
            if gaps[row as usize] + lists.distances[(member + 1) * k - 1] > radius {
                return true;
            }
            for (slot, position) in (row as usize * k..).zip(member * k..(member + 1) * k) {
                found.indices[slot] = members[lists.indices[position] as usize];
                found.distances[slot] = lists.distances[position];
            }
            false
        });
    }
    search_exactly(points, &unreliable, found, control)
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
        let others = (start..=start + k).filter(|&position| exact.indices[position] != row);
        for (slot, position) in (row as usize * k..).zip(others.take(k)) {
            found.indices[slot] = exact.indices[position];
            found.distances[slot] = exact.distances[position];
        }
    }
    Ok(())
}
