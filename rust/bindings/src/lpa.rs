//! Bindings of `suffuse_core::community::{lpa, slpa}`.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use suffuse_core::community::Start;
use suffuse_core::community::lpa::{self as labels, Schedule, Ties};
use suffuse_core::community::slpa::{self as speakers, Listener, Speaker};

use crate::arrays::{Vector, as_positions, positions};
use crate::graph::PyCsr;
use crate::run::Runtime;

/// The communities, their original labels, the modularity, the number of rounds, and whether the
/// labels converged or oscillate.
type Found<'py> = (Vector<'py, i32>, Vector<'py, u32>, f64, usize, bool, bool);

/// Runs LPA from `initial`, in which -1 marks a node with a label of its own.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
fn propagate<'py>(
    csr: &PyCsr,
    initial: PyReadonlyArray1<'py, i32>,
    fixed: PyReadonlyArray1<'py, bool>,
    directed: bool,
    synchronous: bool,
    smallest: bool,
    max_iter: usize,
    seed: u64,
    runtime: Runtime,
) -> PyResult<Found<'py>> {
    let start = Start {
        labels: as_positions(&initial)?,
        fixed: fixed.as_slice()?,
    };
    let options = labels::Options {
        schedule: match synchronous {
            true => Schedule::Synchronous,
            false => Schedule::Asynchronous,
        },
        ties: match smallest {
            true => Ties::Smallest,
            false => Ties::Random,
        },
        directed,
        max_iterations: max_iter,
        seed,
    };
    let py = initial.py();
    let found = runtime.run(py, |control| labels::lpa(&csr.0, start, &options, control))?;
    Ok((
        positions(py, found.labels),
        found.origins.into_pyarray(py),
        found.modularity,
        found.convergence.iterations,
        found.convergence.converged,
        found.oscillating,
    ))
}

/// How often each node remembers each label after the rounds of SLPA.
#[pyfunction]
fn memories(
    py: Python<'_>,
    csr: &PyCsr,
    iterations: usize,
    latest: bool,
    proportional: bool,
    seed: u64,
    runtime: Runtime,
) -> PyResult<PyCsr> {
    let options = speakers::Options {
        iterations,
        speaker: match latest {
            true => Speaker::Latest,
            false => Speaker::Frequency,
        },
        listener: match proportional {
            true => Listener::Proportional,
            false => Listener::Popular,
        },
        seed,
    };
    let found = runtime.run(py, |control| speakers::slpa(&csr.0, &options, control))?;
    Ok(PyCsr(found))
}

/// Returns the memberships at a threshold, as SciPy's `data`, `indices` and `indptr`.
#[pyfunction]
fn cover<'py>(
    py: Python<'py>,
    csr: &PyCsr,
    memories: &PyCsr,
    threshold: f64,
    runtime: Runtime,
) -> PyResult<(Vector<'py, f64>, Vector<'py, i32>, Vector<'py, i32>)> {
    let found = runtime.run(py, |control| {
        speakers::cover(&csr.0, &memories.0, threshold, control)
    })?;
    Ok((
        found.strengths.into_pyarray(py),
        positions(py, found.communities),
        positions(py, found.offsets),
    ))
}

#[pymodule(submodule)]
pub mod lpa {
    #[pymodule_export]
    use super::{cover, memories, propagate};
}
