//! Breadth-first distances from a set of nodes.

use super::Csr;
use crate::{Error, Result};

/// The median number of edges from `sources` to the nodes that they reach.
pub fn median_hops(graph: &Csr, sources: &[u32]) -> Result<usize> {
    if sources.iter().any(|&node| node as usize >= graph.n_nodes()) {
        return Err(Error::invalid("sources", "must lie within the graph"));
    }
    let mut seen = vec![false; graph.n_nodes()];
    let mut is_new = |node: &u32| !std::mem::replace(&mut seen[*node as usize], true);
    let mut found: Vec<u32> = sources.iter().copied().filter(&mut is_new).collect();
    let (mut start, mut ends) = (0, Vec::new());
    // Once half of all nodes are found, the median cannot lie further out.
    while start < found.len() {
        let end = found.len();
        ends.push(end);
        if 2 * end > graph.n_nodes() {
            return Ok(ends.len() - 1);
        }
        for position in start..end {
            let targets = graph.row(found[position] as usize).targets;
            found.extend(targets.iter().copied().filter(&mut is_new));
        }
        start = end;
    }
    Ok(ends.partition_point(|&end| 2 * end <= found.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_of_a_path_is_its_median() {
        for n_nodes in [5, 20] {
            let offsets = (0..=n_nodes).map(|node| node.min(4)).collect();
            let path = Csr::new(offsets, vec![1, 2, 3, 4], None).unwrap();
            assert_eq!(median_hops(&path, &[0]), Ok(2));
        }
    }
}
