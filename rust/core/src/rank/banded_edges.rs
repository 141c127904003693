//! A graph's edges, grouped for summing the inflow of each node.
//!
//! A transpose would cost as much as all the iterations, so edges are only bucketed into bands of
//! targets, whose sums fit in the L1 cache. The sources of a band are ordered by descending degree,
//! which packs the most frequently read ones into a few cache lines. Bands depend only on the graph
//! and one thread sums each, so the result does not depend on the number of threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::graph::{Csr, Row};
use crate::simd::prefetch;
use crate::{Control, Result};

/// A link stores its target's position within a band in this many low bits, and its source's slot
/// in the rest.
const TARGET_BITS: u32 = 14;
const MIN_BAND: usize = 1 << 8;
const WANTED_BANDS: usize = 1 << 7;
/// The number of source bands whose edges one task sorts. Their slots must fit in the high bits of
/// a link.
const BANDS_PER_PIECE: usize = 8;
/// Contributions are prefetched this many links before they are needed.
const LOOK_AHEAD: usize = 96;

/// The edges of a graph with their transition probabilities.
pub(super) struct BandedEdges<'a> {
    graph: &'a Csr,
    /// The number of nodes in a band, which is a power of two.
    pub band: usize,
    /// The number of slots per band in the array of contributions.
    pub stride: usize,
    /// For each slot, the position of its node within the band.
    order: Vec<u16>,
    /// The degree of the node in each slot.
    degrees: Vec<u32>,
    /// For each piece of sources, where its links into each band start, and where the last end.
    starts: Vec<Vec<u32>>,
    links: Vec<u32>,
    /// Empty for an unweighted graph, whose contributions are already divided by the degree.
    probabilities: Vec<f64>,
}

impl<'a> BandedEdges<'a> {
    pub fn new(graph: &'a Csr, control: &Control) -> Result<Self> {
        let (n_nodes, n_links) = (graph.n_nodes(), graph.n_entries());
        let band = (n_nodes.next_power_of_two() / WANTED_BANDS).clamp(MIN_BAND, 1 << TARGET_BITS);
        let mut this = Self {
            graph,
            band,
            // With a power of two, the frequently read first slots of all bands would share cache
            // sets.
            stride: band + band / 16 + 8,
            order: vec![0; n_nodes],
            degrees: vec![0; n_nodes],
            starts: Vec::new(),
            links: Vec::new(),
            probabilities: Vec::new(),
        };
        let bands = (this.order.par_chunks_mut(band)).zip(this.degrees.par_chunks_mut(band));
        bands.enumerate().for_each(|(index, (order, degrees))| {
            order_by_degree(graph, index * band, order);
            for (degree, &position) in degrees.iter_mut().zip(&*order) {
                *degree = graph.span(index * band + position as usize).len() as u32;
            }
        });

        let mut links = vec![0; n_links + LOOK_AHEAD];
        let mut probabilities = vec![0.0; graph.weights().map_or(0, <[f64]>::len)];
        let (mut links_left, mut probabilities_left) = (&mut links[..], &mut probabilities[..]);
        let piece = band * BANDS_PER_PIECE;
        let pieces = (0..n_nodes).step_by(piece).map(|first| {
            let sources = first..n_nodes.min(first + piece);
            let count = (graph.offsets()[sources.end] - graph.offsets()[first]) as usize;
            let links = links_left.split_off_mut(..count).unwrap_or_default();
            let probabilities = probabilities_left
                .split_off_mut(..count)
                .unwrap_or_default();
            (sources, links, probabilities)
        });
        this.starts = (pieces.collect::<Vec<_>>().into_par_iter().with_max_len(1))
            .map(|(sources, links, probabilities)| {
                this.sort_piece(sources, links, probabilities, control)
            })
            .collect::<Result<_>>()?;
        (this.links, this.probabilities) = (links, probabilities);
        Ok(this)
    }

    /// The number of bands.
    pub fn n_bands(&self) -> usize {
        self.graph.n_nodes().div_ceil(self.band)
    }

    /// Writes what each node of a band contributes along its edges. Returns the total score of its
    /// dangling nodes.
    pub fn write_contributions(
        &self,
        band: usize,
        scores: &[f64],
        contributions: &mut [f64],
    ) -> f64 {
        let first = band * self.band;
        let mut dangling_mass = 0.0;
        let slots = self.order[first..][..scores.len()]
            .iter()
            .zip(&self.degrees[first..]);
        for (contribution, (&position, &degree)) in contributions.iter_mut().zip(slots) {
            let score = scores[position as usize];
            match degree {
                0 => dangling_mass += score,
                degree if self.probabilities.is_empty() => {
                    *contribution = score / f64::from(degree)
                }
                _ => *contribution = score,
            }
        }
        dangling_mass
    }

    /// Sums the inflow of each node of a band, given the contributions of all bands.
    pub fn inflow(&self, band: usize, contributions: &[f64]) -> Vec<f64> {
        assert_eq!(contributions.len(), self.n_bands() * self.stride);
        let mut sums = vec![0.0; self.band];
        let pieces = contributions.chunks(self.stride * BANDS_PER_PIECE);
        for (contributions, starts) in pieces.zip(&self.starts) {
            let span = starts[band] as usize..starts[band + 1] as usize;
            let mut add = |link: u32, probability: f64| {
                let (slot, position) = (link >> TARGET_BITS, link % (1 << TARGET_BITS));
                // SAFETY: `sort_piece` gave the link a position within a band and a slot within its
                // piece, and the assertion above shows that `contributions` is that whole piece.
                unsafe {
                    *sums.get_unchecked_mut(position as usize) +=
                        probability * contributions.get_unchecked(slot as usize);
                }
            };
            let fetch = |later: u32| prefetch(contributions, (later >> TARGET_BITS) as usize);
            let later = &self.links[span.start + LOOK_AHEAD..span.end + LOOK_AHEAD];
            let links = self.links[span.clone()].iter().zip(later);
            if self.probabilities.is_empty() {
                for (&link, &later) in links {
                    fetch(later);
                    add(link, 1.0);
                }
            } else {
                for ((&link, &later), &probability) in links.zip(&self.probabilities[span]) {
                    fetch(later);
                    add(link, probability);
                }
            }
        }
        sums
    }

    /// Sorts the edges of one piece by the band of their target. Returns where each band starts.
    fn sort_piece(
        &self,
        sources: Range<usize>,
        links: &mut [u32],
        probabilities: &mut [f64],
        control: &Control,
    ) -> Result<Vec<u32>> {
        let (shift, mask) = (self.band.ilog2(), self.band as u32 - 1);
        let offset = self.graph.offsets()[sources.start];
        let mut next = vec![0; self.n_bands() + 1];
        for &target in &self.graph.targets()[offset as usize..][..links.len()] {
            next[(target >> shift) as usize] += 1;
        }
        let mut start = 0;
        for count in &mut next {
            start += std::mem::replace(count, start);
        }
        let starts = next.iter().map(|start| offset + start).collect();

        for (index, order) in self.order[sources.clone()].chunks(self.band).enumerate() {
            control.check()?;
            let first = sources.start + index * self.band;
            for (slot, &position) in (index * self.stride..).zip(order) {
                let row = self.graph.row(first + position as usize);
                let mut put = |target: u32| {
                    let next = &mut next[(target >> shift) as usize];
                    let at = *next as usize;
                    *next += 1;
                    links[at] = (slot as u32) << TARGET_BITS | target & mask;
                    at
                };
                if row.weights.is_some() {
                    for_each_probability(row, |target, probability| {
                        probabilities[put(target)] = probability
                    });
                } else {
                    row.targets.iter().for_each(|&target| _ = put(target));
                }
            }
        }
        Ok(starts)
    }
}

/// Visits each edge of a row with its transition probability. Dividing by the row's largest weight
/// first prevents overflow.
fn for_each_probability(row: Row<'_>, mut visit: impl FnMut(u32, f64)) {
    let weights = row.weights.unwrap_or_default();
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let per_total = 1.0 / weights.iter().map(|weight| weight / largest).sum::<f64>();
    for (&target, weight) in row.targets.iter().zip(weights) {
        visit(target, weight / largest * per_total);
    }
}

/// A counting sort of the band that starts at `first`. Degrees within a factor of 2 tie.
fn order_by_degree(graph: &Csr, first: usize, order: &mut [u16]) {
    let class =
        |position: usize| (graph.span(first + position).len() as u32).leading_zeros() as usize;
    let mut next = [0; u32::BITS as usize + 1];
    (0..order.len()).for_each(|position| next[class(position)] += 1);
    let mut start = 0;
    for count in &mut next {
        start += std::mem::replace(count, start);
    }
    for position in 0..order.len() {
        order[next[class(position)]] = position as u16;
        next[class(position)] += 1;
    }
}
