//! Bindings of the kernels of spectral clustering and affinity propagation.

#[pyo3::pymodule(submodule)]
pub mod cluster {
    use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::cluster::{self as kernels, Messages, Similarities, Starts};
    use suffuse_core::linalg::{self, RowBlock};

    use crate::arrays::{Matrix, Vector, as_positions, matrix, positions, rows_of};
    use crate::run::Runtime;

    /// Multiplies `block` by a Chebyshev polynomial of a CSR matrix. `polynomial` holds its
    /// degree, and the ends of the interval in which it stays small.
    #[pyfunction]
    fn chebyshev_filter<'py>(
        indptr: PyReadonlyArray1<'py, i32>,
        indices: PyReadonlyArray1<'py, i32>,
        data: PyReadonlyArray1<'py, f64>,
        block: PyReadonlyArray2<'py, f64>,
        polynomial: (usize, f64, f64),
        single: bool,
        runtime: Runtime,
    ) -> PyResult<Matrix<'py, f64>> {
        let rows = RowBlock {
            offsets: as_positions(&indptr)?,
            columns: as_positions(&indices)?,
            values: Some(data.as_slice()?),
        };
        let (py, (values, shape)) = (block.py(), rows_of(&block)?);
        let (degree, low, high) = polynomial;
        let filtered = runtime.run(py, |control| {
            linalg::chebyshev_filter(
                &rows,
                (values, shape[1]),
                degree,
                [low, high],
                single,
                control,
            )
        })?;
        matrix(py, filtered, shape)
    }

    /// Each point's cluster, and its squared distance to the centre.
    #[pyfunction]
    fn k_means<'py>(
        points: PyReadonlyArray2<'py, f64>,
        k: usize,
        centres: Option<PyReadonlyArray2<'py, f64>>,
        n_init: usize,
        seed: u64,
        runtime: Runtime,
    ) -> PyResult<(Vector<'py, i32>, Vector<'py, f64>)> {
        let (py, (values, [_, width])) = (points.py(), rows_of(&points)?);
        let starts = Starts {
            count: n_init,
            seed,
            given: centres.as_ref().map(rows_of).transpose()?.map(|it| it.0),
        };
        let (labels, distances) = runtime.run(py, |control| {
            kernels::k_means((values, width), k, starts, control)
        })?;
        Ok((positions(py, labels), distances.into_pyarray(py)))
    }

    /// Runs one iteration of affinity propagation on `messages` in place, and returns each point's
    /// evidence for being an exemplar.
    #[pyfunction]
    fn update_messages<'py>(
        similarities: PyReadonlyArray2<'py, f32>,
        candidates: Option<PyReadonlyArray2<'py, i32>>,
        messages: (
            Matrix<'py, f32>,
            Matrix<'py, f32>,
            Vector<'py, f32>,
            Vector<'py, f32>,
        ),
        dampings: [f32; 2],
        runtime: Runtime,
    ) -> PyResult<Vector<'py, f32>> {
        let (py, (values, [_, width])) = (similarities.py(), rows_of(&similarities)?);
        let candidates = candidates.as_ref().map(rows_of).transpose()?;
        let similarities = Similarities {
            values,
            width,
            candidates: candidates.map(|(points, _)| bytemuck::cast_slice(points)),
        };
        let mut pairs = [messages.0.try_readwrite()?, messages.1.try_readwrite()?];
        let mut columns = [messages.2.try_readwrite()?, messages.3.try_readwrite()?];
        let ([responsibilities, availabilities], [own, support]) = (&mut pairs, &mut columns);
        let mut messages = Messages {
            responsibilities: responsibilities.as_slice_mut()?,
            availabilities: availabilities.as_slice_mut()?,
            own_availability: own.as_slice_mut()?,
            support: support.as_slice_mut()?,
        };
        let evidence = runtime.run(py, |control| {
            messages.update(similarities, dampings, control)
        })?;
        Ok(evidence.into_pyarray(py))
    }
}
