//! Communities: groups of nodes with more edges among them than chance would give.

mod aggregate;
mod clumps;
mod ensemble;
mod groups;
mod louvain;
pub mod lpa;
mod modularity;
mod moving;
mod network;
mod order;
mod potts;
mod refine;
mod shortlist;
pub mod slpa;
mod tally;
#[cfg(test)]
mod tests;

pub use clumps::clumps;
pub use louvain::{Hierarchy, Method, Objective, Options, Start, maximize};
pub use modularity::modularity;
