//! The outer loop of NN-descent. It initialises the lists from random trees, improves them in
//! rounds, and lengthens them while the estimated recall is too low and the budget lasts.

use rayon::prelude::*;

use super::codes::Codes;
use super::entry::LANES;
use super::lists::{Lists, Scratch};
use super::local_join::descend;
use super::recall::RecallSample;
use super::tree::{Tree, TreeBuilder};
use crate::rng::Rng;
use crate::{Control, Result};

pub const LEAF_SIZE: usize = 128;
/// Up to a recall of about 0.8, larger leaves are cheaper than another round.
const ROUGH_LEAF_SIZE: usize = 256;
/// A rough search joins only the first `k` entries of each list, but at least this many.
const FEWEST_LINKS: usize = 10;
const TREES: usize = 6;
/// With fewer trees, the graph would nearly fall apart into their leaves.
const FEWEST_TREES: usize = 3;
/// If the lists converge at this recall or above, slightly longer lists are enough.
const NEAR_TARGET_RECALL: f64 = 0.975;
/// The lists have converged once a round finds less than this fraction of the missing neighbours.
const MIN_GAIN: f64 = 0.15;
/// If the lists converge below this recall, the data has too little structure for a cheap search.
const POOR_RECALL: f64 = 0.9;
/// Lists grow by at most this many entries.
const MAX_GROWTH: usize = 32;
/// No new round starts after `BUDGET * max_width^2` comparisons per row.
const BUDGET: usize = 6;

/// The options of the optimisation.
#[derive(Debug, Clone, Copy)]
pub struct SearchOptions {
    /// The seed for the trees and the recall sample.
    pub seed: u64,
    /// Whether to fall back to exact search when the recall is poor, instead of lengthening the
    /// lists.
    pub exact_if_hard: bool,
    /// At this estimated recall, restarting with longer lists is not worthwhile.
    pub enough: f64,
    /// The search stops at this estimated recall.
    pub target: f64,
    /// Whether to optimise for a low target recall, and to accept distance errors of up to 1%.
    pub is_rough: bool,
}

impl Default for SearchOptions {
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

pub struct Descent<'a> {
    pub codes: &'a Codes,
    pub probes: &'a RecallSample,
    pub k: usize,
    pub control: &'a Control<'a>,
}

/// The initial list length in a search for `k` neighbours.
pub fn first_width(k: usize) -> usize {
    (k + k / 4).max(k + 6).max(16).next_multiple_of(LANES)
}

impl Descent<'_> {
    /// Returns the lists and their estimated recall, or `None` if the recall is poor and exact
    /// search is allowed.
    pub fn run(&self, search: SearchOptions, rng: &mut Rng) -> Result<Option<(Lists, f64)>> {
        let n_rows = self.codes.len();
        let mut lists = Lists::empty(n_rows, first_width(self.k));
        let max_width = lists.width + MAX_GROWTH;
        let mut budget = BUDGET * max_width * max_width * n_rows;
        let (leaf_size, mut links) = match search.is_rough {
            true => (ROUGH_LEAF_SIZE, self.k.max(FEWEST_LINKS)),
            false => (LEAF_SIZE, lists.width),
        };
        loop {
            self.seed(&mut lists, leaf_size, search, rng)?;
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
            if recall < POOR_RECALL.min(search.enough) && search.exact_if_hard {
                return Ok(None);
            }
            if recall >= search.enough || lists.width == max_width {
                return Ok(Some((lists, recall)));
            }
            let growth = if recall < POOR_RECALL {
                MAX_GROWTH
            } else if recall >= NEAR_TARGET_RECALL {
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

    /// Initialises the lists. Joining runs of consecutive rows fills every list, and joining the
    /// leaves of random trees improves them. A rough search stops as soon as it meets its target.
    fn seed(
        &self,
        lists: &mut Lists,
        leaf_size: usize,
        search: SearchOptions,
        rng: &mut Rng,
    ) -> Result<()> {
        let (codes, control, n_rows) = (self.codes, self.control, self.codes.len());
        let run_length = (lists.width + 1).max(LEAF_SIZE / 2);
        let join_all = |lists: &mut Lists, groups: Vec<&[u32]>| {
            let shared = lists.share();
            (groups.into_par_iter()).try_for_each_init(Scratch::default, |scratch, rows| {
                shared.join(codes, rows, rows.len(), scratch);
                control.advance(rows.len())
            })
        };
        control.begin("sorting rows into trees", (TREES + 1) * n_rows);
        let all: Vec<u32> = (0..n_rows as u32).collect();
        let run = |start: usize| &all[start.min(n_rows - run_length)..][..run_length];
        join_all(lists, (0..n_rows).step_by(run_length).map(run).collect())?;
        for n_trees in 1..=TREES {
            let tree = build_tree(codes, leaf_size, rng, control)?;
            let leaves = tree.leaves().into_iter();
            join_all(
                lists,
                leaves.flat_map(|leaf| leaf.chunks(leaf_size)).collect(),
            )?;
            let may_stop = search.is_rough && n_trees >= FEWEST_TREES;
            if may_stop && self.probes.recall(lists, self.k) >= search.target {
                break;
            }
        }
        Ok(())
    }
}

pub fn build_tree(
    codes: &Codes,
    leaf_size: usize,
    rng: &mut Rng,
    control: &Control,
) -> Result<Tree> {
    let builder = TreeBuilder {
        codes,
        leaf_size,
        exact_chooser: None,
        control,
    };
    builder.build_tree(rng.bits())
}
