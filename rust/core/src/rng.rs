//! Seeded random numbers (SplitMix64). They are implemented here so that no dependency update can
//! change a stream.
//!
//! Parallel kernels key a stream by (seed, round, item), so that a draw never depends on which
//! thread makes it.

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// Scrambles the bits of `value`; distinct values stay distinct.
#[inline]
pub fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A stream of random numbers.
#[derive(Debug, Clone)]
pub struct Rng(u64);

impl Rng {
    /// The stream of a seed.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The stream that belongs to one item in one round.
    #[inline]
    pub fn keyed(seed: u64, round: u64, item: u64) -> Self {
        let round_key = mix(mix(seed.wrapping_add(GOLDEN_GAMMA)).wrapping_add(round));
        Self(mix(round_key.wrapping_add(item.wrapping_mul(GOLDEN_GAMMA))))
    }

    /// The next 64 bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        mix(self.0)
    }

    /// An integer in `0..bound`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.bits()) * bound as u128) >> 64) as usize
    }

    /// A number in `[0, 1)`.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

/// A Lehmer generator, which costs one multiplication per draw, for loops that do little else.
#[derive(Debug, Clone)]
pub struct FastRng(u64);

impl FastRng {
    /// From Steele and Vigna's table of multipliers that do well in the spectral test.
    const MULTIPLIER: u64 = 0xf135_7aea_2e62_a9c5;

    /// A stream seeded from `rng`.
    #[inline(always)]
    pub fn new(rng: &mut Rng) -> Self {
        Self(rng.bits() | 1)
    }

    /// An integer in `0..bound`. It uses the high bits, which are the most random.
    #[inline(always)]
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER);
        ((u128::from(self.0) * bound as u128) >> 64) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_is_the_published_splitmix64() {
        let mut rng = Rng::new(0);
        assert_eq!(rng.bits(), 0xe220_a839_7b1d_cdaf);
        assert_eq!(rng.bits(), 0x6e78_9e6a_a1b9_65f4);
    }

    #[test]
    fn successive_cheap_draws_are_independent() {
        let (mut counts, mut draws) = ([0_i32; 9], FastRng::new(&mut Rng::new(0)));
        for _ in 0..9000 {
            counts[3 * draws.below(3) + draws.below(3)] += 1;
        }
        assert!(counts.iter().all(|count| (count - 1000).abs() < 120));
    }

    #[test]
    fn keyed_streams_spread_evenly() {
        let mut counts = [0_i32; 4];
        for item in 0..4000 {
            counts[Rng::keyed(7, 1, item).below(4)] += 1;
        }
        assert!(counts.iter().all(|count| (count - 1000).abs() < 120));
    }
}
