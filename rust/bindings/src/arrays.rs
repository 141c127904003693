//! Vectors handed to NumPy without a copy.

use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
pub type Matrix<'py, T> = Bound<'py, PyArray2<T>>;

/// Row-major `values` as an array of the given shape.
pub fn matrix<T: Element>(
    py: Python<'_>,
    values: Vec<T>,
    shape: [usize; 2],
) -> PyResult<Matrix<'_, T>> {
    values.into_pyarray(py).reshape(shape)
}

/// Node positions as the signed integers that NumPy and SciPy index with; `u32::MAX` becomes -1.
pub fn positions(py: Python<'_>, values: Vec<u32>) -> Vector<'_, i32> {
    bytemuck::cast_vec(values).into_pyarray(py)
}
