//! Transposes and symmetrises graphs, and tests them for symmetry.

use std::ops::Range;

use rayon::prelude::*;

use super::sort::{Band, Entry, Source, Value, concatenate, sort_into_rows};
use super::{Csr, Row};
use crate::{Control, Result};

/// The relative difference between an edge and its reverse that still counts as rounding.
const TOLERANCE: f64 = 1e-6;
const ROWS_PER_TASK: usize = 1 << 10;

/// The graph with every edge reversed.
pub fn transpose(graph: &Csr) -> Csr {
    match graph.weights() {
        None => transpose_with(graph, |_| ()),
        Some(weights) => transpose_with(graph, |slot| weights[slot]),
    }
    .expect("a transpose is no larger than its graph, and nothing can cancel it")
}

/// The undirected graph (W + W^T) / 2.
pub fn symmetrize(graph: &Csr) -> Result<Csr> {
    mean(graph, &transpose(graph))
}

/// Returns (W + W^T) / 2, or `None` if `only_if_close` is set and the two differ by more than
/// rounding.
///
/// A difference is compared with the smaller of its two endpoints' maximum weights, so that neither
/// noise in negligible entries nor one huge weight elsewhere decides the result.
pub fn undirected_form(graph: &Csr, only_if_close: bool) -> Result<Option<Csr>> {
    let reverse = transpose(graph);
    if reverse == *graph {
        return Ok(Some(reverse));
    }
    if only_if_close && !are_close(graph, &reverse) {
        return Ok(None);
    }
    mean(graph, &reverse).map(Some)
}

fn transpose_with<V: Value>(graph: &Csr, value: impl Fn(usize) -> V + Sync) -> Result<Csr> {
    let list = |slots: Range<usize>, entries: &mut Vec<Entry<V>>| {
        let starts_before = |&offset: &u32| offset as usize <= slots.start;
        let first = graph.offsets().partition_point(starts_before) - 1;
        let nodes = (first..graph.n_nodes()).take_while(|&node| graph.span(node).start < slots.end);
        for node in nodes {
            let span = graph.span(node);
            let shared = span.start.max(slots.start)..span.end.min(slots.end);
            entries.extend(shared.map(|slot| Entry {
                row: graph.targets()[slot],
                target: node as u32,
                value: value(slot),
            }));
        }
    };
    let source = Source {
        n_nodes: graph.n_nodes(),
        n_items: graph.n_entries(),
        targets_rise: true,
        list,
    };
    let bands = sort_into_rows(source, |only| only[0].value, &Control::default())?;
    let (offsets, targets, weights) = concatenate(&bands)?;
    Ok(Csr::trusted(offsets, targets, weights))
}

fn mean(graph: &Csr, reverse: &Csr) -> Result<Csr> {
    let band_from = |first: usize| {
        let mut band = Band::default();
        for node in first..graph.n_nodes().min(first + ROWS_PER_TASK) {
            let before = band.targets.len();
            for (target, out, back) in union(graph.row(node), reverse.row(node)) {
                band.targets.push(target);
                // Half of the smallest float would round to 0 and remove the edge.
                band.weights.push(out.midpoint(back).max(0f64.next_up()));
            }
            band.lengths.push((band.targets.len() - before) as u32);
        }
        band
    };
    let firsts = (0..graph.n_nodes()).into_par_iter().step_by(ROWS_PER_TASK);
    let (offsets, targets, weights) = concatenate(&firsts.map(band_from).collect::<Vec<_>>())?;
    Ok(Csr::trusted(offsets, targets, weights))
}

fn are_close(graph: &Csr, reverse: &Csr) -> bool {
    let nodes = || {
        (0..graph.n_nodes())
            .into_par_iter()
            .with_min_len(ROWS_PER_TASK)
    };
    let heaviest_at = |node| {
        let edges = graph.row(node).iter().chain(reverse.row(node).iter());
        edges.map(|(_, weight)| weight).fold(0.0, f64::max)
    };
    let heaviest: Vec<f64> = nodes().map(heaviest_at).collect();
    nodes().all(|node| {
        union(graph.row(node), reverse.row(node)).all(|(target, out, back)| {
            (out - back).abs() <= TOLERANCE * heaviest[node].min(heaviest[target as usize])
        })
    })
}

/// Yields each target of either row in ascending order, with its weight in each row, or 0 where it
/// is absent.
fn union<'a>(left: Row<'a>, right: Row<'a>) -> impl Iterator<Item = (u32, f64, f64)> + 'a {
    let (mut left, mut right) = (left.iter().peekable(), right.iter().peekable());
    std::iter::from_fn(move || {
        let heads = left.peek().into_iter().chain(right.peek());
        let target = heads.map(|&(to, _)| to).min()?;
        let [first, second] = [&mut left, &mut right]
            .map(|row| row.next_if(|&(to, _)| to == target).map_or(0.0, |(_, w)| w));
        Some((target as u32, first, second))
    })
}
