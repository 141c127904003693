//! Bindings of the kernels that work on a block of a graph's rows.

#[pyo3::pymodule(submodule)]
pub mod distributed {
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::community::lpa::{FREE, Options, Schedule, Ties, synchronous_step};
    use suffuse_core::linalg::RowBlock;

    use crate::arrays::{Matrix, Vector, as_positions, matrix, rows_of};
    use crate::errors::bad_argument;
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    /// Multiplies a CSR matrix by a dense matrix.
    #[pyfunction]
    fn multiply<'py>(
        indptr: PyReadonlyArray1<'py, i32>,
        indices: PyReadonlyArray1<'py, i32>,
        data: Option<PyReadonlyArray1<'py, f64>>,
        dense: PyReadonlyArray2<'py, f64>,
        runtime: Runtime,
    ) -> PyResult<Matrix<'py, f64>> {
        let block = RowBlock {
            offsets: as_positions(&indptr)?,
            columns: as_positions(&indices)?,
            values: data.as_ref().map(|all| all.as_slice()).transpose()?,
        };
        let (py, (values, [_, width])) = (dense.py(), rows_of(&dense)?);
        let product = runtime.run(py, |control| block.multiply(values, width, control))?;
        matrix(py, product, [block.offsets.len() - 1, width])
    }

    /// One synchronous round of LPA on `rows`, the first of which is node `first` of the graph.
    #[pyfunction]
    fn vote<'py>(
        csr: &PyCsr,
        rows: (usize, usize),
        first: usize,
        labels: PyReadonlyArray1<'py, u32>,
        smallest: bool,
        seed: u64,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, u32>> {
        let (py, labels) = (labels.py(), labels.as_slice()?);
        if labels.len() != csr.0.n_nodes() || rows.1 > labels.len() || labels.contains(&FREE) {
            return Err(bad_argument("every row needs a label"));
        }
        let options = Options {
            schedule: Schedule::Synchronous,
            ties: match smallest {
                true => Ties::Smallest,
                false => Ties::Random,
            },
            directed: false,
            max_iterations: 1,
            seed,
        };
        let next = runtime.run(py, |control| {
            let rows = rows.0..rows.1;
            synchronous_step(&csr.0, None, rows, first, labels, &options, control)
        })?;
        Ok(next.into_pyarray(py))
    }
}
