//! Graphs in compressed sparse rows, and the operations that every task needs of them.

mod components;
mod csr;
mod edges;
mod hops;
mod sort;
mod symmetry;

pub use components::{Components, DisjointSets, components};
pub use csr::{Csr, MAX_SIZE, Row};
pub use edges::{Edges, from_edges, from_rows};
pub use hops::median_hops;
pub use symmetry::{symmetrize, transpose, undirected_form};

#[cfg(test)]
mod tests;
