//! Each propagation method on a prepared graph, and the preparation itself.

use criterion::Criterion;
use suffuse_core::Control;
use suffuse_core::graph::{Csr, symmetrize};
use suffuse_core::propagate::{Labels, Method, Operator, Options};
use suffuse_core::rng::Rng;

const NODES: usize = 50_000;
const CLASSES: usize = 10;

/// Imitates a nearest-neighbour graph, with ten short edges from each node.
fn local_graph() -> Csr {
    let mut rng = Rng::new(0);
    let (mut offsets, mut targets) = (vec![0], Vec::new());
    for node in 0..NODES {
        let mut row: Vec<_> = (0..10)
            .map(|_| ((node + rng.below(2000)) % NODES) as u32)
            .collect();
        row.sort_unstable();
        row.dedup();
        targets.extend(row);
        offsets.push(targets.len() as u32);
    }
    symmetrize(&Csr::new(offsets, targets, None).unwrap()).unwrap()
}

pub fn bench(criterion: &mut Criterion) {
    let (graph, control, options) = (local_graph(), Control::default(), Options::default());
    let nodes: Vec<u32> = (0..NODES as u32).step_by(NODES / 100).collect();
    let one_hot = |index: usize| (0..CLASSES).map(move |class| f64::from(class == index / 10));
    let labels = Labels {
        nodes: &nodes,
        targets: &(0..nodes.len()).flat_map(one_hot).collect::<Vec<_>>(),
        n_columns: CLASSES,
        are_scores: true,
    };
    let prepare = || Operator::new(&graph, false, &control).unwrap();
    let operator = prepare();
    let mut group = criterion.benchmark_group("propagate");
    group.bench_function("prepare", |bencher| bencher.iter(prepare));
    for (name, method) in [
        ("clamp", Method::Clamp { mu: None }),
        ("spreading", Method::Spreading { alpha: 0.99 }),
        ("poisson", Method::Poisson),
    ] {
        let solve = || operator.solve(method, labels, &options, &control).unwrap();
        group.bench_function(name, |bencher| bencher.iter(solve));
    }
    group.finish();
}
