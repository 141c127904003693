//! The quality of a partition in the constant Potts model (Traag, Van Dooren and Nesterov 2011).

use rayon::prelude::*;

use crate::graph::Csr;

/// The number of nodes per task. Sums are taken per task, so the result does not depend on the
/// threads.
const CHUNK: usize = 2048;

/// The weight inside communities, minus `resolution` for each pair of nodes in the same community.
/// Pairs are ordered if `directed`. `labels` must be below the number of nodes.
pub fn potts_quality(
    graph: &Csr,
    negative: Option<&Csr>,
    directed: bool,
    labels: &[u32],
    resolution: f64,
) -> f64 {
    let share = if directed { 1.0 } else { 0.5 };
    let inside = |graph: &Csr| -> f64 {
        let at = |node: usize| {
            let edges = graph
                .row(node)
                .iter()
                .filter(move |&(to, _)| labels[to] == labels[node]);
            edges.map(move |(to, weight)| if to == node { weight } else { share * weight })
        };
        let firsts = (0..labels.len()).into_par_iter().step_by(CHUNK);
        let sum_from = |first: usize| (first..labels.len().min(first + CHUNK)).flat_map(at).sum();
        firsts.map(sum_from).collect::<Vec<f64>>().iter().sum()
    };
    let mut sizes = vec![0.0; labels.len()];
    for &label in labels {
        sizes[label as usize] += 1.0;
    }
    let pairs: f64 = sizes.iter().map(|size| share * size * (size - 1.0)).sum();
    // Adding 0 turns the -0 of an empty sum into 0.
    0.0 + inside(graph) - negative.map_or(0.0, inside) - resolution * pairs
}

#[cfg(test)]
mod tests {
    use super::super::{Method, Objective, Options, maximize};
    use super::*;
    use crate::Control;

    /// Builds a graph on six nodes, with an edge between distinct nodes that are `linked`.
    fn graph(linked: impl Fn(u32, u32) -> bool) -> Csr {
        let (mut offsets, mut targets) = (vec![0], Vec::new());
        for node in 0..6 {
            targets.extend((0..6).filter(|&to| to != node && linked(node, to)));
            offsets.push(targets.len() as u32);
        }
        Csr::new(offsets, targets, None).unwrap()
    }

    #[test]
    fn negative_edges_split_what_positive_ones_would_join() {
        let friends = graph(|a, b| a / 3 == b / 3 || a + b == 5);
        let foes = graph(|a, b| a / 3 != b / 3 && a + b != 5);
        let options = Options {
            method: Method::Louvain,
            resolution: 0.125,
            moves_at_random: false,
            theta: 0.0,
            max_size: None,
            seed: 0,
        };
        let run = |negative| {
            let objective = Objective::Potts { negative };
            maximize(
                objective,
                &friends,
                false,
                None,
                &options,
                &Control::default(),
            )
            .unwrap()
        };
        assert_eq!(run(None).quality, 9.0 - 15.0 * 0.125);
        assert_eq!(
            potts_quality(&friends, Some(&foes), false, &[0, 0, 0, 1, 1, 1], 0.125),
            6.0 - 6.0 * 0.125
        );
        assert_eq!(
            potts_quality(&friends, Some(&foes), false, &[0; 6], 0.125),
            3.0 - 15.0 * 0.125
        );
        assert!(run(Some(&foes)).levels.last().unwrap().contains(&1));
    }
}
