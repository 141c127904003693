//! The `k` nodes with the highest personalised PageRank, for each of many sources.
//!
//! The push threshold is lowered until it is small relative to the k-th score, so the work depends
//! on `k` and the tolerance rather than on the size of the graph. One thread handles each source,
//! so the result does not depend on the threads.

use rayon::prelude::*;

pub use super::push::Options;
use super::push::{Pusher, Walk};
use crate::graph::Csr;
use crate::{Control, Error, Result};

/// Marks the unused entries when fewer than `k` nodes can be reached.
pub const NONE: u32 = u32::MAX;
/// Early scores are too low, so the threshold falls by at most this factor at a time.
const STEEPEST_FALL: f64 = 4.0;
const LOWEST_THRESHOLD: f64 = 1e-300;
/// This many times `k` candidates are rescored at the end.
const CANDIDATES_PER_RESULT: usize = 3;
/// Each task allocates scratch space as large as the graph.
const TASKS_PER_THREAD: usize = 4;

/// One of a source's best nodes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    /// Its position, or [`NONE`].
    pub node: u32,
    /// Its personalised PageRank.
    pub score: f64,
    /// A bound on the error of the score, apart from rounding.
    pub error: f64,
}

/// Returns `k` entries for each source, best first and excluding the source. The walk returns from
/// a dangling node to the source.
pub fn related(
    graph: &Csr,
    directed: bool,
    sources: &[u32],
    options: &Options,
    control: &Control,
) -> Result<Vec<Entry>> {
    validate(graph, directed, sources, options)?;
    let (walk, k) = (Walk::new(graph, directed), options.k);
    let mut entries = vec![
        Entry {
            node: NONE,
            score: 0.0,
            error: 0.0
        };
        sources.len() * k
    ];
    let share = sources.len() / (TASKS_PER_THREAD * rayon::current_num_threads()) + 1;
    control.begin("ranking", sources.len());
    let tasks = sources
        .par_chunks(share)
        .zip(entries.par_chunks_mut(share * k));
    tasks.try_for_each(|(sources, rows)| {
        let mut pusher = Pusher::new(&walk, options);
        for (&source, row) in sources.iter().zip(rows.chunks_mut(k)) {
            pusher.start(source);
            let candidates = search(&mut pusher, options, control)?;
            for (position, entry) in row
                .iter_mut()
                .zip(walk.finish(&pusher, &candidates, options))
            {
                *position = entry;
            }
            control.advance(1)?;
        }
        Ok::<(), Error>(())
    })?;
    Ok(entries)
}

/// Pushes until the tolerance is met, and returns the best nodes.
fn search(pusher: &mut Pusher, options: &Options, control: &Control) -> Result<Vec<(f64, u32)>> {
    // The k-th score cannot be higher than 1 / k.
    let mut threshold = options.tolerance / (STEEPEST_FALL * options.k as f64);
    loop {
        pusher.push_down_to(threshold.max(LOWEST_THRESHOLD), control)?;
        let best = best_seen(pusher, CANDIDATES_PER_RESULT * options.k);
        let last = best.iter().take(options.k).next_back();
        let wanted = last.map_or(1.0, |&(score, _)| options.tolerance * score);
        if threshold <= wanted.max(LOWEST_THRESHOLD) {
            return Ok(best);
        }
        // Aim slightly lower than needed, because the score may still fall.
        threshold = (0.95 * wanted).max(threshold / STEEPEST_FALL);
    }
}

/// The `count` highest scores so far and their nodes, best first, without the source.
fn best_seen(pusher: &Pusher, count: usize) -> Vec<(f64, u32)> {
    let order = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    let (mut best, mut cutoff) = (Vec::new(), f64::NEG_INFINITY);
    for &node in &pusher.seen()[1..] {
        let score = pusher.score(node as usize);
        if score >= cutoff {
            best.push((score, node));
            if best.len() == 2 * count {
                cutoff = best.select_nth_unstable_by(count - 1, order).1.0;
                best.truncate(count);
            }
        }
    }
    best.sort_unstable_by(order);
    best.truncate(count);
    best
}

impl Walk<'_> {
    /// Computes the final scores of `candidates`, best first.
    ///
    /// No score is too low by more than the sum of all residuals. An undirected walk is reversible,
    /// so a node's error is also at most its strength times the largest ratio of residual to
    /// strength. Most of the missing mass is about to arrive from its neighbours, and is added to
    /// the score.
    fn finish(&self, pusher: &Pusher, candidates: &[(f64, u32)], options: &Options) -> Vec<Entry> {
        let (mut total, mut densest) = (0.0, 0.0_f64);
        for &node in pusher.seen() {
            let residual = pusher.residual(node as usize).abs();
            total += residual;
            if let Some(strengths) = &self.strengths {
                densest = densest.max(residual / strengths[node as usize]);
            }
        }
        let entry = |&(score, node): &(f64, u32)| {
            let (added, lacking) = self.strengths.as_ref().map_or((0.0, total), |strengths| {
                let from = |(other, weight): (usize, f64)| {
                    pusher.residual(other) * (weight / self.largest / strengths[other])
                };
                let arriving: f64 = self.graph.row(node as usize).iter().map(from).sum();
                (
                    options.incoming_share * arriving,
                    total.min(densest * strengths[node as usize]),
                )
            });
            Entry {
                node,
                score: score + options.damping * added,
                error: options.damping * (lacking + added.abs()),
            }
        };
        let mut entries: Vec<_> = candidates
            .iter()
            .map(entry)
            .filter(|entry| entry.score > 0.0)
            .collect();
        entries.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.node.cmp(&b.node)));
        entries
    }
}

fn validate(graph: &Csr, directed: bool, sources: &[u32], options: &Options) -> Result<()> {
    let &Options {
        k,
        damping,
        tolerance,
        relaxation,
        incoming_share,
    } = options;
    let converges = relaxation == 1.0 || (!directed && (1.0..2.0).contains(&relaxation));
    let rules = [
        (
            sources
                .iter()
                .all(|&node| (node as usize) < graph.n_nodes()),
            "sources",
            "must be below the number of nodes",
        ),
        (k > 0, "k", "must be at least 1"),
        (
            (0.0..1.0).contains(&damping),
            "damping",
            "must be from 0 to below 1",
        ),
        (
            tolerance > 0.0 && tolerance <= 1.0,
            "tol",
            "must be above 0 and at most 1",
        ),
        (
            converges,
            "relaxation",
            "must be 1, or from 1 to below 2 if undirected",
        ),
        (
            (0.0..=1.0).contains(&incoming_share),
            "incoming_share",
            "must be from 0 to 1",
        ),
    ];
    match rules.into_iter().find(|rule| !rule.0) {
        Some((_, name, problem)) => Err(Error::invalid(name, problem)),
        None => Csr::check_size("results", sources.len().max(1).saturating_mul(k)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: Options = Options {
        k: 3,
        damping: 0.5,
        tolerance: 1e-6,
        relaxation: 1.0,
        incoming_share: 0.5,
    };

    fn assert_scores(found: &[Entry], expected: [(u32, f64); 3]) {
        for (entry, (node, score)) in found.iter().zip(expected) {
            assert_eq!(entry.node, node);
            assert!((entry.score - score).abs() <= entry.error + 1e-15 && entry.error < 1e-5);
        }
    }

    #[test]
    fn a_dangling_node_returns_to_the_source_and_unused_entries_stay_empty() {
        let path = Csr::new(vec![0, 1, 2, 2, 2], vec![1, 2], None).unwrap();
        let found = related(&path, true, &[0, 3], &OPTIONS, &Control::default()).unwrap();
        assert_scores(&found[..3], [(1, 2.0 / 7.0), (2, 1.0 / 7.0), (NONE, 0.0)]);
        assert_scores(&found[3..], [(NONE, 0.0); 3]);
    }

    #[test]
    fn the_leaves_of_a_star_score_in_proportion_to_weight() {
        let weights = Some(vec![1.0, 3.0, 1.0, 3.0]);
        let star = Csr::new(vec![0, 2, 3, 4], vec![1, 2, 0, 0], weights).unwrap();
        let options = Options {
            relaxation: 1.2,
            ..OPTIONS
        };
        let found = related(&star, false, &[0], &options, &Control::default()).unwrap();
        assert_scores(&found, [(2, 0.25), (1, 1.0 / 12.0), (NONE, 0.0)]);
    }
}
