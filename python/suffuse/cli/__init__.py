"""The `suffuse` command.

Each subcommand is a module with `add_parser` and `run`. It imports NumPy, pyarrow and the library
inside `run`, so that `--help` and mistakes in the arguments are answered at once.
"""

import argparse
import atexit
import gc
import io
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import suffuse
from suffuse._base.errors import SuffuseError
from suffuse.cli import (
    audit,
    cluster,
    communities,
    demo,
    label,
    label_communities,
    predict,
    rank,
    review,
    suggest,
)
from suffuse.cli.files import protecting_files
from suffuse.cli.summary import Summary

_COMMANDS = (
    label,
    predict,
    audit,
    suggest,
    review,
    rank,
    communities,
    cluster,
    label_communities,
    demo,
)
# Shells report death by a signal as 128 plus its number.
_SIGNALLED, _PIPE_CLOSED = 128, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (by default the process's own) and return its exit code."""
    if sys.stderr is None:  # It was closed, and NumPy 2.0 cannot be imported without one.
        sys.stderr = io.StringIO()
    if argv is None:
        _reduce_garbage_collection()
    args = _parser().parse_args(argv)
    summary = Summary(getattr(args, "quiet", False), args.json, _stdout_is_free(args))
    summary.record(command=args.command, version=suffuse.__version__)
    try:
        with _stopping_cleanly(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: summary.warn(message)
            code = _attempt(lambda: _run(args, summary), summary)
            return _attempt(summary.close, summary) or code
    except KeyboardInterrupt:
        return _SIGNALLED + signal.SIGINT
    except BrokenPipeError:
        return _PIPE_CLOSED


def _reduce_garbage_collection() -> None:
    """Searching the imported modules for cycles, during the run and at exit, is wasted time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _run(args: argparse.Namespace, summary: Summary) -> None:
    with protecting_files(args):
        args.run(args, summary)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="suffuse", description="Label many rows, images or graph nodes from a few labels."
    )
    parser.add_argument("--version", action="version", version=f"suffuse {suffuse.__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    for command in _COMMANDS:
        subparser = command.add_parser(commands)
        subparser.add_argument(
            "--json",
            action="store_true",
            help="the summary as JSON: on standard output, or standard error if the CSV is there",
        )
        subparser.set_defaults(run=command.run, usage_error=subparser.error)
    return parser


def _stdout_is_free(args: argparse.Namespace) -> bool:
    return "output" not in args or args.output not in (None, "/dev/stdout", "/dev/fd/1")


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Answer a request to stop with an exception, which removes a half-written file."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # Not under nohup.
    for stop in stops:
        signal.signal(stop, lambda number, _: sys.exit(_SIGNALLED + number))
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


def _attempt(step: Callable[[], None], summary: Summary) -> int:
    """Run `step`, and turn an error that a user can correct into a message and the exit code 1."""
    try:
        step()
    except BrokenPipeError:
        raise
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        summary.fail(SuffuseError(problem, code="os_error", path=error.filename))
    except MemoryError:
        summary.fail(SuffuseError("out of memory", "use fewer rows or columns", code="too_large"))
    except (ValueError, TypeError, ImportError) as error:
        summary.fail(error)
    else:
        return 0
    return 1
