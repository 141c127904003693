"""Options that several commands share."""

import argparse
import io
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def integer(low: int) -> Callable[[str], int]:
    """An argument type for whole numbers from `low`."""

    def parse(text: str) -> int:
        if not text.removeprefix("-").isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {low}")
        return int(text)

    return parse


def add_output(parser: argparse.ArgumentParser) -> None:
    """Add -o and --quiet."""
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=lambda path: None if path == "-" else path,
        help="a .csv, .csv.gz or .parquet file (default: CSV on standard output)",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="no summary and no progress")


def add_running(parser: argparse.ArgumentParser) -> None:
    """Add --jobs and --seed."""
    parser.add_argument(
        "-j", "--jobs", type=_jobs, metavar="N", help="threads to use (default: every core)"
    )
    parser.add_argument(
        "--seed", type=integer(0), default=0, metavar="N", help="the random seed (default: 0)"
    )


def add_features(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose and scale a table's columns."""
    group = parser.add_argument_group("features")
    for flag, purpose in (
        ("--columns", "use only these columns, even if they look like ids"),
        ("--exclude", "leave these columns out"),
    ):
        group.add_argument(flag, action="append", default=[], metavar="A,B", help=purpose)
    group.add_argument(
        "--scale",
        choices=("auto", "standard", "none"),
        nargs="?",
        const="standard",
        default="auto",
        help="standardise the columns; auto does so for a table whose ranges differ widely",
    )


def add_text_format(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how a text file is written."""
    group = parser.add_argument_group("text files", "All but the encoding is found from the file.")
    group.add_argument("--separator", type=_separator, metavar="CHAR", help="a character, or tab")
    group.add_argument("--skip-rows", type=integer(0), metavar="N", help="lines above the header")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    group.add_argument(
        "--encoding", type=_encoding, default="utf-8", metavar="NAME", help="(default: utf-8)"
    )


def running(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that tell a library function how to run."""
    progress = sys.stderr.isatty() and not getattr(args, "quiet", False)
    return {"seed": args.seed, "n_jobs": args.jobs, "progress": progress}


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
