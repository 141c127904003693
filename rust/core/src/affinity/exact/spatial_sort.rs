//! Sorts points so that near ones are adjacent, by recursively splitting them on the column with
//! the largest variance.

use crate::linalg::Real;

/// A point's coordinates and its row.
pub type Item<T, const D: usize> = ([T; D], u32);

/// The size of the groups that are left unsorted.
pub const LEAF: usize = 8;

const SPREAD_SAMPLE: usize = 64;
const SERIAL_SIZE: usize = 4096;

/// Returns where to split `count` items. The first part is a multiple of a power of two near a
/// quarter of `count`, so that aligned runs of any smaller power of two are spatially compact too.
#[inline(always)]
pub fn cut(count: usize) -> usize {
    let grain = (count / 4).next_power_of_two().max(LEAF);
    ((count + grain - 1) / 2) & !(grain - 1)
}

pub fn arrange<T: Real, const D: usize>(items: &mut [Item<T, D>]) {
    if items.len() <= LEAF {
        return;
    }
    let (middle, column) = (cut(items.len()), widest_column(items));
    items.select_nth_unstable_by(middle, |a, b| {
        (a.0[column].partial_cmp(&b.0[column])).expect("coordinates are finite")
    });
    let is_small = items.len() <= SERIAL_SIZE;
    let (low, high) = items.split_at_mut(middle);
    if is_small {
        arrange(low);
        arrange(high);
    } else {
        rayon::join(|| arrange(low), || arrange(high));
    }
}

fn widest_column<T: Real, const D: usize>(items: &[Item<T, D>]) -> usize {
    let sample = items.iter().step_by(items.len().div_ceil(SPREAD_SAMPLE));
    let (mut sums, mut squares) = ([0.0; D], [0.0; D]);
    for (coordinates, _) in sample.clone() {
        for column in 0..D {
            let offset = coordinates[column].to_f64() - items[0].0[column].to_f64();
            sums[column] += offset;
            squares[column] += offset * offset;
        }
    }
    let spread = |column: usize| squares[column] * sample.len() as f64 - sums[column].powi(2);
    let widest = (0..D).max_by(|&a, &b| spread(a).total_cmp(&spread(b)));
    widest.unwrap_or(0)
}
