//! Neighbours of new rows: a tree leads each to a few likely places, and a walk does the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::copies::with_copies;
use super::rounding::fine_codes;
use super::tree::{Node, Planter};
use super::walk::Walker;
use crate::affinity::neighbors::check_k;
use crate::affinity::{Neighbors, Points};
use crate::graph::Csr;
use crate::linalg::Real;
use crate::{Control, Error, Result};

const LEAF_SIZE: usize = 48;
/// Starts in several leaves reach clusters that the graph does not connect.
const LEAVES_PER_QUERY: usize = 6;
/// A walk keeps this many nodes beyond twice those that are wanted.
const SPARE_WIDTH: usize = 44;

/// A part of a tree: its pivot, 1 if it is a leaf, and the start and end of its children among
/// the branches or, for a leaf, of its members in the order.
pub type Branch = [u32; 4];

/// A tree over some rows, in plain arrays.
#[derive(Debug, Clone, PartialEq)]
pub struct Signposts {
    /// The root first.
    pub branches: Vec<Branch>,
    /// The rows, leaf after leaf.
    pub order: Vec<u32>,
    /// The largest magnitude of a feature.
    pub peak: f64,
}

/// The tree that an [`Index`] over `points` needs.
pub fn signposts<T: Real>(points: &Points<T>, seed: u64, control: &Control) -> Result<Signposts> {
    if points.is_empty() {
        return Err(Error::invalid("X", "has no rows to index"));
    }
    // New rows are led by direct distances, so the tree must follow those where codes fail.
    let referee = |row: u32, pivots: &[u32]| {
        let own = points.row(row as usize);
        let key = |&place: &usize| {
            points
                .squared_distance(pivots[place] as usize, own)
                .to_bits()
        };
        (0..pivots.len()).min_by_key(key).unwrap_or(0)
    };
    let planter = Planter {
        codes: &fine_codes(points, control)?,
        leaf_size: LEAF_SIZE,
        referee: Some(&referee),
        control,
    };
    let tree = planter.plant(seed)?;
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
    Ok(Signposts {
        branches,
        order: tree.order,
        peak: points.peak(),
    })
}

/// All that a search for new rows reads. It only borrows, so making one costs nothing.
pub struct Index<'a, T> {
    /// All rows, as they were when the signposts were made.
    pub values: &'a [T],
    /// Their number of columns.
    pub dimension: usize,
    /// The row of each node.
    pub rows: &'a [u32],
    /// For each row the next that equals it, or `u32::MAX`. Empty if copies are not wanted.
    pub next_copies: &'a [u32],
    /// The neighbour graph of the nodes.
    pub links: &'a Csr,
    /// As in the nodes' [`Signposts`].
    pub branches: &'a [Branch],
    /// As in the nodes' [`Signposts`].
    pub order: &'a [u32],
    /// As in the nodes' [`Signposts`].
    pub peak: f64,
}

impl<T: Real> Index<'_, T> {
    /// Nearly the `k` nearest rows to each of `queries`. No query affects another's answer.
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
        let points =
            &Points::checked_before(self.values, self.dimension, self.peak).beside(queries)?;
        let (mut indices, mut distances) =
            (vec![0; queries.len() * k], vec![0.0; queries.len() * k]);
        control.begin("finding neighbours", queries.len());
        let walker = || Walker::new(points, Some(self.rows), self.links, 2 * k + SPARE_WIDTH);
        let lists = indices
            .par_chunks_mut(k)
            .zip(distances.par_chunks_mut(k))
            .enumerate();
        lists.try_for_each_init(walker, |walker, (query, (indices, distances))| {
            let target = queries.row(query);
            let starts = points.set.vectorize(
                #[inline(always)]
                || self.starts(points, target, k),
            );
            walker.restart();
            walker.walk(&starts, target);
            let best = walker
                .best()
                .map(|(squared, node)| (squared, self.rows[node as usize]));
            for (slot, (squared, row)) in with_copies(best, self.next_copies, k)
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

    /// Whether every position is in range, and children and copies lie ahead, so that no search
    /// runs in a circle.
    fn is_coherent(&self) -> bool {
        let n_nodes = self.rows.len();
        let n_rows = self.values.len().checked_div(self.dimension).unwrap_or(0);
        let are_below = |all: &[u32], end| all.iter().max().is_some_and(|&x| (x as usize) < end);
        let is_branch = |(place, branch): (usize, &Branch)| {
            let [pivot, is_leaf, first, end] = branch.map(|field| field as usize);
            let span_fits = match is_leaf {
                1 => end <= n_nodes,
                _ => place < first && end <= self.branches.len(),
            };
            span_fits && first <= end && (place == 0 || pivot < n_nodes)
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

    /// At least `count` nodes, if there are as many: those of the target's own leaf, and of the
    /// leaves that it missed most narrowly.
    #[inline(always)]
    fn starts<U: Real>(&self, points: &Points<T>, target: &[U], count: usize) -> Vec<u32> {
        let (mut starts, mut gaps, mut n_leaves) = (Vec::new(), Vec::new(), 0);
        // Detours are never negative, so their bits order as they do.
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
