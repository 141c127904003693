//! Vector instructions and the products built on them.

mod simd;

pub use simd::InstructionSet;
