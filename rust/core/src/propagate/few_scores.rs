//! Label spreading in which each node keeps only its best few classes, so that the time and the
//! memory do not grow with their number.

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

/// Takes `steps` steps of x = alpha D^-1 W x + `sources`: nodes, classes and values.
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
    Ok(scores)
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
            if theirs.scores[0] > 0.0 {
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
    fn the_best_classes_get_the_sums_of_their_walks() {
        let pair = Csr::new(vec![0, 1, 2], vec![1, 0], None).unwrap();
        let sources: Vec<_> = (0..20).map(|class| (0, class, class as f32)).collect();
        let found = spread_few(&pair, &sources, 0.5, 4, &Control::default()).unwrap();
        for (row, walks) in found.iter().zip([1.0 + 0.25, 0.5 + 0.125]) {
            assert!(row.classes.iter().all(|&class| class >= 12));
            assert_eq!(row.scores, row.classes.map(|class| class as f32 * walks));
        }
    }
}
