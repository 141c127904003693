"""What `label` adds for weak labels: the sources, how to check the result, and votes alone."""

import argparse
import shlex
from collections.abc import Mapping
from math import isnan
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.wording import count, percent
from suffuse.cli.answer_columns import confidence_columns, written_columns
from suffuse.cli.cutoff import Cutoff
from suffuse.cli.labelled_inputs import Labelled
from suffuse.cli.options import flag
from suffuse.cli.predictions import NO_TRUSTED_LABELS
from suffuse.cli.summary import Summary
from suffuse.io import with_columns, write_table
from suffuse.labelling import combine_votes

# With more sources than this, the summary lists only the worst.
_MAX_SOURCE_LINES, _N_WORST = 8, 3
_N_CHECKS = 100
# The options that `suggest` needs to see the same rows.
_READING = (
    *("graph", "nodes", "format", "source_column", "target_column", "sheet", "separator"),
    *("skip_rows", "header_rows", "quote_char", "votes", "unlabeled"),
)


def describe_sources(sources: Mapping[Any, Any], given: Labelled, summary: Summary) -> None:
    """Report the coverage and the estimated accuracy of each source."""
    if not sources:
        return
    facts: list[dict[str, Any]] = [
        {"source": name, "coverage": coverage, "accuracy": None if isnan(right) else right}
        for name, (coverage, right) in sources.items()
    ]
    summary.record(sources=facts)
    if len(facts) > _MAX_SOURCE_LINES:
        voting = sorted(filter(lambda f: f["coverage"], facts), key=lambda f: f["accuracy"])
        coverage, right = (np.median([f[key] for f in voting]) for key in ("coverage", "accuracy"))
        typical = f"a typical one {_figures(coverage, right, given.unit)}"
        summary.add("Sources", f"{len(facts):,}; {typical}; the worst follow, and --json has all")
        # The accuracy of a source with a handful of votes is mostly chance.
        facts = [each for each in voting if each["coverage"] >= coverage / 2][:_N_WORST]
    for each in facts:
        figures = _figures(each["coverage"], each["accuracy"], given.unit)
        summary.add("Source", f"{each['source']}: {figures}")
    if not len(given.labels):
        summary.add("", "without trusted labels, these accuracies are rough and tend to be high")


def _figures(coverage: float, accuracy: float | None, unit: str) -> str:
    if accuracy is None:
        return "no vote"
    return f"votes on {percent(coverage)} of the {unit}s, about {percent(accuracy)} right"


def say_how_to_check(given: Labelled, args: argparse.Namespace, summary: Summary) -> None:
    """If no label is trusted, give the command that draws the rows to check."""
    if len(given.labels):
        return
    words = ["suffuse", "suggest", *filter(None, [args.data])]
    for name in _READING:
        values = getattr(args, name)
        for value in values if isinstance(values, list) else [values] * (values is not None):
            words += [flag(name), str(value)]
    words += ["--encoding", args.encoding] * (args.encoding != "utf-8")
    words += ["--header" if args.header else "--no-header"] * (args.header is not None)
    n = min(_N_CHECKS, max(len(given.filled) // 2, 1))
    command = shlex.join([*words, "--purpose", "check", "-n", str(n), "-o", "checks.csv"])
    column = args.target or "label"
    summary.add("Check", f"to measure the accuracy, draw {count(n, given.unit)} with `{command}`,")
    summary.add(
        "", f"label them in a column {column!r}, and add --labels checks.csv to this command"
    )


def label_by_votes(given: Labelled, args: argparse.Namespace, summary: Summary) -> None:
    """Write the class that each row's votes make most probable. The rows have no features."""
    result, labels = combine_votes(given.labels), given.labels
    cutoff = Cutoff(args.min_confidence)
    shown = result.reached & cutoff.passes(result.confidence)
    n_shown, n_reached = int(shown.sum()), int(result.reached.sum())
    summary.add("Method", f"{result.method}, on the votes alone", method=result.method)
    summary.add("Expected", NO_TRUSTED_LABELS, expected_accuracy=None, accuracy_interval=None)
    confidence = f", mean confidence {result.confidence[shown].mean():.2f}" if n_shown else ""
    summary.add("Labelled", count(n_shown, "row") + confidence, n_predicted=n_shown)
    cutoff.describe(n_shown, n_reached - n_shown, "row", summary)
    summary.record(n_doubtful=n_reached - n_shown, n_unreached=len(shown) - n_reached)
    if n_reached < len(shown):
        summary.add("No vote", f"{count(len(shown) - n_reached, 'row')}, left empty")
    describe_sources(result.sources, given, summary)
    predicted = labels.arrow_classes.take(pa.array(result.proba.argmax(axis=1), mask=~shown))
    columns = {"predicted": predicted, **confidence_columns(labels.class_names, result, args.proba)}
    table = with_columns(given.table, columns)
    write_table(table, args.output)
    summary.finish(written_columns(table.column_names[given.table.num_columns :]), args.output)
