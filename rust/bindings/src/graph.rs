//! Bindings of `suffuse_core::graph`.

use numpy::ndarray::ArrayView1;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use suffuse_core::graph::{self as kernels, Csr, Edges};
use suffuse_core::{Control, Error, Result};

use crate::arrays::{Matrix, Vector, as_positions, matrix, positions, rows_of};
use crate::errors::{to_python, with_message};
use crate::run::Runtime;

/// A validated adjacency matrix. Rust owns its arrays, so Python cannot break its invariants.
#[pyclass(frozen, name = "Csr", module = "suffuse._core.graph")]
pub struct PyCsr(pub Csr);

#[pymethods]
impl PyCsr {
    #[getter]
    fn n_nodes(&self) -> usize {
        self.0.n_nodes()
    }

    #[getter]
    fn n_entries(&self) -> usize {
        self.0.n_entries()
    }

    /// The number of self-loops.
    fn count_loops(&self, py: Python<'_>) -> usize {
        let has_loop = |&node: &usize| self.0.row(node).targets.contains(&(node as u32));
        py.detach(|| (0..self.0.n_nodes()).filter(has_loop).count())
    }

    /// A read-only view of where each row starts.
    #[getter]
    fn indptr<'py>(this: &Bound<'py, Self>) -> Vector<'py, i32> {
        view(this, |csr| bytemuck::cast_slice(csr.offsets()))
    }

    /// A read-only view of the targets.
    #[getter]
    fn indices<'py>(this: &Bound<'py, Self>) -> Vector<'py, i32> {
        view(this, |csr| bytemuck::cast_slice(csr.targets()))
    }

    /// A read-only view of the weights, unless all are 1.
    #[getter]
    fn data<'py>(this: &Bound<'py, Self>) -> Option<Vector<'py, f64>> {
        let weights = || view(this, |csr| csr.weights().unwrap_or_default());
        this.get().0.weights().is_some().then(weights)
    }
}

fn view<'py, T: Element>(owner: &Bound<'py, PyCsr>, part: fn(&Csr) -> &[T]) -> Vector<'py, T> {
    let values = ArrayView1::from(part(&owner.get().0));
    // SAFETY: the array keeps `owner` alive, which is frozen and so never moves its vectors.
    let array = unsafe { PyArray1::borrow_from_array(&values, owner.clone().into_any()) };
    array.readwrite().make_nonwriteable();
    array
}

/// Converts the result. An error about an edge names its endpoints by their entries in `nodes`.
fn named(outcome: Result<Csr>, nodes: Option<&Bound<'_, PyAny>>) -> PyResult<PyCsr> {
    match (outcome, nodes) {
        (Err(error @ Error::InvalidWeight { from, to, .. }), Some(nodes)) => {
            let name = |node: usize| nodes.call_method1("item", (node,))?.repr();
            let names = format!("({}, {})", name(from)?, name(to)?);
            let message = error
                .to_string()
                .replacen(&format!("({from}, {to})"), &names, 1);
            Err(with_message(&error, &message))
        }
        (outcome, _) => outcome.map(PyCsr).map_err(to_python),
    }
}

/// Builds a graph from edges between node positions.
#[pyfunction]
fn from_edges(
    n_nodes: usize,
    sources: PyReadonlyArray1<'_, u32>,
    targets: PyReadonlyArray1<'_, u32>,
    weights: Option<PyReadonlyArray1<'_, f64>>,
    directed: bool,
    nodes: Option<&Bound<'_, PyAny>>,
    runtime: Runtime,
) -> PyResult<PyCsr> {
    let edges = Edges {
        n_nodes,
        sources: sources.as_slice()?,
        targets: targets.as_slice()?,
        weights: weights.as_ref().map(|all| all.as_slice()).transpose()?,
        directed,
    };
    let build = |control: &Control| Ok(kernels::from_edges(&edges, control));
    named(runtime.run(sources.py(), build)?, nodes)
}

/// Builds a graph from CSR arrays, which may be unsorted and may contain zeros and duplicates.
#[pyfunction]
fn from_rows(
    py: Python<'_>,
    indptr: PyReadonlyArray1<'_, u32>,
    indices: PyReadonlyArray1<'_, u32>,
    data: PyReadonlyArray1<'_, f64>,
    nodes: Option<&Bound<'_, PyAny>>,
    runtime: Runtime,
) -> PyResult<PyCsr> {
    let (offsets, targets, weights) = (indptr.as_slice()?, indices.as_slice()?, data.as_slice()?);
    let build = |control: &Control| Ok(kernels::from_rows(offsets, targets, weights, control));
    named(runtime.run(py, build)?, nodes)
}

/// (W + W^T) / 2, or None if `only_if_close` and the two differ by more than rounding.
#[pyfunction]
fn undirected_form(
    py: Python<'_>,
    csr: &PyCsr,
    only_if_close: bool,
    runtime: Runtime,
) -> PyResult<Option<PyCsr>> {
    let form = runtime.run(py, |_| kernels::undirected_form(&csr.0, only_if_close))?;
    Ok(form.map(PyCsr))
}

/// Each node's weakly connected component.
#[pyfunction]
fn components<'py>(py: Python<'py>, csr: &PyCsr) -> Vector<'py, i32> {
    positions(py, py.detach(|| kernels::components(&csr.0).labels))
}

/// The median number of edges from `sources` to the nodes that they reach.
#[pyfunction]
fn median_hops(csr: &PyCsr, sources: PyReadonlyArray1<i32>, runtime: Runtime) -> PyResult<usize> {
    let (py, sources) = (sources.py(), as_positions(&sources)?);
    runtime.run(py, |_| kernels::median_hops(&csr.0, sources))
}

/// Builds the quotient graph, which has one node for each group.
#[pyfunction]
fn quotient(csr: &PyCsr, groups: PyReadonlyArray1<i32>, runtime: Runtime) -> PyResult<PyCsr> {
    let (py, groups) = (groups.py(), as_positions(&groups)?);
    let found = runtime.run(py, |control| kernels::quotient(&csr.0, groups, control));
    found.map(PyCsr)
}

/// For each node, the weighted mean of its neighbours' rows of `table`.
#[pyfunction]
fn neighbor_means<'py>(
    csr: &PyCsr,
    table: PyReadonlyArray2<'py, f32>,
    runtime: Runtime,
) -> PyResult<Matrix<'py, f32>> {
    let (py, (values, shape)) = (table.py(), rows_of(&table)?);
    let means = runtime.run(py, |control| {
        kernels::neighbor_means(&csr.0, values, control)
    })?;
    matrix(py, means, shape)
}

/// Returns each node's weighted degree, divided by the largest weight.
#[pyfunction]
fn relative_degrees<'py>(
    py: Python<'py>,
    csr: &PyCsr,
    runtime: Runtime,
) -> PyResult<Vector<'py, f64>> {
    let degrees = runtime.run(py, |_| Ok(kernels::relative_degrees(&csr.0)))?;
    Ok(degrees.into_pyarray(py))
}

#[pymodule(submodule)]
pub mod graph {
    #[pymodule_export]
    use super::{
        PyCsr, components, from_edges, from_rows, median_hops, neighbor_means, quotient,
        relative_degrees, undirected_form,
    };
}
