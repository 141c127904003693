//! The weighted, undirected graph of neighbour lists.

use rayon::prelude::*;

use crate::graph::{Csr, symmetrize};
use crate::{Error, Result};

/// Without a sigma, a row's last neighbour has the weight `exp(-DECAY)`.
const DECAY: f64 = 4.0;

/// How a graph weighs its edges.
#[derive(Debug, Clone, Copy)]
pub struct GraphOptions<'a> {
    /// The factor on an edge whose ends list each other.
    pub mutual: f64,
    /// That on an edge which only one end lists; 0 drops it.
    pub one_sided: f64,
    /// That on a bridge.
    pub bridge: f64,
    /// One bandwidth for all edges, rather than one for each row.
    pub sigma: Option<f64>,
    /// More pairs to join, each as if one end listed the other last.
    pub bridges: &'a [[u32; 2]],
}

/// The weight of each neighbour in lists of `k` rising distances. An infinite distance marks a
/// place that holds no neighbour, and weighs 0.
pub fn neighbor_weights(distances: &[f64], k: usize, sigma: Option<f64>) -> Vec<f64> {
    let mut weights = vec![0.0; distances.len()];
    let lists = weights.par_chunks_mut(k).zip(distances.par_chunks(k));
    lists.with_min_len(256).for_each(|(weights, distances)| {
        let distances = &distances[..distances.partition_point(|distance| distance.is_finite())];
        let last = distances.last().copied().unwrap_or(0.0);
        let (width, decay) = sigma.map_or((last, DECAY), |sigma| (sigma, 0.5));
        for (weight, &distance) in weights.iter_mut().zip(distances) {
            let ratio = if distance == 0.0 {
                0.0
            } else {
                distance / width
            };
            *weight = (-decay * ratio * ratio).exp();
        }
    });
    weights
}

/// The graph of lists of `k` neighbours. An edge whose weight underflows is no edge.
pub fn knn_graph(
    indices: &[u32],
    distances: &[f64],
    k: usize,
    options: &GraphOptions,
) -> Result<Csr> {
    if k == 0 || indices.len() != distances.len() || !indices.len().is_multiple_of(k) {
        return Err(Error::invalid(
            "neighbours",
            "must be lists of one positive length",
        ));
    }
    Csr::check_size("neighbours", indices.len())?;
    let (n, weights) = (
        indices.len() / k,
        neighbor_weights(distances, k, options.sigma),
    );
    let mut edges: Vec<(u32, f64)> = indices.par_iter().copied().zip(weights).collect();
    let lists = edges.par_chunks_mut(k).enumerate().with_min_len(256);
    lists.for_each(|(node, list)| {
        list.sort_unstable_by_key(|edge| edge.0);
        for (to, weight) in list {
            let theirs = || indices.chunks(k).nth(*to as usize).unwrap_or_default();
            let is_whole = options.mutual == options.one_sided || theirs().contains(&(node as u32));
            *weight *= if is_whole {
                options.mutual
            } else {
                options.one_sided
            };
        }
    });

    let mut bridges = options.bridges.to_vec();
    bridges.sort_unstable();
    let mut bridges = bridges.iter().peekable();
    let (mut offsets, mut list) = (Vec::with_capacity(n + 1), Vec::new());
    let (mut targets, mut weights) = (Vec::with_capacity(n * k), Vec::with_capacity(n * k));
    offsets.push(0);
    for (node, edges) in edges.chunks(k).enumerate() {
        list.clear();
        list.extend(edges.iter().filter(|edge| edge.1 != 0.0));
        while let Some(&[_, to]) = bridges.next_if(|pair| pair[0] as usize == node) {
            list.insert(
                list.partition_point(|edge: &(u32, f64)| edge.0 < to),
                (to, options.bridge * (-DECAY).exp()),
            );
        }
        targets.extend(list.iter().map(|edge| edge.0));
        weights.extend(list.iter().map(|edge| edge.1));
        offsets.push(targets.len() as u32);
    }
    drop(edges);
    let directed = Csr::new(offsets, targets, Some(weights))?;
    symmetrize(&directed)
}

#[cfg(test)]
mod tests {
    use super::*;

    // The points 0, 1 and 3, each with its one nearest neighbour.
    const INDICES: [u32; 3] = [1, 0, 1];
    const DISTANCES: [f64; 3] = [1.0, 1.0, 2.0];

    fn weights_at_one(options: &GraphOptions) -> Vec<(usize, f64)> {
        let graph = knn_graph(&INDICES, &DISTANCES, 1, options).unwrap();
        graph.row(1).iter().collect()
    }

    #[test]
    fn a_one_sided_edge_is_halved_dropped_or_kept_whole() {
        let last = (-4.0_f64).exp();
        let plain = GraphOptions {
            mutual: 1.0,
            one_sided: 1.0,
            bridge: 1.0,
            sigma: None,
            bridges: &[],
        };
        assert_eq!(weights_at_one(&plain), [(0, last), (2, last / 2.0)]);
        assert_eq!(
            weights_at_one(&GraphOptions {
                one_sided: 0.0,
                ..plain
            }),
            [(0, last)]
        );
        let gaussian = [(0, (-0.5_f64).exp()), (2, (-2.0_f64).exp())];
        assert_eq!(
            weights_at_one(&GraphOptions {
                one_sided: 2.0,
                sigma: Some(1.0),
                ..plain
            }),
            gaussian
        );
    }
}
