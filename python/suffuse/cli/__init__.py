"""The `suffuse` command.

Each subcommand is a module with `add_parser` and `run`. It imports NumPy, pyarrow and the library
inside `run`, so that `--help` and mistakes in the arguments are answered at once.
"""

import argparse
import signal
import sys
import warnings
from collections.abc import Sequence

import suffuse
from suffuse.cli import audit, cluster, communities, demo, label, label_communities, rank, suggest

_COMMANDS = (label, audit, suggest, rank, communities, cluster, label_communities, demo)
# Shells report death by a signal as 128 plus its number.
_INTERRUPTED, _PIPE_CLOSED, _TERMINATED = 130, 141, 143


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (by default the process's own) and return its exit code."""
    args = _parser().parse_args(argv)
    # Leaving by an exception removes a half-written file.
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
            args.run(args)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except OSError as error:
        _complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        _complain("error", "out of memory; use fewer rows or columns")
    except (ValueError, TypeError, ModuleNotFoundError) as error:
        _complain("error", error)
    else:
        return 0
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="suffuse", description="Label many rows, images or graph nodes from a few labels."
    )
    parser.add_argument("--version", action="version", version=f"suffuse {suffuse.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        subparser = command.add_parser(commands)
        subparser.set_defaults(run=command.run, usage_error=subparser.error)
    return parser


def _complain(level: str, message: object) -> None:
    print(f"suffuse: {level}: {message}", file=sys.stderr)
