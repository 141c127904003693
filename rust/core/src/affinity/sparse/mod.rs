//! Exact searches among sparse rows, whose time and memory do not depend on the number of columns.
//!
//! An inverted index bounds the distance from a query to every row. Exact distances are computed
//! only for rows that the bounds cannot rule out, and they alone decide the result.

mod inverted;
mod rows;
mod search;

pub use inverted::InvertedIndex;
pub use rows::SparseRows;
pub use search::{bridges, epsilon_graph, exact_neighbors};
