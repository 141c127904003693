"""`--plot FILE`: the picture of a command's result."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import suffuse
from suffuse.cli.summary import Summary

if TYPE_CHECKING:
    from suffuse.cli.labelled_inputs import Labelled
    from suffuse.labelling import BlendedLabelling


def add_plot(parser: argparse.ArgumentParser, subject: str, flag: str = "--plot") -> None:
    """Add --plot, or another option that names a picture."""
    purpose = f"draw {subject} to a .png, .svg or .pdf file"
    parser.add_argument(flag, metavar="FILE", help=purpose)


def check(args: argparse.Namespace) -> None:
    """Refuse a picture that could not be saved, before the work starts."""
    for path in (args.plot, getattr(args, "plot_classes", None)):
        if path is not None:
            from suffuse.plot import check_savable

            check_savable(path)


def save(figure: Any, path: str, summary: Summary) -> None:
    """Write the picture. Commands write the table first, so that a failure here cannot lose it."""
    suffuse.plot.save(figure, path)
    summary.add("Drew", path)


def labels(result: "BlendedLabelling", given: "Labelled", args: argparse.Namespace) -> Any:
    """The picture of the labels, on the input's own columns if it has exactly two."""
    is_flat = given.unit == "row" and given.data.rows.values.shape[1] == 2
    coordinates = given.data.rows.values if is_flat else None
    return suffuse.plot.labels(result, coordinates, seed=args.seed)


def clusters(found: Any, given: "Labelled", args: argparse.Namespace) -> Any:
    """The clusters of a model or a list, with the rows numbered as in the input."""
    from suffuse._base.features import as_features

    has_exemplars = hasattr(found, "cluster_centers_indices_")
    draw = suffuse.plot.exemplars if has_exemplars else suffuse.plot.clusters
    rows = replace(as_features(given.matrix), nodes=given.filled)
    return draw(found, rows, metric=given.data.encoder.distance, seed=args.seed)


def ranks(result: Any, args: argparse.Namespace) -> Any:
    """The nodes of --top, or as many as fit in a picture."""
    from suffuse.plot import MAX_BARS, N_BARS

    return suffuse.plot.top_ranks(result, min(args.top or N_BARS, MAX_BARS))
