//! The validated training data.

use crate::{Error, Result};

/// Rows with their targets, both in row-major order.
#[derive(Debug, Clone, Copy)]
pub struct TrainingSet<'a> {
    /// The features of each row.
    pub features: &'a [f32],
    /// The outputs of each row.
    pub targets: &'a [f32],
    /// The number of outputs.
    pub n_outputs: usize,
    /// The relative probability that a split considers each feature.
    pub feature_weights: &'a [f64],
}

impl TrainingSet<'_> {
    pub(super) fn n_rows(&self) -> usize {
        self.targets.len() / self.n_outputs
    }

    pub(super) fn validate(&self) -> Result<()> {
        let is_matrix = self.n_outputs > 0 && self.targets.len().is_multiple_of(self.n_outputs);
        if !is_matrix || self.targets.is_empty() || self.feature_weights.is_empty() {
            return Err(Error::invalid("trees", "need rows, features and targets"));
        }
        if self.features.len() != self.n_rows() * self.feature_weights.len() {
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
            .feature_weights
            .iter()
            .all(|&feature_weight| feature_weight > 0.0 && feature_weight < 1e100)
        {
            return Err(Error::invalid("feature_weights", "must be above 0"));
        }
        Ok(())
    }
}
