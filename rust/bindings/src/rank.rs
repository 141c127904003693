//! Bindings of `suffuse_core::rank`.

#[pyo3::pymodule(submodule)]
pub mod rank {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;
    use suffuse_core::rank::{self, Method, Options};

    use crate::arrays::Vector;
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

    fn slice<'a>(shares: &'a Shares<'_>) -> PyResult<Option<&'a [f64]>> {
        Ok(shares.as_ref().map(|all| all.as_slice()).transpose()?)
    }
}
