//! Two equivalent ways to find the heaviest label among a node's neighbours.
//!
//! Neither uses an array indexed by label. On a large graph that would cost a cache miss per edge,
//! and its memory would grow with the number of threads.

use pulp::Simd;

/// The number of labels that [`most_frequent`] counts at once.
pub const BLOCK: usize = 16;

/// The maximum number of labels that it accepts.
pub const MAX_PAIRWISE: usize = 12 * BLOCK;

/// Sums within this relative distance of the heaviest are tied with it.
const TOLERANCE: f64 = 1e-12;
const EMPTY: u32 = u32::MAX;
/// An odd number and its inverse modulo 2^32.
const SCRAMBLE: u32 = 0x7feb_352d;
const UNSCRAMBLE: u32 = 0x1d69_e2a5;

/// How one node chooses among equally heavy labels.
#[derive(Debug, Clone, Copy)]
pub struct TieBreak {
    /// The label that the node holds.
    pub own: u32,
    /// Whether that label wins any tie that it is in.
    pub keep: bool,
    /// Random bits that define an order of the labels. Without them the smallest label wins.
    pub salt: Option<u32>,
}

impl TieBreak {
    /// The label with the highest rank wins a tie.
    #[inline(always)]
    fn rank(self, label: u32) -> u32 {
        let Some(salt) = self.salt else { return !label };
        let bits = (label ^ salt).wrapping_mul(SCRAMBLE);
        (bits ^ (bits >> 16)).wrapping_mul(SCRAMBLE)
    }

    /// `rank` in each lane.
    #[inline(always)]
    fn ranks<S: Simd>(self, simd: S, labels: S::u32s) -> S::u32s {
        let Some(salt) = self.salt else {
            return simd.not_u32s(labels);
        };
        let scramble = simd.splat_u32s(SCRAMBLE);
        let bits = simd.mul_u32s(simd.xor_u32s(labels, simd.splat_u32s(salt)), scramble);
        let high = simd.wrapping_dyn_shr_u32s(bits, simd.splat_u32s(16));
        simd.mul_u32s(simd.xor_u32s(bits, high), scramble)
    }

    /// The inverse of `rank`, so that the loops need to track only ranks.
    #[inline(always)]
    fn label(self, rank: u32) -> u32 {
        let Some(salt) = self.salt else { return !rank };
        let bits = rank.wrapping_mul(UNSCRAMBLE);
        (bits ^ (bits >> 16)).wrapping_mul(UNSCRAMBLE) ^ salt
    }
}

/// Finds the most frequent of the first `len` labels by comparing all pairs. They must be followed
/// by at least [`BLOCK`] padding values, which may be arbitrary because they cast no votes.
#[inline(always)]
pub fn most_frequent<S: Simd>(simd: S, padded: &[u32], len: usize, ties: TieBreak) -> u32 {
    let blocks = &padded.as_chunks::<BLOCK>().0[..len.div_ceil(BLOCK)];
    let mut own_count = 0;
    for (index, block) in blocks.iter().enumerate() {
        let rest = (len - index * BLOCK) as u32;
        for (lane, &label) in block.iter().enumerate() {
            own_count += u32::from((label == ties.own) & ((lane as u32) < rest));
        }
    }
    if 2 * own_count > len as u32 {
        return ties.own;
    }
    let (vectors, one) = (S::as_simd_u32s(blocks.as_flattened()).0, simd.splat_u32s(1));
    let mut counts = [0; MAX_PAIRWISE];
    let outputs = S::as_mut_simd_u32s(&mut counts).0;
    for ((start, &vector), output) in (0..len).step_by(S::U32_LANES).zip(vectors).zip(outputs) {
        let mut count = simd.splat_u32s(0);
        // A label that also occurs in an earlier vector got its full count there.
        for &label in &padded[start..len] {
            let same = simd.equal_u32s(vector, simd.splat_u32s(label));
            count = simd.add_u32s(count, simd.select_u32s(same, one, simd.splat_u32s(0)));
        }
        *output = count;
    }
    let (labels, counts) = (blocks.as_flattened(), &counts[..blocks.len() * BLOCK]);
    let most = counts.iter().fold(0, |most, &count| count.max(most));
    if ties.keep && own_count == most {
        return ties.own;
    }
    let (mut best, most) = (simd.splat_u32s(0), simd.splat_u32s(most));
    for (&labels, &counts) in S::as_simd_u32s(labels)
        .0
        .iter()
        .zip(S::as_simd_u32s(counts).0)
    {
        let higher = simd.max_u32s(best, ties.ranks(simd, labels));
        best = simd.select_u32s(simd.equal_u32s(counts, most), higher, best);
    }
    ties.label(
        bytemuck::cast_slice::<_, u32>(&[best])
            .iter()
            .copied()
            .fold(0, u32::max),
    )
}

/// A hash table of weights by label, sized for the current row. It is empty between calls.
#[derive(Default)]
pub struct Table {
    cells: Vec<(u32, f64)>,
    used: Vec<usize>,
}

impl Table {
    /// Finds the heaviest of `labels`, which must not be empty. `weight` takes a position in
    /// `labels`.
    #[inline(always)]
    pub fn heaviest(
        &mut self,
        labels: &[u32],
        weight: impl Fn(usize) -> f64,
        ties: TieBreak,
    ) -> u32 {
        let (mut own, mut total) = (0.0, 0.0);
        for (slot, &label) in labels.iter().enumerate() {
            own += weight(slot) * f64::from(label == ties.own);
            total += weight(slot);
        }
        if own > 0.501 * total {
            return ties.own;
        }
        let unit = safe_unit(total);
        // For short rows, the table is made so sparse that collisions are rare.
        let size = (2 * labels.len()).max((8 * labels.len()).min(1024));
        let size = size.next_power_of_two();
        if self.cells.len() < size {
            self.cells.resize(size, (EMPTY, 0.0));
        }
        let (cells, mut heaviest) = (&mut self.cells[..size], 0.0);
        self.used.clear();
        (self.used).extend(labels.iter().enumerate().map(|(slot, &label)| {
            let position = find(cells, label);
            let sum = cells[position].1 + weight(slot) * unit;
            cells[position] = (label, sum);
            heaviest = if sum > heaviest { sum } else { heaviest };
            position
        }));
        let enough = heaviest * (1.0 - TOLERANCE);
        let keeps = ties.keep && cells[find(cells, ties.own)].1 >= enough;
        let mut best = 0;
        for &position in &self.used {
            let (label, sum) = std::mem::replace(&mut cells[position], (EMPTY, 0.0));
            best = best.max(ties.rank(label) * u32::from(sum >= enough));
        }
        if keeps { ties.own } else { ties.label(best) }
    }
}

/// Returns a scale factor that keeps any sum of weights with this `total` from overflowing.
#[inline(always)]
pub fn safe_unit(total: f64) -> f64 {
    const SHRINK: f64 = 1.0 / (1u64 << 40) as f64;
    if total > f64::MAX / 2.0 { SHRINK } else { 1.0 }
}

/// The cell that holds `label`, or the empty one that would.
#[inline(always)]
fn find(cells: &[(u32, f64)], label: u32) -> usize {
    let hash = u64::from(label).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut position = (hash >> (64 - cells.len().trailing_zeros())) as usize;
    // One branch tests both cases, because which of them occurs is unpredictable.
    while (cells[position].0 ^ label).min(cells[position].0 ^ EMPTY) != 0 {
        position = (position + 1) & (cells.len() - 1);
    }
    position
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn both_methods_pick_the_same_most_frequent_label(
            labels in vec(0..12u32, 1..70),
            padding in vec(0..12u32, BLOCK),
            (own, keep, salt) in (0..12u32, any::<bool>(), any::<Option<u32>>()),
        ) {
            let ties = TieBreak { own, keep, salt };
            let count = |label: u32| labels.iter().filter(|&&other| other == label).count();
            let merit = |&label: &u32| (count(label), keep && label == own, ties.rank(label));
            let expected = (0..12).max_by_key(merit).unwrap();
            let padded = [labels.clone(), padding].concat();
            prop_assert_eq!(most_frequent(pulp::Scalar::new(), &padded, labels.len(), ties), expected);
            prop_assert_eq!(Table::default().heaviest(&labels, |_| 0.1, ties), expected);
        }
    }
}
