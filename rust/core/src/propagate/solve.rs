//! The entry point, which validates a problem and passes it to the solver for its method.

use super::averaging::Averaging;
use super::poisson::Poisson;
use super::{Labels, Method, Operator, Options, Solution, Solver};
use crate::{Control, Error, Result};

impl Operator<'_> {
    /// Propagates `labels` over the graph.
    pub fn solve(
        &self,
        method: Method,
        labels: Labels,
        options: &Options,
        control: &Control,
    ) -> Result<Solution> {
        labels.validate(self.graph.n_nodes())?;
        method.validate(&labels)?;
        options.validate()?;
        if self.directed && options.solver == Solver::ConjugateGradients {
            let problem = "'cg' needs an undirected graph; use 'auto' or 'iterate'";
            return Err(Error::invalid("solver", problem));
        }
        control.begin("propagating", 0);
        match method {
            Method::Clamp { mu } => Averaging::clamp(self, labels, mu, options, control).solve(),
            Method::Spreading { alpha } => {
                Averaging::spreading(self, labels, alpha, options, control).solve()
            }
            Method::Poisson if self.directed => Err(Error::invalid(
                "graph",
                "must be undirected for Poisson learning",
            )),
            Method::Poisson => Poisson::new(self, labels, options, control).solve(),
        }
    }
}
