//! Conversions between Rust vectors and NumPy arrays, without copying.

use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use suffuse_core::affinity::Neighbors;

use crate::errors::bad_argument;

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
        return Err(bad_argument("the array must be in C order"));
    }
    Ok((array.as_slice()?, [array.shape()[0], array.shape()[1]]))
}

/// Reinterprets signed indices as unsigned. A negative index becomes too large to pass any bounds
/// check.
pub fn as_positions<'a>(array: &'a PyReadonlyArray1<i32>) -> PyResult<&'a [u32]> {
    Ok(bytemuck::cast_slice(array.as_slice()?))
}

pub type Lists<'py> = (Matrix<'py, i32>, Matrix<'py, f64>);

/// Converts neighbour lists to an array of indices and an array of distances.
pub fn lists(py: Python<'_>, found: Neighbors) -> PyResult<Lists<'_>> {
    let shape = [found.indices.len() / found.k, found.k];
    Ok((
        positions(py, found.indices).reshape(shape)?,
        matrix(py, found.distances, shape)?,
    ))
}
