//! Label spreading in which each node keeps only its top few classes, so that time and memory do
//! not grow with the number of classes.

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::graph::Csr;
use crate::simd::prefetch;
use crate::{Control, Error, Result};

/// The number of classes that a node keeps. With their scores they fill one cache line.
pub const KEPT: usize = 8;
const ROWS_PER_TASK: usize = 256;
/// A node's scores are prefetched this many edges before they are needed.
const LOOK_AHEAD: usize = 16;

/// A node's top classes. A score of 0 marks an unused entry, and those come last.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct TopScores {
    /// The classes, in no particular order.
    pub classes: [u32; KEPT],
    /// The score of each.
    pub scores: [f32; KEPT],
}

impl TopScores {
    fn is_empty(&self) -> bool {
        self.scores[0] == 0.0
    }

    fn as_shares(mut self) -> Self {
        if !self.is_empty() {
            let total: f32 = self.scores.iter().sum();
            self.scores = self.scores.map(|score| score / total);
        }
        self
    }
}

/// Returns each node's normalised scores after `steps` steps of x = alpha D^-1 W x + `sources`. A
/// source is a node, a class and a value. Nodes that the steps do not reach take the mean of their
/// neighbours.
pub fn spread_top_scores(
    graph: &Csr,
    sources: &[(u32, u32, f32)],
    alpha: f64,
    steps: usize,
    control: &Control,
) -> Result<Vec<TopScores>> {
    let is_inside = |&(node, ..): &(u32, u32, f32)| (node as usize) < graph.n_nodes();
    if !sources.iter().all(is_inside) || !sources.is_sorted_by_key(|source| source.0) {
        return Err(Error::invalid("labels", "must be sorted, within the graph"));
    }
    let n_classes = sources.iter().map(|s| s.1 as usize + 1).max().unwrap_or(0);
    let mut scores = vec![TopScores::default(); graph.n_nodes()];
    let mut before = scores.clone();
    control.begin("propagating", steps);
    for _ in 0..steps {
        std::mem::swap(&mut scores, &mut before);
        let tasks = scores.par_chunks_mut(ROWS_PER_TASK).enumerate();
        tasks.for_each_init(
            || Sums::new(n_classes),
            |sums, (task, rows)| {
                let first = task * ROWS_PER_TASK;
                let start = sources.partition_point(|source| (source.0 as usize) < first);
                let mut sources = sources[start..].iter().peekable();
                for (node, row) in (first..).zip(rows) {
                    sums.add_neighbors(graph, node, &before, alpha);
                    while let Some(&(_, class, value)) = sources.next_if(|s| s.0 as usize == node) {
                        sums.add(class, value);
                    }
                    *row = sums.take_best();
                }
            },
        );
        control.advance(1)?;
    }
    (scores.par_iter_mut().with_min_len(ROWS_PER_TASK)).for_each(|row| *row = row.as_shares());
    fill_in(graph, &mut scores, Sums::new(n_classes));
    Ok(scores)
}

/// Gives nodes without scores the mean of their neighbours, in breadth-first order from the scored
/// nodes.
fn fill_in(graph: &Csr, scores: &mut [TopScores], mut sums: Sums) {
    let neighbors = |node: usize| graph.row(node).targets.iter().map(|&to| to as usize);
    let is_at_the_edge =
        |&node: &usize| scores[node].is_empty() && neighbors(node).any(|to| !scores[to].is_empty());
    let mut queue: VecDeque<_> = (0..scores.len()).filter(is_at_the_edge).collect();
    while let Some(node) = queue.pop_front() {
        if scores[node].is_empty() {
            sums.add_neighbors(graph, node, scores, 1.0);
            scores[node] = sums.take_best().as_shares();
            if !scores[node].is_empty() {
                queue.extend(neighbors(node).filter(|&to| scores[to].is_empty()));
            }
        }
    }
}

/// A sum for each class, and the classes whose sum is not 0.
struct Sums {
    sums: Vec<f32>,
    touched: Vec<u32>,
    n_touched: usize,
    ranked: Vec<u64>,
}

impl Sums {
    fn new(n_classes: usize) -> Self {
        Self {
            sums: vec![0.0; n_classes + 1],
            touched: vec![0; n_classes + 1],
            n_touched: 0,
            ranked: Vec::new(),
        }
    }

    /// Whether a class is new is unpredictable, so it is written either way to avoid a branch.
    #[inline(always)]
    fn add(&mut self, class: u32, value: f32) {
        let sum = &mut self.sums[class as usize];
        self.touched[self.n_touched] = class;
        self.n_touched += usize::from((*sum == 0.0) & (value > 0.0));
        *sum += value.max(0.0);
    }

    fn add_neighbors(&mut self, graph: &Csr, node: usize, scores: &[TopScores], alpha: f64) {
        let row = graph.row(node);
        let unit = alpha / row.iter().map(|(_, weight)| weight).sum::<f64>();
        for (entry, (to, weight)) in graph.span(node).zip(row.iter()) {
            if let Some(&later) = graph.targets().get(entry + LOOK_AHEAD) {
                prefetch(scores, later as usize);
            }
            let (theirs, share) = (&scores[to], (weight * unit) as f32);
            if !theirs.is_empty() {
                (0..KEPT).for_each(|i| self.add(theirs.classes[i], share * theirs.scores[i]));
            }
        }
    }

    fn take_best(&mut self) -> TopScores {
        // Positive floats sort like their bit patterns.
        let key = |&class: &u32| {
            u64::from(std::mem::take(&mut self.sums[class as usize]).to_bits()) << 32
                | u64::from(class)
        };
        self.ranked.clear();
        (self.ranked).extend(
            self.touched[..std::mem::take(&mut self.n_touched)]
                .iter()
                .map(key),
        );
        if self.ranked.len() > KEPT {
            self.ranked.select_nth_unstable_by(KEPT, |a, b| b.cmp(a));
        }
        let mut best = TopScores::default();
        for (position, &key) in self.ranked.iter().take(KEPT).enumerate() {
            best.classes[position] = key as u32;
            best.scores[position] = f32::from_bits((key >> 32) as u32);
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_scores_are_proportional_to_their_sources() {
        let pair = Csr::new(vec![0, 1, 2], vec![1, 0], None).unwrap();
        let sources: Vec<_> = (0..20).map(|class| (0, class, class as f32)).collect();
        let found = spread_top_scores(&pair, &sources, 0.5, 4, &Control::default()).unwrap();
        for row in found {
            assert_eq!(row.scores, row.classes.map(|class| class as f32 / 124.0));
        }
    }

    #[test]
    fn scores_match_the_random_walk_and_extend_to_distant_nodes() {
        let (offsets, targets) = (vec![0, 1, 3, 5, 7, 8, 8], vec![1, 0, 2, 1, 3, 2, 4, 3]);
        let path_and_isolated = Csr::new(offsets, targets, None).unwrap();
        let sources = [(0, 0, 4.0), (1, 1, 3.0)];
        let found =
            spread_top_scores(&path_and_isolated, &sources, 0.5, 2, &Control::default()).unwrap();
        let share_of_1 = |row: &TopScores| -> f32 {
            let positions = (0..KEPT).filter(|&position| row.classes[position] == 1);
            positions.map(|position| row.scores[position]).sum()
        };
        let shares: Vec<_> = found.iter().map(share_of_1).collect();
        assert_eq!(shares, [1.5 / 5.5, 0.75, 1.0, 1.0, 1.0, 0.0]);
    }
}
