//! The weighted, undirected graph of neighbour lists.

use rayon::prelude::*;

use crate::graph::{Buckets, Csr, from_rows_of};
use crate::simd::prefetch;
use crate::{Error, Result};

/// Without a sigma, a row's last neighbour has the weight `exp(-DECAY)`.
const DECAY: f64 = 4.0;
const ROWS_PER_TASK: usize = 256;
/// A neighbour's list is prefetched this many entries before it is needed.
const LOOK_AHEAD: usize = 16;

/// How the edges are weighted.
#[derive(Debug, Clone, Copy)]
pub struct GraphOptions<'a> {
    /// The factor on an edge whose ends list each other.
    pub mutual: f64,
    /// The factor on an edge that only one end lists. A factor of 0 drops the edge.
    pub one_sided: f64,
    /// The factor on a bridge.
    pub bridge: f64,
    /// One bandwidth for all edges, rather than one for each row.
    pub sigma: Option<f64>,
    /// Additional pairs to join, each weighted as if one end were the other's last neighbour.
    pub bridges: &'a [[u32; 2]],
}

/// Computes the weights of neighbour lists of `k` ascending distances. An infinite distance marks
/// an empty entry, which gets weight 0.
pub fn neighbor_weights(distances: &[f64], k: usize, sigma: Option<f64>) -> Vec<f64> {
    let mut weights = vec![0.0; distances.len()];
    let lists = weights.par_chunks_mut(k).zip(distances.par_chunks(k));
    lists
        .with_min_len(ROWS_PER_TASK)
        .for_each(|(weights, distances)| {
            let distances =
                &distances[..distances.partition_point(|distance| distance.is_finite())];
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

/// Builds the graph from lists of `k` neighbours. An edge whose weight underflows is dropped.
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
    let n = indices.len() / k;
    let (weights, is_one_sided) = edge_weights(indices, distances, k, options);
    let is_out_of_range = |(&to, &weight): (&u32, &f64)| to as usize >= n && weight != 0.0;
    let mut ends = options.bridges.as_flattened().iter();
    if indices.par_iter().zip(&weights).any(is_out_of_range) || ends.any(|&end| end as usize >= n) {
        return Err(Error::invalid("neighbours", "must be rows"));
    }
    let one_sided = || {
        let entries = (0..indices.len()).into_par_iter();
        (entries.filter(|&entry| is_one_sided[entry])).map(|entry| (indices[entry], entry as u32))
    };
    let reverse_neighbors = Buckets::group(n, one_sided);
    let both_ways = |&[a, b]: &[u32; 2]| [(a, b), (b, a)];
    let bridges = Buckets::group(n, || options.bridges.par_iter().flat_map_iter(both_ways));
    let own = |node: usize| (node * k..(node + 1) * k).filter(|&entry| weights[entry] != 0.0);
    let degree = |node| own(node).count() + reverse_neighbors.size(node) + bridges.size(node);
    from_rows_of(n, degree, |node, items, edges| {
        edges.extend(own(node).map(|entry| (indices[entry], weights[entry])));
        reverse_neighbors.read(node, items);
        edges.extend((items.iter()).map(|&entry| (entry / k as u32, weights[entry as usize])));
        bridges.read(node, items);
        edges.extend((items.iter()).map(|&to| (to, options.bridge * (-DECAY).exp() / 2.0)));
    })
}

/// Returns, for each list entry, the weight of its edge and whether the edge is one-sided.
fn edge_weights(
    indices: &[u32],
    distances: &[f64],
    k: usize,
    options: &GraphOptions,
) -> (Vec<f64>, Vec<bool>) {
    let given = neighbor_weights(distances, k, options.sigma);
    let weigh = |entry: usize| {
        if let Some(&later) = indices.get(entry + LOOK_AHEAD) {
            prefetch(indices, later as usize * k);
            prefetch(&given, later as usize * k);
        }
        let (node, first) = ((entry / k) as u32, indices[entry] as usize * k);
        let theirs = indices.get(first..first + k).unwrap_or_default();
        let back = theirs.iter().position(|&other| other == node);
        let factor = back.map_or(options.one_sided, |_| options.mutual);
        let ends = [
            given[entry],
            back.map_or(0.0, |position| given[first + position]),
        ];
        match ends.map(|weight| factor * weight) {
            [0.0, 0.0] => (0.0, false),
            // Half of the smallest float would round to 0 and remove the edge.
            [out, home] => (out.midpoint(home).max(0f64.next_up()), back.is_none()),
        }
    };
    let entries = (0..indices.len()).into_par_iter();
    entries.with_min_len(ROWS_PER_TASK).map(weigh).unzip()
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
