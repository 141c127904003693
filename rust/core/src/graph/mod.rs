//! Graphs in compressed sparse rows, and the operations that every task needs of them.

mod components;
mod csr;

pub use components::{Components, DisjointSets, components};
pub use csr::{Csr, MAX_SIZE, Row};
