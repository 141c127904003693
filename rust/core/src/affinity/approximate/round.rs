//! One round of NN-descent: the rows that a row lists, and those that list it, meet each other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::codes::Codes;
use super::entry::Entry;
use super::lists::{Lists, Scratch};
use crate::graph::Buckets;
use crate::{Control, Result};

const CHUNK: usize = 64;

/// Runs a round among the first `width` of each list, and returns the number of pairs that met.
pub fn descend(codes: &Codes, lists: &mut Lists, width: usize, control: &Control) -> Result<usize> {
    let circles = Circles::take(lists, width);
    let shared = lists.share();
    let n_pairs = AtomicUsize::new(0);
    let chunks = (0..codes.len().div_ceil(CHUNK)).into_par_iter();
    let scratch = || (Scratch::default(), Vec::new(), Vec::new(), Vec::new());
    chunks.try_for_each_init(scratch, |(scratch, admirers, links, members), chunk| {
        let mut pairs = 0;
        for row in (chunk * CHUNK..codes.len()).take(CHUNK) {
            circles.admirers.read(row, admirers);
            // A hub's admirers come in groups, so that its cost is not quadratic in their number.
            let n_groups = admirers.len().div_ceil(2 * width).max(1);
            for group in 0..n_groups {
                links.clear();
                links.extend_from_slice(&circles.listed[row * width..][..width]);
                let places = (group..admirers.len()).step_by(n_groups);
                links.extend(places.map(|place| admirers[place]));
                let n_fresh = fresh_first(links, members);
                shared.join(codes, members, n_fresh, scratch);
                pairs += n_fresh * (2 * members.len() - n_fresh) / 2;
            }
            if width > CHUNK {
                control.check()?;
            }
        }
        n_pairs.fetch_add(pairs, Relaxed);
        control.advance(CHUNK)
    })?;
    Ok(n_pairs.into_inner())
}

/// Writes the rows of `links`, the fresh ones first, and counts those. It has no branch to miss.
fn fresh_first(links: &[u32], rows: &mut Vec<u32>) -> usize {
    let n_fresh = links.iter().map(|&link| link as usize & 1).sum();
    rows.resize(links.len(), 0);
    let (mut fresh, mut old) = (0, n_fresh);
    for &link in links {
        let is_fresh = link & 1 == 1;
        rows[std::hint::select_unpredictable(is_fresh, fresh, old)] = link >> 1;
        fresh += usize::from(is_fresh);
        old += usize::from(!is_fresh);
    }
    n_fresh
}

/// The links at the start of a round. Each is twice a row, plus one if the link is fresh.
struct Circles {
    listed: Vec<u32>,
    /// For each row, the rows that list it and that it does not list.
    admirers: Buckets,
}

impl Circles {
    /// Copies the first `width` links of full lists, and ages their entries.
    fn take(lists: &mut Lists, width: usize) -> Self {
        let link = |row: u32, entry: Entry| row << 1 | u32::from(entry.is_fresh());
        let rows = || (lists.entries.par_chunks(lists.width)).map(|list| &list[..width]);
        let lasts: Vec<Entry> = rows().map(|list| list[width - 1]).collect();
        // Every pair is offered to both its rows, so one that is good enough is listed.
        let is_one_way = |row: usize, entry: Entry| {
            Entry::new(entry.squared(), row as u32) > lasts[entry.row() as usize]
        };
        let admirers = Buckets::deal(lasts.len(), || {
            rows().enumerate().flat_map_iter(|(row, list)| {
                (list.iter().filter(move |&&entry| is_one_way(row, entry)))
                    .map(move |&entry| (entry.row(), link(row as u32, entry)))
            })
        });
        let mut listed = vec![0; lasts.len() * width];
        let rows = (listed.par_chunks_mut(width)).zip(lists.entries.par_chunks_mut(lists.width));
        rows.for_each(|(links, list)| {
            for (out, entry) in links.iter_mut().zip(list) {
                *out = link(entry.row(), std::mem::replace(entry, entry.aged()));
            }
        });
        Self { listed, admirers }
    }
}
