use proptest::prelude::*;

use super::*;
use crate::Control;
use crate::graph::{Csr, symmetrize};
use crate::rng::Rng;
use crate::simd::InstructionSet;

const CLAMP: Method = Method::Clamp { mu: None };
const METHODS: [Method; 3] = [CLAMP, Method::Spreading { alpha: 0.9 }, Method::Poisson];

/// The graph with the edges that `row` gives for each node.
fn graph(n_nodes: usize, mut row: impl FnMut(usize) -> Vec<(usize, f64)>) -> Csr {
    let (mut offsets, mut targets, mut weights) = (vec![0], vec![], vec![]);
    for node in 0..n_nodes {
        let mut edges = row(node);
        edges.sort_by_key(|edge| edge.0);
        edges.dedup_by_key(|edge| edge.0);
        targets.extend(edges.iter().map(|edge| edge.0 as u32));
        weights.extend(edges.iter().map(|edge| edge.1));
        offsets.push(targets.len() as u32);
    }
    Csr::new(offsets, targets, Some(weights)).unwrap()
}

fn path(weights: &[f64]) -> Csr {
    let forward = |node: usize| Vec::from_iter(weights.get(node).map(|&weight| (node + 1, weight)));
    symmetrize(&graph(weights.len() + 1, forward)).unwrap()
}

/// A directed ring with random chords and loops.
fn ring(n_nodes: usize, chords: usize, rng: &mut Rng) -> Csr {
    graph(n_nodes, |node| {
        let mut edges = vec![((node + 1) % n_nodes, 1.0)];
        edges.extend((0..chords).map(|_| (rng.below(n_nodes), 0.1 + rng.uniform())));
        edges
    })
}

/// Labels the `nodes` with one class each.
fn run(graph: &Csr, directed: bool, method: Method, nodes: &[u32], options: &Options) -> Solution {
    let n_columns = nodes.len();
    let one_hot = (0..n_columns * n_columns).map(|cell| f64::from(cell % (n_columns + 1) == 0));
    let targets = &one_hot.collect::<Vec<_>>();
    let labels = Labels {
        nodes,
        targets,
        n_columns,
        are_scores: true,
    };
    let control = Control::default();
    let operator = Operator::new(graph, directed, &control).unwrap();
    operator.solve(method, labels, options, &control).unwrap()
}

fn between_ends(graph: &Csr, method: Method) -> Vec<f64> {
    let found = run(
        graph,
        false,
        method,
        &[0, graph.n_nodes() as u32 - 1],
        &Options::default(),
    );
    assert!(found.convergence.converged);
    found.values
}

/// Solves the published system by Gauss-Jordan elimination, with the first `n_labels` nodes
/// labelled.
fn dense_solution(graph: &Csr, method: Method, n_labels: usize) -> Vec<f64> {
    let n = graph.n_nodes();
    let degrees: Vec<f64> = (0..n)
        .map(|i| graph.row(i).iter().map(|edge| edge.1).sum())
        .collect();
    let mut rows = vec![vec![0.0; n + n_labels]; n];
    for (i, row) in rows.iter_mut().enumerate() {
        let (diagonal, source) = match method {
            Method::Spreading { .. } => (1.0, 1.0),
            Method::Clamp { mu } if i < n_labels => {
                mu.map_or((1.0, 1.0), |mu| (degrees[i] + mu[i], mu[i]))
            }
            _ => (degrees[i], 1.0),
        };
        row[i] = diagonal;
        for (j, weight) in graph.row(i).iter() {
            row[j] -= match method {
                Method::Spreading { alpha } => alpha * weight / (degrees[i] * degrees[j]).sqrt(),
                Method::Clamp { mu: None } if i < n_labels => 0.0,
                _ => weight,
            };
        }
        if method == Method::Poisson {
            // Adding the constraint to every row makes the system non-singular.
            row.iter_mut()
                .zip(&degrees)
                .for_each(|(cell, degree)| *cell += degree);
            row[n..].fill(if i < n_labels {
                -1.0 / n_labels as f64
            } else {
                0.0
            });
        }
        if i < n_labels {
            row[n + i] += source;
        }
    }
    for k in 0..n {
        let best = (k..n).max_by(|&a, &b| rows[a][k].abs().total_cmp(&rows[b][k].abs()));
        rows.swap(k, best.unwrap());
        let pivot: Vec<f64> = rows[k].iter().map(|cell| cell / rows[k][k]).collect();
        for row in &mut rows {
            let factor = row[k];
            row.iter_mut()
                .zip(&pivot)
                .for_each(|(cell, p)| *cell -= factor * p);
        }
        rows[k] = pivot;
    }
    let scaled = |row: &Vec<f64>| {
        let is_poisson = method == Method::Poisson;
        let unit = if is_poisson {
            graph.max_weight().recip()
        } else {
            row[n..].iter().sum()
        };
        row[n..].iter().map(|cell| cell / unit).collect::<Vec<_>>()
    };
    rows.iter().flat_map(scaled).collect()
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (cell, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance,
            "{cell}: {found} is not {expected}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: prop::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_method_matches_a_dense_solve(
        seed: u64, n_labels in 1..20_usize, others in 1..20_usize, chords in 0..4_usize,
        directed: bool, plain: bool,
    ) {
        let rng = &mut Rng::new(seed);
        let graph = ring(n_labels + others, chords, rng);
        let graph = if directed { graph } else { symmetrize(&graph).unwrap() };
        let nodes: Vec<u32> = (0..n_labels as u32).collect();
        let mu: Vec<f64> = nodes.iter().map(|_| 0.5 + rng.uniform()).collect();
        let solver = if plain { Solver::Iterate } else { Solver::Auto };
        let options = Options { solver, tolerance: 1e-9, ..Options::default() };
        for method in METHODS.into_iter().chain([Method::Clamp { mu: Some(&mu) }]) {
            if !(directed && method == Method::Poisson) {
                let found = run(&graph, directed, method, &nodes, &options);
                prop_assert!(found.convergence.converged, "{method:?}");
                assert_close(&found.values, &dense_solution(&graph, method, n_labels), 1e-7);
            }
        }
    }
}

#[test]
fn single_precision_steps_reach_a_double_precision_answer() {
    let graph = symmetrize(&ring(400, 200, &mut Rng::new(1))).unwrap();
    let options = Options {
        tolerance: 1e-11,
        ..Options::default()
    };
    for method in METHODS {
        let found = run(&graph, false, method, &[0, 1, 2], &options);
        assert_close(&found.values, &dense_solution(&graph, method, 3), 1e-10);
    }
}

#[test]
fn threads_and_instruction_sets_change_no_bit() {
    let even = symmetrize(&ring(8000, 4, &mut Rng::new(2))).unwrap();
    let chained = ring_with_chains(12_000, &mut Rng::new(2));
    let cases = METHODS
        .into_iter()
        .zip([2, 10, 6])
        .map(|case| (&even, case));
    for (graph, (method, n_labels)) in cases.chain([(&chained, (Method::Poisson, 2))]) {
        let nodes: Vec<u32> = (0..n_labels).collect();
        let solve = |simd, threads| {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| {
                run(
                    graph,
                    false,
                    method,
                    &nodes,
                    &Options {
                        simd,
                        ..Options::default()
                    },
                )
            })
        };
        let sets = InstructionSet::available();
        let plain = solve(sets[0], 1);
        assert!(
            sets.into_iter().all(|simd| solve(simd, 3) == plain),
            "{method:?}"
        );
    }
}

#[test]
fn far_nodes_take_the_class_of_the_nearer_end() {
    for alpha in [1e-30, 0.2, 0.99] {
        let scores = between_ends(&path(&[1.0; 1999]), Method::Spreading { alpha });
        for (node, row) in scores.chunks(2).enumerate() {
            assert_eq!(
                row[1] > row[0],
                node >= 1000,
                "node {node} at alpha {alpha}"
            );
        }
    }
}

#[test]
fn the_clamp_divides_a_path_by_its_resistances() {
    let rng = &mut Rng::new(3);
    let extreme: Vec<f64> = (0..300).map(|_| 1e-250_f64.powf(rng.uniform())).collect();
    let hanging = [1e-80, 1.0, 1.0, 3e-80];
    for weights in [&[1e-200; 199][..], &[1e200; 3999], &hanging, &extreme] {
        let resistance = |edges: usize| weights[..edges].iter().map(|w| w.recip()).sum::<f64>();
        let shares = (0..=weights.len()).map(|node| resistance(node) / resistance(weights.len()));
        let expected: Vec<f64> = shares.flat_map(|share| [1.0 - share, share]).collect();
        assert_close(&between_ends(&path(weights), CLAMP), &expected, 1e-6);
    }
}

/// A ring with chords, to which a long path, a long cycle and a random tree are attached.
fn ring_with_chains(n_ring: usize, rng: &mut Rng) -> Csr {
    let edges = graph(n_ring + 400, |node| {
        let targets = match node.checked_sub(n_ring) {
            None => vec![(node + 1) % n_ring, rng.below(n_ring), rng.below(n_ring)],
            Some(150) => vec![0],
            Some(299) => vec![node - 1, 0],
            Some(..300) => vec![node - 1],
            Some(_) => vec![rng.below(node)],
        };
        (targets.into_iter().map(|to| (to, 0.1 + rng.uniform()))).collect()
    });
    symmetrize(&edges).unwrap()
}

#[test]
fn chains_and_trees_cost_no_iterations() {
    let graph = ring_with_chains(30, &mut Rng::new(4));
    let options = Options {
        tolerance: 1e-9,
        ..Options::default()
    };
    let soft = Method::Clamp {
        mu: Some(&[0.5, 2.0, 9.0]),
    };
    for method in [CLAMP, soft, Method::Poisson] {
        let found = run(&graph, false, method, &[0, 1, 2], &options);
        assert!(found.convergence.converged && found.convergence.iterations < 60);
        assert_close(&found.values, &dense_solution(&graph, method, 3), 1e-7);
    }
}

#[test]
fn poisson_rules_out_the_classes_that_a_component_lacks() {
    let pairs = Csr::new(vec![0, 1, 2, 2, 2], vec![1, 0], None).unwrap();
    let found = run(&pairs, false, Method::Poisson, &[0, 2], &Options::default());
    let never = f64::NEG_INFINITY;
    assert_eq!(found.values, [0.0, never, 0.0, never, never, 0.0, 0.0, 0.0]);
    assert_eq!(found.reached, [true, true, true, false]);
}

#[test]
fn too_few_iterations_are_reported_and_still_give_every_node_an_answer() {
    let options = Options {
        max_iterations: 2,
        ..Options::default()
    };
    for method in METHODS {
        let found = run(&path(&[1.0; 99]), false, method, &[0, 99], &options);
        assert_eq!(
            (found.convergence.iterations, found.convergence.converged),
            (2, false)
        );
        assert!(found.values.iter().all(|value| value.is_finite()));
    }
}

#[test]
fn energy_counts_each_edge_once() {
    let graph = Csr::new(vec![0, 1, 2], vec![1, 0], Some(vec![3.0, 3.0])).unwrap();
    assert_eq!(
        energy(&graph, &[0.0, 1.0, 2.0, 0.0], 2, &Control::default()),
        Ok(15.0)
    );
}
