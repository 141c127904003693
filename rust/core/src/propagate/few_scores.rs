//! Label spreading in which each node keeps only its best few classes, so that the time and the
//! memory do not grow with their number.

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::graph::Csr;
use crate::linalg::prefetch;
use crate::{Control, Error, Result};

/// The classes that a node keeps: with their scores they fill a cache line.
pub const KEPT: usize = 8;
const ROWS_PER_TASK: usize = 256;
/// A node's scores are fetched this many edges before they are needed.
const LOOK_AHEAD: usize = 16;

/// A node's best classes. A score of 0 marks a free place, and those come last.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct FewScores {
    /// In no order.
    pub classes: [u32; KEPT],
    /// The score of each.
    pub scores: [f32; KEPT],
}

impl FewScores {
    fn is_blank(&self) -> bool {
        self.scores[0] == 0.0
    }

    fn as_shares(mut self) -> Self {
        if !self.is_blank() {
            let total: f32 = self.scores.iter().sum();
            self.scores = self.scores.map(|score| score / total);
        }
        self
    }
}

/// Each node's shares after `steps` steps of x = alpha D^-1 W x + `sources`, which are nodes,
/// classes and values. Nodes further off follow their neighbours.
pub fn spread_few(
    graph: &Csr,
    sources: &[(u32, u32, f32)],
    alpha: f64,
    steps: usize,
    control: &Control,
) -> Result<Vec<FewScores>> {
    let is_inside = |&(node, ..): &(u32, u32, f32)| (node as usize) < graph.n_nodes();
    if !sources.iter().all(is_inside) || !sources.is_sorted_by_key(|source| source.0) {
        return Err(Error::invalid("labels", "must be sorted, within the graph"));
    }
    let n_classes = sources.iter().map(|s| s.1 as usize + 1).max().unwrap_or(0);
    let mut scores = vec![FewScores::default(); graph.n_nodes()];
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

/// Gives blank nodes the mean of their neighbours, from the scored ones outwards.
fn fill_in(graph: &Csr, scores: &mut [FewScores], mut sums: Sums) {
    let neighbors = |node: usize| graph.row(node).targets.iter().map(|&to| to as usize);
    let is_at_the_edge =
        |&node: &usize| scores[node].is_blank() && neighbors(node).any(|to| !scores[to].is_blank());
    let mut due: VecDeque<_> = (0..scores.len()).filter(is_at_the_edge).collect();
    while let Some(node) = due.pop_front() {
        if scores[node].is_blank() {
            sums.add_neighbors(graph, node, scores, 1.0);
            scores[node] = sums.take_best().as_shares();
            if !scores[node].is_blank() {
                due.extend(neighbors(node).filter(|&to| scores[to].is_blank()));
            }
        }
    }
}

/// A sum for each class, and the classes whose sum is not 0.
struct Sums {
    sums: Vec<f32>,
    met: Vec<u32>,
    n_met: usize,
    ranked: Vec<u64>,
}

impl Sums {
    fn new(n_classes: usize) -> Self {
        Self {
            sums: vec![0.0; n_classes + 1],
            met: vec![0; n_classes + 1],
            n_met: 0,
            ranked: Vec::new(),
        }
    }

    /// Whether a class is new cannot be predicted, so it is written down either way.
    #[inline(always)]
    fn add(&mut self, class: u32, value: f32) {
        let sum = &mut self.sums[class as usize];
        self.met[self.n_met] = class;
        self.n_met += usize::from((*sum == 0.0) & (value > 0.0));
        *sum += value.max(0.0);
    }

    fn add_neighbors(&mut self, graph: &Csr, node: usize, scores: &[FewScores], alpha: f64) {
        let row = graph.row(node);
        let unit = alpha / row.iter().map(|(_, weight)| weight).sum::<f64>();
        for (entry, (to, weight)) in graph.span(node).zip(row.iter()) {
            if let Some(&later) = graph.targets().get(entry + LOOK_AHEAD) {
                prefetch(scores, later as usize);
            }
            let (theirs, share) = (&scores[to], (weight * unit) as f32);
            if !theirs.is_blank() {
                (0..KEPT).for_each(|i| self.add(theirs.classes[i], share * theirs.scores[i]));
            }
        }
    }

    fn take_best(&mut self) -> FewScores {
        // Positive floats order as their bits do.
        let key = |&class: &u32| {
            u64::from(std::mem::take(&mut self.sums[class as usize]).to_bits()) << 32
                | u64::from(class)
        };
        self.ranked.clear();
        (self.ranked).extend(self.met[..std::mem::take(&mut self.n_met)].iter().map(key));
        if self.ranked.len() > KEPT {
            self.ranked.select_nth_unstable_by(KEPT, |a, b| b.cmp(a));
        }
        let mut best = FewScores::default();
        for (place, &key) in self.ranked.iter().take(KEPT).enumerate() {
            best.classes[place] = key as u32;
            best.scores[place] = f32::from_bits((key >> 32) as u32);
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_classes_share_a_node_as_their_sources_do() {
        let pair = Csr::new(vec![0, 1, 2], vec![1, 0], None).unwrap();
        let sources: Vec<_> = (0..20).map(|class| (0, class, class as f32)).collect();
        let found = spread_few(&pair, &sources, 0.5, 4, &Control::default()).unwrap();
        for row in found {
            assert_eq!(row.scores, row.classes.map(|class| class as f32 / 124.0));
        }
    }

    #[test]
    fn shares_are_those_of_the_walks_and_carry_on_to_far_nodes() {
        let (offsets, targets) = (vec![0, 1, 3, 5, 7, 8, 8], vec![1, 0, 2, 1, 3, 2, 4, 3]);
        let path_and_loner = Csr::new(offsets, targets, None).unwrap();
        let sources = [(0, 0, 4.0), (1, 1, 3.0)];
        let found = spread_few(&path_and_loner, &sources, 0.5, 2, &Control::default()).unwrap();
        let share_of_1 = |row: &FewScores| -> f32 {
            let places = (0..KEPT).filter(|&place| row.classes[place] == 1);
            places.map(|place| row.scores[place]).sum()
        };
        let shares: Vec<_> = found.iter().map(share_of_1).collect();
        assert_eq!(shares, [1.5 / 5.5, 0.75, 1.0, 1.0, 1.0, 0.0]);
    }
}
