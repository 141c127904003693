"""`suffuse demo`: the main job on the digits that come with scikit-learn."""

import argparse
import time

import suffuse
from suffuse.cli import options
from suffuse.cli.summary import Summary, chosen_blend, describe_method, expected_accuracy, show

_LABELS_PER_CLASS = 5


def add_parser(commands: options.Commands) -> argparse.ArgumentParser:
    purpose = "label 1,797 handwritten digits from 50 labels, with no download"
    parser = commands.add_parser("demo", help=purpose, description=purpose.capitalize() + ".")
    options.add_running(parser)
    return parser


def run(args: argparse.Namespace, summary: Summary) -> None:
    import numpy as np
    from sklearn.datasets import load_digits

    images, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(args.seed)
    y = np.full(len(truth), -1)
    for digit in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == digit), _LABELS_PER_CLASS, replace=False)] = digit
    hidden = y < 0

    label = suffuse.label  # Imported here, outside the timing.
    start = time.perf_counter()
    result = label(images, y, **options.running(args))
    seconds = time.perf_counter() - start

    right = result.labels[hidden] == truth[hidden]
    if args.json:
        describe_method(result, summary)
        summary.record(n_rows=len(y), n_labels=(~hidden).sum(), accuracy=right.mean())
        return
    show(
        f"Data      {len(y):,} handwritten digits of 8 x 8 pixels\n"
        f"Labels    {(~hidden).sum()}, {_LABELS_PER_CLASS} of each digit\n"
        f"Method    {chosen_blend(result)}\n"
        f"Expected  {expected_accuracy(result)}\n"
        f"Accuracy  {right.mean():.1%} of the other {hidden.sum():,}\n"
        f"Time      {seconds:.2f} s\n\n"
        "On your own data: suffuse label TABLE.csv --target COLUMN -o labelled.csv"
    )
