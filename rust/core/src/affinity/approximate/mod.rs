//! Approximate nearest neighbours by NN-descent (Dong, Charikar and Li, 2011) on quantised rows.
//!
//! The resulting lists are re-ranked by exact distances. A rough search re-ranks only where the
//! quantisation error matters.

mod beam_search;
mod bridges;
mod codes;
mod descent;
mod duplicates;
mod entry;
mod index;
mod lists;
mod local_join;
mod products;
mod quantize;
mod recall;
mod repair;
mod search;
#[cfg(test)]
mod tests;
mod tree;

pub use bridges::approximate_bridges;
pub use descent::SearchOptions;
pub use index::{Branch, Index, RoutingTree, routing_tree};
pub use search::{Approximation, approximate_neighbors};
