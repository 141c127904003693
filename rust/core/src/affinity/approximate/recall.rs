//! Estimates the recall of the lists on a sample of rows (the probes) whose true neighbours are
//! known.

use rayon::prelude::*;

use super::codes::{Codes, pad_to_four};
use super::entry::{Entry, insert};
use super::lists::Lists;
use super::products::at_most;
use crate::rng::Rng;
use crate::{Control, Result};

const COUNT: usize = 256;
const ROUGH_COUNT: usize = 128;
const BLOCK: usize = 128;

pub struct RecallSample {
    rows: Vec<u32>,
    /// The true neighbour lists of the probes, by code distance.
    pub truth: Lists,
}

impl RecallSample {
    /// Scans all rows for the `width` nearest to each probe.
    pub fn new(
        codes: &Codes,
        width: usize,
        is_rough: bool,
        seed: u64,
        control: &Control,
    ) -> Result<Self> {
        let (n_rows, mut rng) = (codes.len(), Rng::new(seed));
        let count = if is_rough { ROUGH_COUNT } else { COUNT };
        let draw = |stratum: usize| ((stratum * n_rows + rng.below(n_rows)) / count) as u32;
        let rows: Vec<u32> = (0..count).map(draw).collect();
        let all: Vec<u32> = (0..n_rows as u32).collect();
        let share = n_rows.div_ceil(rayon::current_num_threads());
        let scan = |part: &[u32]| {
            let mut lists = Lists::empty(count, width);
            for block in part.chunks(BLOCK) {
                codes.set.vectorize(
                    #[inline(always)]
                    || compare(codes, &rows, block, &mut lists),
                );
                control.check()?;
            }
            Ok(lists)
        };
        let mut truth = Lists::empty(count, width);
        for part in all
            .par_chunks(share)
            .map(scan)
            .collect::<Result<Vec<_>>>()?
        {
            for (probe, list) in truth.entries.chunks_mut(width).enumerate() {
                let found = part.of(probe).iter().filter(|entry| entry.is_new());
                found.for_each(|&entry| insert(list, entry));
            }
        }
        Ok(Self { rows, truth })
    }

    /// The recall of the probes' first `k` entries. An entry that ties with a true neighbour counts
    /// as a hit.
    pub fn recall(&self, lists: &Lists, k: usize) -> f64 {
        let hits = |(probe, &row): (usize, &u32)| {
            let limit = self.truth.of(probe)[k - 1].squared();
            lists.of(row as usize)[..k].partition_point(|entry| entry.squared() <= limit)
        };
        self.rows.iter().enumerate().map(hits).sum::<usize>() as f64 / (self.rows.len() * k) as f64
    }
}

#[inline(always)]
fn compare(codes: &Codes, probes: &[u32], block: &[u32], lists: &mut Lists) {
    let fours: Vec<[u32; 4]> = block.chunks(4).map(pad_to_four).collect();
    let (mut tiles, width) = ([[0; 16]; BLOCK / 4], lists.width);
    let strips = probes.as_chunks::<4>().0.iter();
    for (&probes, lists) in strips.zip(lists.entries.chunks_mut(4 * width)) {
        codes.distances(probes, &fours, &mut tiles);
        let limits: [u32; 16] =
            std::array::from_fn(|lane| lists[lane % 4 * width + width - 1].squared());
        for (rows, tile) in fours.iter().zip(&tiles) {
            let mut wanted = at_most(codes.set, tile, &limits);
            while wanted != 0 {
                let lane = wanted.trailing_zeros() as usize;
                wanted &= wanted - 1;
                let (probe, row) = (lane % 4, rows[lane / 4]);
                if row != probes[probe] {
                    let list = &mut lists[probe * width..][..width];
                    insert(list, Entry::new(tile[lane], row));
                }
            }
        }
    }
}
