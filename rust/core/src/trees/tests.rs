use super::*;
use crate::Control;
use crate::rng::Rng;

const FOREST: ForestOptions = ForestOptions {
    n_trees: 20,
    max_features: 2,
    min_samples_leaf: 1,
    extra: true,
    seed: 0,
};

/// Rows of three features, of which the second is above a half where the target is 1.
fn step(n_rows: usize) -> (Vec<f32>, Vec<f32>) {
    let mut rng = Rng::new(1);
    let features: Vec<f32> = (0..3 * n_rows).map(|_| rng.uniform() as f32).collect();
    let targets = features
        .chunks(3)
        .map(|row| f32::from(row[1] > 0.5))
        .collect();
    (features, targets)
}

fn examples<'a>((features, targets): &'a (Vec<f32>, Vec<f32>)) -> TrainingSet<'a> {
    TrainingSet {
        features,
        targets,
        n_outputs: 1,
        feature_weights: &[1.0; 3],
    }
}

fn predicted(fitted: &Fitted, features: &[f32]) -> Vec<f64> {
    fitted
        .trees
        .view()
        .predict((features, 3), 1, &Control::default())
        .unwrap()
}

#[test]
fn fully_grown_trees_reproduce_their_targets() {
    // The larger set has more values than bins.
    for data in [step(101), step(1000)] {
        let fitted = forest(&examples(&data), &FOREST, &Control::default()).unwrap();
        for (got, &wanted) in predicted(&fitted, &data.0).iter().zip(&data.1) {
            assert!((got - f64::from(wanted)).abs() < 1e-6);
        }
    }
}

#[test]
fn the_best_split_has_all_the_gain() {
    let options = ForestOptions {
        max_features: 3,
        extra: false,
        ..FOREST
    };
    let fitted = forest(&examples(&step(200)), &options, &Control::default()).unwrap();
    assert_eq!((fitted.gains[0], fitted.gains[2]), (0.0, 0.0));
    assert_eq!(fitted.trees.children.len(), 3 * options.n_trees);
}

#[test]
fn each_round_of_boosting_removes_its_rate_of_the_error() {
    let data = (
        [0.0, 0.0, 0.0, 0.0, 1.0, 0.0].repeat(20),
        [0.0, 1.0].repeat(20),
    );
    let options = BoostingOptions {
        loss: Loss::Squared,
        n_rounds: 3,
        learning_rate: 0.5,
        depth: 1,
        max_features: 3,
        min_samples_leaf: 1,
        penalty: 0.0,
        seed: 0,
    };
    let fitted = boost(&examples(&data), &[0.0], &options, &Control::default()).unwrap();
    assert_eq!(predicted(&fitted, &data.0[..6]), [0.0, 1.0 - 0.125]);
}
