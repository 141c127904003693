//! A graph's edges, grouped for the step that sums what flows into each node.
//!
//! A transpose would cost as much as all the iterations, so edges are only dealt into bands of
//! targets, whose sums fit the first cache. The sources of a band are ordered by falling degree,
//! which packs the few that most edges read into a few cache lines. Bands depend on the graph
//! alone, and one thread sums each, so the number of threads changes no bit.

use std::ops::Range;

use rayon::prelude::*;

use crate::graph::{Csr, Row};
use crate::linalg::prefetch;
use crate::{Control, Result};

/// A link holds its target's place in a band in this many low bits, and its source's slot above.
const TARGET_BITS: u32 = 14;
const MIN_BAND: usize = 1 << 8;
const WANTED_BANDS: usize = 1 << 7;
/// The bands of sources whose edges one task deals. Their slots must fit the rest of a link.
const BANDS_PER_PIECE: usize = 8;
/// The links by which the fetching of offers runs ahead of their use.
const LOOK_AHEAD: usize = 96;

/// The edges of a graph, each with the chance that a walker at its source takes it.
pub(super) struct Links<'a> {
    graph: &'a Csr,
    /// The nodes in a band, a power of two.
    pub band: usize,
    /// The slots that a band has among the offers.
    pub stride: usize,
    /// The nodes of each band, by their place in it, in the order of their slots.
    order: Vec<u16>,
    /// The degree of the node in each slot.
    degrees: Vec<u32>,
    /// For each piece of sources, where its links into each band start, and where the last end.
    starts: Vec<Vec<u32>>,
    links: Vec<u32>,
    /// Empty without weights: an offer is then divided by the degree already.
    chances: Vec<f64>,
}

impl<'a> Links<'a> {
    pub fn new(graph: &'a Csr, control: &Control) -> Result<Self> {
        let (n_nodes, n_links) = (graph.n_nodes(), graph.n_entries());
        let band = (n_nodes.next_power_of_two() / WANTED_BANDS).clamp(MIN_BAND, 1 << TARGET_BITS);
        let mut this = Self {
            graph,
            band,
            // With a power of two, the busy first slots of all bands would share cache sets.
            stride: band + band / 16 + 8,
            order: vec![0; n_nodes],
            degrees: vec![0; n_nodes],
            starts: Vec::new(),
            links: Vec::new(),
            chances: Vec::new(),
        };
        let bands = (this.order.par_chunks_mut(band)).zip(this.degrees.par_chunks_mut(band));
        bands.enumerate().for_each(|(index, (order, degrees))| {
            order_by_degree(graph, index * band, order);
            for (degree, &place) in degrees.iter_mut().zip(&*order) {
                *degree = graph.span(index * band + place as usize).len() as u32;
            }
        });

        let mut links = vec![0; n_links + LOOK_AHEAD];
        let mut chances = vec![0.0; graph.weights().map_or(0, <[f64]>::len)];
        let (mut links_left, mut chances_left) = (&mut links[..], &mut chances[..]);
        let piece = band * BANDS_PER_PIECE;
        let pieces = (0..n_nodes).step_by(piece).map(|first| {
            let sources = first..n_nodes.min(first + piece);
            let count = (graph.offsets()[sources.end] - graph.offsets()[first]) as usize;
            let links = links_left.split_off_mut(..count).unwrap_or_default();
            let chances = chances_left.split_off_mut(..count).unwrap_or_default();
            (sources, links, chances)
        });
        this.starts = (pieces.collect::<Vec<_>>().into_par_iter().with_max_len(1))
            .map(|(sources, links, chances)| this.deal(sources, links, chances, control))
            .collect::<Result<_>>()?;
        (this.links, this.chances) = (links, chances);
        Ok(this)
    }

    /// The number of bands.
    pub fn n_bands(&self) -> usize {
        self.graph.n_nodes().div_ceil(self.band)
    }

    /// Writes what the nodes of a band offer their links. Returns the score on its dead ends.
    pub fn offer(&self, band: usize, scores: &[f64], offers: &mut [f64]) -> f64 {
        let first = band * self.band;
        let mut stranded = 0.0;
        let slots = self.order[first..][..scores.len()]
            .iter()
            .zip(&self.degrees[first..]);
        for (offer, (&place, &degree)) in offers.iter_mut().zip(slots) {
            let score = scores[place as usize];
            match degree {
                0 => stranded += score,
                degree if self.chances.is_empty() => *offer = score / f64::from(degree),
                _ => *offer = score,
            }
        }
        stranded
    }

    /// What flows into each node of a band, given the offers of all bands.
    pub fn inflow(&self, band: usize, offers: &[f64]) -> Vec<f64> {
        assert_eq!(offers.len(), self.n_bands() * self.stride);
        let mut sums = vec![0.0; self.band];
        let pieces = offers.chunks(self.stride * BANDS_PER_PIECE);
        for (offers, starts) in pieces.zip(&self.starts) {
            let span = starts[band] as usize..starts[band + 1] as usize;
            let mut add = |link: u32, chance: f64| {
                let (slot, place) = (link >> TARGET_BITS, link % (1 << TARGET_BITS));
                // SAFETY: `deal` gave the link a place within a band and a slot within its piece,
                // and the assertion above shows that `offers` is that whole piece.
                unsafe {
                    *sums.get_unchecked_mut(place as usize) +=
                        chance * offers.get_unchecked(slot as usize);
                }
            };
            let fetch = |later: u32| prefetch(offers, (later >> TARGET_BITS) as usize);
            let later = &self.links[span.start + LOOK_AHEAD..span.end + LOOK_AHEAD];
            let links = self.links[span.clone()].iter().zip(later);
            if self.chances.is_empty() {
                for (&link, &later) in links {
                    fetch(later);
                    add(link, 1.0);
                }
            } else {
                for ((&link, &later), &chance) in links.zip(&self.chances[span]) {
                    fetch(later);
                    add(link, chance);
                }
            }
        }
        sums
    }

    /// Sorts the edges of one piece by the band of their target. Returns where each band starts.
    fn deal(
        &self,
        sources: Range<usize>,
        links: &mut [u32],
        chances: &mut [f64],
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
            for (slot, &place) in (index * self.stride..).zip(order) {
                let row = self.graph.row(first + place as usize);
                let mut put = |target: u32| {
                    let next = &mut next[(target >> shift) as usize];
                    let at = *next as usize;
                    *next += 1;
                    links[at] = (slot as u32) << TARGET_BITS | target & mask;
                    at
                };
                if row.weights.is_some() {
                    for_each_chance(row, |target, chance| chances[put(target)] = chance);
                } else {
                    row.targets.iter().for_each(|&target| _ = put(target));
                }
            }
        }
        Ok(starts)
    }
}

/// Each weight's share of its row. The row's own largest is the unit, so no sum overflows.
fn for_each_chance(row: Row<'_>, mut visit: impl FnMut(u32, f64)) {
    let weights = row.weights.unwrap_or_default();
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let per_total = 1.0 / weights.iter().map(|weight| weight / largest).sum::<f64>();
    for (&target, weight) in row.targets.iter().zip(weights) {
        visit(target, weight / largest * per_total);
    }
}

/// A counting sort of the band that starts at `first`. Degrees within a factor of 2 tie.
fn order_by_degree(graph: &Csr, first: usize, order: &mut [u16]) {
    let class = |place: usize| (graph.span(first + place).len() as u32).leading_zeros() as usize;
    let mut next = [0; u32::BITS as usize + 1];
    (0..order.len()).for_each(|place| next[class(place)] += 1);
    let mut start = 0;
    for count in &mut next {
        start += std::mem::replace(count, start);
    }
    for place in 0..order.len() {
        order[next[class(place)]] = place as u16;
        next[class(place)] += 1;
    }
}
