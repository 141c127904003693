//! Graphs in compressed sparse rows, and the operations that every task needs of them.

mod buckets;
mod components;
mod csr;
mod edges;
mod groups;
mod hops;
mod ordering;
mod rows;
mod sort;
mod symmetry;

pub(crate) use buckets::Buckets;
pub use components::{Components, DisjointSets, components};
pub use csr::{Csr, MAX_SIZE, Row};
pub use edges::{Edges, from_edges, from_rows};
pub use groups::{neighbor_means, quotient, relative_degrees};
pub use hops::median_hops;
pub(crate) use ordering::Ordering;
pub(crate) use rows::from_rows_of;
pub use symmetry::{symmetrize, transpose, undirected_form};

#[cfg(test)]
mod tests;
