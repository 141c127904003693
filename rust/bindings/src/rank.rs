//! Bindings of `suffuse_core::rank`.

#[pyo3::pymodule(submodule)]
pub mod rank {
    use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
    use pyo3::prelude::*;
    use suffuse_core::rank::{self, Method, Options, related};

    use crate::arrays::{Vector, as_positions};
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    type Shares<'py> = Option<PyReadonlyArray1<'py, f64>>;

    /// The scores, the number of iterations, and whether they met the tolerance.
    #[pyfunction]
    #[pyo3(signature = (
        csr, *, damping, personalization, dangling, start, power, tol, max_iter, runtime
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn pagerank<'py>(
        py: Python<'py>,
        csr: &PyCsr,
        damping: f64,
        personalization: Shares<'py>,
        dangling: Shares<'py>,
        start: Shares<'py>,
        power: bool,
        tol: f64,
        max_iter: usize,
        runtime: Runtime,
    ) -> PyResult<(Vector<'py, f64>, usize, bool)> {
        let options = Options {
            damping,
            personalization: slice(&personalization)?,
            dangling: slice(&dangling)?,
            start: slice(&start)?,
            method: if power {
                Method::Power
            } else {
                Method::GaussSeidel
            },
            tolerance: tol,
            max_iterations: max_iter,
        };
        let found = runtime.run(py, |control| rank::pagerank(&csr.0, &options, control))?;
        let ending = found.convergence;
        Ok((
            found.scores.into_pyarray(py),
            ending.iterations,
            ending.converged,
        ))
    }

    /// Returns the top `k` nodes of each source, their scores and their error bounds, all
    /// flattened.
    #[pyfunction]
    #[pyo3(signature = (csr, directed, sources, *, k, damping, tol, relaxation, incoming_share, runtime))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn related_nodes<'py>(
        csr: &PyCsr,
        directed: bool,
        sources: PyReadonlyArray1<'py, i32>,
        k: usize,
        damping: f64,
        tol: f64,
        relaxation: f64,
        incoming_share: f64,
        runtime: Runtime,
    ) -> PyResult<(Vector<'py, i32>, Vector<'py, f64>, Vector<'py, f64>)> {
        let (py, sources) = (sources.py(), as_positions(&sources)?);
        let options = related::Options {
            k,
            damping,
            tolerance: tol,
            relaxation,
            incoming_share,
        };
        let found = runtime.run(py, |control| {
            related::related(&csr.0, directed, sources, &options, control)
        })?;
        let nodes = found.iter().map(|entry| entry.node as i32);
        Ok((
            PyArray1::from_iter(py, nodes),
            PyArray1::from_iter(py, found.iter().map(|entry| entry.score)),
            PyArray1::from_iter(py, found.iter().map(|entry| entry.error)),
        ))
    }

    fn slice<'a>(shares: &'a Shares<'_>) -> PyResult<Option<&'a [f64]>> {
        Ok(shares.as_ref().map(|all| all.as_slice()).transpose()?)
    }
}
