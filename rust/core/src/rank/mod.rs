//! PageRank: the share of its time that a random walker spends on each node.
//!
//! A sweep renews the scores in a few fixed phases, each of which sees the phases before it
//! (block Gauss-Seidel); with one phase it is the power iteration. Jumps carry a share of the
//! current total rather than of 1, so that an error in the total, which would fade slowest, is no
//! error at all: the scores are divided by it at the end.

mod links;
mod push;
pub mod related;

use rayon::prelude::*;

use crate::graph::Csr;
use crate::{Control, Convergence, Error, Result};
use links::Links;

const PHASES: usize = 8;

/// How the scores are renewed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// In phases, from the personalization.
    GaussSeidel,
    /// All at once, from equal scores.
    Power,
}

/// The walk, and when to stop. Each distribution has a share for every node and sums to 1.
#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// The chance of following an edge rather than jumping, below 1.
    pub damping: f64,
    /// Where jumps land; by default anywhere.
    pub personalization: Option<&'a [f64]>,
    /// Where a walker goes from a dead end; by default where jumps land.
    pub dangling: Option<&'a [f64]>,
    /// The scores to start from.
    pub start: Option<&'a [f64]>,
    /// How the scores are renewed.
    pub method: Method,
    /// The L1 error at which to stop. With 0 every iteration is run.
    pub tolerance: f64,
    /// The most sweeps.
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
    let links = Links::new(graph, control)?;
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

/// The scores, and what follows from them.
struct Walk<'a> {
    links: &'a Links<'a>,
    options: &'a Options<'a>,
    scores: Vec<f64>,
    total: f64,
    /// What each node offers its links.
    offers: Vec<f64>,
    /// The score on the dead ends of each band.
    stranded: Vec<f64>,
}

impl<'a> Walk<'a> {
    fn new(links: &'a Links, options: &'a Options, n_nodes: usize) -> Self {
        // From the personalization, the nodes that it cannot reach stay at exactly 0.
        let fallback = (options.personalization).filter(|_| options.method == Method::GaussSeidel);
        let equal = || vec![1.0 / n_nodes as f64; n_nodes];
        let mut walk = Self {
            links,
            options,
            scores: (options.start.or(fallback)).map_or_else(equal, <[f64]>::to_vec),
            total: 1.0,
            offers: vec![0.0; links.n_bands() * links.stride],
            stranded: vec![0.0; links.n_bands()],
        };
        walk.publish(0, links.n_bands());
        walk
    }

    /// Renews every score once. Returns a bound on the L1 error of the scores over their total.
    fn sweep(&mut self, control: &Control) -> Result<f64> {
        let (n_bands, damping) = (self.links.n_bands(), self.options.damping);
        let per_phase = match self.options.method {
            Method::GaussSeidel => n_bands.div_ceil(PHASES),
            Method::Power => n_bands,
        };
        let (mut change, mut total) = (0.0, 0.0);
        for first in (0..n_bands).step_by(per_phase) {
            let end = n_bands.min(first + per_phase);
            for (band_change, band_total) in self.renew(first, end, control)? {
                change += band_change;
                total += band_total;
            }
            self.publish(first, end);
        }
        // A further power step would move the scores by no more than what this sweep saw too
        // late, and each step after it by `damping` times less.
        let unseen = damping * change + (1.0 - damping) * (total - self.total).abs();
        self.total = total;
        Ok(unseen / (1.0 - damping) / total)
    }

    /// Computes the scores of the bands `first..end`. Returns each one's L1 change and total.
    fn renew(&mut self, first: usize, end: usize, control: &Control) -> Result<Vec<(f64, f64)>> {
        let (links, options, damping) = (self.links, self.options, self.options.damping);
        let equal_share = 1.0 / self.scores.len() as f64;
        let share = |shares: Option<&[f64]>, node: usize| shares.map_or(equal_share, |s| s[node]);
        let dangling = options.dangling.or(options.personalization);
        let jumping = (1.0 - damping) * self.total;
        let stranded = damping * self.stranded.iter().sum::<f64>();
        let offers = &self.offers;
        let renew_band = |(band, scores): (usize, &mut [f64])| {
            control.check()?;
            let (mut change, mut total) = (0.0, 0.0);
            let inflows = links.inflow(band, offers);
            for (node, (score, inflow)) in (band * links.band..).zip(scores.iter_mut().zip(inflows))
            {
                let landing = jumping * share(options.personalization, node);
                let renewed = damping * inflow + (landing + stranded * share(dangling, node));
                change += (renewed - *score).abs();
                total += renewed;
                *score = renewed;
            }
            Ok((change, total))
        };
        let scores = self.scores[first * links.band..].par_chunks_mut(links.band);
        let bands = (first..end).into_par_iter().zip(scores);
        bands.with_max_len(1).map(renew_band).collect()
    }

    /// Lets the other nodes see the scores of the bands `first..end`.
    fn publish(&mut self, first: usize, end: usize) {
        let links = self.links;
        let scores = self.scores[first * links.band..].par_chunks(links.band);
        let offers = self.offers[first * links.stride..].par_chunks_mut(links.stride);
        let bands = self.stranded[first..end].par_iter_mut().enumerate();
        (bands.zip(scores.zip(offers))).for_each(|((index, stranded), (scores, offers))| {
            *stranded = links.offer(first + index, scores, offers);
        });
    }
}
