//! Graphs from features: kernels, neighbours and the graphs built on them.

pub mod approximate;
mod bridges;
mod dense;
mod duplicates;
mod epsilon;
mod exact;
mod exponential;
mod frame;
mod grid;
mod knn_graph;
mod neighbors;
mod points;
pub mod sparse;
#[cfg(test)]
mod testing;

pub use bridges::bridges;
pub use dense::{Kernel, dense_affinity};
pub use duplicates::first_duplicates;
pub use epsilon::epsilon_graph;
pub use exact::exact_neighbors;
pub use exponential::exponential_affinity;
pub use grid::{Grid, grid_graph};
pub use knn_graph::{GraphOptions, knn_graph, neighbor_weights};
pub use neighbors::Neighbors;
pub use points::Points;
