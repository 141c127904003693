//! How hard to search: lists are seeded from trees, improved in rounds, and made longer for as
//! long as the probes miss too many neighbours and the budget lasts.

use rayon::prelude::*;

use super::Search;
use super::codes::Codes;
use super::entry::LANES;
use super::lists::{Lists, Scratch};
use super::probes::Probes;
use super::round::descend;
use super::tree::{Planter, Tree};
use crate::rng::Rng;
use crate::{Control, Result};

pub const LEAF_SIZE: usize = 128;
/// Larger leaves find the first four in five neighbours for less than a round does.
const ROUGH_LEAF_SIZE: usize = 256;
/// In a rough search only the first `k` of each list meet, or this many.
const FEWEST_LINKS: usize = 10;
const TREES: usize = 6;
/// From this recall of settled lists, slightly longer ones will do.
const CLOSE: f64 = 0.975;
/// Lists have settled once a round finds less than this share of what was missing.
const MIN_GAIN: f64 = 0.15;
/// Below this recall of settled lists, the rows have too little structure for a cheap search.
const POOR: f64 = 0.9;
/// Lists grow to at most this many entries beyond the first width.
const MAX_GROWTH: usize = 32;
/// The pairs per row after which no round starts, over the square of the greatest width.
const BUDGET: usize = 6;

pub struct Descent<'a> {
    pub codes: &'a Codes,
    pub probes: &'a Probes,
    pub k: usize,
    pub control: &'a Control<'a>,
}

/// The length of the lists that a search for `k` neighbours starts with.
pub fn first_width(k: usize) -> usize {
    (k + k / 4).max(k + 6).max(16).next_multiple_of(LANES)
}

impl Descent<'_> {
    /// Full lists and their sampled recall; nothing if it is poor and the search may give up.
    pub fn run(&self, search: Search, rng: &mut Rng) -> Result<Option<(Lists, f64)>> {
        let n_rows = self.codes.len();
        let mut lists = Lists::vacant(n_rows, first_width(self.k));
        let max_width = lists.width + MAX_GROWTH;
        let mut budget = BUDGET * max_width * max_width * n_rows;
        let (leaf_size, mut links) = match search.is_rough {
            true => (ROUGH_LEAF_SIZE, self.k.max(FEWEST_LINKS)),
            false => (LEAF_SIZE, lists.width),
        };
        loop {
            self.seed(&mut lists, leaf_size, rng)?;
            let mut recall = self.probes.recall(&lists, self.k);
            while recall < search.target {
                self.control.begin("finding neighbours", n_rows);
                let n_pairs = descend(self.codes, &mut lists, links, self.control)?;
                budget = budget.saturating_sub(n_pairs);
                let before = std::mem::replace(&mut recall, self.probes.recall(&lists, self.k));
                if budget == 0 {
                    return Ok(Some((lists, recall)));
                }
                let min_gain = if lists.width == max_width {
                    MIN_GAIN / 4.0
                } else {
                    MIN_GAIN
                };
                if recall - before < min_gain * (1.0 - before) {
                    break;
                }
            }
            if recall >= search.target {
                return Ok(Some((lists, recall)));
            }
            if recall < POOR.min(search.enough) && search.exact_if_hard {
                return Ok(None);
            }
            if recall >= search.enough || lists.width == max_width {
                return Ok(Some((lists, recall)));
            }
            let growth = if recall < POOR {
                MAX_GROWTH
            } else if recall >= CLOSE {
                LANES
            } else {
                MAX_GROWTH / 2
            };
            lists = lists.widened(
                (lists.width + growth).min(max_width),
                self.codes.set,
                self.control,
            )?;
            links = lists.width;
        }
    }

    /// Joins runs of adjacent rows, which fills every list, and then the leaves of new trees.
    fn seed(&self, lists: &mut Lists, leaf_size: usize, rng: &mut Rng) -> Result<()> {
        let (codes, control, n_rows) = (self.codes, self.control, self.codes.len());
        let run_length = (lists.width + 1).max(LEAF_SIZE / 2);
        let shared = lists.share();
        let join_all = |groups: Vec<&[u32]>| {
            (groups.into_par_iter()).try_for_each_init(Scratch::default, |scratch, rows| {
                shared.join(codes, rows, rows.len(), scratch);
                control.advance(rows.len())
            })
        };
        control.begin("sorting rows into trees", (TREES + 1) * n_rows);
        let all: Vec<u32> = (0..n_rows as u32).collect();
        let run = |start: usize| &all[start.min(n_rows - run_length)..][..run_length];
        join_all((0..n_rows).step_by(run_length).map(run).collect())?;
        for _ in 0..TREES {
            let tree = plant(codes, leaf_size, rng, control)?;
            let leaves = tree.leaves().into_iter();
            join_all(leaves.flat_map(|leaf| leaf.chunks(leaf_size)).collect())?;
        }
        Ok(())
    }
}

pub fn plant(codes: &Codes, leaf_size: usize, rng: &mut Rng, control: &Control) -> Result<Tree> {
    let planter = Planter {
        codes,
        leaf_size,
        referee: None,
        control,
    };
    planter.plant(rng.bits())
}
