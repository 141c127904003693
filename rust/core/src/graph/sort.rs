//! Sorts unordered entries into compressed rows.
//!
//! Writing each entry straight to its row would miss the cache every time. Instead, each piece of
//! the input is first bucketed into bands of rows, and one thread then radix-sorts each band, which
//! fits in the cache. Both steps are stable, and no thread shares its output.

use std::ops::Range;

use rayon::prelude::*;

use super::Csr;
use crate::{Control, Result};

/// The number of input items that one task buckets into bands.
const PIECE: usize = 1 << 17;
/// The input items per band, on average.
const BAND: usize = 1 << 14;
const MAX_BANDS: usize = 1 << 11;
const MAX_DIGIT_BITS: u32 = 11;

/// What an entry carries: a weight, or nothing in an unweighted graph.
pub(super) trait Value: Copy + Default + Send + Sync {
    /// The weight to store, if there is one.
    fn weight(self) -> Option<f64>;
}

impl Value for () {
    fn weight(self) -> Option<f64> {
        None
    }
}

impl Value for f64 {
    fn weight(self) -> Option<f64> {
        Some(self)
    }
}

/// One entry of a matrix.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry<V> {
    pub row: u32,
    pub target: u32,
    pub value: V,
}

/// A band of finished, consecutive rows.
#[derive(Default)]
pub(super) struct Band {
    pub lengths: Vec<u32>,
    pub targets: Vec<u32>,
    pub weights: Vec<f64>,
}

/// A matrix's entries, as `list` gives them for each range of `0..n_items`.
pub(super) struct Source<List> {
    pub n_nodes: usize,
    pub n_items: usize,
    /// Whether the targets of each row are already in ascending order.
    pub targets_rise: bool,
    pub list: List,
}

/// Sorts `source` into rows. `merge` combines the entries that have the same row and column.
pub(super) fn sort_into_rows<V: Value>(
    source: Source<impl Fn(Range<usize>, &mut Vec<Entry<V>>) + Sync>,
    merge: impl Fn(&mut [Entry<V>]) -> V + Sync,
    control: &Control,
) -> Result<Vec<Band>> {
    let (n_nodes, n_items) = (source.n_nodes, source.n_items);
    let node_bits = n_nodes.next_power_of_two().ilog2();
    let row_bits = node_bits.saturating_sub((n_items / BAND).clamp(1, MAX_BANDS).ilog2());
    let n_bands = n_nodes.div_ceil(1 << row_bits);

    let bucket_piece = |listed: &mut Vec<Entry<V>>, piece: usize| {
        control.check()?;
        listed.clear();
        (source.list)(piece * PIECE..n_items.min((piece + 1) * PIECE), listed);
        let mut bucketed = Vec::new();
        let ends = counting_sort(listed, &mut bucketed, n_bands, |entry| {
            entry.row >> row_bits
        });
        Ok((bucketed, ends))
    };
    let pieces = (0..n_items.div_ceil(PIECE)).into_par_iter();
    let pieces: Vec<_> = pieces
        .map_init(Vec::new, bucket_piece)
        .collect::<Result<_>>()?;

    let sort_band = |(entries, spare): &mut (Vec<Entry<V>>, Vec<Entry<V>>), band: usize| {
        control.check()?;
        entries.clear();
        for (bucketed, ends) in &pieces {
            let start = band.checked_sub(1).map_or(0, |before| ends[before]);
            entries.extend_from_slice(&bucketed[start..ends[band]]);
        }
        if !source.targets_rise {
            radix_sort(entries, spare, node_bits, |entry| entry.target);
        }
        radix_sort(entries, spare, row_bits, |entry| entry.row);
        let rows = band << row_bits..n_nodes.min((band + 1) << row_bits);
        Ok(compress(entries, rows, &merge))
    };
    let bands = (0..n_bands).into_par_iter();
    bands.map_init(Default::default, sort_band).collect()
}

/// The offsets, targets and weights of a matrix.
type Arrays = (Vec<u32>, Vec<u32>, Option<Vec<f64>>);

/// Joins bands into one matrix.
pub(super) fn concatenate(bands: &[Band]) -> Result<Arrays> {
    let n_entries = bands.iter().map(|band| band.targets.len()).sum();
    Csr::check_size("stored edges", n_entries)?;
    let mut offsets = vec![0];
    let mut end = 0;
    for band in bands {
        offsets.extend(band.lengths.iter().map(|length| {
            end += length;
            end
        }));
    }
    let targets = join(bands.iter().map(|band| &band.targets[..]).collect());
    let weights = join(bands.iter().map(|band| &band.weights[..]).collect());
    Ok((offsets, targets, (!weights.is_empty()).then_some(weights)))
}

/// A parallel `parts.concat()`, because page faults are most of its cost.
fn join<T: Copy + Default + Send + Sync>(parts: Vec<&[T]>) -> Vec<T> {
    let mut joined = vec![T::default(); parts.iter().map(|part| part.len()).sum()];
    let mut rest = &mut joined[..];
    let positions = parts.iter().map(|part| rest.split_off_mut(..part.len()));
    let positions: Vec<_> = positions.flatten().collect();
    (positions.into_par_iter().zip(parts))
        .for_each(|(position, part)| position.copy_from_slice(part));
    joined
}

/// A stable counting sort by a key below `n_keys`. Returns where each key's items end.
fn counting_sort<T: Copy + Default>(
    items: &[T],
    bucketed: &mut Vec<T>,
    n_keys: usize,
    key: impl Fn(&T) -> u32,
) -> Vec<usize> {
    let mut next = vec![0; n_keys];
    for item in items {
        next[key(item) as usize] += 1;
    }
    let mut start = 0;
    for slot in &mut next {
        start += std::mem::replace(slot, start);
    }
    bucketed.resize(items.len(), T::default());
    let bucketed = &mut bucketed[..];
    for item in items {
        let slot = &mut next[key(item) as usize];
        bucketed[*slot] = *item;
        *slot += 1;
    }
    next
}

/// A stable sort by the lowest `bits` bits of `key`.
fn radix_sort<T: Copy + Default>(
    items: &mut Vec<T>,
    spare: &mut Vec<T>,
    bits: u32,
    key: impl Fn(&T) -> u32,
) {
    let passes = bits.div_ceil(MAX_DIGIT_BITS);
    for pass in 0..passes {
        let width = bits.div_ceil(passes);
        let digit = |item: &T| (key(item) >> (pass * width)) & ((1 << width) - 1);
        counting_sort(items, spare, 1 << width, digit);
        std::mem::swap(items, spare);
    }
}

fn compress<V: Value>(
    sorted: &mut [Entry<V>],
    rows: Range<usize>,
    merge: impl Fn(&mut [Entry<V>]) -> V,
) -> Band {
    let mut band = Band {
        lengths: vec![0; rows.len()],
        targets: Vec::with_capacity(sorted.len()),
        weights: Vec::with_capacity(V::default().weight().map_or(0, |_| sorted.len())),
    };
    for repeats in sorted.chunk_by_mut(|a, b| (a.row, a.target) == (b.row, b.target)) {
        band.lengths[repeats[0].row as usize - rows.start] += 1;
        band.targets.push(repeats[0].target);
        band.weights.extend(merge(repeats).weight());
    }
    band
}
