//! Merges the nodes of a network into those of the next level.

use std::ops::Range;

use rayon::prelude::*;

use super::accumulator::Accumulator;
use super::groups::Members;
use super::network::{Network, Node, add};
use crate::graph::Components;
use crate::{Control, Result};

/// The entries that one task reads.
const TASK_ENTRIES: usize = 1 << 14;
/// The number of tasks per thread whose rows are buffered before they are copied to the output.
const TASKS_PER_WAVE: usize = 16;
/// Collected weights are summed before they outgrow the L1 cache.
const MAX_COLLECTED: usize = 1024;

/// Some rows of the next level.
#[derive(Default)]
struct Rows {
    nodes: Vec<Node>,
    ends: Vec<u32>,
    targets: Vec<u32>,
    weights: Vec<f32>,
}

impl Rows {
    fn with_capacity(n_nodes: usize, n_entries: usize) -> Self {
        Self {
            nodes: Vec::with_capacity(n_nodes),
            ends: Vec::with_capacity(n_nodes + 1),
            targets: Vec::with_capacity(n_entries),
            weights: Vec::with_capacity(n_entries),
        }
    }

    fn append(&mut self, pieces: Vec<Self>) {
        for piece in pieces {
            let base = self.targets.len() as u32;
            self.ends.extend(piece.ends.iter().map(|end| base + end));
            self.nodes.extend(piece.nodes);
            self.targets.extend(piece.targets);
            self.weights.extend(piece.weights);
        }
    }
}

impl Network<'_> {
    /// Builds the aggregated network, which has one node for each of `parts`.
    pub fn aggregate(&self, parts: &Components, control: &Control) -> Result<Network<'static>> {
        let (members, (degrees, tasks)) = rayon::join(
            || Members::new(parts, 0..self.len() as u32),
            || self.split_into_tasks(parts),
        );
        let room = |degrees: &[u32]| degrees.iter().map(|&d| parts.count.min(d as usize)).sum();
        let merge = |accumulator: &mut Accumulator, task: &Range<usize>| {
            let mut rows = Rows::with_capacity(task.len(), room(&degrees[task.clone()]));
            for part in task.clone() {
                let degree = degrees[part] as usize;
                rows.nodes
                    .push(self.merge(part, degree, &members, parts, accumulator));
                let first = rows.targets.len();
                let sums = accumulator.drain();
                rows.weights.resize(first + sums.len(), 0.0);
                let edges = sums.zip(&mut rows.weights[first..]);
                rows.targets.extend(edges.map(|((to, sum), weight)| {
                    *weight = sum as f32;
                    to
                }));
                rows.ends.push(rows.targets.len() as u32);
            }
            control.check().map(|()| rows)
        };
        let (mut all, mut waiting) = (Rows::with_capacity(parts.count, 0), Vec::new());
        all.ends.push(0);
        for wave in tasks.chunks(TASKS_PER_WAVE * rayon::current_num_threads()) {
            let next = || {
                wave.par_iter()
                    .map_init(Accumulator::default, merge)
                    .collect()
            };
            let ((), next): (_, Result<_>) = rayon::join(|| all.append(waiting), next);
            waiting = next?;
            if all.targets.capacity() == 0 {
                // An estimate from the first wave can reuse freed memory, for which the upper bound
                // is too large.
                let written: usize = waiting.iter().map(|rows: &Rows| rows.targets.len()).sum();
                let guess = (written + written / 4) * tasks.len().div_ceil(wave.len());
                let guess = guess.min(room(&degrees));
                (all.targets, all.weights) = (Vec::with_capacity(guess), Vec::with_capacity(guess));
            }
        }
        all.append(waiting);
        Ok(self.next_level(all.nodes, all.ends, all.targets, all.weights))
    }

    /// Returns the number of entries of each part, and the range of parts for each task.
    fn split_into_tasks(&self, parts: &Components) -> (Vec<u32>, Vec<Range<usize>>) {
        let mut degrees = vec![0; parts.count];
        for (node, &part) in parts.labels.iter().enumerate() {
            degrees[part as usize] += self.degree(node) as u32;
        }
        let (mut tasks, mut first, mut work) = (Vec::new(), 0, 0);
        for (part, &degree) in degrees.iter().enumerate() {
            work += degree as usize + 1;
            if work >= TASK_ENTRIES || part + 1 == parts.count {
                tasks.push(first..part + 1);
                (first, work) = (part + 1, 0);
            }
        }
        (degrees, tasks)
    }

    /// Builds the node for `part`, and leaves its weight to each other part in `accumulator`.
    #[inline(always)]
    fn merge(
        &self,
        part: usize,
        degree: usize,
        members: &Members,
        parts: &Components,
        accumulator: &mut Accumulator,
    ) -> Node {
        let (mut merged, labels) = (Node::default(), &parts.labels[..]);
        for position in members.offsets[part]..members.offsets[part + 1] {
            let upcoming = &members.nodes[position as usize..];
            self.look_ahead(upcoming, labels);
            let node = &self.nodes[upcoming[0] as usize];
            merged.volume = add(merged.volume, node.volume);
            merged.size += node.size;
            merged.is_fixed |= node.is_fixed;
            accumulator.collect(self.edges(upcoming[0] as usize), part as u32, move |to| {
                labels[to]
            });
            if accumulator.n_collected() > MAX_COLLECTED {
                accumulator.add_up(degree, parts.count);
            }
        }
        accumulator.add_up(degree, parts.count);
        merged
    }
}
