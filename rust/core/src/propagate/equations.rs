//! The linear system that every method solves: t_i^2 x_i = gain * sum_{j != i} w_ij x_j + source_i.
//!
//! For an undirected graph the unknowns are t_i x_i, which makes the matrix symmetric with a unit
//! diagonal. This is Jacobi preconditioning at no cost per step.

use super::{Operator, Options, Solver};
use crate::linalg::{ABSENT, Iteration, Scheme, SparseMatrix};
use crate::{Control, Result};

/// The left-hand side of a method's equations, and how to solve them.
pub struct Equations<'a> {
    pub operator: &'a Operator<'a>,
    pub options: &'a Options,
    pub control: &'a Control<'a>,
    /// 1 / t_i.
    pub inverse_pivots: Vec<f64>,
    pub gain: f64,
}

impl<'a> Equations<'a> {
    /// The equations of the Laplacian, in which t_i^2 is the degree.
    pub fn laplacian(operator: &'a Operator, options: &'a Options, control: &'a Control) -> Self {
        Self {
            operator,
            options,
            control,
            inverse_pivots: operator
                .roots
                .iter()
                .map(|[root, _]| root.recip())
                .collect(),
            gain: 1.0,
        }
    }

    /// The factor that converts a node's scaled unknown back to x_i.
    pub fn unit(&self, node: usize) -> f64 {
        if self.operator.directed {
            1.0
        } else {
            self.inverse_pivots[node]
        }
    }

    /// The logarithm of the factor by which a node's equation is multiplied in the scaled system.
    pub fn log_row_scale(&self, node: usize) -> f64 {
        self.inverse_pivots[node].ln() * if self.operator.directed { 2.0 } else { 1.0 }
    }

    /// The scaled matrix among `nodes`. `slots` is scratch space, [`ABSENT`] for every node.
    pub fn coupling(&self, nodes: &[u32], slots: &mut [u32]) -> Result<SparseMatrix> {
        self.scaled(nodes, slots, self.operator.directed)
    }

    /// The random-walk transition matrix among `nodes`, whose unknowns are x itself.
    pub fn transitions(&self, nodes: &[u32], slots: &mut [u32]) -> Result<SparseMatrix> {
        self.scaled(nodes, slots, true)
    }

    /// Whether conjugate gradients are used.
    pub fn is_conjugate(&self) -> bool {
        !self.operator.directed && self.options.solver != Solver::Iterate
    }

    /// Sets up the solver for the `coupling` among `nodes`. `step` is the step size of the
    /// fixed-point iteration.
    pub fn iteration<'c>(
        &self,
        nodes: &[u32],
        coupling: &'c SparseMatrix,
        step: f64,
    ) -> Iteration<'c> {
        let root = |&node: &u32| (self.unit(node as usize) * self.operator.unit_root).recip();
        Iteration {
            coupling,
            roots: nodes.iter().map(root).collect(),
            scheme: if self.is_conjugate() {
                Scheme::Conjugate
            } else {
                Scheme::Plain { step }
            },
            max_iterations: self.options.max_iterations,
            simd: self.options.simd,
        }
    }

    fn scaled(&self, nodes: &[u32], slots: &mut [u32], by_rows: bool) -> Result<SparseMatrix> {
        for (slot, &node) in nodes.iter().enumerate() {
            slots[node as usize] = slot as u32;
        }
        let scales = &self.inverse_pivots;
        let value = |from: usize, to: usize, weight: f64| {
            weight * scales[from] * scales[if by_rows { from } else { to }] * self.gain
        };
        let coupling =
            SparseMatrix::induced(self.operator.graph, nodes, slots, value, self.control);
        nodes.iter().for_each(|&node| slots[node as usize] = ABSENT);
        coupling
    }
}
