//! An order of the nodes in which neighbours lie close together, so that the rows which a sparse
//! product gathers are mostly in cache.

use std::ops::Range;

use crate::graph::Csr;
use crate::{Control, Result};

/// Sorting runs of this many nodes by degree lets the processor predict where each row ends.
const RUN: usize = 512;

/// The nodes in breadth-first order, one search after another.
#[derive(Debug, Clone)]
pub struct Ordering {
    /// Every node once.
    pub nodes: Vec<u32>,
    /// The part of `nodes` that each search found: the components, if the graph is undirected.
    pub searches: Vec<Range<u32>>,
}

impl Ordering {
    /// Orders the nodes of `graph`.
    pub fn new(graph: &Csr, control: &Control) -> Result<Self> {
        let mut seen = vec![false; graph.n_nodes()];
        // One spare place lets the search write without a branch.
        let mut nodes = vec![0; graph.n_nodes() + 1];
        let mut searches = Vec::new();
        let (mut head, mut end) = (0, 0);
        for start in 0..graph.n_nodes() {
            if std::mem::replace(&mut seen[start], true) {
                continue;
            }
            let first = end;
            nodes[end] = start as u32;
            end += 1;
            while head < end {
                if head % RUN == 0 {
                    control.check()?;
                }
                for &target in graph.row(nodes[head] as usize).targets {
                    nodes[end] = target;
                    end += usize::from(!std::mem::replace(&mut seen[target as usize], true));
                }
                head += 1;
            }
            for run in nodes[first..end].chunks_mut(RUN) {
                run.sort_by_cached_key(|&node| graph.span(node as usize).len());
            }
            searches.push(first as u32..end as u32);
        }
        nodes.pop();
        Ok(Self { nodes, searches })
    }

    /// The nodes that each search found.
    pub fn parts(&self) -> impl Iterator<Item = &[u32]> {
        (self.searches.iter()).map(|span| &self.nodes[span.start as usize..span.end as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_component_is_one_part() {
        let graph = Csr::new(vec![0, 1, 1, 3, 4], vec![2, 0, 3, 2], None).unwrap();
        let ordering = Ordering::new(&graph, &Control::default()).unwrap();
        assert_eq!(ordering.parts().collect::<Vec<_>>(), [&[0, 3, 2][..], &[1]]);
    }
}
