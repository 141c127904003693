//! Converts the kernels' errors to Python exceptions.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use suffuse_core::Error;

const BAD_ARGUMENT: &str = "bad_argument";

/// Converts an interruption to `KeyboardInterrupt`, and any other error to `InputError`.
pub fn to_python(error: Error) -> PyErr {
    with_message(&error, &error.to_string())
}

/// Like [`to_python`], but replaces the message.
pub fn with_message(error: &Error, message: &str) -> PyErr {
    let code = match error {
        Error::InvalidArgument { .. } => BAD_ARGUMENT,
        Error::InvalidWeight { .. } => "bad_weight",
        Error::TooLarge { .. } => "too_large",
        Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
    };
    input_error(message, code)
}

/// Builds the `InputError` for an argument that a binding itself rejects.
pub fn bad_argument(message: impl AsRef<str>) -> PyErr {
    input_error(message.as_ref(), BAD_ARGUMENT)
}

fn input_error(message: &str, code: &str) -> PyErr {
    let build = |py: Python<'_>| {
        let class = py.import("suffuse._base.errors")?.getattr("InputError")?;
        let keywords = [("code", code)].into_py_dict(py)?;
        class
            .call((message,), Some(&keywords))
            .map(PyErr::from_value)
    };
    Python::attach(build).unwrap_or_else(|failure| failure)
}
