//! One tree, grown breadth first.

use std::collections::VecDeque;

use super::Trees;
use super::bins::{Column, MAX_BINS};
use crate::rng::Rng;

/// When to stop splitting, and how to look for a split.
#[derive(Debug, Clone, Copy)]
pub struct TreeOptions {
    pub max_depth: usize,
    /// The least weight of a leaf.
    pub min_weight: f32,
    /// The L2 penalty, which is added to the weight of each side and discourages small leaves.
    pub penalty: f32,
    /// The number of non-constant features that are considered at each node.
    pub max_features: usize,
    /// Whether each feature is tested at one random threshold, instead of its best one.
    pub random_thresholds: bool,
}

/// What a tree is fitted to: for each row a weight, and then its outputs times that weight.
pub struct Weighted<'a> {
    pub rows: &'a [f32],
    pub stride: usize,
}

#[derive(Clone, Copy)]
struct Split {
    score: f32,
    feature: usize,
    last_bin: usize,
    threshold: f32,
}

/// The buffers for growing one tree after another on the same features.
pub struct TreeBuilder<'a> {
    columns: &'a [Column],
    /// The cumulative sum of the features' sampling weights.
    cumulative: Vec<f64>,
    tree_options: TreeOptions,
    /// Sums by bin. It is all zeros between uses, and only the bins that a node has are touched.
    histogram: Vec<f32>,
    left: Vec<f32>,
    total: Vec<f32>,
    pub gains: Vec<f64>,
}

impl<'a> TreeBuilder<'a> {
    pub fn new(
        columns: &'a [Column],
        feature_weights: &[f64],
        n_outputs: usize,
        tree_options: TreeOptions,
    ) -> Self {
        let running = |sum: &mut f64, feature_weight: &f64| {
            *sum += feature_weight;
            Some(*sum)
        };
        Self {
            columns,
            cumulative: feature_weights.iter().scan(0.0, running).collect(),
            tree_options,
            histogram: vec![0.0; MAX_BINS * (n_outputs + 1)],
            left: vec![0.0; n_outputs + 1],
            total: vec![0.0; n_outputs + 1],
            gains: vec![0.0; columns.len()],
        }
    }

    /// Grows a tree on `rows`. `leaf` converts the sums of a leaf's rows to its output values.
    pub fn grow(
        &mut self,
        targets: &Weighted,
        rows: &mut [u32],
        rng: &mut Rng,
        mut leaf: impl FnMut(&[u32], &mut [f32]),
    ) -> Trees {
        let mut tree = Trees {
            roots: vec![0],
            ..Trees::default()
        };
        let mut waiting = VecDeque::from([(rows, 0)]);
        while let Some((rows, depth)) = waiting.pop_front() {
            let node = tree.children.len();
            let is_pure = self.sum_up(targets, rows);
            let may_split = !is_pure && depth < self.tree_options.max_depth;
            if let Some(split) = may_split
                .then(|| self.best_split(targets, rows, rng))
                .flatten()
            {
                self.gains[split.feature] += f64::from(split.score - self.score(&self.total));
                tree.features.push(split.feature as u32);
                tree.thresholds.push(split.threshold);
                tree.children.push((node + waiting.len() + 1) as u32);
                let (left, right) = partition(rows, &self.columns[split.feature], split.last_bin);
                waiting.extend([(left, depth + 1), (right, depth + 1)]);
            } else {
                tree.features.push(0);
                tree.thresholds.push(f32::INFINITY);
                tree.children.push(node as u32);
                leaf(rows, &mut self.total);
                for (output, &value) in self.total[1..].iter().enumerate() {
                    if value != 0.0 {
                        tree.outputs.push(output as u32);
                        tree.values.push(value);
                    }
                }
            }
            tree.ends.push(tree.values.len() as u32);
        }
        tree
    }

    /// Fills `total`, and says whether all rows have the same outputs.
    fn sum_up(&mut self, targets: &Weighted, rows: &[u32]) -> bool {
        self.total.fill(0.0);
        let first = targets.row(rows[0]);
        let mut is_pure = true;
        for &row in rows {
            let own = targets.row(row);
            add(&mut self.total, own);
            is_pure = is_pure
                && own
                    .iter()
                    .zip(first)
                    .all(|(a, b)| a * first[0] == b * own[0]);
        }
        is_pure
    }

    fn best_split(&mut self, targets: &Weighted, rows: &[u32], rng: &mut Rng) -> Option<Split> {
        let (n_features, max_features) = (self.columns.len(), self.tree_options.max_features);
        let (mut best, mut n_tried): (Option<Split>, usize) = (None, 0);
        // Features are drawn by their sampling weights. If the draws give no split, all features
        // are tried in turn.
        let n_draws = if max_features < n_features {
            4 * max_features
        } else {
            0
        };
        let first = rng.below(n_features);
        for attempt in 0..n_draws + n_features {
            if n_tried == max_features || (attempt >= n_draws && n_draws > 0 && best.is_some()) {
                break;
            }
            let feature = if attempt < n_draws {
                let point = rng.uniform() * self.cumulative[n_features - 1];
                self.cumulative
                    .partition_point(|&sum| sum < point)
                    .min(n_features - 1)
            } else {
                (first + attempt) % n_features
            };
            if let Some(split) = self.split_on(feature, targets, rows, rng) {
                n_tried += 1;
                best = best
                    .filter(|best| best.score >= split.score)
                    .or(Some(split));
            }
        }
        best
    }

    fn split_on(
        &mut self,
        feature: usize,
        targets: &Weighted,
        rows: &[u32],
        rng: &mut Rng,
    ) -> Option<Split> {
        let (column, stride) = (&self.columns[feature], targets.stride);
        let mut present = [0_u64; MAX_BINS / 64];
        for &row in rows {
            let bin = column.bin_of_row[row as usize] as usize;
            present[bin / 64] |= 1 << (bin % 64);
        }
        let (lowest, highest) = (bins(present).next()?, last_bin(present));
        if lowest == highest {
            return None;
        }
        self.left.fill(0.0);
        if self.tree_options.random_thresholds {
            let (low, high) = (column.ranges[lowest].1, column.ranges[highest].0);
            let share = rng.uniform() as f32;
            let drawn = (low * (1.0 - share) + high * share).clamp(low, high.next_down());
            let last_bin = column.ranges.partition_point(|range| range.0 <= drawn) - 1;
            for &row in rows
                .iter()
                .filter(|&&row| column.bin_of_row[row as usize] as usize <= last_bin)
            {
                add(&mut self.left, targets.row(row));
            }
            let threshold = drawn.max(column.ranges[last_bin].1);
            return self.score_of_sides().map(|score| Split {
                score,
                feature,
                last_bin,
                threshold,
            });
        }
        for &row in rows {
            let bin = column.bin_of_row[row as usize] as usize;
            add(
                &mut self.histogram[bin * stride..][..stride],
                targets.row(row),
            );
        }
        let (mut best, mut below): (Option<(f32, usize, usize)>, usize) = (None, lowest);
        for bin in bins(present) {
            if let Some(score) = (bin > lowest).then(|| self.score_of_sides()).flatten() {
                best = best
                    .filter(|best| best.0 >= score)
                    .or(Some((score, below, bin)));
            }
            let sums = &mut self.histogram[bin * stride..][..stride];
            for (left, sum) in self.left.iter_mut().zip(sums) {
                *left += std::mem::take(sum);
            }
            below = bin;
        }
        best.map(|(score, last_bin, above)| Split {
            score,
            feature,
            last_bin,
            threshold: column.between(last_bin, above),
        })
    }

    /// The score of splitting into `left` and the rest of `total`, or `None` if either side is too
    /// light for a leaf.
    fn score_of_sides(&self) -> Option<f32> {
        let (left, right) = (self.left[0], self.total[0] - self.left[0]);
        if left.min(right) < self.tree_options.min_weight {
            return None;
        }
        let (mut on_left, mut on_right) = (0.0, 0.0);
        for (own, all) in self.left[1..].iter().zip(&self.total[1..]) {
            on_left += own * own;
            on_right += (all - own) * (all - own);
        }
        Some(
            on_left / (left + self.tree_options.penalty)
                + on_right / (right + self.tree_options.penalty),
        )
    }

    fn score(&self, sums: &[f32]) -> f32 {
        sums[1..].iter().map(|sum| sum * sum).sum::<f32>() / (sums[0] + self.tree_options.penalty)
    }
}

impl Weighted<'_> {
    fn row(&self, row: u32) -> &[f32] {
        &self.rows[row as usize * self.stride..][..self.stride]
    }
}

fn add(sums: &mut [f32], row: &[f32]) {
    sums.iter_mut()
        .zip(row)
        .for_each(|(sum, value)| *sum += value);
}

/// Yields the indices of the set bits in ascending order.
fn bins(mut present: [u64; MAX_BINS / 64]) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let word = present.iter().position(|&bits| bits != 0)?;
        let bit = present[word].trailing_zeros() as usize;
        present[word] &= present[word] - 1;
        Some(64 * word + bit)
    })
}

fn last_bin(present: [u64; MAX_BINS / 64]) -> usize {
    let word = present.iter().rposition(|&bits| bits != 0).unwrap_or(0);
    64 * word + present[word].checked_ilog2().unwrap_or(0) as usize
}

fn partition<'r>(
    rows: &'r mut [u32],
    column: &Column,
    last_bin: usize,
) -> (&'r mut [u32], &'r mut [u32]) {
    let mut n_left = 0;
    for position in 0..rows.len() {
        let goes_left = column.bin_of_row[rows[position] as usize] as usize <= last_bin;
        rows.swap(position, n_left);
        n_left += usize::from(goes_left);
    }
    rows.split_at_mut(n_left)
}
