//! Vector instructions and the products built on them.

mod iteration;
mod lanes;
mod ordering;
mod recurrence;
mod simd;
mod sparse;

pub use simd::InstructionSet;
pub(crate) use {
    iteration::{Iterate, Iteration, Stop},
    lanes::{Lanes, add_product, magnitude},
    ordering::Ordering,
    recurrence::Scheme,
    sparse::{ABSENT, Coupling},
};
