//! A parallel counting sort of integers into buckets.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

/// Fewer than 2^32 items, each in one bucket.
pub(crate) struct Buckets {
    items: Vec<AtomicU32>,
    starts: Vec<u32>,
}

impl Buckets {
    /// `pairs` yields (bucket, item) pairs. It is called twice.
    pub fn group<P: ParallelIterator<Item = (u32, u32)>>(
        n_buckets: usize,
        pairs: impl Fn() -> P,
    ) -> Self {
        let zeros = |count| (0..count).into_par_iter().map(|_| AtomicU32::new(0));
        let mut ends: Vec<AtomicU32> = zeros(n_buckets + 1).collect();
        pairs().for_each(|(bucket, _)| _ = ends[bucket as usize].fetch_add(1, Relaxed));
        let mut total = 0;
        for end in ends.iter_mut().map(AtomicU32::get_mut) {
            total += *end;
            *end = total;
        }
        let items: Vec<AtomicU32> = zeros(total as usize).collect();
        pairs().for_each(|(bucket, item)| {
            items[ends[bucket as usize].fetch_sub(1, Relaxed) as usize - 1].store(item, Relaxed);
        });
        let starts = ends.into_iter().map(AtomicU32::into_inner).collect();
        Self { items, starts }
    }

    /// The number of items in a bucket.
    pub fn size(&self, bucket: usize) -> usize {
        (self.starts[bucket + 1] - self.starts[bucket]) as usize
    }

    /// Replaces `out` by a bucket's items. They are sorted, so the result does not depend on the
    /// threads.
    pub fn read(&self, bucket: usize, out: &mut Vec<u32>) {
        let items = &self.items[self.starts[bucket] as usize..][..self.size(bucket)];
        out.clear();
        out.extend(items.iter().map(|item| item.load(Relaxed)));
        out.sort_unstable();
    }
}
