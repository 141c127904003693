"""What `label` says of its labels: what the figures rest on, what is missing, what was gained."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from suffuse._base.wording import count, listing
from suffuse.cli.options import running
from suffuse.cli.summary import Summary
from suffuse.io import Origins, texts
from suffuse.labelling import Assessment, BlendedLabelling, measure_gain

if TYPE_CHECKING:
    from suffuse.cli.labelled_inputs import Labelled

_MOST_GROUPS = 3
_EXAMPLES = 3


def given_origins(assessment: Assessment, origins: Origins) -> Assessment:
    """Labels that `suggest` chose are no random sample, however much they look like one."""
    return replace(assessment, calibration=None) if origins.are_chosen else assessment


def basis_of(origins: Origins) -> str:
    """The labels that the expected accuracy rests on, unless those are simply all of them."""
    if len(origins.checks):
        return f" on {count(len(origins.checks), 'check')}"
    return " on labels that `suggest` chose, so it may be far off" if origins.are_chosen else ""


def describe_checks(
    origins: Origins, unit: str, args: argparse.Namespace, summary: Summary
) -> None:
    """A sample is no longer random once its hard rows are skipped."""
    n_checks, n_skipped = len(origins.checks), origins.n_skipped_checks
    summary.record(n_checks=n_checks, n_skipped_checks=n_skipped)
    if n_skipped == 0:
        return
    text = f"no label for {n_skipped:,} of the {count(n_checks + n_skipped, unit)} drawn as checks"
    if n_checks:
        text += "; if they were skipped for being hard, the figures are too high"
    if n_checks and args.precision is not None:
        summary.warn(f"{text} and --precision may not hold")
    else:
        summary.add("Checks", text)


def describe_groups(result: BlendedLabelling, given: "Labelled", summary: Summary) -> None:
    """Point to the largest groups that no label describes. A row alone is no group."""
    groups = [] if result.reached.all() else result.unlabelled_groups()
    groups = [rows for rows in groups if len(rows) > 1]
    largest = [{"size": len(rows), "rows": rows[:_EXAMPLES]} for rows in groups[:_MOST_GROUPS]]
    summary.record(n_unlabelled_groups=len(groups), unlabelled_groups=largest)
    for rows in groups[:_MOST_GROUPS]:
        size, some = count(len(rows), given.unit), _named(rows[:_EXAMPLES], given)
        summary.add("Unknown", f"a group of {size} that no label describes; label {some}")
    if rest := groups[_MOST_GROUPS:]:
        size = count(sum(map(len, rest)), given.unit)
        summary.add("Unknown", f"{size} in {count(len(rest), 'more such group')}")


def _named(rows: np.ndarray, given: "Labelled") -> str:
    """A table's rows as every message counts them, and anything else as the output names it."""
    if given.is_table:
        return f"data rows {listing(map(str, rows + 1))}"
    names = texts(given.table.column(0).take(rows))
    key = given.table.column_names[0]
    return f"{key}s {listing(names if key == 'row' else map(repr, names))}"


def describe_gain(
    result: BlendedLabelling, origins: Origins, args: argparse.Namespace, summary: Summary
) -> None:
    """Say what the last file of labels changed. That takes as long as learning did."""
    if not summary.is_shown or origins.latest is None:
        return
    if len(origins.latest) == 0:
        summary.add("Gained", f"nothing from {args.labels[-1]}, which has no new label")
        return
    gain = measure_gain(result, origins.latest, n_jobs=running(args)["n_jobs"])
    if gain is None:
        return
    labels = f"{count(gain.n_labels, 'label')} of {args.labels[-1]}"
    others = f"{gain.n_changed:,} of {count(gain.n_answers, 'other answer')}"
    text = f"{labels} ({gain.n_surprises:,} unexpected) changed {others}"
    # A difference within chance often has the wrong sign, so only scripts get it.
    if gain.accuracies is not None and gain.is_beyond_chance:
        text += "; the checks went from {:.1%} to {:.1%} right".format(*gain.accuracies)
    summary.add("Gained", text, gain=gain._asdict())
    if gain.is_settled:
        summary.add("Settled", "more labels are unlikely to help much")
