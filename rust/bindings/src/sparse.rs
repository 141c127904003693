//! Bindings of `suffuse_core::affinity::sparse`.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use suffuse_core::Result;
use suffuse_core::affinity::sparse::SparseRows;

use crate::arrays::as_positions;

/// SciPy's `indptr`, `indices` and `data`.
#[derive(FromPyObject)]
pub struct Features<'py>(
    PyReadonlyArray1<'py, i32>,
    PyReadonlyArray1<'py, i32>,
    PyReadonlyArray1<'py, f64>,
);

impl Features<'_> {
    /// A function that validates the rows. It is for the kernel to call, without the GIL.
    fn reader(&self) -> PyResult<impl FnOnce() -> Result<SparseRows> + Send> {
        let (offsets, columns) = (as_positions(&self.0)?, as_positions(&self.1)?);
        let values = self.2.as_slice()?;
        Ok(move || SparseRows::new(offsets, columns, values))
    }
}

#[pymodule(submodule)]
pub mod sparse {
    use numpy::{PyArrayMethods, PyReadonlyArray1};
    use pyo3::prelude::*;
    use suffuse_core::affinity::sparse as kernels;

    use super::Features;
    use crate::arrays::{Matrix, Vector, as_positions, matrix, positions};
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    /// For each row, the first row that equals it.
    #[pyfunction]
    fn first_copies<'py>(
        py: Python<'py>,
        features: Features<'py>,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, i32>> {
        let points = features.reader()?;
        let firsts = runtime.run(py, |_| Ok(points()?.first_copies()))?;
        Ok(positions(py, firsts))
    }

    /// A copy of sparse rows, prepared for any number of searches.
    #[pyclass(frozen, module = "suffuse._core.sparse")]
    struct InvertedIndex(kernels::InvertedIndex);

    /// Indexes the rows. `normalized` promises that they, and all queries, have length 1.
    #[pyfunction]
    fn invert(
        py: Python<'_>,
        features: Features,
        normalized: bool,
        runtime: Runtime,
    ) -> PyResult<InvertedIndex> {
        let rows = features.reader()?;
        runtime.run(py, |control| {
            kernels::InvertedIndex::new(rows()?, normalized, control).map(InvertedIndex)
        })
    }

    #[pymethods]
    impl InvertedIndex {
        /// Indices and Euclidean distances, for `queries` or else for the indexed rows.
        fn neighbors<'py>(
            &self,
            py: Python<'py>,
            queries: Option<Features<'py>>,
            k: usize,
            runtime: Runtime,
        ) -> PyResult<(Matrix<'py, i32>, Matrix<'py, f64>)> {
            let queries = queries.as_ref().map(Features::reader).transpose()?;
            let found = runtime.run(py, |control| {
                let queries = queries.map(|read| read()).transpose()?;
                kernels::exact_neighbors(&self.0, queries.as_ref(), k, control)
            })?;
            let shape = [found.indices.len() / k, k];
            Ok((
                positions(py, found.indices).reshape(shape)?,
                matrix(py, found.distances, shape)?,
            ))
        }

        /// The ends of the edges that join islands which are at most `far` apart, pair after pair.
        fn bridges<'py>(
            &self,
            py: Python<'py>,
            islands: PyReadonlyArray1<'py, i32>,
            far: f64,
            runtime: Runtime,
        ) -> PyResult<Vector<'py, i32>> {
            let islands = as_positions(&islands)?;
            let pairs = runtime.run(py, |control| {
                kernels::bridges(&self.0, islands, far, control)
            })?;
            Ok(positions(py, pairs.into_flattened()))
        }

        /// The graph of the pairs that are at most `epsilon` apart.
        fn epsilon_graph(
            &self,
            py: Python<'_>,
            epsilon: f64,
            max_entries: usize,
            runtime: Runtime,
        ) -> PyResult<PyCsr> {
            runtime.run(py, |control| {
                kernels::epsilon_graph(&self.0, epsilon, max_entries, control).map(PyCsr)
            })
        }
    }
}
