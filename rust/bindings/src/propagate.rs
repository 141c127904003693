//! Bindings of `suffuse_core::propagate`.

#[pyo3::pymodule(submodule)]
pub mod propagate {
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
    use pyo3::prelude::*;
    use suffuse_core::propagate::{self, Labels, Method, Operator, Options, Sampling, Solver};

    use crate::arrays::{Matrix, Vector, as_positions, matrix};
    use crate::errors::bad_argument;
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    type Found<'py> = (
        Matrix<'py, f64>,
        Vector<'py, bool>,
        usize,
        bool,
        Vector<'py, f64>,
    );

    /// Propagates `targets` from `rows`. Returns the values, the mask of reached nodes, the number
    /// of iterations, whether they converged, and the logarithm of each node's total weight.
    #[pyfunction]
    #[pyo3(signature = (
        csr, directed, method, rows, targets, *, alpha, mu, scores, solver, tol, max_iter, runtime
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn solve<'py>(
        py: Python<'py>,
        csr: &PyCsr,
        directed: bool,
        method: &str,
        rows: PyReadonlyArray1<i32>,
        targets: PyReadonlyArray2<f64>,
        alpha: f64,
        mu: Option<PyReadonlyArray1<f64>>,
        scores: bool,
        solver: &str,
        tol: f64,
        max_iter: usize,
        runtime: Runtime,
    ) -> PyResult<Found<'py>> {
        let mu = mu.map(|mu| mu.as_array().to_vec());
        let method = match method {
            "clamp" => Method::Clamp { mu: mu.as_deref() },
            "spreading" => Method::Spreading { alpha },
            "poisson" => Method::Poisson,
            other => {
                return Err(unknown(
                    "method",
                    other,
                    "'clamp', 'spreading' or 'poisson'",
                ));
            }
        };
        let solver = match solver {
            "auto" => Solver::Auto,
            "cg" => Solver::ConjugateGradients,
            "iterate" => Solver::Iterate,
            other => return Err(unknown("solver", other, "'auto', 'cg' or 'iterate'")),
        };
        let options = Options {
            solver,
            tolerance: tol,
            max_iterations: max_iter,
            ..Options::default()
        };
        let nodes: Vec<u32> = rows.as_array().iter().map(|&row| row as u32).collect();
        let (n_columns, targets) = (targets.shape()[1], targets.as_array());
        let targets = targets.as_standard_layout();
        let labels = Labels {
            nodes: &nodes,
            targets: targets.as_slice().expect("the layout is standard"),
            n_columns,
            are_scores: scores,
        };
        let found = runtime.run(py, |control| {
            Operator::new(&csr.0, directed, control)?.solve(method, labels, &options, control)
        })?;
        Ok((
            matrix(py, found.values, [csr.0.n_nodes(), n_columns])?,
            found.reached.into_pyarray(py),
            found.convergence.iterations,
            found.convergence.converged,
            found.levels.into_pyarray(py),
        ))
    }

    /// Runs label spreading from the entries (nodes, columns, values), and returns the flattened
    /// scores at `probes`.
    #[pyfunction]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn sample<'py>(
        py: Python<'py>,
        csr: &PyCsr,
        nodes: PyReadonlyArray1<i32>,
        columns: PyReadonlyArray1<i32>,
        values: PyReadonlyArray1<f64>,
        shape: [u32; 2],
        probes: PyReadonlyArray1<i32>,
        alphas: Vec<f64>,
        tol: f64,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, f64>> {
        let sampling = Sampling {
            nodes: as_positions(&nodes)?,
            columns: as_positions(&columns)?,
            values: values.as_slice()?,
            n_problems: shape[0] as usize,
            n_classes: shape[1] as usize,
            probes: as_positions(&probes)?,
            alphas: &alphas,
            tolerance: tol,
        };
        let readings = runtime.run(py, |control| {
            Operator::new(&csr.0, false, control)?.sample(&sampling, control)
        })?;
        Ok(readings.into_pyarray(py))
    }

    /// Returns each node's top classes and their scores. Each source is a node, a class and a
    /// value.
    #[pyfunction]
    fn spread_top_scores<'py>(
        py: Python<'py>,
        csr: &PyCsr,
        sources: Vec<(u32, u32, f32)>,
        alpha: f64,
        steps: usize,
        runtime: Runtime,
    ) -> PyResult<(Matrix<'py, u32>, Matrix<'py, f32>)> {
        let rows = runtime.run(py, |control| {
            propagate::spread_top_scores(&csr.0, &sources, alpha, steps, control)
        })?;
        let shape = [rows.len(), propagate::KEPT];
        Ok((
            matrix(py, rows.iter().flat_map(|row| row.classes).collect(), shape)?,
            matrix(py, rows.iter().flat_map(|row| row.scores).collect(), shape)?,
        ))
    }

    /// Half the sum of w_ij |F_i - F_j|^2.
    #[pyfunction]
    fn energy(
        py: Python<'_>,
        csr: &PyCsr,
        values: PyReadonlyArray2<f64>,
        runtime: Runtime,
    ) -> PyResult<f64> {
        let (n_columns, values) = (values.shape()[1], values.as_array());
        let values = values.as_standard_layout();
        let values = values.as_slice().expect("the layout is standard");
        runtime.run(py, |control| {
            propagate::energy(&csr.0, values, n_columns, control)
        })
    }

    fn unknown(name: &str, value: &str, choices: &str) -> PyErr {
        bad_argument(format!("{name} is '{value}'; it must be {choices}"))
    }
}
