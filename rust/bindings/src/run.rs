//! Runs a kernel on a private thread pool without the GIL, and polls for Ctrl-C.

use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use suffuse_core::{Control, Result};

use crate::errors::to_python;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_IDLE_POOLS: usize = 4;

/// The idle pools, each with the id of the process that started it. Every call gets its own pool,
/// so it never waits for another call. The lock is taken only under the GIL, so a fork never finds
/// it held.
static IDLE_POOLS: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// The attributes of `suffuse._base.runtime.Runtime`.
#[derive(FromPyObject)]
pub struct Runtime {
    n_threads: usize,
    bar: Option<Py<PyAny>>,
}

impl Runtime {
    /// Runs `kernel` to its end, or until a signal handler raises.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        kernel: impl FnOnce(&Control) -> Result<T> + Send,
    ) -> PyResult<T> {
        let raised = Mutex::new(None);
        let poll = |control: &Control| {
            if let Some(Err(error)) = Python::try_attach(|py| self.poll(py, control)) {
                raised.lock().unwrap().get_or_insert(error);
                control.cancel();
            }
        };
        let outcome = match take_pool(py, self.n_threads) {
            Some(pool) => {
                let outcome = py.detach(|| run_on_pool(&pool, kernel, &poll));
                return_pool(py, pool);
                outcome
            }
            None => py.detach(|| run_on_this_thread(kernel, &poll)),
        };
        if let Some(bar) = &self.bar {
            bar.call_method0(py, "close")?;
        }
        match raised.into_inner().unwrap() {
            Some(error) => Err(error),
            None => outcome.map_err(to_python),
        }
    }

    fn poll(&self, py: Python<'_>, control: &Control) -> PyResult<()> {
        py.check_signals()?;
        let progress = control.progress();
        if let Some(bar) = self.bar.as_ref().filter(|_| !progress.stage.is_empty()) {
            bar.call_method1(py, "show", (progress.stage, progress.done, progress.total))?;
        }
        Ok(())
    }
}

fn run_on_pool<T: Send>(
    pool: &ThreadPool,
    kernel: impl FnOnce(&Control) -> Result<T> + Send,
    poll: &(dyn Fn(&Control) + Sync),
) -> Result<T> {
    let control = &Control::default();
    let (sender, receiver) = channel();
    let outcome = pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(kernel(control))));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => poll(control),
                outcome => break outcome,
            }
        }
    });
    outcome.expect("the scope passes on the kernel's panic")
}

/// The fallback for a process that is not allowed to start threads.
fn run_on_this_thread<T>(
    kernel: impl FnOnce(&Control) -> Result<T>,
    poll: &(dyn Fn(&Control) + Sync),
) -> Result<T> {
    if rayon::current_thread_index().is_none() {
        // This thread permanently becomes the pool's only worker, so rayon's global pool stays
        // unused.
        let builder = ThreadPoolBuilder::new().num_threads(1).use_current_thread();
        std::mem::forget(builder.build());
    }
    let last_poll = Mutex::new(Instant::now());
    let poll_when_due = |control: &Control| {
        let mut last_poll = last_poll.lock().unwrap();
        if last_poll.elapsed() >= POLL_INTERVAL {
            *last_poll = Instant::now();
            poll(control);
        }
    };
    kernel(&Control::watched(&poll_when_due))
}

fn take_pool(_gil: Python<'_>, n_threads: usize) -> Option<ThreadPool> {
    let n_threads = n_threads.max(1);
    let mut idle = IDLE_POOLS.lock().unwrap();
    // A forked child inherits the pools but not their threads, so it must not even drop them.
    let process = std::process::id();
    idle.extract_if(.., |(owner, _)| *owner != process)
        .for_each(std::mem::forget);
    let fits = |(_, pool): &(u32, ThreadPool)| pool.current_num_threads() == n_threads;
    if let Some(slot) = idle.iter().rposition(fits) {
        return Some(idle.remove(slot).1);
    }
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("suffuse-{index}"));
    builder.num_threads(n_threads).build().ok()
}

fn return_pool(_gil: Python<'_>, pool: ThreadPool) {
    let mut idle = IDLE_POOLS.lock().unwrap();
    if idle.len() == MAX_IDLE_POOLS {
        idle.remove(0);
    }
    idle.push((std::process::id(), pool));
}
