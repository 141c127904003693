"""Asks a costly source, such as a language model, about the rows whose labels teach most."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from suffuse._base.arrays import top_two
from suffuse._base.checks import check_integer
from suffuse._base.errors import InputError, InputTypeError
from suffuse.labelling._pipeline import Settings
from suffuse.labelling.active.explore import explore, most_uncertain
from suffuse.labelling.data.backend import Positions
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.weak.evidence import names_for, voted_shares
from suffuse.labelling.weak.prototypes import self_train
from suffuse.targets import Ballots, Labels, NoLabelsError, with_weak_labels

SOURCE = "ask"
_N_ROUNDS, _MIN_BATCH = 16, 8
# This share of the budget goes to typical rows first, or twice as much if there are no names.
_EXPLORING_SHARE = 0.25

Ask = Callable[[list[Any]], Sequence[Any]]


def check_ask(ask: Any, budget: Any) -> None:
    if ask is not None and not callable(ask):
        problem = f"ask must be a function from a list of items to their labels, not {ask!r:.60}"
        raise InputTypeError(problem, code="bad_type", argument="ask")
    if (ask is None) != (budget is None):
        raise InputError(
            "ask and budget go together",
            "give the function, and the most rows that it may be asked about",
            code="bad_argument",
            argument="budget",
        )
    if budget is not None:
        check_integer("budget", budget, 1)


def ask_on_budget(
    ask: Ask,
    budget: int,
    items: Callable[[Positions], list[Any]],
    dataset: Dataset,
    labels: Labels,
    settings: Settings,
) -> Labels:
    """The `labels` with the answers as one more source. Duplicates are asked about only once.

    Checks play no part in the choice. So they stay a fair test, and a run with more checks asks
    about the same rows, whose answers may be stored.
    """
    every, labels = labels, labels.without(labels.rows_with("check"))
    runtime, n_rows = settings.solver.runtime, len(dataset.node_of_row)
    if labels.descriptions and hasattr(ask, "for_classes"):
        ask = ask.for_classes(labels.descriptions)
    elif getattr(ask, "needs_classes", False) and len(labels.classes) > 1:
        ask = ask.for_classes(labels.classes)  # type: ignore[attr-defined]
    first_rows, taken = dataset.first_rows(), dataset.nodes_of(labels.rows)
    names = names_for(dataset, labels, runtime)
    budget, result = min(budget, len(first_rows) - len(taken)), labels
    answers: dict[int, Any] = {}
    while (n_left := budget - len(answers)) > 0:
        voted = voted_shares(dataset, result)
        is_known = np.isin(np.arange(len(first_rows)), taken)
        guides = dataset.node_of_row[result.rows] >= 0
        voted[dataset.node_of_row[result.rows[guides]]] = result.values[guides]
        n_classes = np.count_nonzero(voted.any(axis=0))
        size = min(n_left, max(budget // _N_ROUNDS, _MIN_BATCH))
        if not answers or (names is None and n_classes < 2):
            size = min(n_left, max(size, int(budget * _EXPLORING_SHARE * (1 + (names is None)))))
            needs = np.where(is_known, 0.0, 1.0)
            nodes = explore(dataset, taken, taken, needs, size, settings.seed, runtime)
        else:
            second, best = top_two(self_train(dataset, names, voted))
            nodes = most_uncertain(dataset.graph, np.where(is_known, -1, 1 - best + second), size)
        rows, taken = first_rows[nodes], np.union1d(taken, nodes)
        answers |= dict(zip(rows.tolist(), _call(ask, items(rows)), strict=True))
        ballots = Ballots.read(SOURCE, answers, np.arange(n_rows), None)
        result = with_weak_labels(labels, [ballots], n_rows, warns=False)
    if answers and len(result.classes) == 0:
        problem = f"ask gave no label to any of the {len(answers):,} items"
        raise NoLabelsError(problem, "check what it returns", code="no_labels", argument="ask")
    return with_weak_labels(every, [ballots], n_rows) if answers else every


def _call(ask: Ask, items: list[Any]) -> list[Any]:
    answers = ask(items)
    is_list = hasattr(answers, "__len__") and not isinstance(answers, str | dict)
    if not is_list or len(answers) != len(items):
        raise InputError(
            f"ask was given {len(items):,} items, and returned {answers!r:.60}",
            "it must return a list with a label or None for each",
            code="length_mismatch",
            argument="ask",
        )
    return list(answers)
