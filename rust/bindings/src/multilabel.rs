//! Bindings of `suffuse_core::multilabel`.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use suffuse_core::multilabel::{REUSED, Step};

/// A step is passed to Python as one row: feature, threshold, alpha, weights and sources.
const FIELDS: usize = SOURCES + REUSED;
const WEIGHTS: usize = 3;
const SOURCES: usize = WEIGHTS + REUSED + 1;

/// Rows in C order, or `indptr`, `indices` and `data` of compressed sparse columns.
#[derive(FromPyObject)]
enum Features<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
    Sparse(
        PyReadonlyArray1<'py, i32>,
        PyReadonlyArray1<'py, i32>,
        PyReadonlyArray1<'py, f64>,
    ),
}

fn to_row(step: &Step) -> [f64; FIELDS] {
    let mut row = [0.0; FIELDS];
    row[..WEIGHTS].copy_from_slice(&[step.feature.into(), step.threshold, step.alpha]);
    row[WEIGHTS..SOURCES].copy_from_slice(&step.weights);
    row[SOURCES..].copy_from_slice(&step.sources.map(f64::from));
    row
}

fn from_row(row: &[f64; FIELDS]) -> Step {
    Step {
        feature: row[0] as u32,
        threshold: row[1],
        alpha: row[2],
        weights: std::array::from_fn(|at| row[WEIGHTS + at]),
        sources: std::array::from_fn(|at| row[SOURCES + at] as u32),
    }
}

#[pymodule(submodule)]
pub mod multilabel {
    use numpy::{PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::multilabel::{self as kernels, Columns, Options};

    use super::{FIELDS, Features, from_row, to_row};
    use crate::arrays::{Matrix, as_positions, matrix, rows_of};
    use crate::run::Runtime;

    #[pymodule_export]
    const REUSED: usize = kernels::REUSED;

    /// Trains MAHR, and returns one row for each round and label. `targets` has one row for each
    /// label.
    #[pyfunction]
    fn mahr<'py>(
        py: Python<'py>,
        features: Features<'py>,
        order: PyReadonlyArray1<'py, i32>,
        targets: PyReadonlyArray2<'py, bool>,
        rounds: usize,
        reuse: bool,
        runtime: Runtime,
    ) -> PyResult<Matrix<'py, f64>> {
        let (order, (targets, [_, n_rows])) = (as_positions(&order)?, rows_of(&targets)?);
        let columns = match &features {
            Features::Single(values) => {
                let (values, _) = rows_of(values)?;
                runtime.run(py, |control| Columns::dense(values, order, control))
            }
            Features::Double(values) => {
                let (values, _) = rows_of(values)?;
                runtime.run(py, |control| Columns::dense(values, order, control))
            }
            Features::Sparse(offsets, rows, values) => {
                let parts = (
                    as_positions(offsets)?,
                    as_positions(rows)?,
                    values.as_slice()?,
                );
                runtime.run(py, |control| Columns::sparse(n_rows, parts, order, control))
            }
        }?;
        let rows: Vec<_> = runtime.run(py, |control| {
            let steps = kernels::mahr(&columns, targets, &Options { rounds, reuse }, control)?;
            Ok(steps.iter().map(to_row).collect())
        })?;
        let shape = [rows.len(), FIELDS];
        matrix(py, rows.into_flattened(), shape)
    }

    /// The score of each row for each label.
    #[pyfunction]
    fn predict<'py>(
        py: Python<'py>,
        steps: PyReadonlyArray2<'py, f64>,
        n_labels: usize,
        features: PyReadonlyArray2<'py, f64>,
        runtime: Runtime,
    ) -> PyResult<Matrix<'py, f64>> {
        let ((steps, _), (values, [n_rows, n_features])) = (rows_of(&steps)?, rows_of(&features)?);
        let scores = runtime.run(py, |control| {
            let steps: Vec<_> = steps.as_chunks().0.iter().map(from_row).collect();
            kernels::predict(&steps, n_labels, values, n_features, control)
        })?;
        matrix(py, scores, [n_rows, n_labels])
    }
}
