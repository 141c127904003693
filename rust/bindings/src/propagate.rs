//! Bindings of `suffuse_core::propagate`.

#[pyo3::pymodule(submodule)]
pub mod propagate {}
