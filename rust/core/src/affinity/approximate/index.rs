//! Neighbour search for new rows. A routing tree finds starting nodes, and a beam search on the
//! neighbour graph continues from them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::beam_search::BeamSearch;
use super::duplicates::with_duplicates;
use super::quantize::fine_codes;
use super::tree::{Node, TreeBuilder};
use crate::affinity::neighbors::check_k;
use crate::affinity::{Neighbors, Points};
use crate::graph::Csr;
use crate::linalg::Real;
use crate::{Control, Error, Result};

const LEAF_SIZE: usize = 48;
/// Starting from several leaves reaches clusters that the graph does not connect.
const LEAVES_PER_QUERY: usize = 6;
/// The beam width is `2 * k` plus this.
const SPARE_WIDTH: usize = 44;

/// A tree node: its pivot, 1 if it is a leaf, and a start and an end. These delimit its children in
/// `branches` or, for a leaf, its rows in `order`.
pub type Branch = [u32; 4];

/// A routing tree over some rows, stored in flat arrays.
#[derive(Debug, Clone, PartialEq)]
pub struct RoutingTree {
    /// The tree's nodes, starting with the root.
    pub branches: Vec<Branch>,
    /// The rows, grouped by leaf.
    pub order: Vec<u32>,
    /// The largest absolute feature value.
    pub max_abs: f64,
}

/// Builds the routing tree for an [`Index`] over `points`.
pub fn routing_tree<T: Real>(
    points: &Points<T>,
    seed: u64,
    control: &Control,
) -> Result<RoutingTree> {
    if points.is_empty() {
        return Err(Error::invalid("X", "has no rows to index"));
    }
    // Queries are routed by exact distances, so the tree uses those wherever codes are too
    // inaccurate.
    let exact_chooser = |row: u32, pivots: &[u32]| {
        let own = points.row(row as usize);
        let key = |&position: &usize| {
            points
                .squared_distance(pivots[position] as usize, own)
                .to_bits()
        };
        (0..pivots.len()).min_by_key(key).unwrap_or(0)
    };
    let builder = TreeBuilder {
        codes: &fine_codes(points, control)?,
        leaf_size: LEAF_SIZE,
        exact_chooser: Some(&exact_chooser),
        control,
    };
    let tree = builder.build_tree(seed)?;
    let mut queue: Vec<(&Node, usize)> = vec![(&tree.root, 0)];
    let mut branches = Vec::new();
    while let Some(&(node, mut start)) = queue.get(branches.len()) {
        let is_leaf = node.children.is_empty();
        let (first, count) = if is_leaf {
            (start, node.size)
        } else {
            (queue.len(), node.children.len())
        };
        branches.push([
            node.pivot,
            is_leaf.into(),
            first as u32,
            (first + count) as u32,
        ]);
        for child in &node.children {
            queue.push((child, start));
            start += child.size;
        }
    }
    Ok(RoutingTree {
        branches,
        order: tree.order,
        max_abs: points.max_abs(),
    })
}

/// The data that a search for new rows needs. It is only borrowed, so creating an index is free.
pub struct Index<'a, T> {
    /// All rows, unchanged since the routing tree was built.
    pub values: &'a [T],
    /// Their number of columns.
    pub dimension: usize,
    /// The row of each node.
    pub rows: &'a [u32],
    /// For each row, the next identical row or `u32::MAX`. It is empty if duplicates should not be
    /// returned.
    pub next_copies: &'a [u32],
    /// The neighbour graph of the nodes.
    pub links: &'a Csr,
    /// The field of the same name in the [`RoutingTree`] of the nodes.
    pub branches: &'a [Branch],
    /// The field of the same name in the [`RoutingTree`] of the nodes.
    pub order: &'a [u32],
    /// The field of the same name in the [`RoutingTree`] of the nodes.
    pub max_abs: f64,
}

impl<T: Real> Index<'_, T> {
    /// Finds the approximate `k` nearest rows to each of `queries`. The queries are independent.
    pub fn search<U: Real>(
        &self,
        queries: &Points<U>,
        k: usize,
        control: &Control,
    ) -> Result<Neighbors> {
        let n_nodes = self.rows.len();
        if !self.is_coherent() {
            return Err(Error::invalid(
                "the index",
                "has parts that do not belong together",
            ));
        }
        check_k(k, n_nodes.max(self.next_copies.len()))?;
        let points = &Points::from_validated(self.values, self.dimension, self.max_abs)
            .on_common_scale(queries)?;
        let (mut indices, mut distances) =
            (vec![0; queries.len() * k], vec![0.0; queries.len() * k]);
        control.begin("finding neighbours", queries.len());
        let searcher = || BeamSearch::new(points, Some(self.rows), self.links, 2 * k + SPARE_WIDTH);
        let lists = indices
            .par_chunks_mut(k)
            .zip(distances.par_chunks_mut(k))
            .enumerate();
        lists.try_for_each_init(searcher, |searcher, (query, (indices, distances))| {
            let target = queries.row(query);
            let starts = points.set.vectorize(
                #[inline(always)]
                || self.starts(points, target, k),
            );
            searcher.restart();
            searcher.walk(&starts, target);
            let best = searcher
                .best()
                .map(|(squared, node)| (squared, self.rows[node as usize]));
            for (slot, (squared, row)) in with_duplicates(best, self.next_copies, k)
                .into_iter()
                .enumerate()
            {
                (indices[slot], distances[slot]) = (row, points.distance(squared));
            }
            control.advance(1)
        })?;
        Ok(Neighbors {
            k,
            indices,
            distances,
        })
    }

    /// Checks that every index is in range, and that links to children and duplicates point
    /// forwards, so that every search terminates.
    fn is_coherent(&self) -> bool {
        let n_nodes = self.rows.len();
        let n_rows = self.values.len().checked_div(self.dimension).unwrap_or(0);
        let are_below = |all: &[u32], end| all.iter().max().is_some_and(|&x| (x as usize) < end);
        let is_branch = |(position, branch): (usize, &Branch)| {
            let [pivot, is_leaf, first, end] = branch.map(|field| field as usize);
            let span_fits = match is_leaf {
                1 => end <= n_nodes,
                _ => position < first && end <= self.branches.len(),
            };
            span_fits && first <= end && (position == 0 || pivot < n_nodes)
        };
        let is_copy = |(row, &next): (usize, &u32)| {
            next == u32::MAX || (row + 1..n_rows).contains(&(next as usize))
        };
        self.links.n_nodes() == n_nodes
            && self.order.len() == n_nodes
            && are_below(self.rows, n_rows)
            && are_below(self.order, n_nodes)
            && !self.branches.is_empty()
            && self.branches.iter().enumerate().all(is_branch)
            && self.next_copies.iter().enumerate().all(is_copy)
    }

    /// Returns at least `count` starting nodes, if that many exist. They come from the target's own
    /// leaf and from the leaves that it missed most narrowly.
    #[inline(always)]
    fn starts<U: Real>(&self, points: &Points<T>, target: &[U], count: usize) -> Vec<u32> {
        let (mut starts, mut gaps, mut n_leaves) = (Vec::new(), Vec::new(), 0);
        // Detours are never negative, so their bit patterns sort in the same order.
        let mut open = BinaryHeap::from([Reverse((0_u64, 0_u32))]);
        while let Some(Reverse((detour, branch))) = open.pop() {
            let [_, is_leaf, first, end] = self.branches[branch as usize];
            let span = first as usize..end as usize;
            if is_leaf == 1 {
                starts.extend(self.order[span].iter().take(LEAF_SIZE.max(count)));
                n_leaves += 1;
                if n_leaves >= LEAVES_PER_QUERY && starts.len() >= count {
                    break;
                }
                continue;
            }
            gaps.clear();
            for &[pivot, ..] in &self.branches[span] {
                let row = self.rows[pivot as usize] as usize;
                gaps.push(points.squared_distance(row, target).sqrt());
            }
            let least = gaps.iter().copied().fold(f64::INFINITY, f64::min);
            let detour_by = |gap: &f64| (f64::from_bits(detour) + (gap - least)).to_bits();
            open.extend(gaps.iter().map(detour_by).zip(first..end).map(Reverse));
        }
        starts
    }
}
