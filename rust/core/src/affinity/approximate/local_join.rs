//! One round of NN-descent, in which each row's neighbours and reverse neighbours are compared with
//! each other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::codes::Codes;
use super::entry::Entry;
use super::lists::{Lists, Scratch};
use crate::graph::Buckets;
use crate::{Control, Result};

const CHUNK: usize = 64;

/// Runs a round on the first `width` entries of each list, and returns the number of pairs
/// compared.
pub fn descend(codes: &Codes, lists: &mut Lists, width: usize, control: &Control) -> Result<usize> {
    let neighborhoods = Neighborhoods::take(lists, width);
    let shared = lists.share();
    let n_pairs = AtomicUsize::new(0);
    let chunks = (0..codes.len().div_ceil(CHUNK)).into_par_iter();
    let scratch = || (Scratch::default(), Vec::new(), Vec::new(), Vec::new());
    chunks.try_for_each_init(
        scratch,
        |(scratch, reverse_neighbors, links, members), chunk| {
            let mut pairs = 0;
            for row in (chunk * CHUNK..codes.len()).take(CHUNK) {
                neighborhoods.reverse_neighbors.read(row, reverse_neighbors);
                // A hub's reverse neighbours are split into groups, to avoid a quadratic cost.
                let n_groups = reverse_neighbors.len().div_ceil(2 * width).max(1);
                for group in 0..n_groups {
                    links.clear();
                    links.extend_from_slice(&neighborhoods.listed[row * width..][..width]);
                    let positions = (group..reverse_neighbors.len()).step_by(n_groups);
                    links.extend(positions.map(|position| reverse_neighbors[position]));
                    let n_new = new_first(links, members);
                    shared.join(codes, members, n_new, scratch);
                    pairs += n_new * (2 * members.len() - n_new) / 2;
                }
                if width > CHUNK {
                    control.check()?;
                }
            }
            n_pairs.fetch_add(pairs, Relaxed);
            control.advance(CHUNK)
        },
    )?;
    Ok(n_pairs.into_inner())
}

/// Writes the rows of `links` with the new ones first, and returns how many are new. It is
/// branch-free.
fn new_first(links: &[u32], rows: &mut Vec<u32>) -> usize {
    let n_new = links.iter().map(|&link| link as usize & 1).sum();
    rows.resize(links.len(), 0);
    let (mut new, mut old) = (0, n_new);
    for &link in links {
        let is_new = link & 1 == 1;
        rows[std::hint::select_unpredictable(is_new, new, old)] = link >> 1;
        new += usize::from(is_new);
        old += usize::from(!is_new);
    }
    n_new
}

/// A snapshot of the links at the start of a round. A link is `2 * row`, plus one if it is new.
struct Neighborhoods {
    listed: Vec<u32>,
    /// For each row, the rows that list it and that it does not list.
    reverse_neighbors: Buckets,
}

impl Neighborhoods {
    /// Copies the first `width` links of each full list, and marks their entries as old.
    fn take(lists: &mut Lists, width: usize) -> Self {
        let link = |row: u32, entry: Entry| row << 1 | u32::from(entry.is_new());
        let rows = || (lists.entries.par_chunks(lists.width)).map(|list| &list[..width]);
        let lasts: Vec<Entry> = rows().map(|list| list[width - 1]).collect();
        // Every pair is offered to both of its rows, so a row lists every such pair that beats its
        // last entry.
        let is_one_way = |row: usize, entry: Entry| {
            Entry::new(entry.squared(), row as u32) > lasts[entry.row() as usize]
        };
        let reverse_neighbors = Buckets::group(lasts.len(), || {
            rows().enumerate().flat_map_iter(|(row, list)| {
                (list.iter().filter(move |&&entry| is_one_way(row, entry)))
                    .map(move |&entry| (entry.row(), link(row as u32, entry)))
            })
        });
        let mut listed = vec![0; lasts.len() * width];
        let rows = (listed.par_chunks_mut(width)).zip(lists.entries.par_chunks_mut(lists.width));
        rows.for_each(|(links, list)| {
            for (out, entry) in links.iter_mut().zip(list) {
                *out = link(entry.row(), std::mem::replace(entry, entry.marked_old()));
            }
        });
        Self {
            listed,
            reverse_neighbors,
        }
    }
}
