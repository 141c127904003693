//! Progress reporting and cancellation of a running kernel.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// The state that a kernel shares with its caller.
#[derive(Default)]
pub struct Control<'a> {
    cancelled: AtomicBool,
    stage: Mutex<(&'static str, usize)>,
    done: AtomicUsize,
    watcher: Option<&'a (dyn Fn(&Control) + Sync)>,
}

/// The progress of a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The name of the current stage, which is empty before the first.
    pub stage: &'static str,
    /// The steps of this stage that are finished.
    pub done: usize,
    /// The total number of steps in this stage, or 0 if it is unknown.
    pub total: usize,
}

/// How an iteration ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Convergence {
    /// The iterations that were run.
    pub iterations: usize,
    /// Whether the stopping rule was met.
    pub converged: bool,
}

impl<'a> Control<'a> {
    /// Creates a control that calls `watcher` at every check, for callers that have no thread to
    /// poll from.
    pub fn watched(watcher: &'a (dyn Fn(&Control) + Sync)) -> Self {
        Self {
            watcher: Some(watcher),
            ..Self::default()
        }
    }

    /// Makes the kernel's next check fail.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once cancelled. Kernels call this at least every few tenths of a second.
    pub fn check(&self) -> Result<()> {
        if let Some(watcher) = self.watcher {
            watcher(self);
        }
        if self.cancelled.load(Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(())
    }

    /// Starts a stage of `total` steps; 0 means that their number is not known.
    pub fn begin(&self, stage: &'static str, total: usize) {
        *self.stage.lock().expect("never held across a panic") = (stage, total);
        self.done.store(0, Relaxed);
    }

    /// Counts finished steps, then checks.
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps, Relaxed);
        self.check()
    }

    /// The current stage and count.
    pub fn progress(&self) -> Progress {
        let (stage, total) = *self.stage.lock().expect("never held across a panic");
        let done = self.done.load(Relaxed);
        Progress { stage, done, total }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watcher_can_stop_the_kernel_at_a_given_step() {
        let stop_at_three = |control: &Control| {
            if control.progress().done >= 3 {
                control.cancel();
            }
        };
        let control = Control::watched(&stop_at_three);
        control.begin("counting", 5);
        assert_eq!(control.advance(2), Ok(()));
        assert_eq!(control.advance(1), Err(Error::Interrupted));
    }
}
