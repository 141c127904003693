"""Options that several commands share."""

import argparse
import io
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from suffuse.io import TextFormat

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

GRAPH_HELP = "an edge list, a matrix or a graph file (- for standard input)"
GRAPH_FORMATS = (
    "edges",
    "json",
    "parquet",
    "xlsx",
    "npz",
    "mtx",
    "metis",
    "gml",
    "graphml",
    "pajek",
)


def add_command(
    commands: Commands, name: str, *, summary: str, description: str, examples: str
) -> argparse.ArgumentParser:
    """Add a command whose help keeps the line breaks of its description and examples."""
    return commands.add_parser(
        name,
        help=summary,
        description=description,
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def integer(low: int) -> Callable[[str], int]:
    """An argument type for integers of at least `low`."""

    def parse(text: str) -> int:
        if not text.removeprefix("-").isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {low}")
        return int(text)

    return parse


def number(is_allowed: Callable[[float], bool], bounds: str) -> Callable[[str], float]:
    """An argument type for finite numbers; `bounds` says which are allowed."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if math.isfinite(value := float(text)) and is_allowed(value):
                return value
        raise argparse.ArgumentTypeError(f"{text!r} is not a number {bounds}")

    return parse


non_negative = number(lambda value: value >= 0, "of at least 0")
fraction = number(lambda value: 0 <= value <= 1, "from 0 to 1")


def flag(name: str) -> str:
    """The option that sets the attribute `name`."""
    return "--" + name.replace("_", "-")


def add_output(parser: argparse.ArgumentParser, *, graphml: bool = False) -> None:
    """Add -o and --quiet."""
    for_graphs = ", or .graphml for a graph" if graphml else ""
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=lambda path: None if path == "-" else path,
        help=f"a .csv, .csv.gz, .jsonl, .json, .parquet or .xlsx file{for_graphs} "
        "(default: CSV on standard output)",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="no summary and no progress")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    """Add --jobs."""
    parser.add_argument(
        "-j", "--jobs", type=_jobs, metavar="N", help="threads to use (default: every core)"
    )


def add_running(parser: argparse.ArgumentParser) -> None:
    """Add --jobs and --seed."""
    add_jobs(parser)
    parser.add_argument(
        "--seed", type=integer(0), default=0, metavar="N", help="the random seed (default: 0)"
    )


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    """Add --scheduler."""
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run on this Dask cluster, whose workers read the input as Parquet",
    )


def refuse_with_scheduler(args: argparse.Namespace, *names: str) -> None:
    """Refuse these options, and those that no distributed command supports, if they are given."""
    for name in (*names, "header", "plot", "nodes"):
        if getattr(args, name, None) is not None:
            args.usage_error(
                f"{flag(name)} has no distributed form; leave out either it or --scheduler"
            )
    if args.bipartite:
        args.usage_error("--bipartite has no distributed form; leave out either it or --scheduler")
    if args.format not in (None, "parquet"):
        args.usage_error(f"--scheduler reads Parquet, not --format {args.format}")


def add_features(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose and scale a table's columns."""
    group = parser.add_argument_group("features")
    for flag, help_text in (
        ("--columns", "use only these columns, even if they look like ids"),
        ("--exclude", "leave these columns out"),
    ):
        group.add_argument(flag, action="append", default=[], metavar="A,B", help=help_text)
    order = group.add_mutually_exclusive_group()
    for flag, day_first, month in (
        ("--day-first", True, "February"),
        ("--month-first", False, "January"),
    ):
        help_text = f"01/02/2024 is in {month}"
        order.add_argument(
            flag, dest="day_first", action="store_const", const=day_first, help=help_text
        )
    group.add_argument(
        "--scale",
        choices=("auto", "standard", "none"),
        nargs="?",
        const="standard",
        default="auto",
        help="standardise the columns; auto does so if their ranges differ widely",
    )


def add_graph_format(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how a graph's file is to be read."""
    group = parser.add_argument_group(
        "graph files", "By default, these are detected from the file."
    )
    direction = group.add_mutually_exclusive_group()
    for name, value, way in (("--directed", True, "one way"), ("--undirected", False, "both ways")):
        direction.add_argument(
            name, dest="directed", action="store_const", const=value, help=f"edges go {way}"
        )
    group.add_argument(
        "--bipartite",
        action=argparse.BooleanOptionalAction,
        help="whether the two ends are two kinds of node, so that user 1 is not item 1",
    )
    group.add_argument(
        "--format", choices=GRAPH_FORMATS, metavar="NAME", help=", ".join(GRAPH_FORMATS)
    )
    group.add_argument(
        "--comments",
        action=argparse.BooleanOptionalAction,
        help="whether lines that start with # or %% are comments, even if they look like edges",
    )
    group.add_argument("--source-column", metavar="NAME", help="where each edge starts")
    group.add_argument("--target-column", metavar="NAME", help="where each edge ends")
    weights = group.add_mutually_exclusive_group()
    weights.add_argument("--weight", metavar="NAME", help="the column or attribute of weights")
    weights.add_argument("--unweighted", action="store_const", const=True, help="ignore weights")


def add_nodes(parser: argparse._ActionsContainer) -> None:
    """Add --nodes."""
    parser.add_argument(
        "--nodes", metavar="TABLE", help="columns for the graph's nodes; the first names them"
    )


def add_text_format(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how a text file is written."""
    group = parser.add_argument_group(
        "text files and workbooks", "All but the encoding is detected from the file."
    )
    group.add_argument("--separator", type=_separator, metavar="CHAR", help="a character, or tab")
    group.add_argument("--skip-rows", type=integer(0), metavar="N", help="lines above the header")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns; if not, they are named 1, 2 and so on",
    )
    group.add_argument(
        "--header-rows",
        type=integer(1),
        metavar="N",
        help="rows of the header; the first has the names",
    )
    group.add_argument(
        "--quote-char", choices=('"', "'"), metavar="CHAR", help="what encloses cells: \" or '"
    )
    group.add_argument(
        "--quotes",
        action=argparse.BooleanOptionalAction,
        help="whether a table's quotes enclose cells; if not, they are plain text",
    )
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    group.add_argument(
        "--encoding", type=_encoding, default="utf-8", metavar="NAME", help="(default: utf-8)"
    )
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the first)")


def running(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords `seed`, `n_jobs` and `progress` for a library function."""
    quiet = args.json or getattr(args, "quiet", False)
    progress = not quiet and sys.stderr is not None and sys.stderr.isatty()
    seed = {"seed": args.seed} if "seed" in args else {}
    return {**seed, "n_jobs": args.jobs, "progress": progress}


def text_format(args: argparse.Namespace) -> "TextFormat":
    """The format of the main file, as the options give it."""
    from suffuse.io import TextFormat

    return TextFormat(
        args.separator,
        args.skip_rows,
        args.decimal,
        args.encoding,
        args.sheet,
        args.header,
        args.quotes,
        quote_char=args.quote_char,
        header_rows=args.header_rows,
    )


def _jobs(text: str) -> int:
    if (jobs := integer(-1)(text)) == 0:
        raise argparse.ArgumentTypeError("give a number of threads, or -1 for every core")
    return jobs


def _separator(text: str) -> str:
    text = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not a separator; give one ASCII character")
    return text


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return name
