//! Connected components by union-find. Directions are ignored.

use super::Csr;

/// A partition of the nodes, numbered in the order of each part's lowest node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Components {
    /// Each node's component.
    pub labels: Vec<u32>,
    /// The number of components.
    pub count: usize,
}

/// The connected components of `graph`; the weak ones if it is directed.
pub fn components(graph: &Csr) -> Components {
    let mut sets = DisjointSets::new(graph.n_nodes());
    for node in 0..graph.n_nodes() {
        for &target in graph.row(node).targets {
            sets.join(node, target as usize);
        }
    }
    sets.components()
}

/// A union-find structure, in which each set is represented by its lowest member.
#[derive(Debug, Clone)]
pub struct DisjointSets {
    parents: Vec<u32>,
}

impl DisjointSets {
    /// One set for each of `0..count`.
    pub fn new(count: usize) -> Self {
        let parents = (0..count as u32).collect();
        Self { parents }
    }

    /// The lowest member of the set that holds `item`.
    #[inline]
    pub fn find(&mut self, mut item: usize) -> usize {
        while self.parents[item] as usize != item {
            self.parents[item] = self.parents[self.parents[item] as usize];
            item = self.parents[item] as usize;
        }
        item
    }

    /// Merges the sets of two items, and returns whether they were different.
    #[inline]
    pub fn join(&mut self, first: usize, second: usize) -> bool {
        if self.parents[first] == self.parents[second] {
            return false;
        }
        let (first, second) = (self.find(first), self.find(second));
        self.parents[first.max(second)] = first.min(second) as u32;
        first != second
    }

    /// The current sets as a partition.
    pub fn components(&self) -> Components {
        let mut labels: Vec<u32> = Vec::with_capacity(self.parents.len());
        let mut count = 0;
        for &parent in &self.parents {
            // A parent never comes after its child, so only a root finds no label.
            let label = labels.get(parent as usize).copied();
            labels.push(label.unwrap_or(count as u32));
            count += usize::from(label.is_none());
        }
        Components { labels, count }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_ignore_direction_and_keep_isolated_nodes() {
        let graph = Csr::new(vec![0, 0, 0, 1, 2, 2], vec![4, 0], None).unwrap();
        let found = components(&graph);
        assert_eq!((found.labels, found.count), (vec![0, 1, 2, 0, 2], 3));
    }
}
