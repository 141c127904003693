//! Bindings of forests and boosting.

#[pyo3::pymodule(submodule)]
pub mod trees {
    use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
    use pyo3::prelude::*;
    use suffuse_core::trees::{
        self, BoostingOptions, Fitted, ForestOptions, Loss, TrainingSet, TreesView,
    };

    use crate::arrays::{Matrix, Vector, as_positions, matrix, positions, rows_of};
    use crate::errors::bad_argument;
    use crate::run::Runtime;

    type Integers<'py> = Vector<'py, i32>;
    /// The integer arrays (roots, features, children, ends, outputs), the float arrays (thresholds,
    /// values) and the gains.
    type Arrays<'py> = ([Integers<'py>; 5], [Vector<'py, f32>; 2], Vector<'py, f64>);

    /// Fits a random forest or extremely randomised trees.
    #[pyfunction]
    #[pyo3(signature = (features, targets, feature_weights, *, n_trees, n_tries, min_rows, extra, seed, runtime))]
    #[allow(clippy::too_many_arguments)]
    fn forest<'py>(
        features: PyReadonlyArray2<'py, f32>,
        targets: PyReadonlyArray2<'py, f32>,
        feature_weights: PyReadonlyArray1<'py, f64>,
        n_trees: usize,
        n_tries: usize,
        min_rows: usize,
        extra: bool,
        seed: u64,
        runtime: Runtime,
    ) -> PyResult<Arrays<'py>> {
        let (py, examples) = (
            features.py(),
            examples(&features, &targets, &feature_weights)?,
        );
        let options = ForestOptions {
            n_trees,
            max_features: n_tries,
            min_samples_leaf: min_rows,
            extra,
            seed,
        };
        let fitted = runtime.run(py, |control| trees::forest(&examples, &options, control))?;
        Ok(arrays(py, fitted))
    }

    /// Fits boosted trees, whose predictions are added to `start`.
    #[pyfunction]
    #[pyo3(signature = (features, targets, feature_weights, start, *, loss, n_rounds, rate, depth, n_tries, min_rows, penalty, seed, runtime))]
    #[allow(clippy::too_many_arguments)]
    fn boost<'py>(
        features: PyReadonlyArray2<'py, f32>,
        targets: PyReadonlyArray2<'py, f32>,
        feature_weights: PyReadonlyArray1<'py, f64>,
        start: PyReadonlyArray1<'py, f64>,
        loss: &str,
        n_rounds: usize,
        rate: f32,
        depth: usize,
        n_tries: usize,
        min_rows: usize,
        penalty: f32,
        seed: u64,
        runtime: Runtime,
    ) -> PyResult<Arrays<'py>> {
        let loss = match loss {
            "squared" => Loss::Squared,
            "softmax" => Loss::Softmax,
            "logistic" => Loss::Logistic,
            _ => return Err(bad_argument(format!("there is no loss {loss:?}"))),
        };
        let (py, examples, start) = (
            features.py(),
            examples(&features, &targets, &feature_weights)?,
            start.as_slice()?,
        );
        let options = BoostingOptions {
            loss,
            n_rounds,
            learning_rate: rate,
            depth,
            max_features: n_tries,
            min_samples_leaf: min_rows,
            penalty,
            seed,
        };
        let fitted = runtime.run(py, |control| {
            trees::boost(&examples, start, &options, control)
        })?;
        Ok(arrays(py, fitted))
    }

    /// The sum of the leaves that each row reaches.
    #[pyfunction]
    fn predict<'py>(
        integers: [PyReadonlyArray1<'py, i32>; 5],
        floats: [PyReadonlyArray1<'py, f32>; 2],
        rows: PyReadonlyArray2<'py, f32>,
        n_outputs: usize,
        runtime: Runtime,
    ) -> PyResult<Matrix<'py, f64>> {
        let trees = TreesView {
            roots: as_positions(&integers[0])?,
            features: as_positions(&integers[1])?,
            children: as_positions(&integers[2])?,
            ends: as_positions(&integers[3])?,
            outputs: as_positions(&integers[4])?,
            thresholds: floats[0].as_slice()?,
            values: floats[1].as_slice()?,
        };
        let (py, (values, [n_rows, width])) = (rows.py(), rows_of(&rows)?);
        let sums = runtime.run(py, |control| {
            trees.predict((values, width), n_outputs, control)
        })?;
        matrix(py, sums, [n_rows, n_outputs])
    }

    fn examples<'a>(
        features: &'a PyReadonlyArray2<f32>,
        targets: &'a PyReadonlyArray2<f32>,
        feature_weights: &'a PyReadonlyArray1<f64>,
    ) -> PyResult<TrainingSet<'a>> {
        let (targets, [_, n_outputs]) = rows_of(targets)?;
        Ok(TrainingSet {
            features: rows_of(features)?.0,
            targets,
            n_outputs,
            feature_weights: feature_weights.as_slice()?,
        })
    }

    fn arrays(py: Python<'_>, Fitted { trees, gains }: Fitted) -> Arrays<'_> {
        let integers = [
            trees.roots,
            trees.features,
            trees.children,
            trees.ends,
            trees.outputs,
        ];
        (
            integers.map(|list| positions(py, list)),
            [trees.thresholds, trees.values].map(|list| list.into_pyarray(py)),
            gains.into_pyarray(py),
        )
    }
}
