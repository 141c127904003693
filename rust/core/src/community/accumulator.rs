//! A sparse accumulator, which sums a node's edge weights by neighbouring community.
//!
//! An array indexed by community would miss the cache on each edge, and each thread would need
//! memory for the whole graph. This is a hash table instead, so sparse that collisions are rare.
//! Edges are collected before they are summed, so that the reads of their keys overlap.

use std::hint::select_unpredictable;

const VACANT: u32 = u32::MAX;
pub const GOLDEN_RATIO: u32 = 0x9e37_79b1;
const MIN_SLOTS: usize = 1024;
/// With at most this many keys, the table is indexed directly without hashing.
const DIRECT_KEYS: usize = 4096;
const SLOTS_PER_KEY: usize = 4;

/// Weights added up by key. It is reused from node to node.
#[derive(Default)]
pub struct Accumulator {
    items: Vec<(u32, f32)>,
    n_items: usize,
    keys: Vec<u32>,
    sums: Vec<f64>,
    touched: Vec<u32>,
    n_touched: usize,
}

impl Accumulator {
    /// Collects the weight of each edge under the `key` of its target. Without `weights` all are 1.
    /// Edges with the key `own` are left out, because they are often the majority and would form a
    /// dependency chain in the table. Returns their total weight, and that of all edges.
    #[inline(never)]
    pub fn collect(
        &mut self,
        (targets, weights): (&[u32], Option<&[f32]>),
        own: u32,
        key: impl Fn(usize) -> u32,
    ) -> (f64, f64) {
        if self.items.len() < self.n_items + targets.len() {
            self.items
                .resize(2 * self.n_items + targets.len(), (0, 0.0));
        }
        let (items, mut count) = (&mut self.items[self.n_items..], 0);
        let mut is_own = |to: u32, weight: f32| {
            let key = key(to as usize);
            items[count] = (key, weight);
            count += usize::from(key != own);
            key == own
        };
        let (own_weight, total) = if let Some(weights) = weights {
            let add = |(own_weight, total), (&to, &weight): (&u32, &f32)| {
                (
                    own_weight + f64::from(only_if(is_own(to, weight), weight)),
                    total + f64::from(weight),
                )
            };
            targets.iter().zip(weights).fold((0.0, 0.0), add)
        } else {
            targets.iter().for_each(|&to| _ = is_own(to, 1.0));
            let total = targets.len() as u32;
            (f64::from(total - count as u32), f64::from(total))
        };
        self.n_items += count;
        (own_weight, total)
    }

    /// The number of weights that are collected and not yet added up.
    #[inline(always)]
    pub fn n_collected(&self) -> usize {
        self.n_items
    }

    /// Discards the collected weights.
    #[inline(always)]
    pub fn discard(&mut self) {
        self.n_items = 0;
    }

    /// Sums the collected weights, and returns the largest sum that changed. `n_items` bounds the
    /// total number of weights and `n_keys` bounds the keys. Both must stay the same until the next
    /// drain.
    #[inline(never)]
    pub fn add_up(&mut self, n_items: usize, n_keys: usize) -> f64 {
        let wanted = (n_items * SLOTS_PER_KEY).min(n_keys).max(MIN_SLOTS);
        let n_slots = if n_keys <= DIRECT_KEYS {
            n_keys.max(MIN_SLOTS)
        } else {
            wanted
        }
        .next_power_of_two();
        if n_slots > self.keys.len() {
            self.keys.resize(n_slots, VACANT);
            self.sums.resize(n_slots, 0.0);
            self.touched.resize(n_slots + 1, 0);
        }
        let (mask, shift) = (n_slots - 1, 32 - n_slots.trailing_zeros());
        let (keys, sums) = (&mut self.keys[..=mask], &mut self.sums[..=mask]);
        let (touched, mut n_touched) = (&mut self.touched[..], self.n_touched);
        let mut largest = 0;
        let mut add = |keys: &mut [u32], slot: usize, key: u32, weight: f32| {
            touched[n_touched] = slot as u32;
            n_touched += usize::from(keys[slot] == VACANT);
            keys[slot] = key;
            sums[slot] += f64::from(weight);
            largest = sums[slot].to_bits().max(largest);
        };
        let items = &self.items[..self.n_items];
        if n_keys <= n_slots {
            for &(key, weight) in items {
                add(keys, key as usize & mask, key, weight);
            }
        } else {
            for &(key, weight) in items {
                let mut slot = (key.wrapping_mul(GOLDEN_RATIO) >> shift) as usize & mask;
                // One branch tests for "same key or vacant", because which of them occurs is
                // unpredictable.
                while (keys[slot] ^ key).min(!keys[slot]) != 0 {
                    slot = (slot + 1) & mask;
                }
                add(keys, slot, key, weight);
            }
        }
        (self.n_touched, self.n_items) = (n_touched, 0);
        f64::from_bits(largest)
    }

    /// Removes and yields each key and its sum in insertion order. The iterator must be consumed
    /// completely.
    #[inline(always)]
    pub fn drain(&mut self) -> impl ExactSizeIterator<Item = (u32, f64)> + '_ {
        let slots = self.touched[..std::mem::take(&mut self.n_touched)].iter();
        let (keys, sums) = (&mut self.keys[..], &mut self.sums[..]);
        slots.map(|&slot| {
            let key = std::mem::replace(&mut keys[slot as usize], VACANT);
            (key, std::mem::take(&mut sums[slot as usize]))
        })
    }
}

/// `value` or 0, without a branch.
#[inline(always)]
pub fn only_if(condition: bool, value: f32) -> f32 {
    f32::from_bits(select_unpredictable(condition, value.to_bits(), 0))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::rng::Rng;

    #[test]
    fn sums_match_a_map_whether_hashed_or_not() {
        let (mut accumulator, mut rng) = (Accumulator::default(), Rng::new(0));
        for (n_items, n_keys) in [(5000, 1024), (300, 1 << 30), (9, 3), (5000, 40_000)] {
            let keys: Vec<_> = (0..n_items).map(|_| rng.below(n_keys) as u32).collect();
            let mut expected = BTreeMap::new();
            keys.iter()
                .for_each(|&key| *expected.entry(key).or_insert(0.0) += 1.0);
            let mut own_weight = 0.0;
            for part in keys.chunks(200) {
                own_weight += accumulator
                    .collect((part, None), keys[0], |key| key as u32)
                    .0;
                accumulator.add_up(n_items, n_keys);
            }
            assert_eq!(Some(own_weight), expected.remove(&keys[0]));
            assert_eq!(accumulator.drain().collect::<BTreeMap<_, _>>(), expected);
        }
    }
}
