//! A random tree that recursively assigns each row to the nearest of a few pivots.
//!
//! One pass over the rows splits them many ways, where a hyperplane would split them in two.

use rayon::prelude::*;

use super::codes::{Codes, pad_to_four};
use crate::rng::Rng;
use crate::{Control, Result};

const MAX_PIVOTS: usize = 16;
/// Without a limit, equidistant rows would be split off only a few at a time.
const MAX_DEPTH: usize = 24;
const CHUNK: usize = 512;

/// Chooses the nearest pivot by exact distance, for a row whose codes are too inaccurate.
pub type ExactChooser<'a> = &'a (dyn Fn(u32, &[u32]) -> usize + Sync);

/// A tree node, with the rows that are nearer to `pivot` than to the pivots of its siblings.
pub struct Node {
    pub pivot: u32,
    pub size: usize,
    pub children: Vec<Node>,
}

pub struct Tree {
    /// The rows, grouped by leaf.
    pub order: Vec<u32>,
    pub root: Node,
}

pub struct TreeBuilder<'a> {
    pub codes: &'a Codes,
    /// Nodes with at most this many rows are leaves. A larger node that cannot be split is a leaf
    /// too.
    pub leaf_size: usize,
    pub exact_chooser: Option<ExactChooser<'a>>,
    pub control: &'a Control<'a>,
}

impl Tree {
    /// The rows of each leaf.
    pub fn leaves(&self) -> Vec<&[u32]> {
        let (mut leaves, mut rest) = (Vec::new(), &self.order[..]);
        let mut stack = vec![&self.root];
        while let Some(node) = stack.pop() {
            if node.children.is_empty() {
                leaves.extend(rest.split_off(..node.size));
            }
            stack.extend(node.children.iter().rev());
        }
        leaves
    }
}

impl TreeBuilder<'_> {
    pub fn build_tree(&self, seed: u64) -> Result<Tree> {
        let mut order: Vec<u32> = (0..self.codes.len() as u32).collect();
        let root = self.grow(0, &mut order, seed, 0)?;
        Ok(Tree { order, root })
    }

    fn grow(&self, pivot: u32, rows: &mut [u32], seed: u64, depth: usize) -> Result<Node> {
        let (size, children) = (rows.len(), Vec::new());
        let mut node = Node {
            pivot,
            size,
            children,
        };
        if size <= self.leaf_size || depth == MAX_DEPTH {
            return Ok(node);
        }
        let mut rng = Rng::keyed(seed, depth as u64, u64::from(rows[0]));
        let count = (2 * size / self.leaf_size)
            .next_multiple_of(4)
            .min(MAX_PIVOTS);
        let draw = |stratum: usize| rows[(stratum * size + rng.below(size)) / count];
        let pivots: Vec<u32> = (0..count).map(draw).collect();

        let mut choices = vec![0; size];
        let chunks = rows.par_chunks(CHUNK).zip(choices.par_chunks_mut(CHUNK));
        chunks.try_for_each(|(rows, choices)| {
            self.codes.set.vectorize(
                #[inline(always)]
                || self.choose(rows, &pivots, choices),
            );
            self.control.check()
        })?;
        if choices.iter().all(|&choice| choice == choices[0]) {
            return Ok(node);
        }
        let parts = group(rows, &choices).into_par_iter().zip(pivots);
        node.children = (parts.filter(|(part, _)| !part.is_empty()))
            .map(|(part, pivot)| self.grow(pivot, part, seed, depth + 1))
            .collect::<Result<_>>()?;
        Ok(node)
    }

    #[inline(always)]
    fn choose(&self, rows: &[u32], pivots: &[u32], choices: &mut [u8]) {
        let (fours, _) = pivots.as_chunks();
        let mut tiles = [[0; 16]; MAX_PIVOTS / 4];
        for (start, choices) in (0..).step_by(4).zip(choices.chunks_mut(4)) {
            for &row in rows.iter().skip(start + 8).take(4) {
                self.codes.prefetch(row);
            }
            let left = pad_to_four(&rows[start..]);
            self.codes.distances(left, fours, &mut tiles);
            let mut nearest = [u64::MAX; 4];
            let (by_pivot, _) = tiles.as_flattened().as_chunks::<4>();
            for (pivot, squares) in by_pivot[..pivots.len()].iter().enumerate() {
                for (nearest, &squared) in nearest.iter_mut().zip(squares) {
                    *nearest = (u64::from(squared) << 8 | pivot as u64).min(*nearest);
                }
            }
            for ((choice, nearest), row) in choices.iter_mut().zip(nearest).zip(left) {
                let is_unsure = || {
                    nearest >> 8 < self.codes.noise_floor().into()
                        || self.codes.clipped[row as usize]
                };
                *choice = match self.exact_chooser {
                    Some(exact_chooser) if is_unsure() => exact_chooser(row, pivots) as u8,
                    _ => nearest as u8,
                };
            }
        }
    }
}

/// Sorts `rows` by their choices, stably, and returns the rows of each choice.
fn group<'a>(mut rows: &'a mut [u32], choices: &[u8]) -> Vec<&'a mut [u32]> {
    let mut sizes = [0; MAX_PIVOTS];
    for &choice in choices {
        sizes[choice as usize] += 1;
    }
    let mut next: [usize; MAX_PIVOTS] = std::array::from_fn(|part| sizes[..part].iter().sum());
    let unsorted = rows.to_vec();
    for (row, &choice) in unsorted.into_iter().zip(choices) {
        rows[next[choice as usize]] = row;
        next[choice as usize] += 1;
    }
    let part = |&size: &usize| rows.split_off_mut(..size);
    sizes.iter().filter_map(part).collect()
}
