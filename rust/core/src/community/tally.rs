//! Sums by key, for the few communities around one node.
//!
//! A table with a place for every community would miss the cache on each edge, and cost every
//! thread memory for the whole graph. This one is hashed, and so sparse that probes are rare.

const VACANT: u32 = u32::MAX;
const GOLDEN_RATIO: u32 = 0x9e37_79b1;
const MIN_SLOTS: usize = 1024;
const SLOTS_PER_KEY: usize = 4;

/// Weights added up by key. It is reused from node to node.
#[derive(Default)]
pub struct Tally {
    keys: Vec<u32>,
    sums: Vec<f64>,
    touched: Vec<u32>,
    n_touched: usize,
    mask: usize,
    multiplier: u32,
    shift: u32,
}

impl Tally {
    /// Starts again, for at most `n_items` additions with keys below `n_keys`.
    #[inline(always)]
    pub fn reset(&mut self, n_items: usize, n_keys: usize) {
        for &slot in &self.touched[..self.n_touched] {
            (self.keys[slot as usize], self.sums[slot as usize]) = (VACANT, 0.0);
        }
        self.n_touched = 0;
        let wanted = (n_items * SLOTS_PER_KEY).min(n_keys).max(MIN_SLOTS);
        let n_slots = wanted.next_power_of_two();
        if n_slots > self.keys.len() {
            self.keys.resize(n_slots, VACANT);
            self.sums.resize(n_slots, 0.0);
            self.touched.resize(n_slots + 1, 0);
        }
        (self.mask, self.shift) = (n_slots - 1, 32 - n_slots.trailing_zeros());
        // If every key can have a slot of its own, the hash is the key itself.
        let all_fit = n_keys <= n_slots;
        self.multiplier = if all_fit {
            1 << self.shift
        } else {
            GOLDEN_RATIO
        };
    }

    /// Adds each weight to its key.
    #[inline(always)]
    pub fn extend(&mut self, items: impl Iterator<Item = (u32, f64)>) {
        let (mask, multiplier, shift) = (self.mask, self.multiplier, self.shift);
        let (keys, sums) = (&mut self.keys[..=mask], &mut self.sums[..=mask]);
        let (touched, mut n_touched) = (&mut self.touched[..], self.n_touched);
        for (key, weight) in items {
            let mut slot = (key.wrapping_mul(multiplier) >> shift) as usize & mask;
            // One test for "mine or vacant", as which of the two it is cannot be predicted.
            while (keys[slot] ^ key).min(!keys[slot]) != 0 {
                slot = (slot + 1) & mask;
            }
            touched[n_touched] = slot as u32;
            n_touched += usize::from(keys[slot] == VACANT);
            keys[slot] = key;
            sums[slot] += weight;
        }
        self.n_touched = n_touched;
    }

    /// The sum of a key; 0 if it has none.
    #[inline(always)]
    pub fn get(&self, key: u32) -> f64 {
        let mut slot = (key.wrapping_mul(self.multiplier) >> self.shift) as usize;
        while (self.keys[slot] ^ key).min(!self.keys[slot]) != 0 {
            slot = (slot + 1) & self.mask;
        }
        self.sums[slot]
    }

    /// Each key and its sum, in the order in which they first came.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, f64)> + '_ {
        let slots = self.touched[..self.n_touched].iter();
        slots.map(|&slot| (self.keys[slot as usize], self.sums[slot as usize]))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::rng::Rng;

    #[test]
    fn sums_match_a_map_whether_hashed_or_not() {
        let (mut tally, mut rng) = (Tally::default(), Rng::new(0));
        for (n_items, n_keys) in [(5000, 1024), (300, 1 << 30), (9, 3), (5000, 40_000)] {
            let items: Vec<_> = (0..n_items)
                .map(|_| (rng.below(n_keys) as u32, 1.0))
                .collect();
            let mut expected = BTreeMap::new();
            items
                .iter()
                .for_each(|&(key, weight)| *expected.entry(key).or_insert(0.0) += weight);
            tally.reset(n_items, n_keys);
            tally.extend(items.into_iter());
            assert_eq!(tally.iter().collect::<BTreeMap<_, _>>(), expected);
            assert!(expected.iter().all(|(&key, &sum)| tally.get(key) == sum));
        }
    }
}
