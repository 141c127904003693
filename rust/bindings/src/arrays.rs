//! Vectors handed to NumPy without a copy.

use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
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

/// The values and the shape of an array in C order.
pub fn rows_of<'a, T: Element>(array: &'a PyReadonlyArray2<T>) -> PyResult<(&'a [T], [usize; 2])> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array must be in C order"));
    }
    Ok((array.as_slice()?, [array.shape()[0], array.shape()[1]]))
}

/// Signed positions as the kernels take them; a negative one becomes too large to pass any check.
pub fn as_positions<'a>(array: &'a PyReadonlyArray1<i32>) -> PyResult<&'a [u32]> {
    Ok(bytemuck::cast_slice(array.as_slice()?))
}
