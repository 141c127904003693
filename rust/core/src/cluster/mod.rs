//! The inner loops of affinity propagation and of k-means.

mod k_means;
mod messages;

pub use k_means::{Starts, k_means};
pub use messages::{Messages, Similarities};
