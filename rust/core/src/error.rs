//! The one error type of every kernel.

use std::fmt::Display;

/// The reason why a kernel failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// An argument is outside what the kernel accepts.
    #[error("{name} {problem}")]
    InvalidArgument {
        /// The argument, as the user knows it.
        name: &'static str,
        /// What is wrong with it, including the offending value.
        problem: String,
    },
    /// A weight is negative, NaN or infinite.
    #[error("edge ({from}, {to}) has weight {weight}; weights must be finite and not negative")]
    InvalidWeight {
        /// The position of the edge's source.
        from: usize,
        /// The position of the edge's target.
        to: usize,
        /// The offending weight.
        weight: f64,
    },
    /// A count exceeds a limit.
    #[error("{count} {what} are more than the limit of {limit}")]
    TooLarge {
        /// What was counted, in the plural.
        what: &'static str,
        /// How many there are.
        count: usize,
        /// How many there may be.
        limit: usize,
    },
    /// The caller stopped the kernel through its [`Control`](crate::Control).
    #[error("interrupted")]
    Interrupted,
}

/// The result of a kernel.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An [`Error::InvalidArgument`] that reads "`name` `problem`".
    pub fn invalid(name: &'static str, problem: impl Display) -> Self {
        let problem = problem.to_string();
        Self::InvalidArgument { name, problem }
    }
}
