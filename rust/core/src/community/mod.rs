//! Communities: groups of nodes with more edges among them than chance would give.

mod accumulator;
mod aggregate;
mod candidates;
mod ensemble;
mod groups;
mod louvain;
pub mod lpa;
mod maximize;
mod modularity;
mod moving;
mod network;
mod options;
mod order;
mod potts;
mod refine;
pub mod slpa;
mod small_clusters;
#[cfg(test)]
mod tests;

pub use maximize::{Hierarchy, maximize};
pub use modularity::modularity;
pub use options::{Method, Objective, Options, Start};
pub use small_clusters::small_clusters;
