//! Bindings of `suffuse_core::affinity::approximate`.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::graph::PyCsr;

/// The attributes of the Python search index, except its features.
#[derive(FromPyObject)]
pub struct Finder<'py> {
    rows: PyReadonlyArray1<'py, i32>,
    next_copies: PyReadonlyArray1<'py, i32>,
    csr: Bound<'py, PyCsr>,
    branches: PyReadonlyArray1<'py, i32>,
    order: PyReadonlyArray1<'py, i32>,
    peak: f64,
}

#[pymodule(submodule)]
pub mod approximate {
    use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::affinity::approximate::{self as kernels, Index, SearchOptions};
    use suffuse_core::linalg::Real;

    use super::Finder;
    use crate::affinity::{Features, with_points};
    use crate::arrays::{Lists, Vector, as_positions, lists, positions, rows_of};
    use crate::graph::PyCsr;
    use crate::run::Runtime;

    /// Returns neighbour lists within `rows` (or all rows), and their estimated recall if they are
    /// approximate.
    #[pyfunction]
    fn neighbors<'py>(
        py: Python<'py>,
        features: Features<'py>,
        rows: Option<PyReadonlyArray1<'py, i32>>,
        k: usize,
        search: (u64, bool, f64, f64, bool),
        runtime: Runtime,
    ) -> PyResult<(Lists<'py>, Option<f64>)> {
        let (seed, exact_if_hard, enough, target, is_rough) = search;
        let (rows, search) = (
            rows.as_ref().map(as_positions).transpose()?,
            SearchOptions {
                seed,
                exact_if_hard,
                enough,
                target,
                is_rough,
            },
        );
        let found = with_points!(features, rows, |points| runtime.run(py, |control| {
            kernels::approximate_neighbors(&points()?, k, search, control)
        }))?;
        Ok((lists(py, found.neighbors)?, found.recall))
    }

    /// Builds a routing tree over `rows`, and returns its branches, the row order and the largest
    /// absolute feature value.
    #[pyfunction]
    fn routing_tree<'py>(
        py: Python<'py>,
        features: Features<'py>,
        rows: PyReadonlyArray1<'py, i32>,
        seed: u64,
        runtime: Runtime,
    ) -> PyResult<(Vector<'py, i32>, Vector<'py, i32>, f64)> {
        let tree = with_points!(features, Some(as_positions(&rows)?), |points| {
            runtime.run(py, |control| {
                kernels::routing_tree(&points()?, seed, control)
            })
        })?;
        let branches = positions(py, tree.branches.into_flattened());
        Ok((branches, positions(py, tree.order), tree.max_abs))
    }

    /// Returns the approximate `k` nearest rows of `features` to each of `queries`.
    #[pyfunction]
    fn find<'py>(
        py: Python<'py>,
        features: Features<'py>,
        finder: Finder<'py>,
        queries: Features<'py>,
        k: usize,
        runtime: Runtime,
    ) -> PyResult<Lists<'py>> {
        match &features {
            Features::Single(array) => find_in(py, array, &finder, &queries, k, &runtime),
            Features::Double(array) => find_in(py, array, &finder, &queries, k, &runtime),
        }
    }

    fn find_in<'py, T: Real + Element>(
        py: Python<'py>,
        features: &PyReadonlyArray2<T>,
        finder: &Finder,
        queries: &Features,
        k: usize,
        runtime: &Runtime,
    ) -> PyResult<Lists<'py>> {
        let (values, [_, dimension]) = rows_of(features)?;
        let index = Index {
            values,
            dimension,
            rows: as_positions(&finder.rows)?,
            next_copies: as_positions(&finder.next_copies)?,
            links: &finder.csr.get().0,
            branches: as_positions(&finder.branches)?.as_chunks().0,
            order: as_positions(&finder.order)?,
            max_abs: finder.peak,
        };
        let found = with_points!(queries, None, |points| {
            runtime.run(py, |control| index.search(&points()?, k, control))
        })?;
        lists(py, found)
    }

    /// Returns the flattened endpoints of short edges that join the connected components of
    /// `links`.
    #[pyfunction]
    fn bridges<'py>(
        features: Features<'py>,
        rows: PyReadonlyArray1<'py, i32>,
        links: &Bound<'py, PyCsr>,
        components: PyReadonlyArray1<'py, i32>,
        max_distance: f64,
        seed: u64,
        runtime: Runtime,
    ) -> PyResult<Vector<'py, i32>> {
        let (py, links, components) = (links.py(), &links.get().0, as_positions(&components)?);
        let pairs = with_points!(features, Some(as_positions(&rows)?), |points| {
            runtime.run(py, |control| {
                kernels::approximate_bridges(
                    &points()?,
                    links,
                    components,
                    max_distance,
                    seed,
                    control,
                )
            })
        })?;
        Ok(positions(py, pairs.into_flattened()))
    }
}
