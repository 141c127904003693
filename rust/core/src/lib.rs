//! The kernels of Suffuse. This crate does not depend on Python.
//!
//! Kernels run on whichever rayon pool calls them, and give bit-identical results on a pool of any
//! size. Long-running kernels take a [`Control`], through which they report progress and can be
//! cancelled.

pub mod affinity;
pub mod cluster;
pub mod community;
mod control;
mod error;
pub mod graph;
pub mod linalg;
pub mod multilabel;
pub mod propagate;
pub mod rank;
pub mod rng;
pub mod simd;
pub mod text;
pub mod trees;

pub use control::{Control, Convergence, Progress};
pub use error::{Error, Result};
