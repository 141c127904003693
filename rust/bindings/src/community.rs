//! Bindings of Louvain and Leiden.

#[pyo3::pymodule(submodule)]
pub mod community {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;
    use suffuse_core::community::{self as kernels, Method, Options, Start};

    use crate::arrays::{Vector, as_positions, positions};
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    type Found<'py> = (Vec<Vector<'py, i32>>, f64, Option<Vector<'py, f64>>);

    /// The levels, the modularity and the stability. `leiden` is its passes and ensemble.
    #[pyfunction]
    #[pyo3(signature = (
        csr, directed, start, *, leiden, resolution, at_random, max_size, seed, runtime
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn maximize_modularity<'py>(
        py: Python<'py>,
        csr: &PyCsr,
        directed: bool,
        start: Option<(PyReadonlyArray1<i32>, PyReadonlyArray1<bool>)>,
        leiden: Option<(usize, usize)>,
        resolution: f64,
        at_random: bool,
        max_size: Option<u32>,
        seed: u64,
        runtime: Runtime,
    ) -> PyResult<Found<'py>> {
        let start = match &start {
            Some((labels, fixed)) => Some(Start {
                labels: as_positions(labels)?,
                fixed: fixed.as_slice()?,
            }),
            None => None,
        };
        let options = Options {
            method: leiden.map_or(Method::Louvain, |(passes, ensemble)| Method::Leiden {
                passes,
                ensemble,
            }),
            resolution,
            moves_at_random: at_random,
            max_size,
            seed,
        };
        let found = runtime.run(py, |control| {
            kernels::maximize_modularity(&csr.0, directed, start, &options, control)
        })?;
        Ok((
            found
                .levels
                .into_iter()
                .map(|level| positions(py, level))
                .collect(),
            found.modularity,
            found.stability.map(|values| values.into_pyarray(py)),
        ))
    }
}
