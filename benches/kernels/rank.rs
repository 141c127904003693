//! PageRank on a graph with skewed degrees: each method, and the preparation alone.

use criterion::Criterion;
use suffuse_core::Control;
use suffuse_core::graph::{Csr, Edges, from_edges};
use suffuse_core::rank::{Method, Options, pagerank};
use suffuse_core::rng::Rng;

const NODES: usize = 1 << 18;

fn skewed_graph() -> Csr {
    let mut rng = Rng::new(0);
    let mut names: Vec<u32> = (0..NODES as u32).collect();
    rng.shuffle(&mut names);
    let ends: Vec<u32> = (0..32 * NODES)
        .map(|_| names[(rng.uniform().powi(4) * NODES as f64) as usize])
        .collect();
    let (sources, targets) = ends.split_at(ends.len() / 2);
    let edges = Edges {
        n_nodes: NODES,
        sources,
        targets,
        weights: None,
        directed: true,
    };
    from_edges(&edges, &Control::default()).unwrap()
}

pub fn bench(criterion: &mut Criterion) {
    let (graph, control) = (skewed_graph(), Control::default());
    let mut group = criterion.benchmark_group("rank");
    for (name, method, max_iterations) in [
        ("prepare", Method::Power, 0),
        ("power", Method::Power, 1000),
        ("gauss-seidel", Method::GaussSeidel, 1000),
    ] {
        let options = Options {
            method,
            max_iterations,
            ..Options::default()
        };
        let solve = || pagerank(&graph, &options, &control).unwrap();
        group.bench_function(name, |bencher| bencher.iter(solve));
    }
    group.finish();
}
