//! Bindings of the sparse products that the eigensolver needs.

#[pyo3::pymodule(submodule)]
pub mod cluster {
    use numpy::{PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::linalg::{self, RowBlock};

    use crate::arrays::{Matrix, as_positions, matrix, rows_of};
    use crate::run::Runtime;

    /// Multiplies `block` by a Chebyshev polynomial of a CSR matrix.
    #[pyfunction]
    fn chebyshev_filter<'py>(
        indptr: PyReadonlyArray1<'py, i32>,
        indices: PyReadonlyArray1<'py, i32>,
        data: PyReadonlyArray1<'py, f64>,
        block: PyReadonlyArray2<'py, f64>,
        degree: usize,
        single: bool,
        runtime: Runtime,
    ) -> PyResult<Matrix<'py, f64>> {
        let rows = RowBlock {
            offsets: as_positions(&indptr)?,
            columns: as_positions(&indices)?,
            values: Some(data.as_slice()?),
        };
        let (py, (values, shape)) = (block.py(), rows_of(&block)?);
        let filtered = runtime.run(py, |control| {
            linalg::chebyshev_filter(&rows, (values, shape[1]), degree, single, control)
        })?;
        matrix(py, filtered, shape)
    }
}
