//! The modularity of a partition, in full precision.

use rayon::prelude::*;

use crate::graph::Csr;

/// Q of `labels`, which are below the number of nodes; Leicht and Newman's form if `directed`.
/// It is 0 for a graph with no edges.
pub fn modularity(graph: &Csr, directed: bool, labels: &[u32], resolution: f64) -> f64 {
    let largest = graph.max_weight();
    let sums = |node: usize| {
        let (mut degree, mut inside) = (0.0, 0.0);
        for (to, weight) in graph.row(node).iter() {
            let weight = if to == node && !directed { 2.0 } else { 1.0 }
                * graph.weights().map_or(1.0, |_| weight / largest);
            degree += weight;
            inside += weight * f64::from(labels[to] == labels[node]);
        }
        [degree, inside]
    };
    let nodes = (0..graph.n_nodes()).into_par_iter().with_min_len(1024);
    let sums: Vec<[f64; 2]> = nodes.map(sums).collect();
    let (mut outward, mut inside) = (vec![0.0; labels.len()], 0.0);
    for (&label, sums) in labels.iter().zip(&sums) {
        outward[label as usize] += sums[0];
        inside += sums[1];
    }
    let inward = directed.then(|| {
        let mut inward = vec![0.0; labels.len()];
        for (to, weight) in (0..labels.len()).flat_map(|node| graph.row(node).iter()) {
            inward[labels[to] as usize] += weight / largest;
        }
        inward
    });
    let total: f64 = outward.iter().sum();
    if total == 0.0 {
        return 0.0;
    }
    let pairs = outward.iter().zip(inward.as_ref().unwrap_or(&outward));
    let expected: f64 = pairs.map(|(out, inward)| out * inward).sum();
    (inside - resolution * expected / total) / total
}
