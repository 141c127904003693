//! Benchmarks the tiled and the kd-tree neighbour search, and the dense Gaussian kernel.

use criterion::Criterion;
use suffuse_core::Control;
use suffuse_core::affinity::{Kernel, Points, dense_affinity, exact_neighbors};
use suffuse_core::rng::Rng;

/// Generates rows whose variance decreases from column to column, like principal components.
fn cloud(n_rows: usize, dimension: usize) -> Vec<f32> {
    let mut rng = Rng::new(0);
    let entry = |place: usize| (rng.uniform() / (1 + place % dimension) as f64) as f32;
    (0..n_rows * dimension).map(entry).collect()
}

pub fn bench(criterion: &mut Criterion) {
    let control = Control::default();
    let mut group = criterion.benchmark_group("affinity");
    for (name, n_rows, dimension) in [("tiles", 20_000, 128), ("tree", 200_000, 3)] {
        let values = cloud(n_rows, dimension);
        let points = Points::new(&values, dimension).unwrap();
        let search = || exact_neighbors(&points, None, 10, &control).unwrap();
        group.bench_function(name, |bencher| bencher.iter(search));
    }
    let values = cloud(5000, 50);
    let points = Points::new(&values, 50).unwrap();
    let fill = || dense_affinity(&points, Kernel::Gaussian { sigma: 0.2 }, &control).unwrap();
    group.bench_function("gaussian", |bencher| bencher.iter(fill));
    group.finish();
}
