//! The entries of a neighbour list, and their sorted insertion.

use crate::simd::InstructionSet;

/// The length of a list is a multiple of this many entries, which fill one SIMD vector.
pub const LANES: usize = 8;

/// Packs a squared code distance, a row, and an "old" flag in the lowest bit, which is set once the
/// row has taken part in a local join. Entries sort by distance and then by row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u64);

impl Entry {
    pub const EMPTY: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn new(squared: u32, row: u32) -> Self {
        Self(u64::from(squared) << 32 | u64::from(row) << 1)
    }

    #[inline(always)]
    pub fn squared(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn row(self) -> u32 {
        self.0 as u32 >> 1
    }

    #[inline(always)]
    pub fn is_new(self) -> bool {
        self.0 & 1 == 0
    }

    #[inline(always)]
    pub fn marked_old(self) -> Self {
        Self(self.0 | 1)
    }
}

/// Inserts a new entry into a sorted list, unless it is already there or is worse than all others.
#[inline(always)]
pub fn insert(list: &mut [Entry], entry: Entry) {
    let position = list.iter().map(|&other| usize::from(other < entry)).sum();
    if list
        .get(position)
        .is_some_and(|&next: &Entry| next > entry.marked_old())
    {
        list.copy_within(position..list.len() - 1, position + 1);
        list[position] = entry;
    }
}

/// Calls [`insert`] for each of `entries`, which must be distinct.
#[inline(always)]
pub fn insert_all(set: InstructionSet, list: &mut [Entry], entries: &[Entry]) {
    match (set.name(), list.len()) {
        // SAFETY: a set of this name exists only on a machine that has these instructions.
        #[cfg(target_arch = "x86_64")]
        ("avx512", 16 | 24 | 32 | 40 | 48 | 56 | 64) => unsafe { x86::insert_all(list, entries) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        ("avx2", 16 | 24 | 32) => unsafe { x86::insert_all_256(list, entries) },
        _ => entries.iter().for_each(|&entry| insert(list, entry)),
    }
}

/// Whether and where an entry is inserted is unpredictable, so these versions keep the list in
/// registers and insert without branches.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Entry, LANES};

    #[target_feature(enable = "avx2")]
    pub fn insert_all_256(list: &mut [Entry], entries: &[Entry]) {
        let (list, _) = list.as_chunks_mut::<4>();
        match list.len() {
            4 => merge_256::<4>(list, entries),
            6 => merge_256::<6>(list, entries),
            _ => merge_256::<8>(list, entries),
        }
    }

    /// AVX2 compares only signed numbers, so the top bits are flipped on the way in and out.
    #[target_feature(enable = "avx2")]
    fn merge_256<const N: usize>(list: &mut [[Entry; 4]], entries: &[Entry]) {
        let (top, one) = (_mm256_set1_epi64x(i64::MIN), _mm256_set1_epi64x(1));
        let mut vectors = [top; N];
        for (vector, part) in vectors.iter_mut().zip(&list[..N]) {
            *vector = _mm256_xor_si256(cast([part[0].0, part[1].0, part[2].0, part[3].0]), top);
        }
        for entry in entries {
            let flipped = |entry: Entry| entry.0 as i64 ^ i64::MIN;
            let (marked_old, mut listed) = (
                _mm256_set1_epi64x(flipped(entry.marked_old())),
                _mm256_setzero_si256(),
            );
            for &vector in &vectors {
                listed = _mm256_or_si256(
                    listed,
                    _mm256_cmpeq_epi64(_mm256_or_si256(vector, one), marked_old),
                );
            }
            let is_new = _mm256_testz_si256(listed, listed) == 1;
            let new = flipped(std::hint::select_unpredictable(
                is_new,
                *entry,
                Entry::EMPTY,
            ));
            let (new, mut before) = (_mm256_set1_epi64x(new), top);
            for vector in &mut vectors {
                let turned = _mm256_permute4x64_epi64::<0b10_01_00_11>(*vector);
                let shifted = _mm256_blend_epi32::<0b11>(turned, before);
                before = turned;
                let incoming = _mm256_blendv_epi8(new, shifted, _mm256_cmpgt_epi64(shifted, new));
                *vector = _mm256_blendv_epi8(*vector, incoming, _mm256_cmpgt_epi64(*vector, new));
            }
        }
        for (vector, part) in vectors.into_iter().zip(list) {
            let [a, b, c, d]: [u64; 4] = cast(_mm256_xor_si256(vector, top));
            *part = [Entry(a), Entry(b), Entry(c), Entry(d)];
        }
    }

    #[target_feature(enable = "avx512f")]
    pub fn insert_all(list: &mut [Entry], entries: &[Entry]) {
        let (list, _) = list.as_chunks_mut::<LANES>();
        match list.len() {
            2 => merge::<2>(list, entries),
            3 => merge::<3>(list, entries),
            4 => merge::<4>(list, entries),
            5 => merge::<5>(list, entries),
            6 => merge::<6>(list, entries),
            7 => merge::<7>(list, entries),
            _ => merge::<8>(list, entries),
        }
    }

    #[target_feature(enable = "avx512f")]
    fn merge<const N: usize>(list: &mut [[Entry; LANES]], entries: &[Entry]) {
        let (mut vectors, one) = ([_mm512_setzero_si512(); N], _mm512_set1_epi64(1));
        for (vector, part) in vectors.iter_mut().zip(&list[..N]) {
            *vector = cast(std::array::from_fn::<u64, LANES, _>(|lane| part[lane].0));
        }
        // Checking for duplicates in this copy avoids a dependency on the previous insertion.
        let at_first = vectors;
        for entry in entries {
            let (marked_old, mut listed) = (_mm512_set1_epi64(entry.marked_old().0 as i64), 0);
            for vector in at_first {
                listed |= _mm512_cmpeq_epi64_mask(_mm512_or_si512(vector, one), marked_old);
            }
            let new = std::hint::select_unpredictable(listed == 0, *entry, Entry::EMPTY);
            let (new, mut before) = (_mm512_set1_epi64(new.0 as i64), _mm512_setzero_si512());
            for vector in &mut vectors {
                let shifted = _mm512_alignr_epi64::<7>(*vector, before);
                before = *vector;
                *vector = _mm512_min_epu64(*vector, _mm512_max_epu64(shifted, new));
            }
        }
        for (vector, part) in vectors.into_iter().zip(list) {
            *part = cast::<_, [u64; LANES]>(vector).map(Entry);
        }
    }
}
