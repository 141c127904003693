//! Finds small, densely connected clusters quickly, by running Louvain on the strong edges.

use rayon::prelude::*;

use super::louvain::run_levels;
use super::network::Network;
use super::{Method, Options};
use crate::graph::{Csr, from_rows_of};
use crate::rng::Rng;
use crate::{Control, Result};

/// An edge is strong if its weight is at least this fraction of the heaviest edge at either end.
const STRONG: f64 = 0.15;
/// Nodes that would move in later sweeps do about as well in either group.
const MIN_GAIN: f64 = 0.05;

/// Assigns each node to a cluster of at most `max_size` nodes. A nearly full cluster accepts a node
/// only if it receives `min_share` of the node's weight, so a small, well-separated cluster stays
/// separate.
pub fn small_clusters(
    graph: &Csr,
    max_size: u32,
    min_share: f64,
    control: &Control,
) -> Result<Vec<u32>> {
    let (strong, n) = (strong_edges(graph)?, graph.n_nodes());
    let mut network = Network::new(&strong, &strong, false, None);
    network.min_gain = MIN_GAIN;
    let options = Options {
        method: Method::Louvain,
        resolution: min_share * n as f64 / f64::from(max_size),
        moves_at_random: false,
        theta: 0.0,
        max_size: Some(max_size),
        seed: 0,
    };
    control.begin("grouping rows", 0);
    let alone = (0..n as u32).collect();
    Ok(run_levels(&network, alone, &options, &mut Rng::new(0), control)?.labels)
}

fn strong_edges(graph: &Csr) -> Result<Csr> {
    let cutoff = |node| (STRONG * graph.row(node).iter().fold(0.0, |most, e| e.1.max(most))) as f32;
    let bars: Vec<f32> = (0..graph.n_nodes()).into_par_iter().map(cutoff).collect();
    let bars = &bars;
    let edges = |node: usize| {
        let is_strong =
            move |&(to, weight): &(usize, f64)| weight as f32 >= bars[node].min(bars[to]);
        graph.row(node).iter().filter(is_strong)
    };
    from_rows_of(
        graph.n_nodes(),
        |node| edges(node).count(),
        |node, _, out| out.extend(edges(node).map(|(to, weight)| (to as u32, weight))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_joined_by_a_weak_edge_stay_separate() {
        let weights = Some(vec![1.0, 1.0, 0.1, 0.1, 1.0, 1.0]);
        let path = Csr::new(vec![0, 1, 3, 5, 6], vec![1, 0, 2, 1, 3, 2], weights).unwrap();
        let groups = small_clusters(&path, 4, 0.01, &Control::default()).unwrap();
        assert!(groups[0] == groups[1] && groups[2] == groups[3] && groups[1] != groups[2]);
    }
}
