"""Reads --classes and --votes, adds them to the trusted labels, and reports them."""

import argparse
from dataclasses import replace

import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import count, listing
from suffuse.cli.inputs import as_arrow, split_votes
from suffuse.cli.known_labels import label_options
from suffuse.cli.labelled_options import has_weak_labels
from suffuse.cli.summary import Summary
from suffuse.io import Table, TextFormat, VotedRows, read_class_file, read_table
from suffuse.targets import Labels, with_weak_labels


def load_vote_files(args: argparse.Namespace, table: Table | None = None) -> list[Table]:
    """The files among --votes. Of the format options, only --encoding applies to them."""
    text = TextFormat(encoding=args.encoding, header=True, has_options=False)
    paths = split_votes(args, table or Table("the input", pa.table({})))[1]
    return [read_table(path, text) for path in paths]


def with_classes_and_votes(
    labels: Labels,
    rows: VotedRows,
    args: argparse.Namespace,
    summary: Summary,
    files: list[Table] | None = None,
) -> Labels:
    """`labels` with what the two options give, if any. `files` are those that were read already."""
    if not has_weak_labels(args) and labels.votes is None:
        return labels
    named, ballots = None, []
    if args.classes is not None:
        named, notes = read_class_file(args.classes, args.encoding, args.target)
        for note in notes:
            summary.add("Skipped", f"{note} in {args.classes}")
        n_described = sum(map(bool, named.values()))
        described = f", {n_described:,} with a description" if n_described else ""
        summary.add("Classes", f"{len(named):,} in {args.classes}{described}: {listing(named)}")
    if args.votes:
        columns = split_votes(args, rows.table)[0]
        files = files or load_vote_files(args, rows.table)
        ballots = rows.ballots(columns, files, label_options(args), guard=named is None)
    labels = with_weak_labels(labels, ballots, rows.n_rows, named)
    if labels.arrow_classes is None:
        labels = replace(labels, arrow_classes=as_arrow(labels.classes))
    if args.votes or labels.votes is not None:
        _describe_votes(labels, args, summary)
    return labels


def _describe_votes(labels: Labels, args: argparse.Namespace, summary: Summary) -> None:
    if (votes := labels.votes) is None or len(votes.rows) == 0:
        among = " for one of the classes" if labels.descriptions else ""
        raise InputError(
            f"{' with '.join(args.votes or args.labels or [args.data])} holds no vote{among}",
            code="no_labels",
        )
    n_voted = len(set(votes.rows.tolist()))
    text = f"{len(votes.rows):,} from {count(len(votes.sources), 'source')}"
    text += f", on {n_voted:,} of {count(votes.n_rows, 'row' if args.graph is None else 'node')}"
    if not labels.descriptions:
        names = labels.class_names
        text += f", in {count(len(names), 'class', 'classes')}: {listing(names)}"
    summary.add("Votes", text, n_votes=len(votes.rows), n_voted=n_voted)
