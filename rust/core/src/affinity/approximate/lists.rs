//! Each row's current neighbour list, and the local join that improves the lists.
//!
//! A list keeps the best candidates it was offered, in whatever order they arrive. The search is
//! therefore reproducible although threads share the lists.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::codes::Codes;
use super::entry::{Entry, insert_all};
use super::products::{Tile, at_most};
use crate::simd::{InstructionSet, prefetch};
use crate::{Control, Result};

/// Sorted lists of `width` entries, stored contiguously.
pub struct Lists {
    pub entries: Vec<Entry>,
    pub width: usize,
}

impl Lists {
    pub fn empty(n_rows: usize, width: usize) -> Self {
        let entries = rayon::iter::repeat_n(Entry::EMPTY, n_rows * width).collect();
        Self { entries, width }
    }

    #[inline(always)]
    pub fn of(&self, row: usize) -> &[Entry] {
        &self.entries[row * self.width..][..self.width]
    }

    /// Returns longer lists with the same pairs. Each pair is inserted as new for both of its rows.
    pub fn widened(&self, width: usize, set: InstructionSet, control: &Control) -> Result<Self> {
        let mut wide = Self::empty(self.entries.len() / self.width, width);
        let shared = wide.share();
        let lists = self.entries.par_chunks(self.width).enumerate();
        lists.try_for_each(|(row, list)| {
            for entry in list {
                shared.offer(set, row as u32, &[Entry::new(entry.squared(), entry.row())]);
                shared.offer(set, entry.row(), &[Entry::new(entry.squared(), row as u32)]);
            }
            control.check()
        })?;
        drop(shared);
        Ok(wide)
    }

    pub fn share(&mut self) -> Shared<'_> {
        let (start, entries) = self.entries.split_at_mut(0);
        let slots = entries.par_chunks_mut(self.width).map(|list| Slot {
            limit: AtomicU32::new(list[list.len() - 1].squared()),
            list: Mutex::new(list),
        });
        Shared {
            slots: slots.collect(),
            start,
            width: self.width,
        }
    }
}

/// Lists that any thread may add to.
pub struct Shared<'a> {
    slots: Vec<Slot<'a>>,
    /// An empty slice at the start of the lists, which allows prefetching a list without locking
    /// it.
    start: &'a [Entry],
    width: usize,
}

#[repr(align(32))]
struct Slot<'a> {
    /// The squared distance of the last entry. A stale value is too large, which only costs time.
    limit: AtomicU32,
    list: Mutex<&'a mut [Entry]>,
}

/// Buffers that are reused between joins.
#[derive(Default)]
pub struct Scratch {
    members: Vec<u32>,
    limits: Vec<[u32; 4]>,
    tiles: Vec<Tile>,
    offers: Vec<Entry>,
    counts: Vec<usize>,
}

/// The lanes of a tile on the diagonal whose right row comes after the left one.
const ABOVE_DIAGONAL: u32 = 0b0111_0011_0001_0000;

impl Shared<'_> {
    /// Compares each of the first `n_new` of `rows` with all later ones, and updates the lists of
    /// both. The rows must be distinct.
    pub fn join(&self, codes: &Codes, rows: &[u32], n_new: usize, scratch: &mut Scratch) {
        if n_new == 0 || rows.len() < 2 {
            return;
        }
        codes.set.vectorize(
            #[inline(always)]
            || {
                self.gather(codes, rows, scratch);
                for strip in 0..n_new.div_ceil(4) {
                    scratch.compare(codes, strip, rows.len());
                }
                let offers = scratch.offers.chunks(scratch.members.len());
                for ((&row, offers), &count) in rows.iter().zip(offers).zip(&scratch.counts) {
                    if count > 0 {
                        self.offer(codes.set, row, &offers[..count]);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn gather(&self, codes: &Codes, rows: &[u32], scratch: &mut Scratch) {
        for &row in rows {
            prefetch(&self.slots, row as usize);
            for position in [0, self.width / 2, self.width - 1] {
                prefetch(self.start, row as usize * self.width + position);
            }
            codes.prefetch(row);
        }
        let size = rows.len().next_multiple_of(4);
        scratch.members.clear();
        scratch.members.extend(rows);
        scratch.members.resize(size, rows[0]);
        let limit = |&row: &u32| [self.slots[row as usize].limit.load(Relaxed); 4];
        scratch.limits.clear();
        scratch.limits.extend(scratch.members.iter().map(limit));
        scratch.counts.clear();
        scratch.counts.resize(size, 0);
        if scratch.offers.len() < size * size {
            scratch.offers.resize(size * size, Entry::EMPTY);
            scratch.tiles.resize(size / 4, [0; 16]);
        }
    }

    #[inline(always)]
    fn offer(&self, set: InstructionSet, row: u32, entries: &[Entry]) {
        let slot = &self.slots[row as usize];
        let mut list = slot.list.lock().expect("never poisoned");
        insert_all(set, &mut list, entries);
        slot.limit.store(list[list.len() - 1].squared(), Relaxed);
    }
}

impl Scratch {
    /// Compares one strip of four members with the later members, and records the pairs that could
    /// enter a list.
    #[inline(always)]
    fn compare(&mut self, codes: &Codes, strip: usize, n_members: usize) {
        let (fours, _) = self.members.as_chunks::<4>();
        let (limits, _) = self.limits.as_flattened().as_chunks::<16>();
        codes.distances(fours[strip], &fours[strip..], &mut self.tiles);
        let ours: Tile = std::array::from_fn(|lane| limits[strip][lane % 4 * 4]);
        // Local slices let the compiler keep the pointers in registers during the writes.
        let (offers, counts, size) = (&mut self.offers[..], &mut self.counts[..], 4 * fours.len());
        for (block, tile) in (strip..fours.len()).zip(&self.tiles) {
            let to_left = at_most(codes.set, tile, &ours);
            let to_right = at_most(codes.set, tile, &limits[block]);
            let mut wanted =
                (to_left | to_right) & ((1 << (4 * (n_members - 4 * block).min(4))) - 1);
            if block == strip {
                wanted &= ABOVE_DIAGONAL;
            }
            let (lefts, rights) = (fours[strip], fours[block]);
            while wanted != 0 {
                let lane = wanted.trailing_zeros() as usize % 16;
                wanted &= wanted - 1;
                let (left, right) = (4 * strip + lane % 4, 4 * block + lane / 4);
                let sides = [
                    (left, rights[lane / 4], to_left),
                    (right, lefts[lane % 4], to_right),
                ];
                for (to, from, takes) in sides {
                    let count = counts[to];
                    offers[to * size + count] = Entry::new(tile[lane], from);
                    counts[to] = count + (takes >> lane & 1) as usize;
                }
            }
        }
    }
}
