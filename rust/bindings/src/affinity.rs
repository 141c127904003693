//! Bindings of `suffuse_core::affinity`.

#[pyo3::pymodule(submodule)]
pub mod affinity {}
