//! PageRank: the stationary distribution of a random walk with teleportation.
//!
//! A sweep updates the scores in a few fixed phases, each of which sees the earlier ones (block
//! Gauss-Seidel). With one phase this is the power iteration. Teleportation distributes a fraction
//! of the current total rather than of 1. An error in the total, which would decay slowest,
//! therefore does no harm, because the scores are normalised at the end.

mod banded_edges;
mod push;
pub mod related;

use rayon::prelude::*;

use crate::graph::Csr;
use crate::{Control, Convergence, Error, Result};
use banded_edges::BandedEdges;

const PHASES: usize = 8;

/// How the scores are updated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// In phases, starting from the personalization.
    GaussSeidel,
    /// All at once, starting from uniform scores.
    Power,
}

/// The options of PageRank. Each distribution has a value for every node and sums to 1.
#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// The probability of following an edge instead of teleporting, which must be below 1.
    pub damping: f64,
    /// The teleportation distribution, which is uniform by default.
    pub personalization: Option<&'a [f64]>,
    /// Where the walk continues from a dangling node. The default is the teleportation
    /// distribution.
    pub dangling: Option<&'a [f64]>,
    /// The scores to start from.
    pub start: Option<&'a [f64]>,
    /// How the scores are updated.
    pub method: Method,
    /// The L1 error at which to stop. With 0 every iteration is run.
    pub tolerance: f64,
    /// The maximum number of sweeps.
    pub max_iterations: usize,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            damping: 0.85,
            personalization: None,
            dangling: None,
            start: None,
            method: Method::GaussSeidel,
            tolerance: 1e-8,
            max_iterations: 1000,
        }
    }
}

/// The result of [`pagerank`].
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking {
    /// One score for each node; they sum to 1.
    pub scores: Vec<f64>,
    /// How the iteration ended.
    pub convergence: Convergence,
}

/// The PageRank of every node.
pub fn pagerank(graph: &Csr, options: &Options, control: &Control) -> Result<Ranking> {
    options.validate(graph.n_nodes())?;
    let mut convergence = Convergence {
        iterations: 0,
        converged: graph.n_nodes() == 0,
    };
    control.begin("PageRank", 0);
    let links = BandedEdges::new(graph, control)?;
    let mut walk = Walk::new(&links, options, graph.n_nodes());
    let may_stop = options.tolerance > 0.0 || graph.n_nodes() == 0;
    while convergence.iterations < options.max_iterations && !(convergence.converged && may_stop) {
        convergence.converged = walk.sweep(control)? <= options.tolerance;
        convergence.iterations += 1;
        control.advance(1)?;
    }
    let (mut scores, total) = (walk.scores, walk.total);
    (scores.par_chunks_mut(links.band)).for_each(|band| band.iter_mut().for_each(|x| *x /= total));
    Ok(Ranking {
        scores,
        convergence,
    })
}

impl Options<'_> {
    fn validate(&self, n_nodes: usize) -> Result<()> {
        if !(0.0..1.0).contains(&self.damping) {
            let problem = format!("is {}; it must be at least 0 and below 1", self.damping);
            return Err(Error::invalid("damping", problem));
        }
        for (name, shares) in [
            ("personalization", self.personalization),
            ("dangling", self.dangling),
            ("start", self.start),
        ] {
            if let Some(shares) = shares.filter(|shares| shares.len() != n_nodes) {
                let problem = format!("has {} values for {n_nodes} nodes", shares.len());
                return Err(Error::invalid(name, problem));
            }
        }
        Ok(())
    }
}

/// The state of the iteration.
struct Walk<'a> {
    links: &'a BandedEdges<'a>,
    options: &'a Options<'a>,
    scores: Vec<f64>,
    total: f64,
    /// What each node contributes along its edges.
    contributions: Vec<f64>,
    /// The total score of the dangling nodes in each band.
    dangling_mass: Vec<f64>,
}

impl<'a> Walk<'a> {
    fn new(links: &'a BandedEdges, options: &'a Options, n_nodes: usize) -> Self {
        // Starting from the personalization keeps unreachable nodes at exactly 0.
        let fallback = (options.personalization).filter(|_| options.method == Method::GaussSeidel);
        let equal = || vec![1.0 / n_nodes as f64; n_nodes];
        let mut walk = Self {
            links,
            options,
            scores: (options.start.or(fallback)).map_or_else(equal, <[f64]>::to_vec),
            total: 1.0,
            contributions: vec![0.0; links.n_bands() * links.stride],
            dangling_mass: vec![0.0; links.n_bands()],
        };
        walk.publish(0, links.n_bands());
        walk
    }

    /// Updates every score once. Returns a bound on the L1 error of the normalised scores.
    fn sweep(&mut self, control: &Control) -> Result<f64> {
        let (n_bands, damping) = (self.links.n_bands(), self.options.damping);
        let per_phase = match self.options.method {
            Method::GaussSeidel => n_bands.div_ceil(PHASES),
            Method::Power => n_bands,
        };
        let (mut change, mut total) = (0.0, 0.0);
        for first in (0..n_bands).step_by(per_phase) {
            let end = n_bands.min(first + per_phase);
            for (band_change, band_total) in self.update(first, end, control)? {
                change += band_change;
                total += band_total;
            }
            self.publish(first, end);
        }
        // Another power step would move the scores by at most the change that this sweep has not
        // yet propagated, and each later step by a factor of `damping` less.
        let unseen = damping * change + (1.0 - damping) * (total - self.total).abs();
        self.total = total;
        Ok(unseen / (1.0 - damping) / total)
    }

    /// Computes the scores of the bands `first..end`. Returns each one's L1 change and total.
    fn update(&mut self, first: usize, end: usize, control: &Control) -> Result<Vec<(f64, f64)>> {
        let (links, options, damping) = (self.links, self.options, self.options.damping);
        let equal_share = 1.0 / self.scores.len() as f64;
        let share = |shares: Option<&[f64]>, node: usize| shares.map_or(equal_share, |s| s[node]);
        let dangling = options.dangling.or(options.personalization);
        let jumping = (1.0 - damping) * self.total;
        let dangling_mass = damping * self.dangling_mass.iter().sum::<f64>();
        let contributions = &self.contributions;
        let update_band = |(band, scores): (usize, &mut [f64])| {
            control.check()?;
            let (mut change, mut total) = (0.0, 0.0);
            let inflows = links.inflow(band, contributions);
            for (node, (score, inflow)) in (band * links.band..).zip(scores.iter_mut().zip(inflows))
            {
                let landing = jumping * share(options.personalization, node);
                let updated = damping * inflow + (landing + dangling_mass * share(dangling, node));
                change += (updated - *score).abs();
                total += updated;
                *score = updated;
            }
            Ok((change, total))
        };
        let scores = self.scores[first * links.band..].par_chunks_mut(links.band);
        let bands = (first..end).into_par_iter().zip(scores);
        bands.with_max_len(1).map(update_band).collect()
    }

    /// Recomputes the contributions of the bands `first..end` from their scores.
    fn publish(&mut self, first: usize, end: usize) {
        let links = self.links;
        let scores = self.scores[first * links.band..].par_chunks(links.band);
        let contributions = self.contributions[first * links.stride..].par_chunks_mut(links.stride);
        let bands = self.dangling_mass[first..end].par_iter_mut().enumerate();
        (bands.zip(scores.zip(contributions))).for_each(
            |((index, dangling_mass), (scores, contributions))| {
                *dangling_mass = links.write_contributions(first + index, scores, contributions);
            },
        );
    }
}
