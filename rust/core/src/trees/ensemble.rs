//! Trees stored in flat arrays, and their predictions.

use rayon::prelude::*;

use crate::{Control, Error, Result};

/// This many rows traverse a tree together, so that their cache misses overlap.
const LANES: usize = 8;
const ROWS_PER_TASK: usize = 256;

/// Trees, and how much each feature's splits lowered the squared error.
#[derive(Debug, Clone, PartialEq)]
pub struct Fitted {
    /// The sum of their leaves is the prediction.
    pub trees: Trees,
    /// One for each feature.
    pub gains: Vec<f64>,
}

/// All nodes of some trees. A leaf is its own child, and has an infinite threshold.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trees {
    /// The first node of each tree.
    pub roots: Vec<u32>,
    /// The feature that each node tests.
    pub features: Vec<u32>,
    /// A row goes to the first child if its feature is at most this, and otherwise to the node
    /// after that child.
    pub thresholds: Vec<f32>,
    /// Each node's first child.
    pub children: Vec<u32>,
    /// Where each node's entries end among `outputs` and `values`. Only leaves have any.
    pub ends: Vec<u32>,
    /// The output of each entry.
    pub outputs: Vec<u32>,
    /// What it adds to that output.
    pub values: Vec<f32>,
}

impl Trees {
    /// The trees of all `parts`, in their order.
    pub(super) fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            let (n_nodes, n_entries) = (all.children.len() as u32, all.values.len() as u32);
            all.roots
                .extend(part.roots.iter().map(|root| root + n_nodes));
            all.children
                .extend(part.children.iter().map(|child| child + n_nodes));
            all.ends.extend(part.ends.iter().map(|end| end + n_entries));
            all.features.extend(part.features);
            all.thresholds.extend(part.thresholds);
            all.outputs.extend(part.outputs);
            all.values.extend(part.values);
        }
        all
    }

    /// The same arrays, borrowed.
    pub fn view(&self) -> TreesView<'_> {
        TreesView {
            roots: &self.roots,
            features: &self.features,
            thresholds: &self.thresholds,
            children: &self.children,
            ends: &self.ends,
            outputs: &self.outputs,
            values: &self.values,
        }
    }
}

/// The arrays of [`Trees`], from any source. They are checked before they are used.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub struct TreesView<'a> {
    pub roots: &'a [u32],
    pub features: &'a [u32],
    pub thresholds: &'a [f32],
    pub children: &'a [u32],
    pub ends: &'a [u32],
    pub outputs: &'a [u32],
    pub values: &'a [f32],
}

impl TreesView<'_> {
    /// The sum of the leaves that each row of `n_features` numbers reaches, in row-major order.
    pub fn predict(
        &self,
        (rows, n_features): (&[f32], usize),
        n_outputs: usize,
        control: &Control,
    ) -> Result<Vec<f64>> {
        self.validate(n_features, n_outputs)?;
        let mut sums = vec![0.0; rows.len() / n_features * n_outputs];
        sums.par_chunks_mut(ROWS_PER_TASK * n_outputs)
            .zip(rows.par_chunks(ROWS_PER_TASK * n_features))
            .try_for_each(|(sums, rows)| {
                self.add_leaves((rows, n_features), (sums, n_outputs));
                control.check()
            })?;
        Ok(sums)
    }

    pub(super) fn add_leaves(
        &self,
        (rows, n_features): (&[f32], usize),
        (sums, n_outputs): (&mut [f64], usize),
    ) {
        for &root in self.roots {
            let groups = sums
                .chunks_mut(LANES * n_outputs)
                .zip(rows.chunks(LANES * n_features));
            for (sums, rows) in groups {
                let leaves = self.leaves(root, rows, n_features);
                for (sums, leaf) in sums.chunks_mut(n_outputs).zip(leaves) {
                    let start = leaf.checked_sub(1).map_or(0, |before| self.ends[before]);
                    for entry in start as usize..self.ends[leaf] as usize {
                        sums[self.outputs[entry] as usize] += f64::from(self.values[entry]);
                    }
                }
            }
        }
    }

    fn leaves(&self, root: u32, rows: &[f32], n_features: usize) -> [usize; LANES] {
        let starts: [usize; LANES] =
            std::array::from_fn(|lane| (lane * n_features).min(rows.len() - n_features));
        let (mut nodes, mut moving) = ([root as usize; LANES], true);
        while moving {
            moving = false;
            for (node, start) in nodes.iter_mut().zip(starts) {
                let above = rows[start + self.features[*node] as usize] > self.thresholds[*node];
                let next = self.children[*node] as usize + usize::from(above);
                moving |= next != *node;
                *node = next;
            }
        }
        nodes
    }

    fn validate(&self, n_features: usize, n_outputs: usize) -> Result<()> {
        let n_nodes = self.children.len();
        let below = |list: &[u32], end: usize| list.iter().all(|&item| (item as usize) < end);
        // Children come after their parents, so every walk ends.
        let descends = |(node, (&child, &threshold)): (usize, (&u32, &f32))| {
            let child = child as usize;
            (child == node && threshold == f32::INFINITY) || (node < child && child + 1 < n_nodes)
        };
        let is_sound = (1..1 << 24).contains(&n_outputs)
            && n_features > 0
            && [self.features.len(), self.thresholds.len(), self.ends.len()] == [n_nodes; 3]
            && self.outputs.len() == self.values.len()
            && below(self.roots, n_nodes)
            && below(self.features, n_features)
            && below(self.outputs, n_outputs)
            && below(self.ends, self.values.len() + 1)
            && self
                .children
                .iter()
                .zip(self.thresholds)
                .enumerate()
                .all(descends);
        is_sound
            .then_some(())
            .ok_or_else(|| Error::invalid("trees", "do not fit together, or not the rows"))
    }
}
