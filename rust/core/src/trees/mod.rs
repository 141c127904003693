//! Random forests and gradient boosting, both built on multi-output least-squares trees.
//!
//! On one-hot targets, least squares is the Gini criterion, so classes, tags and values share one
//! implementation. Training sets are small and are fitted many times, so the kernel is optimised
//! for small nodes, where libraries for large data spend most of their time on setup.

mod bins;
mod boosting;
mod ensemble;
mod forest;
mod grow;
#[cfg(test)]
mod tests;
mod training_set;

pub use boosting::{BoostingOptions, Loss, boost};
pub use ensemble::{Fitted, Trees, TreesView};
pub use forest::{ForestOptions, forest};
pub use training_set::TrainingSet;
