"""Fit the priors of `label`'s candidates on features: python benches/priors.py

Every candidate is run once on every draw of labels. The search then only stacks them again.
It starts from neutral shapes, so a data set that is left out has no part in the priors that it is
judged by.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import inputs
import numpy as np
import tables
import tasks
import texts
from sklearn.datasets import load_breast_cancer, load_wine

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.io import read_multilabel_arff
from suffuse.labelling import graph_of, sum_by_node
from suffuse.labelling.candidates import Candidate, Fitted, Scorer, _priors, candidates_for
from suffuse.labelling.candidates._problem import Problem, make_folds
from suffuse.labelling.data.views import Identity, View
from suffuse.labelling.ensemble.cross_validation import OutOfFold, cross_validate
from suffuse.labelling.ensemble.logistic import LogisticStacker
from suffuse.propagate import Solver
from suffuse.targets import as_labels

Shapes = dict[str, dict[str, float]]

STACKER = LogisticStacker()
NEUTRAL = 0.2
STEP = 3.0
# The priors for homogeneous features depend on the shapes for tables, so those come first.
N_ROUNDS = {"table": 2, "homogeneous": 3, "text": 2}
N_GROUPS = 3
N_SCORED = 600
MOST_DRAWS = 3
# A move must gain this many points on average, so that the search does not follow noise.
LEAST_GAIN = 0.015
# Points of accuracy that a unit of log loss is worth, which keeps the confidence honest.
LOSS_WEIGHT = 10


class Copy(Scorer):
    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows.astype(float)


@dataclass(frozen=True, eq=False)
class Recorded(Candidate):
    """A candidate whose scores for all nodes are at hand."""

    original: Candidate
    scores: np.ndarray

    @property
    def score_scale(self) -> float | None:
        return self.original.score_scale

    @property
    def is_costly(self) -> bool:
        return self.original.is_costly

    def fit(self, problem: Problem) -> Fitted:
        return Fitted(View(self.scores, Identity()), Copy())


@dataclass
class Draw:
    """One draw of labels, with all that does not depend on the priors."""

    data: str
    setting: str
    problem: Problem
    recorded: list[Recorded]
    held_out: OutOfFold
    nodes: np.ndarray
    truth: np.ndarray

    def judge(self) -> tuple[float, float]:
        """Percent right under today's priors, and the merit that the search raises."""
        problem, priors = self.problem, {c.name: c.prior for c in candidates_for(self.problem)}
        candidates = [replace(each, prior=priors[each.name]) for each in self.recorded]
        report = STACKER.fit(problem, self.held_out._replace(candidates=candidates))
        fits = [candidate.fit(problem) for candidate in report.chosen]
        ensemble = STACKER.assemble(problem, report, fits)
        proba = ensemble(
            problem.seeds.regions(self.nodes), *(f.view.table[self.nodes] for f in fits)
        )
        right = 100 * (proba.argmax(axis=1) == self.truth).mean()
        own = proba[np.arange(len(proba)), self.truth][self.truth >= 0]
        return right, right + LOSS_WEIGHT * np.log(own + 0.01).mean()


def all_tasks() -> Iterator[tasks.Task]:
    sizes = (15, 50, 200)
    yield from tables.tasks_of(tables.paths_with_classes(), sizes, 3000)
    yield from (task for task in tasks.small_tasks() if isinstance(task.data, np.ndarray))
    for load in (load_wine, load_breast_cancer):
        yield tables.as_task(load.__name__.removeprefix("load_"), *load(return_X_y=True), sizes[:2])
    for name in ("scene", "emotions", "yeast"):
        folder = inputs.DATA / "multilabel" / name
        found = read_multilabel_arff(
            folder / f"{name}-train.arff.gz", labels=folder / f"{name}.xml"
        )
        yield tables.as_task(name, found.X, found.Y.argmax(axis=1).clip(max=5), sizes)
    yield from texts.all_tasks()
    truth = inputs.fashion_classes()[:6000]
    draws = {f"{n} per class": [inputs.draw_labels(truth, s, n) for s in range(3)] for n in (1, 10)}
    yield tasks.Task("Fashion-MNIST", inputs.fashion()[:6000], truth, draws)


def record(task: tasks.Task) -> Iterator[Draw]:
    dataset, solver = (
        graph_of(task.data).dataset,
        Solver("spreading", Runtime(), tol=1e-3),
    )
    for setting, draws in task.draws.items():
        for y in draws[:MOST_DRAWS]:
            labels, rng = as_labels(y, np.arange(len(y))), np.random.default_rng(0)
            by_node = sum_by_node(dataset.node_of_row, labels.rows, labels.values)
            problem = Problem.create(dataset, labels, by_node, solver, rng)
            held_out = cross_validate(
                problem, candidates_for(problem), make_folds(problem, rng), STACKER
            )
            every = np.arange(dataset.backend.n_nodes)
            recorded = [
                Recorded(c.name, c.prior, c, c.fit(problem).scores(every).astype("f4"))
                for c in held_out.candidates
            ]
            scored = rng.permutation(np.flatnonzero(y < 0))[:N_SCORED]
            is_class = task.truth[scored, None] == labels.classes
            truth = np.where(is_class.any(axis=1), is_class.argmax(axis=1), -1)
            problem = replace(problem, unlabelled=problem.unlabelled[:N_SCORED])
            yield Draw(
                task.name, setting, problem, recorded, held_out, dataset.node_of_row[scored], truth
            )


def judged(shapes: Shapes, draws: list[Draw]) -> np.ndarray:
    _priors.SHAPES.update(shapes)
    return np.array([draw.judge() for draw in draws]).mean(axis=0)


def search(draws: list[Draw]) -> Shapes:
    """Each shape in turn is multiplied or divided by `STEP`, as long as that gains enough."""
    shapes = neutral()
    for kind, n_rounds in N_ROUNDS.items():
        own = [draw for draw in draws if _priors.kind_of_data(draw.problem.dataset) == kind]
        best, names = judged(shapes, own)[1], list(shapes[kind])
        for _ in range(n_rounds):
            moved = []
            for name, factor in product(names, (STEP, 1 / STEP)):
                tried = shapes | {kind: shapes[kind] | {name: shapes[kind][name] * factor}}
                if name not in moved and (merit := judged(tried, own)[1]) > best + LEAST_GAIN:
                    shapes, best = tried, merit
                    moved.append(name)
            names = moved
    return shapes


def neutral() -> Shapes:
    return {kind: dict.fromkeys(_priors.SHAPES[kind], NEUTRAL) for kind in N_ROUNDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-left-out", action="store_true", help="only fit on all the data")
    parser.add_argument("tables", nargs="*", type=Path, help="more CSV files with a column target")
    args = parser.parse_args()
    warnings.simplefilter("ignore", sf.SuffuseWarning)
    every = [*all_tasks(), *tables.tasks_of(args.tables, (50, 200), 3000)]
    draws, today = [draw for task in every for draw in record(task)], dict(_priors.SHAPES)
    fitted = search(draws)
    for kind, shapes in fitted.items():
        print(kind, {name: float(f"{shape:.2g}") for name, shape in shapes.items()}, flush=True)
    rows = []
    print("\n| Data | Neutral priors | Fitted without it | Fitted on all | Today's |")
    print("|---|---|---|---|---|")
    for group in range(N_GROUPS):
        names = [task.name for task in every[group::N_GROUPS]]
        others = (
            neutral() if args.no_left_out else search([d for d in draws if d.data not in names])
        )
        for name in names:
            own = [draw for draw in draws if draw.data == name]
            rows.append([judged(shapes, own)[0] for shapes in (neutral(), others, fitted, today)])
            print(f"| {name} |", " | ".join(f"{right:.1f}" for right in rows[-1]), "|", flush=True)
    print("| **Mean** |", " | ".join(f"{right:.2f}" for right in np.mean(rows, axis=0)), "|")


if __name__ == "__main__":
    main()
