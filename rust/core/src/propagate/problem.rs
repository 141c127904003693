//! The inputs, options and result of a propagation.

use crate::simd::InstructionSet;
use crate::{Convergence, Error, Result};

/// The number of single-precision values in one cache line.
pub(super) const MAX_LANES: usize = 16;
/// Relative residuals much below this cannot be distinguished from rounding errors.
const FINEST_RESIDUAL: f64 = 2e-13;

/// The linear system to solve.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method<'a> {
    /// (L + U) F = U Y with U = diag(mu).
    Clamp {
        /// One per labelled node, in the units of the weights: infinite fixes the node, and 0
        /// leaves it unlabelled. `None` fixes them all.
        mu: Option<&'a [f64]>,
    },
    /// (I - alpha S) F = Y. A node without outgoing edges uses the largest weight as its degree.
    Spreading {
        /// The fraction of its score that a node takes from its neighbours, strictly between 0 and
        /// 1.
        alpha: f64,
    },
    /// L F = Y - mean(Y) in each component, with the weights divided by the largest.
    Poisson,
}

/// The labelled nodes and their targets.
#[derive(Debug, Clone, Copy)]
pub struct Labels<'a> {
    /// Distinct nodes.
    pub nodes: &'a [u32],
    /// One row for each of `nodes`.
    pub targets: &'a [f64],
    /// The length of a row.
    pub n_columns: usize,
    /// Whether the rows are class scores, which are never negative, rather than signed values.
    pub are_scores: bool,
}

/// The iteration to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Solver {
    /// Conjugate gradients, unless the graph is directed.
    Auto,
    /// Conjugate gradients. Small systems that are too ill-conditioned for them are solved by
    /// elimination.
    ConjugateGradients,
    /// The plain fixed-point iteration.
    Iterate,
}

/// The solver's options.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// The iteration to use.
    pub solver: Solver,
    /// The largest estimated error allowed at any node. It is relative to the sum of the node's
    /// scores, to half the range of the given values, or to the median Poisson score.
    pub tolerance: f64,
    /// The maximum number of iterations per solve. Each block of columns is a separate solve, and
    /// so are distant nodes.
    pub max_iterations: usize,
    /// The instruction set to use. All sets give identical results.
    pub simd: InstructionSet,
}

/// A value for every node and column.
#[derive(Debug, Clone, PartialEq)]
pub struct Solution {
    /// One row per node, with zeros for an unreached node. The scores of clamping and spreading sum
    /// to 1. Poisson scores are signed, and are minus infinity for a class that the component
    /// lacks.
    pub values: Vec<f64>,
    /// For clamping and spreading, the logarithm of the total weight that each node averages over.
    /// It measures how strongly the labels reach a node, even where the scores would underflow.
    pub levels: Vec<f64>,
    /// Whether a path leads from each node to a labelled one.
    pub reached: Vec<bool>,
    /// The iterations of the longest solve, and whether all met the tolerance.
    pub convergence: Convergence,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            solver: Solver::Auto,
            tolerance: 1e-6,
            max_iterations: 10_000,
            simd: InstructionSet::detect(),
        }
    }
}

impl Options {
    /// The relative residual that meets the tolerance. The error exceeds the residual by a factor
    /// that, for both solvers, grows as the number of iterations does.
    pub(super) fn residual_goal(&self, iterations: usize) -> f64 {
        (self.tolerance.min(0.1) / (1.0 + iterations as f64 / 16.0)).max(FINEST_RESIDUAL)
    }

    pub(super) fn validate(&self) -> Result<()> {
        require(
            "tol",
            self.tolerance,
            self.tolerance >= 0.0,
            "not be negative",
        )?;
        require(
            "max_iter",
            self.max_iterations,
            self.max_iterations > 0,
            "be at least 1",
        )
    }
}

impl Solution {
    pub(super) fn zeros(n_nodes: usize, n_columns: usize) -> Result<Self> {
        let values =
            (n_nodes.checked_mul(n_columns)).and_then(|count| bytemuck::try_zeroed_vec(count).ok());
        let problem = || format!("has {n_columns} columns, too many to hold for {n_nodes} nodes");
        Ok(Self {
            values: values.ok_or_else(|| Error::invalid("y", problem()))?,
            levels: Vec::new(),
            reached: vec![false; n_nodes],
            convergence: Convergence {
                iterations: 0,
                converged: true,
            },
        })
    }

    /// Records the convergence of one more solve.
    pub(super) fn record(&mut self, solve: Convergence) {
        self.convergence.iterations = self.convergence.iterations.max(solve.iterations);
        self.convergence.converged &= solve.converged;
    }
}

impl Labels<'_> {
    /// The targets of the `index`-th labelled node.
    pub(super) fn row(&self, index: usize) -> &[f64] {
        &self.targets[index * self.n_columns..][..self.n_columns]
    }

    pub(super) fn validate(&self, n_nodes: usize) -> Result<()> {
        let fits = self.nodes.len().checked_mul(self.n_columns) == Some(self.targets.len());
        require(
            "the size of targets",
            self.targets.len(),
            fits,
            "give one row per labelled node",
        )?;
        let mut seen = vec![false; n_nodes];
        for &node in self.nodes {
            let is_new =
                (seen.get_mut(node as usize)).is_some_and(|seen| !std::mem::replace(seen, true));
            require(
                "a labelled row",
                node as i32,
                is_new,
                "be a node, and be given once",
            )?;
        }
        self.targets.iter().try_for_each(|&target| {
            let is_valid = target.is_finite() && (target >= 0.0 || !self.are_scores);
            require(
                "a target",
                target,
                is_valid,
                "be finite, and not negative if it is a score",
            )
        })
    }
}

impl Method<'_> {
    pub(super) fn validate(&self, labels: &Labels) -> Result<()> {
        match *self {
            Self::Clamp { mu: Some(mu) } => {
                let fits = mu.len() == labels.nodes.len();
                require(
                    "the length of mu",
                    mu.len(),
                    fits,
                    "be the number of labelled nodes",
                )?;
                (mu.iter()).try_for_each(|&mu| require("mu", mu, mu >= 0.0, "not be negative"))
            }
            Self::Spreading { alpha } => require(
                "alpha",
                alpha,
                alpha > 0.0 && alpha < 1.0,
                "lie strictly between 0 and 1",
            ),
            _ => Ok(()),
        }
    }
}

fn require(
    name: &'static str,
    value: impl std::fmt::Display,
    holds: bool,
    rule: &str,
) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::invalid(name, format!("is {value}; it must {rule}")))
}
