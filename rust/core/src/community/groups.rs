//! Partitions with consecutive labels, and the members of each part.

use crate::graph::Components;

/// Renumbers `labels`, which must be below `bound`, from 0 in order of first occurrence.
pub fn renumber(mut labels: Vec<u32>, bound: usize) -> Components {
    let (mut numbers, mut count) = (vec![u32::MAX; bound], 0);
    for label in &mut labels {
        let number = &mut numbers[*label as usize];
        *number = count.min(*number);
        count += u32::from(*number == count);
        *label = *number;
    }
    let count = count as usize;
    Components { labels, count }
}

/// The label that `outer` gives to each label of `inner`.
pub fn compose(inner: &[u32], outer: &[u32]) -> Vec<u32> {
    inner.iter().map(|&label| outer[label as usize]).collect()
}

/// Returns the label of each of `parts`. All nodes of a part must have the same label.
pub fn project(labels: &[u32], parts: &Components) -> Vec<u32> {
    let mut projected = vec![0; parts.count];
    for (&part, &label) in parts.labels.iter().zip(labels) {
        projected[part as usize] = label;
    }
    projected
}

/// The nodes, grouped by part.
pub struct Members {
    pub nodes: Vec<u32>,
    pub offsets: Vec<u32>,
}

impl Members {
    /// Each part's nodes keep the order in which `order` lists them.
    pub fn new(parts: &Components, order: impl Iterator<Item = u32>) -> Self {
        let mut offsets = vec![0; parts.count + 2];
        for &part in &parts.labels {
            offsets[part as usize + 2] += 1;
        }
        for part in 2..offsets.len() {
            offsets[part] += offsets[part - 1];
        }
        let mut nodes = vec![0; parts.labels.len()];
        for node in order {
            let next = &mut offsets[parts.labels[node as usize] as usize + 1];
            nodes[*next as usize] = node;
            *next += 1;
        }
        offsets.pop();
        Self { nodes, offsets }
    }

    /// The nodes of one part.
    #[inline]
    pub fn of(&self, part: usize) -> &[u32] {
        &self.nodes[self.offsets[part] as usize..self.offsets[part + 1] as usize]
    }
}
