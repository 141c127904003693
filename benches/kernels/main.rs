//! Criterion benchmarks of the kernels, one module per task: `cargo bench -p suffuse-core`.

mod affinity;
mod community;
mod lpa;
mod multilabel;
mod propagate;
mod rank;

fn main() {
    let mut criterion = criterion::Criterion::default()
        .sample_size(10)
        .configure_from_args();
    affinity::bench(&mut criterion);
    community::bench(&mut criterion);
    lpa::bench(&mut criterion);
    multilabel::bench(&mut criterion);
    propagate::bench(&mut criterion);
    rank::bench(&mut criterion);
    criterion.final_summary();
}
