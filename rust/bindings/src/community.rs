//! Bindings of Louvain and Leiden.

#[pyo3::pymodule(submodule)]
pub mod community {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;
    use suffuse_core::community::{self as kernels, Method, Objective, Options, Start};

    use crate::arrays::{Vector, as_positions, positions};
    use crate::errors::bad_argument;
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    type Found<'py> = (Vec<Vector<'py, i32>>, f64, Option<Vector<'py, f64>>);

    /// Assigns each node to a small, densely connected cluster.
    #[pyfunction]
    fn small_clusters<'py>(
        py: Python<'py>,
        csr: &PyCsr,
        max_size: u32,
        min_share: f64,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, i32>> {
        let groups = runtime.run(py, |control| {
            kernels::small_clusters(&csr.0, max_size, min_share, control)
        })?;
        Ok(positions(py, groups))
    }

    /// The modularity of `labels`, at resolution 1.
    #[pyfunction]
    fn modularity(
        csr: &PyCsr,
        directed: bool,
        labels: PyReadonlyArray1<i32>,
        runtime: Runtime,
    ) -> PyResult<f64> {
        let (py, labels, n) = (labels.py(), as_positions(&labels)?, csr.0.n_nodes());
        if labels.len() != n || labels.iter().any(|&label| label as usize >= n) {
            let problem = "labels must give each node a community below the number of nodes";
            return Err(bad_argument(problem));
        }
        runtime.run(py, |_| {
            Ok(kernels::modularity(&csr.0, directed, labels, 1.0))
        })
    }

    /// Returns the levels, the quality and the stability. `leiden` holds the number of passes and
    /// the ensemble size. `potts` selects the constant Potts model, for which `negative` may hold
    /// the absolute values of negative weights.
    #[pyfunction]
    #[pyo3(signature = (
        csr, directed, start, *, leiden, resolution, at_random, max_size, seed, runtime,
        potts=false, negative=None, theta=0.0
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
        potts: bool,
        negative: Option<&PyCsr>,
        theta: f64,
    ) -> PyResult<Found<'py>> {
        let negative = negative.map(|csr| &csr.0);
        let objective = if potts {
            Objective::Potts { negative }
        } else {
            Objective::Modularity
        };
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
            theta,
            max_size,
            seed,
        };
        let found = runtime.run(py, |control| {
            kernels::maximize(objective, &csr.0, directed, start, &options, control)
        })?;
        Ok((
            found
                .levels
                .into_iter()
                .map(|level| positions(py, level))
                .collect(),
            found.quality,
            found.stability.map(|values| values.into_pyarray(py)),
        ))
    }
}
