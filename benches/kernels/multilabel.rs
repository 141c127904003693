//! MAHR training with few and with many labels, and its prediction.

use criterion::Criterion;
use suffuse_core::Control;
use suffuse_core::multilabel::{Columns, Options, mahr, predict};
use suffuse_core::rng::Rng;

const ROWS: usize = 2000;
const FEATURES: usize = 300;

pub fn bench(criterion: &mut Criterion) {
    let (mut rng, control) = (Rng::new(0), Control::default());
    let order: Vec<_> = (0..FEATURES as u32).collect();
    let mut group = criterion.benchmark_group("mahr");
    for (name, density, n_labels) in [("dense-6", 1.0, 6), ("sparse-150", 0.05, 150)] {
        let value = |_| (rng.uniform() - (1.0 - density)).max(0.0);
        let values: Vec<f64> = (0..ROWS * FEATURES).map(value).collect();
        let has_label = |at: usize| {
            let features = &values[at % ROWS * FEATURES + at / ROWS..][..3];
            features.iter().sum::<f64>() > 1.5 * density * density
        };
        let targets: Vec<_> = (0..n_labels * ROWS).map(has_label).collect();
        let columns = Columns::dense(&values, &order, &control).unwrap();
        let options = Options {
            rounds: 50,
            reuse: true,
        };
        let fit = || mahr(&columns, &targets, &options, &control).unwrap();
        group.bench_function(format!("fit-{name}"), |bencher| bencher.iter(fit));
        let steps = fit();
        let replay = || predict(&steps, n_labels, &values, FEATURES, &control).unwrap();
        group.bench_function(format!("predict-{name}"), |bencher| bencher.iter(replay));
    }
    group.finish();
}
