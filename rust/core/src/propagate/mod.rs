//! Propagates labels and values over a graph, by hard or soft clamping, label spreading or Poisson
//! learning.
//!
//! An [`Operator`] holds what depends only on the graph, and solves any number of problems on it.
//! Columns are solved in blocks of at most 16, so the working memory does not grow with their
//! number.

/// Calls a function that is generic over the number of lanes, with the smallest width that holds
/// `$lanes`.
macro_rules! with_lanes {
    ($lanes:expr, $receiver:ident . $function:ident ( $($argument:expr),* )) => {
        match $lanes {
            ..=4 => $receiver.$function::<4>($($argument),*),
            5..=8 => $receiver.$function::<8>($($argument),*),
            // Narrow vectors need two steps either way, and 12 lanes need a quarter less memory
            // traffic than 16.
            9..=12 if crate::simd::InstructionSet::detect().vector_bytes() < 64 => {
                $receiver.$function::<12>($($argument),*)
            }
            _ => $receiver.$function::<{ super::MAX_LANES }>($($argument),*),
        }
    };
}

mod averaging;
mod chains;
mod elimination;
mod energy;
mod equations;
mod operator;
mod poisson;
mod problem;
mod rescaling;
mod sampling;
mod solve;
mod state;
#[cfg(test)]
mod tests;
mod top_scores;
mod weak_edges;

pub use energy::energy;
pub use operator::Operator;
use problem::MAX_LANES;
pub use problem::{Labels, Method, Options, Solution, Solver};
pub use sampling::Sampling;
pub use top_scores::{KEPT, TopScores, spread_top_scores};
