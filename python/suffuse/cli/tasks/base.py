"""What the tasks have in common."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from suffuse._base.wording import listing
from suffuse.cli.cutoff import Cutoff
from suffuse.cli.labelled_inputs import Labelled
from suffuse.cli.options import flag
from suffuse.cli.predictions import Tally
from suffuse.cli.summary import Summary
from suffuse.io import with_columns


class Task(ABC):
    """Turns the results of one model into columns, and into lines of the summary."""

    name: ClassVar[str]
    # The options that have no meaning for it.
    refuses: ClassVar[tuple[str, ...]]

    def __init__(self, model: Any, args: argparse.Namespace) -> None:
        self.model = model
        self.tally = Tally(Cutoff(args.min_confidence))
        self._with_proba = args.proba

    @classmethod
    def check_options(cls, args: argparse.Namespace) -> None:
        """Stop at an option that is for another task."""
        for name in cls.refuses:
            if getattr(args, name, None) is not None:
                args.usage_error(f"{flag(name)} does not apply to {cls.name}; leave it out")

    @classmethod
    @abstractmethod
    def learn(cls, given: Labelled, args: argparse.Namespace) -> tuple[Self, Any]:
        """The task with its new model, and the result for the rows of `given`."""

    @classmethod
    def of_saved(cls, model: Any, args: argparse.Namespace) -> Self:
        """The task for a model from a file."""
        return cls(model, args)

    def save(self, path: str) -> None:
        """Write the model to a file."""
        self.model.save(path)

    @abstractmethod
    def columns(self, result: Any, given: np.ndarray) -> dict[str, pa.Array]:
        """The columns for the next rows, some of which were `given` a label."""

    def answered(self, rows: pa.Table, result: Any, given: np.ndarray) -> pa.Table:
        """The next `rows`, with all that is written beside them."""
        return with_columns(rows, self.columns(result, given))

    @abstractmethod
    def describe_targets(self, path: str, summary: Summary) -> None:
        """Say what the model from `path` predicts."""

    @abstractmethod
    def describe_model(self, summary: Summary) -> None:
        """Say what the model blends, and how well it expects to do."""

    def describe_answers(self, summary: Summary, unit: str, adjective: str) -> None:
        """Say what the rows so far were given."""
        self.tally.describe(summary, unit, adjective)

    def advise(  # noqa: B027
        self, result: Any, given: Labelled, args: argparse.Namespace, summary: Summary
    ) -> None:
        """Say what to label next, or that there is no need, if the task can tell."""

    def _proba_columns(self, names: Iterable[Any], result: Any) -> dict[str, pa.Array]:
        if not self._with_proba:
            return {}
        return {
            f"proba_{name}": pa.array(proba.round(4), mask=~result.reached)
            for name, proba in zip(names, result.proba.T, strict=True)
        }


def written_columns(names: Sequence[str]) -> str:
    """The added columns, in words."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) <= 5 else listing(names, 4)
