//! Labels and values that flow over a graph: the hard and soft clamp, label spreading and Poisson
//! learning.
//!
//! An [`Operator`] holds what depends on the graph alone, and solves any number of problems on it.
//! Columns are solved in blocks of at most 16, so memory does not grow with their number.

/// Calls a function that is generic over a number of lanes with the fewest that hold `$lanes`.
macro_rules! with_lanes {
    ($lanes:expr, $receiver:ident . $function:ident ( $($argument:expr),* )) => {
        match $lanes {
            ..=4 => $receiver.$function::<4>($($argument),*),
            5..=8 => $receiver.$function::<8>($($argument),*),
            // Narrow vectors need two steps either way, and these rows move a quarter less memory.
            9..=12 if crate::linalg::InstructionSet::detect().vector_bytes() < 64 => {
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
mod few_scores;
mod field;
mod operator;
mod poisson;
mod problem;
mod rounds;
mod sampling;
#[cfg(test)]
mod tests;
mod weak_ties;

pub use energy::energy;
pub use few_scores::{FewScores, KEPT, spread_few};
pub use operator::Operator;
pub use problem::{Labels, Method, Options, Solution, Solver};
pub use sampling::Sampling;

/// One cache line of single-precision numbers.
const MAX_LANES: usize = 16;
