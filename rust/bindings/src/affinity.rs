//! Bindings of `suffuse_core::affinity`.

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

/// Features in C order, of either float type.
#[derive(FromPyObject)]
pub enum Features<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

/// Evaluates `$body` for the float type of the features. `$points` is a closure that validates them
/// and selects `$rows`. The kernel calls it, so validation also runs without the GIL.
macro_rules! with_points {
    ($features:expr, $rows:expr, |$points:ident| $body:expr) => {
        match &$features {
            Features::Single(array) => with_points!(@typed array, $rows, $points, $body),
            Features::Double(array) => with_points!(@typed array, $rows, $points, $body),
        }
    };
    (@typed $array:ident, $rows:expr, $points:ident, $body:expr) => {{
        let (values, [_, dimension]) = $crate::arrays::rows_of($array)?;
        let rows: Option<&[u32]> = $rows;
        let $points = || {
            let all = suffuse_core::affinity::Points::new(values, dimension)?;
            rows.map_or(Ok(all.clone()), |rows| all.select(rows))
        };
        $body
    }};
}
pub(crate) use with_points;

#[pymodule(submodule)]
pub mod affinity {
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::Error;
    use suffuse_core::affinity::{self as kernels, GraphOptions, Grid, Kernel, Points};

    use super::Features;
    use crate::arrays::{Lists, Matrix, Vector, as_positions, lists, matrix, positions, rows_of};
    use crate::errors::to_python;
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    /// Returns, for each row, the index of the first identical row.
    #[pyfunction]
    fn first_duplicates<'py>(
        py: Python<'py>,
        features: Features<'py>,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, i32>> {
        let firsts = with_points!(features, None, |points| runtime
            .run(py, |_| Ok(kernels::first_duplicates(&points()?))))?;
        Ok(positions(py, firsts))
    }

    /// Returns the neighbours' indices into `rows` (or into all rows) and their distances.
    /// `queries` must have the same float type as the features.
    #[pyfunction]
    fn exact_neighbors<'py>(
        py: Python<'py>,
        features: Features<'py>,
        rows: Option<PyReadonlyArray1<'py, i32>>,
        queries: Option<Bound<'py, PyAny>>,
        k: usize,
        runtime: Runtime,
    ) -> PyResult<Lists<'py>> {
        let found = with_points!(
            features,
            rows.as_ref().map(as_positions).transpose()?,
            |points| {
                let queries: Option<PyReadonlyArray2<_>> =
                    queries.as_ref().map(|q| q.extract()).transpose()?;
                let queries = queries.as_ref().map(rows_of).transpose()?;
                runtime.run(py, |control| {
                    let queries =
                        queries.map(|(values, [_, columns])| Points::new(values, columns));
                    kernels::exact_neighbors(&points()?, queries.transpose()?.as_ref(), k, control)
                })
            }
        )?;
        lists(py, found)
    }

    /// Returns the flattened endpoints of edges that join connected components at most
    /// `max_distance` apart.
    #[pyfunction]
    fn bridges<'py>(
        py: Python<'py>,
        features: Features<'py>,
        rows: Option<PyReadonlyArray1<'py, i32>>,
        components: PyReadonlyArray1<'py, i32>,
        max_distance: f64,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, i32>> {
        let components = as_positions(&components)?;
        let pairs = with_points!(
            features,
            rows.as_ref().map(as_positions).transpose()?,
            |points| {
                runtime.run(py, |control| {
                    kernels::bridges(&points()?, components, max_distance, control)
                })
            }
        )?;
        Ok(positions(py, pairs.into_flattened()))
    }

    /// Builds the undirected graph from neighbour lists and bridging edges.
    #[pyfunction]
    fn knn_graph(
        py: Python<'_>,
        indices: PyReadonlyArray1<i32>,
        distances: PyReadonlyArray2<f64>,
        factors: (f64, f64, f64),
        sigma: Option<f64>,
        bridges: PyReadonlyArray1<i32>,
        runtime: Runtime,
    ) -> PyResult<PyCsr> {
        let (indices, (distances, [_, k])) = (as_positions(&indices)?, rows_of(&distances)?);
        let (bridges, _) = as_positions(&bridges)?.as_chunks();
        let (mutual, one_sided, bridge) = factors;
        let options = GraphOptions {
            mutual,
            one_sided,
            bridge,
            sigma,
            bridges,
        };
        runtime.run(py, |_| {
            kernels::knn_graph(indices, distances, k, &options).map(PyCsr)
        })
    }

    /// Returns the flattened weights of neighbour lists.
    #[pyfunction]
    fn neighbor_weights<'py>(
        py: Python<'py>,
        distances: PyReadonlyArray2<f64>,
        sigma: Option<f64>,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, f64>> {
        let (distances, [_, k]) = rows_of(&distances)?;
        let weights = runtime.run(py, |_| {
            Ok(kernels::neighbor_weights(distances, k.max(1), sigma))
        })?;
        Ok(weights.into_pyarray(py))
    }

    /// Builds the graph that joins all pairs at most `epsilon` apart.
    #[pyfunction]
    fn epsilon_graph(
        py: Python<'_>,
        features: Features,
        epsilon: f64,
        max_entries: usize,
        runtime: Runtime,
    ) -> PyResult<PyCsr> {
        with_points!(features, None, |points| runtime.run(py, |control| {
            kernels::epsilon_graph(&points()?, epsilon, max_entries, control).map(PyCsr)
        }))
    }

    /// Builds the grid graph of an image whose pixels are the rows of `features`.
    #[pyfunction]
    fn grid_graph(
        py: Python<'_>,
        features: Features,
        shape: (usize, usize),
        diagonals: bool,
        sigma: Option<f64>,
        runtime: Runtime,
    ) -> PyResult<PyCsr> {
        let grid = Grid {
            height: shape.0,
            width: shape.1,
            diagonals,
        };
        with_points!(features, None, |points| runtime.run(py, |control| {
            kernels::grid_graph(grid, &points()?, sigma, control).map(PyCsr)
        }))
    }

    /// Returns exp(-distance) between each row and each centre. It is meant for small blocks, and
    /// runs on the calling thread.
    #[pyfunction]
    fn exponential_affinity<'py>(
        py: Python<'py>,
        rows: PyReadonlyArray2<'py, f32>,
        centres: PyReadonlyArray2<'py, f32>,
    ) -> PyResult<Matrix<'py, f64>> {
        let ((rows, [n_rows, _]), (centres, [n_centres, width])) =
            (rows_of(&rows)?, rows_of(&centres)?);
        let found = py.detach(|| kernels::exponential_affinity(rows, centres, width));
        matrix(py, found.map_err(to_python)?, [n_rows, n_centres])
    }

    /// Returns a flattened dense affinity matrix in the float type of the features.
    #[pyfunction]
    fn dense_affinity<'py>(
        py: Python<'py>,
        features: Features<'py>,
        kernel: &str,
        parameters: Vec<f64>,
        runtime: Runtime,
    ) -> PyResult<Bound<'py, PyAny>> {
        let kernel = match (kernel, &parameters[..]) {
            ("gaussian", &[sigma]) => Kernel::Gaussian { sigma },
            ("polynomial", &[gamma, offset, degree]) => Kernel::Polynomial {
                gamma,
                offset,
                degree: degree as i32,
            },
            ("sigmoid", &[gamma, offset]) => Kernel::Sigmoid { gamma, offset },
            _ => {
                return Err(to_python(Error::invalid(
                    "kernel",
                    format!("{kernel}{parameters:?} is unknown"),
                )));
            }
        };
        with_points!(features, None, |points| {
            let values = runtime.run(py, |control| {
                kernels::dense_affinity(&points()?, kernel, control)
            })?;
            Ok(values.into_pyarray(py).into_any())
        })
    }
}
