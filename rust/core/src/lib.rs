//! The kernels of Suffuse. This crate knows no Python.
//!
//! Kernels run on whichever rayon pool they are called from, and give the same bits on a pool of
//! any size. Long ones take a [`Control`], through which they report progress and are stopped.

pub mod affinity;
pub mod community;
mod control;
mod error;
pub mod graph;
pub mod linalg;
pub mod multilabel;
pub mod propagate;
pub mod rank;
pub mod rng;
pub mod trees;

pub use control::{Control, Convergence, Progress};
pub use error::{Error, Result};
