//! Poisson learning (Calder, Cook, Thorpe and Slepcev 2020), one component at a time.

use std::array::from_fn;

use super::elimination::{HUGE, eliminate, step_budget};
use super::equations::Equations;
use super::weak_edges::WeakEdges;
use super::{Labels, MAX_LANES, Operator, Options, Solution, chains};
use crate::linalg::{ABSENT, Iterate, Lanes, SparseMatrix, Stop, add_product, magnitude};
use crate::{Control, Convergence, Result};

/// The fixed-point iteration must be damped, or it never converges on a bipartite graph.
const PLAIN_STEP: f64 = 0.9;
/// The number of nodes from which the median score is estimated.
const SAMPLE: usize = 1024;

/// One problem for Poisson learning.
pub struct Poisson<'a> {
    equations: Equations<'a>,
    labels: Labels<'a>,
}

/// A connected component that holds labels.
struct Component<'a> {
    nodes: &'a [u32],
    /// The position in `nodes`, and the targets, of each labelled node.
    labelled: Vec<(usize, &'a [f64])>,
    coupling: SparseMatrix,
    weak_edges: Option<WeakEdges>,
}

impl<'a> Poisson<'a> {
    pub fn new(
        operator: &'a Operator,
        labels: Labels<'a>,
        options: &'a Options,
        control: &'a Control,
    ) -> Self {
        let equations = Equations::laplacian(operator, options, control);
        Self { equations, labels }
    }

    pub fn solve(&self) -> Result<Solution> {
        let operator = self.equations.operator;
        let mut solution = Solution::zeros(operator.graph.n_nodes(), self.labels.n_columns)?;
        let mut slots = vec![ABSENT; operator.graph.n_nodes()];
        let mut indices = slots.clone();
        for (index, &node) in self.labels.nodes.iter().enumerate() {
            indices[node as usize] = index as u32;
        }
        for nodes in operator.ordering.parts() {
            let found = nodes.iter().map(|&node| indices[node as usize]).enumerate();
            let labelled: Vec<_> = (found.filter(|&(_, index)| index != ABSENT))
                .map(|(slot, index)| (slot, self.labels.row(index as usize)))
                .collect();
            if !labelled.is_empty() {
                let coupling = self.equations.coupling(nodes, &mut slots)?;
                self.solve_component(
                    &Component {
                        nodes,
                        labelled,
                        weak_edges: WeakEdges::find(&coupling, |row| {
                            self.scale(nodes[row]).recip()
                        }),
                        coupling,
                    },
                    &mut slots,
                    &mut solution,
                )?;
            }
        }
        Ok(solution)
    }

    fn solve_component(
        &self,
        component: &Component,
        slots: &mut [u32],
        solution: &mut Solution,
    ) -> Result<()> {
        let (n_columns, (_, first)) = (self.labels.n_columns, component.labelled[0]);
        let varies = |&column: &usize| {
            component
                .labelled
                .iter()
                .any(|(_, row)| row[column] != first[column])
        };
        let (varying, constant): (Vec<_>, Vec<_>) = (0..n_columns).partition(varies);
        for columns in varying.chunks(MAX_LANES) {
            with_lanes!(
                columns.len(),
                self.solve_block(component, columns, slots, solution)
            )?;
        }
        for &node in component.nodes {
            solution.reached[node as usize] = true;
            for &column in constant
                .iter()
                .filter(|&&column| self.labels.are_scores && first[column] == 0.0)
            {
                solution.values[node as usize * n_columns + column] = f64::NEG_INFINITY;
            }
        }
        Ok(())
    }

    fn solve_block<const W: usize>(
        &self,
        component: &Component,
        columns: &[usize],
        slots: &mut [u32],
        solution: &mut Solution,
    ) -> Result<()> {
        let (nodes, options) = (component.nodes, self.equations.options);
        let step_budget = step_budget(nodes.len())
            .filter(|&steps| steps < options.max_iterations && self.equations.is_conjugate());
        let sources = self.sources::<W>(component, columns, 0);
        let (mut scores, mut convergence) = match &component.weak_edges {
            Some(weak) if step_budget.is_none() => {
                self.iterate_on_groups(component, weak, sources)?
            }
            _ => self.iterate(component, sources, step_budget)?,
        };
        if step_budget.is_some() && (!convergence.converged || component.weak_edges.is_some()) {
            self.eliminate(component, columns, slots, &mut scores)?;
            convergence.converged = true;
        }
        solution.record(convergence);
        let mean = self.weighted_mean(nodes, &scores);
        for (&node, scores) in nodes.iter().zip(&*scores) {
            let row = &mut solution.values[node as usize * self.labels.n_columns..];
            for ((&column, score), mean) in columns.iter().zip(scores).zip(mean) {
                row[column] = score - mean;
            }
        }
        Ok(())
    }

    /// 1 / t_i, for weights that are divided by the largest.
    fn scale(&self, node: u32) -> f64 {
        (self.equations.unit(node as usize) * self.equations.operator.unit_root).min(HUGE.sqrt())
    }

    /// The centred targets, each times `scale` of its node to the given power.
    fn sources<const W: usize>(
        &self,
        component: &Component,
        columns: &[usize],
        power: i32,
    ) -> Lanes<f64, W> {
        let lanes =
            |row: &[f64]| from_fn(|lane| columns.get(lane).map_or(0.0, |&column| row[column]));
        let share = [1.0 / component.labelled.len() as f64; W];
        let mean = (component.labelled.iter()).fold([0.0; W], |sum, (_, row)| {
            add_product(sum, share, lanes(row))
        });
        let mut sources = Lanes::zeros(component.nodes.len());
        for &(slot, row) in &component.labelled {
            let scale = self.scale(component.nodes[slot]).powi(power);
            sources[slot] = add_product(lanes(row), [-1.0; W], mean).map(|source| source * scale);
        }
        sources
    }

    /// Solves for the offsets of weakly connected groups first, which leaves scores of moderate
    /// size for the iteration. The iteration cannot detect errors in the offsets, so they are
    /// corrected again afterwards.
    fn iterate_on_groups<const W: usize>(
        &self,
        component: &Component,
        weak: &WeakEdges,
        mut sources: Lanes<f64, W>,
    ) -> Result<(Lanes<f64, W>, Convergence)> {
        let (mut offsets, control) = (vec![[0.0; W]; sources.len()], self.equations.control);
        weak.balance(&sources, &mut offsets, control)?;
        weak.add_flows(&offsets, &mut sources);
        let remaining = sources.to_vec();
        let (mut scores, mut convergence) = self.iterate(component, sources, None)?;
        convergence.converged &= weak.balance(&remaining, &mut scores, control)?;
        for (scores, offset) in scores.iter_mut().zip(offsets) {
            *scores = add_product(*scores, [1.0; W], offset);
        }
        Ok((scores, convergence))
    }

    fn iterate<const W: usize>(
        &self,
        component: &Component,
        mut sources: Lanes<f64, W>,
        step_budget: Option<usize>,
    ) -> Result<(Lanes<f64, W>, Convergence)> {
        let scales: Vec<f64> = component
            .nodes
            .iter()
            .map(|&node| self.scale(node))
            .collect();
        let sizes = sources
            .iter()
            .zip(&scales)
            .map(|(row, scale)| magnitude(row) * scale);
        let unit = sizes.fold(f64::MIN_POSITIVE, f64::max);
        for (row, scale) in sources
            .iter_mut()
            .zip(&scales)
            .filter(|(row, _)| **row != [0.0; W])
        {
            *row = row.map(|source| source * scale / unit);
        }
        let mut iteration =
            self.equations
                .iteration(component.nodes, &component.coupling, PLAIN_STEP);
        iteration.max_iterations = step_budget.unwrap_or(iteration.max_iterations);
        let error_ratio = |iterate: &Iterate<W>| self.error_ratio(iterate, &scales);
        let (nodes, ground) = (component.nodes, self.ground(component.nodes));
        let exit = |node| f64::from(Some(node) == ground);
        let mut found = chains::solve(
            &self.equations,
            &iteration,
            nodes,
            exit,
            &sources,
            &error_ratio,
        )?;
        // At the limit of precision, a tolerance that was only slightly too strict counts as met.
        let converged = found.stop == Stop::Satisfied
            || (found.stop == Stop::Rounding && error_ratio(&found) < 100.0);
        for (row, scale) in found.solution.iter_mut().zip(scales) {
            *row = row.map(|score| (score * scale * unit).clamp(-HUGE, HUGE));
        }
        let iterations = found.iterations;
        Ok((
            found.solution,
            Convergence {
                iterations,
                converged,
            },
        ))
    }

    /// The ratio of the worst estimated error to the tolerance. Scores pass through zero, so an
    /// error is relative to the larger of the node's score and the median score.
    fn error_ratio<const W: usize>(&self, iterate: &Iterate<W>, scales: &[f64]) -> f64 {
        let size = |row: usize| magnitude(&iterate.solution[row]) * scales[row];
        let mut sample: Vec<f64> = (0..scales.len())
            .step_by(scales.len().div_ceil(SAMPLE))
            .map(size)
            .collect();
        let middle = sample.len() / 2;
        let typical = sample
            .select_nth_unstable_by(middle, f64::total_cmp)
            .1
            .max(f64::MIN_POSITIVE);
        let mut worst = 0.0;
        for (row, (residual, scale)) in iterate.residuals.iter().zip(scales).enumerate() {
            if residual * scale > worst * typical {
                worst = f64::max(worst, residual * scale / typical.max(size(row)));
            }
        }
        worst / self.equations.options.residual_goal(iterate.iterations)
    }

    /// The scores are determined only up to a constant, so the node with the largest degree is
    /// grounded.
    fn ground(&self, nodes: &[u32]) -> Option<u32> {
        let scales = nodes.iter().map(|&node| (node, self.scale(node)));
        scales
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(node, _)| node)
    }

    fn eliminate<const W: usize>(
        &self,
        component: &Component,
        columns: &[usize],
        slots: &mut [u32],
        scores: &mut [[f64; W]],
    ) -> Result<()> {
        let nodes = component.nodes;
        let ground = self.ground(nodes);
        let sources = self.sources::<W>(component, columns, 2);
        let exits = (nodes.iter().zip(&*sources))
            .map(|(&node, &row)| (f64::from(Some(node) == ground), row));
        let transitions = self.equations.transitions(nodes, slots)?;
        scores.copy_from_slice(&eliminate(&transitions, exits, self.equations.control)?);
        Ok(())
    }

    fn weighted_mean<const W: usize>(&self, nodes: &[u32], scores: &[[f64; W]]) -> [f64; W] {
        let root = |&node: &u32| self.equations.operator.degree_root(node as usize);
        let largest = nodes.iter().map(root).fold(0.0, f64::max);
        let (mut sums, mut total) = ([0.0; W], 0.0);
        for (root, &row) in nodes.iter().map(root).zip(scores) {
            let degree = (root / largest).powi(2);
            (sums, total) = (add_product(sums, [degree; W], row), total + degree);
        }
        sums.map(|sum| sum / total)
    }
}
