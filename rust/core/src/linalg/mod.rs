//! Vector instructions and the products built on them.

mod coarsening;
mod filter;
mod iteration;
mod lanes;
mod multigrid;
mod ordering;
mod panels;
mod prefetch;
mod real;
mod recurrence;
mod row_block;
mod simd;
mod sparse;

pub use filter::chebyshev_filter;
pub use panels::{PANEL, Panels, Slab, Tile, multiply};
pub use real::{Real, load};
pub use row_block::RowBlock;
pub use simd::InstructionSet;
pub(crate) use {
    iteration::{Iterate, Iteration, Stop},
    lanes::{Lanes, add_product, each_lane, magnitude},
    ordering::Ordering,
    prefetch::prefetch,
    recurrence::Scheme,
    sparse::{ABSENT, Coupling},
};
