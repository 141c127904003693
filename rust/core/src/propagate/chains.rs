//! Eliminates chains and trees from an undirected system, because an iterative solver needs one
//! step for each node along them.
//!
//! The system is treated as a network of conductances, in which a node with at most two links can
//! be eliminated without fill-in. As in [`super::elimination`], a pivot is the sum of the rest of
//! its row, so there is no cancellation however long the chain is.

use std::ops::RangeInclusive;

use super::equations::Equations;
use crate::linalg::{ABSENT, Iterate, Iteration, Lanes, SparseMatrix, add_product, magnitude};
use crate::{Control, Result};

/// A chain or tree with fewer nodes does not slow the solver down.
const LONG_CHAIN: usize = 128;
/// Within this range, no product in the elimination overflows or underflows.
const SAFE: RangeInclusive<f64> = 1e-100..=1e100;
/// A larger factor would demand more accuracy of a weakly connected row than floats have.
const MAX_RESIDUAL_GAIN: f64 = 1e3;

/// One direction of an edge. `to` is [`ABSENT`] once the edge has been removed.
#[derive(Clone, Copy, Default)]
struct Link {
    to: u32,
    /// The position of the other direction.
    twin: u32,
    conductance: f64,
}

/// An eliminated row. Its value is its source times `resistance`, plus weighted values of two later
/// rows.
struct Removal {
    row: usize,
    resistance: f64,
    shares: [(usize, f64); 2],
}

/// (exit_i + sum_j g_ij) x_i = sum_j g_ij x_j + source_i, for the scaled unknowns t_i x_i.
struct Network {
    /// t_i.
    roots: Vec<f64>,
    exits: Vec<f64>,
    offsets: Vec<u32>,
    links: Vec<Link>,
}

/// The reduced system without chains and trees, and the data for back substitution.
struct Reduction {
    roots: Vec<f64>,
    removals: Vec<Removal>,
    /// Each remaining row and the square root of its pivot.
    core: Vec<(usize, f64)>,
    coupling: SparseMatrix,
}

/// Solves the Laplacian system on `nodes` like [`Iteration::solve`], but eliminates chains and
/// trees directly. `exit` returns the fraction of a node's pivot that leads out of `nodes`.
pub fn solve<const W: usize>(
    equations: &Equations,
    iteration: &Iteration,
    nodes: &[u32],
    exit: impl Fn(u32) -> f64,
    sources: &[[f64; W]],
    error_ratio: &dyn Fn(&Iterate<W>) -> f64,
) -> Result<Iterate<W>> {
    let control = equations.control;
    if equations.is_conjugate() && has_long_chain(iteration.coupling) {
        let roots = iteration.roots.clone();
        let exits = (nodes.iter().zip(&roots))
            .map(|(&node, root)| exit(node) * root * root)
            .collect();
        let network = Network::new(iteration.coupling, roots, exits);
        if network.is_safe() {
            return (network.reduce(control)?).solve(iteration, sources, error_ratio, control);
        }
    }
    iteration.solve(sources, error_ratio, control)
}

/// Whether many connected rows have at most two entries each, once leaves are pruned repeatedly.
fn has_long_chain(coupling: &SparseMatrix) -> bool {
    let rows = 0..coupling.n_rows();
    if rows.len() < LONG_CHAIN {
        return false;
    }
    let neighbours = |row: usize| coupling.exact().row(row).0.iter().map(|&to| to as usize);
    let mut degrees: Vec<usize> = rows.clone().map(|row| neighbours(row).len()).collect();
    let mut pending: Vec<usize> = rows.clone().filter(|&row| degrees[row] == 1).collect();
    while let Some(leaf) = pending.pop() {
        for next in neighbours(leaf) {
            degrees[next] = degrees[next].saturating_sub(1);
            if degrees[next] == 1 {
                pending.push(next);
            }
        }
    }
    let mut is_thin: Vec<bool> = degrees.iter().map(|&degree| degree <= 2).collect();
    rows.into_iter().any(|start| {
        let mut claim = |&row: &usize| std::mem::take(&mut is_thin[row]);
        let mut size = 0;
        pending.extend(Some(start).filter(&mut claim));
        while let Some(row) = pending.pop() {
            size += 1;
            pending.extend(neighbours(row).filter(&mut claim));
        }
        size >= LONG_CHAIN
    })
}

impl Network {
    fn new(coupling: &SparseMatrix, roots: Vec<f64>, exits: Vec<f64>) -> Self {
        let edges = || {
            (0..roots.len()).flat_map(|row| {
                let (columns, values) = coupling.exact().row(row);
                (columns.iter().zip(values))
                    .map(move |(&column, &value)| (row, column as usize, value))
                    .filter(|(row, column, _)| row < column)
            })
        };
        // Each row's offset starts at its end, and moves back as the row is filled.
        let mut offsets = vec![0_u32; roots.len() + 1];
        for (row, column, _) in edges() {
            offsets[row] += 1;
            offsets[column] += 1;
        }
        for row in 0..roots.len() {
            offsets[row + 1] += offsets[row];
        }
        let mut links = vec![Link::default(); offsets[roots.len()] as usize];
        for (row, column, value) in edges() {
            offsets[row] -= 1;
            offsets[column] -= 1;
            for (from, to) in [(row, column), (column, row)] {
                links[offsets[from] as usize] = Link {
                    to: to as u32,
                    twin: offsets[to],
                    conductance: value * roots[row] * roots[column],
                };
            }
        }
        Self {
            roots,
            exits,
            offsets,
            links,
        }
    }

    fn is_safe(&self) -> bool {
        self.roots.iter().all(|root| SAFE.contains(root))
            && (self.exits.iter()).all(|exit| *exit == 0.0 || SAFE.contains(exit))
            && (self.links.iter()).all(|link| SAFE.contains(&link.conductance))
    }

    fn links(&self, row: usize) -> impl Iterator<Item = Link> {
        let all = &self.links[self.offsets[row] as usize..self.offsets[row + 1] as usize];
        all.iter().copied().filter(|link| link.to != ABSENT)
    }

    fn pivot(&self, row: usize) -> f64 {
        (self.links(row)).fold(self.exits[row], |sum, link| sum + link.conductance)
    }

    fn reduce(mut self, control: &Control) -> Result<Reduction> {
        let rows = 0..self.roots.len();
        let mut degrees: Vec<u32> = self.offsets.windows(2).map(|at| at[1] - at[0]).collect();
        let mut pending: Vec<usize> = rows.clone().filter(|&row| degrees[row] <= 2).collect();
        let mut removals = Vec::new();
        while let Some(row) = pending.pop() {
            if removals.len() % 4096 == 0 {
                control.check()?;
            }
            removals.push(self.remove(row, |neighbour| {
                degrees[neighbour] -= 1;
                if degrees[neighbour] == 2 {
                    pending.push(neighbour);
                }
            }));
        }
        let core: Vec<(usize, f64)> = (rows.filter(|&row| degrees[row] > 2))
            .map(|row| (row, self.pivot(row).max(f64::MIN_POSITIVE).sqrt()))
            .collect();
        let mut slots = vec![ABSENT; degrees.len()];
        for (slot, &(row, _)) in core.iter().enumerate() {
            slots[row] = slot as u32;
        }
        let entry = |link: Link, root: f64| {
            let slot = slots[link.to as usize];
            (slot, link.conductance / (root * core[slot as usize].1))
        };
        let entries = |&(row, root): &(usize, f64)| self.links(row).map(move |to| entry(to, root));
        let coupling = SparseMatrix::from_rows(core.iter().map(entries));
        Ok(Reduction {
            roots: self.roots,
            removals,
            core,
            coupling,
        })
    }

    /// Removes a row of at most two links, and calls `unlink` for each row that loses one.
    fn remove(&mut self, row: usize, mut unlink: impl FnMut(usize)) -> Removal {
        let pivot = self.pivot(row);
        let resistance = if pivot > 0.0 { pivot.recip() } else { 0.0 };
        let ends = [0, 1].map(|index| self.links(row).nth(index));
        let mut shares = [(row, 0.0); 2];
        for (index, end) in ends.iter().enumerate() {
            let Some(end) = end else { continue };
            let (neighbour, share) = (end.to as usize, end.conductance * resistance);
            shares[index] = (neighbour, share);
            self.exits[neighbour] += share * self.exits[row];
            let back = &mut self.links[end.twin as usize];
            if let Some(other) = ends[1 - index].filter(|other| other.to != end.to) {
                *back = Link {
                    conductance: end.conductance * other.conductance * resistance,
                    ..other
                };
            } else {
                back.to = ABSENT;
                unlink(neighbour);
            }
        }
        Removal {
            row,
            resistance,
            shares,
        }
    }
}

impl Reduction {
    fn solve<const W: usize>(
        &self,
        whole: &Iteration,
        sources: &[[f64; W]],
        error_ratio: &dyn Fn(&Iterate<W>) -> f64,
        control: &Control,
    ) -> Result<Iterate<W>> {
        let mut currents: Vec<[f64; W]> = (sources.iter().zip(&self.roots))
            .map(|(row, root)| row.map(|source| source * root))
            .collect();
        for removal in &self.removals {
            for (to, share) in removal.shares {
                currents[to] = add_product(currents[to], [share; W], currents[removal.row]);
            }
        }
        let unit = (self.core.iter())
            .map(|&(row, root)| magnitude(&currents[row]) / root)
            .fold(f64::MIN_POSITIVE, f64::max);
        let sources: Vec<[f64; W]> = (self.core.iter())
            .map(|&(row, root)| currents[row].map(|current| current / root / unit))
            .collect();
        let iteration = Iteration {
            coupling: &self.coupling,
            roots: self.core.iter().map(|&(_, root)| root).collect(),
            ..*whole
        };
        let expand = |core: &Iterate<W>| self.expand(core, unit, &currents);
        let found = iteration.solve(&sources, &|core| error_ratio(&expand(core)), control)?;
        Ok(expand(&found))
    }

    /// Extends an iterate on the core, given in multiples of `unit`, to all rows by back
    /// substitution.
    fn expand<const W: usize>(
        &self,
        core: &Iterate<W>,
        unit: f64,
        currents: &[[f64; W]],
    ) -> Iterate<W> {
        let mut solution = Lanes::<f64, W>::zeros(self.roots.len());
        let mut residuals = vec![0.0; self.roots.len()];
        for (slot, &(row, root)) in self.core.iter().enumerate() {
            solution[row] = core.solution[slot].map(|value| value * unit / root);
            // A smaller pivot turns the same residual into a larger error.
            let gain = (self.roots[row] / root).min(MAX_RESIDUAL_GAIN);
            residuals[row] = core.residuals[slot] * unit * gain;
        }
        for removal in self.removals.iter().rev() {
            let own = currents[removal.row].map(|current| current * removal.resistance);
            solution[removal.row] = (removal.shares.iter()).fold(own, |sum, &(from, share)| {
                add_product(sum, [share; W], solution[from])
            });
        }
        for (row, root) in solution.iter_mut().zip(&self.roots) {
            *row = row.map(|value| value * root);
        }
        Iterate {
            solution,
            residuals,
            iterations: core.iterations,
            stop: core.stop,
        }
    }
}
