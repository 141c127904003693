//! Small groups of closely tied nodes, found quickly by Louvain's moves along the strong edges.

use rayon::prelude::*;

use super::louvain::climb;
use super::network::Network;
use super::{Method, Options};
use crate::graph::{Csr, from_rows_of};
use crate::rng::Rng;
use crate::{Control, Result};

/// An edge is strong if it has this share of the weight of the heaviest at one of its ends.
const STRONG: f64 = 0.15;
/// Nodes that would move in later sweeps do about as well in either group.
const MIN_GAIN: f64 = 0.05;

/// Each node's group of at most `max_size`. A full one takes in only nodes that give it the share
/// `least_tie` of their weight, so a small cluster that stands apart stays a group of its own.
pub fn clumps(graph: &Csr, max_size: u32, least_tie: f64, control: &Control) -> Result<Vec<u32>> {
    let (strong, n) = (strong_edges(graph)?, graph.n_nodes());
    let mut network = Network::new(&strong, &strong, false, None);
    network.min_gain = MIN_GAIN;
    let options = Options {
        method: Method::Louvain,
        resolution: least_tie * n as f64 / f64::from(max_size),
        moves_at_random: false,
        max_size: Some(max_size),
        seed: 0,
    };
    control.begin("grouping rows", 0);
    let alone = (0..n as u32).collect();
    Ok(climb(&network, alone, &options, &mut Rng::new(0), control)?.labels)
}

fn strong_edges(graph: &Csr) -> Result<Csr> {
    let bar = |node| (STRONG * graph.row(node).iter().fold(0.0, |most, e| e.1.max(most))) as f32;
    let bars: Vec<f32> = (0..graph.n_nodes()).into_par_iter().map(bar).collect();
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
    fn pairs_that_hang_on_a_weak_edge_stay_apart() {
        let weights = Some(vec![1.0, 1.0, 0.1, 0.1, 1.0, 1.0]);
        let path = Csr::new(vec![0, 1, 3, 5, 6], vec![1, 0, 2, 1, 3, 2], weights).unwrap();
        let groups = clumps(&path, 4, 0.01, &Control::default()).unwrap();
        assert!(groups[0] == groups[1] && groups[2] == groups[3] && groups[1] != groups[2]);
    }
}
