//! Dense and sparse matrix products, and iterative linear solvers.

mod coarsening;
mod filter;
mod iteration;
mod lanes;
mod multigrid;
mod panels;
mod real;
mod recurrence;
mod row_block;
mod sparse;
mod sparse_product;

pub use filter::chebyshev_filter;
pub use panels::{PANEL, PanelColumn, Panels, Tile, multiply};
pub use real::{Real, load};
pub use row_block::RowBlock;
pub use sparse_product::sparse_product;
pub(crate) use {
    iteration::{Iterate, Iteration, Stop},
    lanes::{Lanes, add_product, each_lane, magnitude},
    recurrence::Scheme,
    sparse::{ABSENT, SparseMatrix},
};
