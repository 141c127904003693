//! Test inputs and brute-force reference implementations.

use proptest::test_runner::{Config, RngSeed};

use super::Points;
use crate::rng::Rng;

pub fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Generates small integers, so that ties and duplicates are common and every sum is exact.
pub fn lattice(n: usize, dimension: usize, seed: u64) -> Vec<f32> {
    let mut rng = Rng::new(seed);
    (0..n * dimension).map(|_| rng.below(4) as f32).collect()
}

/// Generates rows near a curved surface, with most of their variance in a few directions.
pub fn low_rank(n: usize, dimension: usize, seed: u64) -> Vec<f32> {
    let mut rng = Rng::new(seed);
    let mut values = Vec::new();
    for _ in 0..n {
        let (u, v) = (rng.uniform(), rng.uniform());
        let feature =
            |c: usize| (u * c as f64 / 9.0).sin() + v * (c % 3) as f64 + rng.uniform() / 20.0;
        values.extend((0..dimension).map(feature).map(|value| value as f32));
    }
    values
}

pub fn squared(first: &[f32], second: &[f32]) -> f64 {
    let gap = |(&a, &b): (&f32, &f32)| (f64::from(a) - f64::from(b)).powi(2);
    first.iter().zip(second).map(gap).sum()
}

pub fn by_brute_force(points: &Points<f32>, queries: Option<&Points<f32>>, k: usize) -> Vec<u32> {
    let rows = queries.unwrap_or(points);
    let nearest = |row: usize| {
        let others = (0..points.len()).filter(|&other| queries.is_some() || other != row);
        let key = |other: usize| {
            (
                squared(rows.row(row), points.row(other)).to_bits(),
                other as u32,
            )
        };
        let mut keys: Vec<_> = others.map(key).collect();
        keys.select_nth_unstable(k - 1);
        keys[..k].sort_unstable();
        keys.into_iter().take(k).map(|key| key.1)
    };
    (0..rows.len()).flat_map(nearest).collect()
}
