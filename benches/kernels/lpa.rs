//! LPA on both schedules, and the two stages of SLPA.

use criterion::Criterion;
use suffuse_core::Control;
use suffuse_core::community::Start;
use suffuse_core::community::lpa::{self, FREE, Schedule, Ties};
use suffuse_core::community::slpa::{self, Listener, Speaker};
use suffuse_core::graph::{Csr, Edges, from_edges};
use suffuse_core::rng::Rng;

const NODES: usize = 50_000;
const COMMUNITIES: usize = 500;

/// Ten edges from each node, of which seven stay in its community.
pub fn planted_graph() -> Csr {
    let mut rng = Rng::new(0);
    let edge = |index: usize| {
        let (source, anywhere) = (index / 10, rng.below(NODES));
        let inside = anywhere - anywhere % COMMUNITIES + source % COMMUNITIES;
        let target = if index % 10 < 7 { inside } else { anywhere };
        (source as u32, target as u32)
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
    let (graph, control) = (planted_graph(), Control::default());
    let start = Start {
        labels: &vec![FREE; NODES],
        fixed: &vec![false; NODES],
    };
    let mut group = criterion.benchmark_group("lpa");
    for (name, schedule) in [
        ("asynchronous", Schedule::Asynchronous),
        ("synchronous", Schedule::Synchronous),
    ] {
        let options = lpa::Options {
            schedule,
            ties: Ties::Random,
            directed: false,
            max_iterations: 100,
            seed: 0,
        };
        let run = || lpa::lpa(&graph, start, &options, &control).unwrap();
        group.bench_function(name, |bencher| bencher.iter(run));
    }
    let options = slpa::Options {
        iterations: 20,
        speaker: Speaker::Frequency,
        listener: Listener::Popular,
        seed: 0,
    };
    let remember = || slpa::slpa(&graph, &options, &control).unwrap();
    group.bench_function("slpa-memories", |bencher| bencher.iter(remember));
    let memories = remember();
    let cover = || slpa::cover(&graph, &memories, 0.1, &control).unwrap();
    group.bench_function("slpa-cover", |bencher| bencher.iter(cover));
    group.finish();
}
