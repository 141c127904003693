//! Forests and boosting, from one kind of tree: least squares with several outputs.
//!
//! On one-hot targets that is the Gini rule, so classes, tags and values share it. Labels are few
//! and are fitted many times over, so the kernel is made for small nodes, where libraries for large
//! data spend their time on setting up.

mod bins;
mod boosting;
mod ensemble;
mod forest;
mod grow;
#[cfg(test)]
mod tests;

pub use boosting::{Boosting, Loss, boost};
pub use ensemble::{Trees, TreesView};
pub use forest::{Forest, forest};

use crate::{Error, Result};

/// Rows with their targets, both in row-major order.
#[derive(Debug, Clone, Copy)]
pub struct Examples<'a> {
    /// The features of each row.
    pub features: &'a [f32],
    /// The outputs of each row.
    pub targets: &'a [f32],
    /// The number of outputs.
    pub n_outputs: usize,
    /// For each feature, how likely a split is to try it. Only the ratios matter.
    pub chances: &'a [f64],
}

impl Examples<'_> {
    fn n_rows(&self) -> usize {
        self.targets.len() / self.n_outputs
    }

    fn validate(&self) -> Result<()> {
        let is_matrix = self.n_outputs > 0 && self.targets.len().is_multiple_of(self.n_outputs);
        if !is_matrix || self.targets.is_empty() || self.chances.is_empty() {
            return Err(Error::invalid("trees", "need rows, features and targets"));
        }
        if self.features.len() != self.n_rows() * self.chances.len() {
            return Err(Error::invalid(
                "features",
                "must have a row for each target",
            ));
        }
        if !self
            .features
            .iter()
            .chain(self.targets)
            .all(|value| value.is_finite())
        {
            return Err(Error::invalid("features and targets", "must be finite"));
        }
        if !self
            .chances
            .iter()
            .all(|&chance| chance > 0.0 && chance < 1e100)
        {
            return Err(Error::invalid("chances", "must be above 0"));
        }
        Ok(())
    }
}

/// Trees, and how much each feature's splits lowered the squared error.
#[derive(Debug, Clone, PartialEq)]
pub struct Fitted {
    /// The sum of their leaves is the prediction.
    pub trees: Trees,
    /// One for each feature.
    pub gains: Vec<f64>,
}
