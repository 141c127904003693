"""What `label` adds to its summary: skipped checks, unlabelled groups, columns and the gain."""

import argparse
from typing import Any

import numpy as np

from suffuse._base.errors import SuffuseWarning
from suffuse._base.keys import texts
from suffuse._base.wording import count, listing, percent
from suffuse.cli.labelled_inputs import Labelled
from suffuse.cli.options import running
from suffuse.cli.summary import Summary
from suffuse.labelling import BlendedLabelling, measure_gain
from suffuse.targets import Labels

_MAX_GROUPS = 3
_N_EXAMPLES = 3
# The line names fewer columns than the JSON, and none with a negligible importance.
_MAX_NAMED, _MAX_RECORDED, _MIN_IMPORTANCE = 5, 100, 0.005


def describe_checks(labels: Labels, unit: str, args: argparse.Namespace, summary: Summary) -> None:
    """Report skipped checks, because a sample is no longer random without its hard rows."""
    n_checks, n_skipped = len(labels.rows_with("check")), len(labels.skipped_checks)
    summary.record(n_checks=n_checks, n_skipped_checks=n_skipped)
    if n_skipped == 0:
        return
    text = f"no label for {n_skipped:,} of the {count(n_checks + n_skipped, unit)} drawn as checks"
    if n_checks:
        text += "; if they were skipped for being hard, the figures are too high"
    if n_checks and args.precision is not None:
        problem = f"{text} and --precision may not hold"
        summary.warn(SuffuseWarning(problem, code="skipped_checks", count=n_skipped))
    else:
        summary.add("Checks", text)


def describe_groups(result: Any, given: Labelled, summary: Summary) -> None:
    """Report the largest groups of two or more rows that no label describes."""
    groups = [] if result.reached.all() else result.unlabelled_groups()
    groups = [rows for rows in groups if len(rows) > 1]
    largest = [{"size": len(rows), "rows": rows[:_N_EXAMPLES]} for rows in groups[:_MAX_GROUPS]]
    summary.record(n_unlabelled_groups=len(groups), unlabelled_groups=largest)
    for rows in groups[:_MAX_GROUPS]:
        size, examples = count(len(rows), given.unit), _name_rows(rows[:_N_EXAMPLES], given)
        summary.add("Unknown", f"a group of {size} that no label describes; label {examples}")
    if rest := groups[_MAX_GROUPS:]:
        size = count(sum(map(len, rest)), given.unit)
        summary.add("Unknown", f"{size} in {count(len(rest), 'more such group')}")


def _name_rows(rows: np.ndarray, given: Labelled) -> str:
    """A table's rows are counted as in every message. Anything else is named as in the output."""
    if given.is_table:
        return f"data rows {listing(map(str, rows + 1))}"
    names = texts(given.table.column(0).take(rows))
    key = given.table.column_names[0]
    return f"{key}s {listing(names if key == 'row' else map(repr, names))}"


def describe_importances(result: Any, summary: Summary) -> None:
    """Report the columns on which the answers depend most. That takes further predictions."""
    predictor = result.model.predictor
    if not summary.is_shown or predictor is None or len(predictor.encoder.features_by_column) < 2:
        return
    largest = list(result.importances.items())[:_MAX_RECORDED]
    summary.record(importances=dict(largest))
    prefix = "" if result.columns else "column "
    named = [f"{prefix}{name} {percent(x)}" for name, x in largest if x > _MIN_IMPORTANCE]
    if named:
        summary.add("Important", ", ".join(named[:_MAX_NAMED]))


def describe_gain(
    result: BlendedLabelling, labels: Labels, args: argparse.Namespace, summary: Summary
) -> None:
    """Report what the last label file changed. That takes a second fit."""
    if not summary.is_shown or (latest := labels.latest_rows) is None:
        return
    if len(latest) == 0:
        summary.add("Gained", f"nothing from {args.labels[-1]}, which has no new label")
        return
    progress = running(args)["progress"]
    if (gain := measure_gain(result, latest, n_jobs=args.jobs, progress=progress)) is None:
        return
    added = f"{count(gain.n_labels, 'label')} of {args.labels[-1]}"
    others = f"{gain.n_changed:,} of {count(gain.n_answers, 'other answer')}"
    text = f"{added} ({gain.n_surprises:,} unexpected) changed {others}"
    # A difference within chance often has the wrong sign, so only scripts get it.
    if gain.accuracies is not None and gain.is_beyond_chance:
        text += "; the checks went from {:.1%} to {:.1%} right".format(*gain.accuracies)
    summary.add("Gained", text, gain=gain._asdict())
    if gain.is_settled:
        summary.add("Settled", "more labels are unlikely to help much")
