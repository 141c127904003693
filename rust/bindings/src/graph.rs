//! Bindings of `suffuse_core::graph`.

use pyo3::prelude::*;

/// A validated adjacency matrix. Rust owns its arrays, so Python cannot break its invariants.
#[pyclass(frozen, name = "Csr", module = "suffuse._core.graph")]
pub struct PyCsr(pub suffuse_core::graph::Csr);

#[pymodule(submodule)]
pub mod graph {
    #[pymodule_export]
    use super::PyCsr;
}
