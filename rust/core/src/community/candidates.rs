//! Finds a node's candidate communities: those to which it has enough weight for a move to gain.
//!
//! A short row of a large network is compared with itself at every shift, using SIMD. The sums are
//! in single precision, whose error is below the gain at which such a level stops.

use std::hint::select_unpredictable;
use std::ops::Range;

use pulp::Simd;

use super::accumulator::{Accumulator, only_if};
use super::network::Network;
use crate::linalg::load;

const MAX_LANES: usize = 16;
/// Up to this degree, comparing all pairs is faster than a table.
const SHORT_ROW: usize = 64;
const PADDED: usize = SHORT_ROW + MAX_LANES;
/// The key of the padding after the end of a row.
const PADDING: u32 = u32::MAX;

/// One thread's scratch space, and the candidate lists that it has built.
pub struct CandidateLists {
    /// Keys and the weight to each. A key may be repeated with part of its weight.
    entries: Vec<(u32, f64)>,
    end: usize,
    accumulator: Accumulator,
    keys: [u32; PADDED],
    sums: [f32; PADDED],
    /// Whether the row that was read last is in `keys`, rather than in `accumulator`.
    is_pairwise: bool,
}

impl Default for CandidateLists {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            end: 0,
            accumulator: Accumulator::default(),
            keys: [PADDING; PADDED],
            sums: [0.0; PADDED],
            is_pairwise: false,
        }
    }
}

impl CandidateLists {
    /// Reads the `key` of each neighbour. Returns the weight to neighbours with the key `own`, and
    /// the total weight.
    #[inline(always)]
    pub fn read(
        &mut self,
        network: &Network,
        node: usize,
        own: u32,
        key: impl Fn(usize) -> u32,
    ) -> (f64, f64) {
        let targets = network.neighbors(node);
        let is_short = targets.len() <= SHORT_ROW && network.is_large() && !network.is_signed;
        let Some(weights) = network.weights_from::<PADDED>(node).filter(|_| is_short) else {
            self.is_pairwise = false;
            self.accumulator.discard();
            return self.accumulator.collect(network.edges(node), own, key);
        };
        self.is_pairwise = true;
        self.keys[targets.len()..][..MAX_LANES].fill(PADDING);
        let is_own = self.keys.iter_mut().zip(targets).map(|(slot, &to)| {
            *slot = key(to as usize);
            *slot == own
        });
        if !network.is_weighted() {
            let own_weight: u32 = is_own.map(u32::from).sum();
            return (own_weight.into(), (targets.len() as u32).into());
        }
        let add = |(own_weight, total), (is_own, &weight)| {
            (own_weight + only_if(is_own, weight), total + weight)
        };
        let (own_weight, total): (f32, f32) = is_own.zip(weights).fold((0.0, 0.0), add);
        (own_weight.into(), total.into())
    }

    /// Lists the keys just read, except `own`, whose weight is at least `floor(heaviest weight)`.
    /// Keys must be below `n_keys`.
    #[inline(always)]
    pub fn list<S: Simd>(
        &mut self,
        simd: S,
        network: &Network,
        node: usize,
        (own, n_keys): (u32, usize),
        floor: impl Fn(f64) -> f64,
    ) -> Range<usize> {
        let (first, degree) = (self.end, network.degree(node));
        let room = SHORT_ROW.max(degree.min(n_keys));
        if self.entries.len() < first + room {
            self.entries.resize(2 * first + room, (0, 0.0));
        }
        let (entries, mut count) = (&mut self.entries[first..], 0);
        if let Some(weights) = network.weights_from(node).filter(|_| self.is_pairwise) {
            let heaviest = pairwise_sums(simd, &self.keys, weights, degree, own, &mut self.sums);
            let floor = (floor(heaviest.into()) as f32).max(f32::MIN_POSITIVE);
            for (&key, &sum) in self.keys[..degree].iter().zip(&self.sums) {
                entries[count] = (key, sum.into());
                count += usize::from(sum >= floor);
            }
        } else {
            let heaviest = self
                .accumulator
                .add_up(self.accumulator.n_collected(), n_keys);
            let floor = floor(if network.is_signed { 0.0 } else { heaviest });
            for (key, sum) in self.accumulator.drain() {
                entries[count] = (key, sum);
                count += usize::from(sum >= floor);
            }
        }
        self.end += count;
        first..self.end
    }

    /// A list that was made since the last [`Self::clear`].
    #[inline(always)]
    pub fn get(&self, list: Range<usize>) -> &[(u32, f64)] {
        &self.entries[list]
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.end = 0;
    }
}

/// Returns the key and the sum with the highest `score` above `cutoff`. The first wins a tie.
#[inline(always)]
pub fn best(
    sums: &[(u32, f64)],
    cutoff: i64,
    score: impl Fn(u32, f64) -> i64,
) -> Option<(u32, f64)> {
    let (mut top, mut best, mut best_bits) = (cutoff, PADDING, 0);
    for &(key, sum) in sums {
        let score = score(key, sum);
        best = select_unpredictable(score > top, key, best);
        best_bits = select_unpredictable(score > top, sum.to_bits(), best_bits);
        top = top.max(score);
    }
    (best != PADDING).then_some((best, f64::from_bits(best_bits)))
}

/// For each position, sums the weights of its key from there to the end of the row, or stores 0 for
/// `own`. Returns the largest sum.
#[inline(always)]
fn pairwise_sums<S: Simd>(
    simd: S,
    keys: &[u32; PADDED],
    weights: &[f32; PADDED],
    degree: usize,
    own: u32,
    sums: &mut [f32; PADDED],
) -> f32 {
    let keys_at = |start: usize| {
        let lanes = &keys[start..][..S::U32_LANES];
        bytemuck::pod_read_unaligned::<S::u32s>(bytemuck::cast_slice(lanes))
    };
    let (degree, zero) = (degree.min(SHORT_ROW), simd.splat_f32s(0.0));
    let (mut heaviest, mut start) = (zero, 0);
    while start < degree {
        let (ours, mut sum) = (keys_at(start), zero);
        for shift in start..degree {
            let same = simd.equal_u32s(ours, keys_at(shift));
            let weights = load::<f32, S>(&weights[shift..]);
            sum = simd.add_f32s(sum, simd.select_f32s(same, weights, zero));
        }
        for left_out in [own, PADDING] {
            sum = simd.select_f32s(simd.equal_u32s(ours, simd.splat_u32s(left_out)), zero, sum);
        }
        heaviest = simd.max_f32s(heaviest, sum);
        sums[start..][..S::F32_LANES].copy_from_slice(bytemuck::cast_slice(&[sum]));
        start += S::F32_LANES;
    }
    simd.reduce_max_f32s(heaviest)
}

#[cfg(test)]
mod tests {
    use pulp::WithSimd;

    use super::*;
    use crate::rng::Rng;
    use crate::simd::InstructionSet;

    struct PairwiseSums<'a>(&'a [u32; PADDED], &'a [f32; PADDED], usize);

    impl WithSimd for PairwiseSums<'_> {
        type Output = ([f32; PADDED], f32);

        fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
            let mut sums = [0.0; PADDED];
            let heaviest = pairwise_sums(simd, self.0, self.1, self.2, 0, &mut sums);
            (sums, heaviest)
        }
    }

    #[test]
    fn every_instruction_set_gives_the_suffix_sums_by_key() {
        let mut rng = Rng::new(0);
        for degree in 1..=SHORT_ROW {
            let mut keys = [PADDING; PADDED];
            keys[..degree].fill_with(|| rng.below(6) as u32);
            let weights = [(); PADDED].map(|()| rng.uniform() as f32);
            let sum_from = |position: usize| {
                let same =
                    (position..degree).filter(|&i| keys[i] == keys[position] && keys[i] != 0);
                same.map(|i| weights[i]).sum()
            };
            let expected: Vec<f32> = (0..degree).map(sum_from).collect();
            for set in InstructionSet::available() {
                let (sums, heaviest) = set.dispatch(PairwiseSums(&keys, &weights, degree));
                assert_eq!(sums[..degree], expected);
                assert_eq!(heaviest, expected.iter().copied().fold(0.0, f32::max));
            }
        }
    }
}
