//! The modularity of a partition, in full precision.

use rayon::prelude::*;

use crate::graph::Csr;

/// The number of nodes per task. Sums are taken per task, so the result does not depend on the
/// threads.
const CHUNK: usize = 2048;

/// The modularity of `labels`, which must be below the number of nodes. A `directed` graph uses
/// Leicht and Newman's definition. A graph with no edges has modularity 0.
pub fn modularity(graph: &Csr, directed: bool, labels: &[u32], resolution: f64) -> f64 {
    let largest = graph.max_weight();
    let loop_extra = if directed { 0 } else { 1 };
    // A node's degree, and the part of it that stays inside its community.
    let sums = |node: usize| {
        let (row, own) = (graph.row(node), labels[node]);
        let Some(weights) = row.weights else {
            let (mut loops, mut inside) = (0, 0_u32);
            for &to in row.targets {
                loops += u32::from(to == node as u32);
                inside += u32::from(labels[to as usize] == own);
            }
            return [row.targets.len() as u32, inside].map(|n| f64::from(n + loops * loop_extra));
        };
        let (mut degree, mut inside) = (0.0, 0.0);
        for (&to, weight) in row.targets.iter().zip(weights) {
            let weight =
                weight / largest * f64::from(1 + loop_extra * u32::from(to == node as u32));
            degree += weight;
            inside += weight * f64::from(labels[to as usize] == own);
        }
        [degree, inside]
    };
    let mut degrees = vec![0.0; labels.len()];
    let measure = |(chunk, degrees): (usize, &mut [f64])| {
        let mut inside = 0.0;
        for (node, degree) in (chunk * CHUNK..).zip(degrees) {
            let sums = sums(node);
            (*degree, inside) = (sums[0], inside + sums[1]);
        }
        inside
    };
    let chunks = degrees.par_chunks_mut(CHUNK).enumerate();
    let inside: f64 = chunks.map(measure).collect::<Vec<_>>().iter().sum();
    let count = labels.iter().max().map_or(0, |&last| last as usize + 1);
    let mut outward = vec![0.0; count];
    for (&label, degree) in labels.iter().zip(degrees) {
        outward[label as usize] += degree;
    }
    let inward = directed.then(|| {
        let mut inward = vec![0.0; count];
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
