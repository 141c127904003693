//! The private native module `suffuse._core`: one submodule per task, and no algorithm.

mod affinity;
#[cfg(target_os = "linux")]
mod allocator;
mod approximate;
mod arrays;
mod cluster;
mod community;
mod distributed;
mod errors;
mod graph;
mod lpa;
mod multilabel;
mod propagate;
mod rank;
mod run;
mod sparse;
mod text;
mod trees;

#[pyo3::pymodule]
mod _core {
    use pyo3::prelude::*;
    use suffuse_core::simd::InstructionSet;

    #[pymodule_export]
    use crate::approximate::approximate;
    #[pymodule_export]
    use crate::cluster::cluster;
    #[pymodule_export]
    use crate::community::community;
    #[pymodule_export]
    use crate::distributed::distributed;
    #[pymodule_export]
    use crate::lpa::lpa;
    #[pymodule_export]
    use crate::multilabel::multilabel;
    #[pymodule_export]
    use crate::sparse::sparse;
    #[pymodule_export]
    use crate::text::text;
    #[pymodule_export]
    use crate::trees::trees;
    #[pymodule_export]
    use crate::{affinity::affinity, graph::graph, propagate::propagate, rank::rank};

    /// The name of the vector instructions in use.
    #[pyfunction]
    fn instruction_set() -> &'static str {
        InstructionSet::detect().name()
    }

    /// The names of the vector instructions that this machine can run.
    #[pyfunction]
    fn available_instruction_sets() -> Vec<&'static str> {
        let sets = InstructionSet::available();
        sets.into_iter().map(InstructionSet::name).collect()
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // Detect it now, so that a fork cannot happen while another thread is initialising it.
        InstructionSet::detect();
        // PyO3 adds submodules only as attributes, but the stub check needs to import them.
        let importable = module.py().import("sys")?.getattr("modules")?;
        for (name, value) in module.dict() {
            if value.is_instance_of::<PyModule>() {
                importable.set_item(format!("suffuse._core.{name}"), value)?;
            }
        }
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
