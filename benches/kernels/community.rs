//! Louvain and Leiden on a graph of planted groups.

use criterion::Criterion;
use suffuse_core::Control;
use suffuse_core::community::{Method, Objective, Options, maximize};
use suffuse_core::graph::{Csr, Edges, from_edges};
use suffuse_core::rng::Rng;

const NODES: usize = 100_000;
const GROUP: usize = 200;

/// Ten edges from each node, of which seven stay in its group.
fn planted() -> Csr {
    let mut rng = Rng::new(0);
    let edge = |index: usize| {
        let node = index / 10;
        let other = match index % 10 {
            ..7 => node / GROUP * GROUP + rng.below(GROUP),
            _ => rng.below(NODES),
        };
        (node as u32, other as u32)
    };
    let (sources, targets): (Vec<_>, Vec<_>) = (0..10 * NODES).map(edge).unzip();
    let edges = Edges {
        n_nodes: NODES,
        sources: &sources,
        targets: &targets,
        weights: None,
        directed: false,
    };
    from_edges(&edges, &Control::default()).unwrap()
}

pub fn bench(criterion: &mut Criterion) {
    let (graph, control) = (planted(), Control::default());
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
