//! Louvain and Leiden on a graph of planted groups.

use criterion::Criterion;
use suffuse_core::Control;
use suffuse_core::community::{Method, Objective, Options, maximize};

use crate::lpa::planted_graph;

pub fn bench(criterion: &mut Criterion) {
    let (graph, control) = (planted_graph(), Control::default());
    let mut group = criterion.benchmark_group("community");
    let leiden = Method::Leiden {
        passes: 2,
        ensemble: 1,
    };
    for (name, method) in [("louvain", Method::Louvain), ("leiden", leiden)] {
        let options = Options {
            method,
            resolution: 1.0,
            moves_at_random: false,
            theta: 0.0,
            max_size: None,
            seed: 0,
        };
        let run = || {
            maximize(
                Objective::Modularity,
                &graph,
                false,
                None,
                &options,
                &control,
            )
            .unwrap()
        };
        group.bench_function(name, |bencher| bencher.iter(run));
    }
    group.finish();
}
