//! Bindings of `suffuse_core::text`.

#[pyo3::pymodule(submodule)]
pub mod text {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;
    use pyo3::pybacked::PyBackedStr;
    use suffuse_core::text::{self as kernels, TermRule, Vocabulary};

    use crate::arrays::{Vector, positions};
    use crate::run::Runtime;

    type Rows<'py> = (
        Vector<'py, i32>,
        Vector<'py, i32>,
        Vector<'py, f32>,
        Vector<'py, f32>,
    );

    fn borrowed(texts: &[PyBackedStr]) -> Vec<&str> {
        texts.iter().map(|text| &**text).collect()
    }

    /// Returns the words of each text, in lower case.
    #[pyfunction]
    fn split_words(
        py: Python,
        texts: Vec<PyBackedStr>,
        runtime: Runtime,
    ) -> PyResult<Vec<Vec<String>>> {
        runtime.run(py, |control| {
            kernels::split_words(&borrowed(&texts), control)
        })
    }

    /// Returns the sorted hashes of the terms, and the number of texts that have each.
    #[pyfunction]
    fn count_documents<'py>(
        py: Python<'py>,
        texts: Vec<PyBackedStr>,
        rule: &str,
        runtime: Runtime,
    ) -> PyResult<(Vector<'py, u64>, Vector<'py, i32>)> {
        let (hashes, counts) = runtime.run(py, |control| {
            kernels::count_documents(&borrowed(&texts), TermRule::named(rule)?, control)
        })?;
        Ok((hashes.into_pyarray(py), positions(py, counts)))
    }

    /// Returns the lengths, columns and values of the TF-IDF rows, and each text's known share.
    #[pyfunction]
    fn tfidf<'py>(
        py: Python<'py>,
        texts: Vec<PyBackedStr>,
        hashes: PyReadonlyArray1<'py, u64>,
        idf: PyReadonlyArray1<'py, f32>,
        rule: &str,
        max_known_idf: f32,
        runtime: Runtime,
    ) -> PyResult<Rows<'py>> {
        let (hashes, idf) = (hashes.as_slice()?, idf.as_slice()?);
        let rows = runtime.run(py, |control| {
            let vocabulary = Vocabulary::new(hashes, idf, TermRule::named(rule)?)?;
            vocabulary.transform(&borrowed(&texts), max_known_idf, control)
        })?;
        let (lengths, columns) = (positions(py, rows.lengths), positions(py, rows.columns));
        Ok((
            lengths,
            columns,
            rows.values.into_pyarray(py),
            rows.known.into_pyarray(py),
        ))
    }
}
