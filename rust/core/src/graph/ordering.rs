//! An order of the nodes in which neighbours lie close together, so that the rows which a sparse
//! product gathers are mostly in cache.

use std::ops::Range;

use crate::simd::prefetch;
use crate::{Control, Result};

/// Sorting runs of this many nodes by degree lets the processor predict where each row ends.
const RUN: usize = 512;
/// The count of a node's placed neighbours saturates at this value.
const MAX_LINKS: usize = 7;
/// A node with this many placed neighbours is likely to be placed soon.
const PROMISING: u8 = 3;
/// A node's count is reset if none of its neighbours was placed in this or the previous epoch of
/// this many nodes. Otherwise long-range edges would raise every node of a large graph to the top
/// stack.
const EPOCH: usize = 1024;

/// An order of the nodes, found by one search per component. A search next places the node with the
/// most recently placed neighbours, so it finishes a cluster before leaving it. Breadth-first
/// search would mix the clusters.
#[derive(Debug, Clone)]
pub struct Ordering {
    /// Every node once.
    pub nodes: Vec<u32>,
    /// The part of `nodes` that each search found: the components, if the graph is undirected.
    pub searches: Vec<Range<u32>>,
}

impl Ordering {
    /// Orders the nodes of the graph with these CSR arrays.
    pub fn new(offsets: &[u32], targets: &[u32], control: &Control) -> Result<Self> {
        let n_nodes = offsets.len() - 1;
        let span = |node: u32| offsets[node as usize] as usize..offsets[node as usize + 1] as usize;
        let (mut nodes, mut searches) = (Vec::with_capacity(n_nodes), Vec::new());
        let mut frontier = Frontier::new(n_nodes);
        for start in 0..n_nodes as u32 {
            let first = nodes.len();
            frontier.raise(start);
            while let Some(node) = frontier.take() {
                if nodes.len() % RUN == 0 {
                    control.check()?;
                }
                nodes.push(node);
                for &target in &targets[span(node)] {
                    if frontier.raise(target) {
                        prefetch(targets, offsets[target as usize] as usize);
                    }
                }
            }
            for run in nodes[first..].chunks_mut(RUN) {
                run.sort_by_cached_key(|&node| span(node).len());
            }
            if nodes.len() > first {
                searches.push(first as u32..nodes.len() as u32);
            }
        }
        Ok(Self { nodes, searches })
    }

    /// The nodes that each search found.
    pub fn parts(&self) -> impl Iterator<Item = &[u32]> {
        (self.searches.iter()).map(|span| &self.nodes[span.start as usize..span.end as usize])
    }
}

/// The neighbours of the placed nodes, in one stack for each count of placed neighbours.
struct Frontier {
    /// Each node's count, and the epoch in which it last increased.
    links: Vec<(u8, u8)>,
    stacks: [Vec<u32>; MAX_LINKS],
    n_placed: usize,
}

impl Frontier {
    const PLACED: u8 = u8::MAX;

    fn new(n_nodes: usize) -> Self {
        Self {
            links: vec![(0, 0); n_nodes],
            stacks: Default::default(),
            n_placed: 0,
        }
    }

    /// Counts one more placed neighbour, and returns whether the node is likely to be placed soon.
    #[inline(always)]
    fn raise(&mut self, node: u32) -> bool {
        let ((count, epoch), now) = (
            &mut self.links[node as usize],
            (self.n_placed / EPOCH) as u8,
        );
        if *count == Self::PLACED {
            return false;
        }
        if now.wrapping_sub(std::mem::replace(epoch, now)) > 1 && *count > 0 {
            *count = 1;
        } else if let Some(stack) = self.stacks.get_mut(*count as usize) {
            stack.push(node);
            *count += 1;
        }
        *count == PROMISING
    }

    /// A node stays in the lower stacks that it has passed through, and is skipped there.
    fn take(&mut self) -> Option<u32> {
        for stack in self.stacks.iter_mut().rev() {
            while let Some(node) = stack.pop() {
                let links = std::mem::replace(&mut self.links[node as usize].0, Self::PLACED);
                if links != Self::PLACED {
                    self.n_placed += 1;
                    return Some(node);
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_component_is_one_part() {
        let ordering = Ordering::new(&[0, 1, 1, 3, 4], &[2, 0, 3, 2], &Control::default()).unwrap();
        assert_eq!(ordering.parts().collect::<Vec<_>>(), [&[0, 3, 2][..], &[1]]);
    }
}
