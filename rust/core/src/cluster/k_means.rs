//! k-means by Lloyd's algorithm, from greedy k-means++ starts (Arthur and Vassilvitskii 2007).
//!
//! Each start is run on a sample, and the best is refined on all rows. Unlike scikit-learn's, the
//! result does not depend on the threads.

use rayon::prelude::*;

use crate::linalg::{add_product, each_lane};
use crate::rng::Rng;
use crate::simd::InstructionSet;
use crate::{Control, Error, Result};

const MAX_ITERATIONS: usize = 300;
/// An iteration stops once it improves the inertia by less than this fraction.
const TOLERANCE: f64 = 1e-4;
const SAMPLE_PER_CLUSTER: usize = 200;
/// The number of centres that a row is compared with at once.
const LANES: usize = 16;
const TASK_ROWS: usize = 1024;

/// The centres that are tried.
#[derive(Debug, Clone, Copy)]
pub struct Starts<'a> {
    /// The number of random starts.
    pub count: usize,
    /// Their seed.
    pub seed: u64,
    /// Centres that compete with those of the random starts.
    pub given: Option<&'a [f64]>,
}

/// Returns the cluster of each row of `width` values, and its squared distance to the centre. A
/// cluster may be empty.
pub fn k_means(
    (values, width): (&[f64], usize),
    k: usize,
    starts: Starts,
    control: &Control,
) -> Result<(Vec<u32>, Vec<f64>)> {
    let n = values.len().checked_div(width).unwrap_or(0);
    let has_centres = |given: &[f64]| given.len() == k * width;
    if !(1..=n).contains(&k) || starts.count == 0 || !starts.given.is_none_or(has_centres) {
        let problem = "needs a start, and a row for each centre";
        return Err(Error::invalid("k-means", problem));
    }
    let points = Rows { values, width };
    let values = &points.sample(SAMPLE_PER_CLUSTER * k, &mut Rng::new(starts.seed));
    let sample = Rows { values, width };
    let run = |start: usize| {
        let centres = sample.seeds(k, &mut Rng::keyed(starts.seed, 0, start as u64), control)?;
        Ok(sample.lloyd(centres, control)?.0)
    };
    let runs = (0..starts.count).into_par_iter().map(run);
    let scored = (runs.chain(starts.given.map(|given| Ok(given.to_vec()))))
        .map(|centres| centres.and_then(|it| Ok((inertia(&points.nearest(&it, control)?), it))))
        .collect::<Result<Vec<_>>>()?;
    let best = scored.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let (_, centres) = best.expect("there is a start");
    Ok(points.lloyd(centres, control)?.1.into_iter().unzip())
}

/// A row's nearest centre, and its squared distance.
type Nearest = (u32, f64);

fn inertia(nearest: &[Nearest]) -> f64 {
    nearest.iter().map(|&(_, distance)| distance).sum()
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f64],
    width: usize,
}

impl<'a> Rows<'a> {
    fn len(self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    fn row(self, row: usize) -> &'a [f64] {
        &self.values[row * self.width..][..self.width]
    }

    fn sample(self, size: usize, rng: &mut Rng) -> Vec<f64> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        rng.shuffle(&mut order);
        let chosen = order.into_iter().take(size);
        chosen.flat_map(|row| self.row(row)).copied().collect()
    }

    /// Chooses each centre as the best of a few rows, drawn by squared distance to the others.
    fn seeds(self, k: usize, rng: &mut Rng, control: &Control) -> Result<Vec<f64>> {
        let mut centres = self.row(rng.below(self.len())).to_vec();
        let (_, mut gaps): (Vec<u32>, Vec<f64>) =
            self.nearest(&centres, control)?.into_iter().unzip();
        let n_trials = LANES.min(2 + (k as f64).ln() as usize);
        let mut trial_gaps = vec![[0.0; LANES]; self.len()];
        for _ in 1..k {
            control.check()?;
            let add = |total: &mut f64, gap: &f64| {
                *total += gap;
                Some(*total)
            };
            let totals: Vec<f64> = gaps.iter().scan(0.0, add).collect();
            let (last, others) = totals.split_last().expect("there is a row");
            let draws = (0..n_trials).map(|_| rng.uniform() * last);
            let rows = draws.map(|draw| others.partition_point(|&total| total <= draw));
            let trials: Vec<f64> = rows.flat_map(|row| self.row(row)).copied().collect();
            let (panel, mut inertias) = (self.panel(&trials), [0.0; LANES]);
            InstructionSet::detect().vectorize(
                #[inline(always)]
                || {
                    for (row, (&gap, new)) in gaps.iter().zip(&mut trial_gaps).enumerate() {
                        let distances = squared_distances(self.row(row), &panel);
                        *new = each_lane(|lane| distances[lane].min(gap));
                        inertias = each_lane(|lane| inertias[lane] + new[lane]);
                    }
                },
            );
            let best = (0..n_trials).min_by(|&a, &b| inertias[a].total_cmp(&inertias[b]));
            let best = best.expect("there is a trial");
            centres.extend(&trials[best * self.width..][..self.width]);
            gaps = trial_gaps.iter().map(|gaps| gaps[best]).collect();
        }
        Ok(centres)
    }

    fn lloyd(self, mut centres: Vec<f64>, control: &Control) -> Result<(Vec<f64>, Vec<Nearest>)> {
        let (mut previous, mut nearest) = (f64::INFINITY, Vec::new());
        for _ in 0..MAX_ITERATIONS {
            nearest = self.nearest(&centres, control)?;
            self.move_to_means(&mut centres, &nearest);
            let current = inertia(&nearest);
            if current >= previous * (1.0 - TOLERANCE) {
                break;
            }
            previous = current;
        }
        Ok((centres, nearest))
    }

    /// The centre of an empty cluster stays where it is.
    fn move_to_means(self, centres: &mut [f64], nearest: &[Nearest]) {
        let mut sums = vec![0.0; centres.len()];
        let mut sizes = vec![0.0; centres.len() / self.width];
        for (row, &(label, _)) in self.values.chunks(self.width).zip(nearest) {
            sizes[label as usize] += 1.0;
            for (sum, value) in sums[label as usize * self.width..].iter_mut().zip(row) {
                *sum += value;
            }
        }
        for (position, (centre, sum)) in centres.iter_mut().zip(sums).enumerate() {
            let size = sizes[position / self.width];
            if size > 0.0 {
                *centre = sum / size;
            }
        }
    }

    fn nearest(self, centres: &[f64], control: &Control) -> Result<Vec<Nearest>> {
        let groups = centres.chunks(LANES * self.width);
        let panels: Vec<_> = groups.map(|group| self.panel(group)).collect();
        let mut nearest = vec![(0, f64::INFINITY); self.len()];
        let tasks = nearest.par_chunks_mut(TASK_ROWS).enumerate();
        tasks.try_for_each(|(task, nearest)| {
            InstructionSet::detect().vectorize(
                #[inline(always)]
                || {
                    for (first, panel) in (0..).step_by(LANES).zip(&panels) {
                        for (row, best) in (task * TASK_ROWS..).zip(&mut *nearest) {
                            let (lane, distance) = least(squared_distances(self.row(row), panel));
                            if distance < best.1 {
                                *best = (first + lane, distance);
                            }
                        }
                    }
                },
            );
            control.check()
        })?;
        Ok(nearest)
    }

    /// Transposes up to `LANES` centres. Spare lanes are infinitely far away.
    fn panel(self, centres: &[f64]) -> Vec<[f64; LANES]> {
        let value = |position: usize| centres.get(position).map_or(f64::INFINITY, |&x| x);
        let column = |column: usize| each_lane(|lane| value(lane * self.width + column));
        (0..self.width).map(column).collect()
    }
}

#[inline(always)]
fn squared_distances(row: &[f64], panel: &[[f64; LANES]]) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    for (value, centres) in row.iter().zip(panel) {
        let differences = each_lane(|lane| centres[lane] - value);
        sums = add_product(sums, differences, differences);
    }
    sums
}

/// The lane of the least distance, and that distance. Floats that are not negative sort like their
/// bits, so the lane can be carried in the lowest bits of an integer minimum, which vectorises.
#[inline(always)]
fn least(distances: [f64; LANES]) -> Nearest {
    const LANE: u64 = LANES as u64 - 1;
    let mut least = u64::MAX;
    for (lane, distance) in distances.iter().enumerate() {
        least = least.min(distance.to_bits() & !LANE | lane as u64);
    }
    ((least & LANE) as u32, f64::from_bits(least & !LANE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_pairs_become_clusters_around_their_midpoints() {
        let point = |row: u32| [f64::from(row / 2 * 100), f64::from(row % 2)];
        let values: Vec<f64> = (0..40).flat_map(point).collect();
        let starts = Starts {
            count: 2,
            seed: 0,
            given: None,
        };
        let (labels, distances) = k_means((&values, 2), 20, starts, &Control::default()).unwrap();
        assert!(labels.chunks(2).all(|pair| pair[0] == pair[1]));
        assert_eq!(distances, [0.25; 40]);
    }
}
