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
    /// Returns a closure that validates the rows, so that the kernel can do so without the GIL.
    fn reader(&self) -> PyResult<impl FnOnce() -> Result<SparseRows> + Send> {
        let (offsets, columns) = (as_positions(&self.0)?, as_positions(&self.1)?);
        let values = self.2.as_slice()?;
        Ok(move || SparseRows::new(offsets, columns, values))
    }
}

#[pymodule(submodule)]
pub mod sparse {
    use numpy::{PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::affinity::sparse as kernels;
    use suffuse_core::linalg::sparse_product;

    use super::Features;
    use crate::arrays::{Lists, Matrix, Vector, as_positions, lists, matrix, positions, rows_of};
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    /// Returns, for each row, the index of the first identical row.
    #[pyfunction]
    fn first_duplicates<'py>(
        py: Python<'py>,
        features: Features<'py>,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, i32>> {
        let points = features.reader()?;
        let firsts = runtime.run(py, |_| Ok(points()?.first_duplicates()))?;
        Ok(positions(py, firsts))
    }

    /// Multiplies the rows with SciPy's `indptr`, `indices` and `data` by a dense matrix, whose
    /// row for each column is in `places`, or -1.
    #[pyfunction]
    fn multiply<'py>(
        py: Python<'py>,
        offsets: PyReadonlyArray1<'py, i32>,
        columns: PyReadonlyArray1<'py, i32>,
        values: PyReadonlyArray1<'py, f32>,
        places: PyReadonlyArray1<'py, i32>,
        dense: PyReadonlyArray2<'py, f32>,
        runtime: Runtime,
    ) -> PyResult<Matrix<'py, f32>> {
        let rows = (
            as_positions(&offsets)?,
            as_positions(&columns)?,
            values.as_slice()?,
        );
        let places = as_positions(&places)?;
        let (dense, [_, width]) = rows_of(&dense)?;
        let product = runtime.run(py, |control| {
            sparse_product(rows, places, dense, width, control)
        })?;
        matrix(py, product, [rows.0.len() - 1, width])
    }

    /// A copy of sparse rows, prepared for any number of searches.
    #[pyclass(frozen, module = "suffuse._core.sparse")]
    struct InvertedIndex(kernels::InvertedIndex);

    /// Indexes the rows. `normalized` means that all rows and queries have unit length.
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
        /// Returns the indices and Euclidean distances of the neighbours of `queries`, or by
        /// default of the indexed rows.
        fn neighbors<'py>(
            &self,
            py: Python<'py>,
            queries: Option<Features<'py>>,
            k: usize,
            runtime: Runtime,
        ) -> PyResult<Lists<'py>> {
            let queries = queries.as_ref().map(Features::reader).transpose()?;
            let found = runtime.run(py, |control| {
                let queries = queries.map(|read| read()).transpose()?;
                kernels::exact_neighbors(&self.0, queries.as_ref(), k, control)
            })?;
            lists(py, found)
        }

        /// Returns the flattened endpoints of edges that join connected components at most
        /// `max_distance` apart.
        fn bridges<'py>(
            &self,
            py: Python<'py>,
            components: PyReadonlyArray1<'py, i32>,
            max_distance: f64,
            runtime: Runtime,
        ) -> PyResult<Vector<'py, i32>> {
            let components = as_positions(&components)?;
            let pairs = runtime.run(py, |control| {
                kernels::bridges(&self.0, components, max_distance, control)
            })?;
            Ok(positions(py, pairs.into_flattened()))
        }

        /// Builds the graph that joins all pairs at most `epsilon` apart.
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
