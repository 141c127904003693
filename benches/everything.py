"""Time each function, command and view on small and large inputs, and print the worst first.

The quality of the answers is not compared here: the other benchmarks do that.
"""

import argparse
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import inputs
import pandas as pd
from contest import best_time
from interfaces import Case, commands, functions, views
from interfaces.data import SIZES, rows_of

# A view of the page has no peer, so its baseline is the delay that people begin to notice.
NOTICEABLE = 0.1
LONG_RUN = 1.5


def cases(kind: str, size: int, folder: Path, parts: list[str]) -> Iterator[Case]:
    if kind == "graph":
        matrix, communities = inputs.lfr(size)
        found = {
            "functions": functions.of_graph(matrix, communities),
            "commands": commands.of_graph(matrix, folder),
        }
    else:
        rows = rows_of(kind, size, folder)
        found = {
            "functions": functions.of_rows(rows),
            "commands": commands.of_rows(kind, rows, folder),
            "page": views.of_rows(rows),
        }
    for part in parts:
        yield from found.get(part, ())


def seconds(case: Case) -> tuple[float, float]:
    """The best of two runs, because the first also imports and prepares. A long one stands."""
    times = []
    for side in (case.ours, case.peer):
        first = NOTICEABLE if side is None else best_time(side)
        is_final = side is None or (first > LONG_RUN and case.name != "predict")
        times.append(first if is_final else min(first, best_time(side)))
    return times[0], times[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["functions", "commands", "page"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--kinds", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", default="", metavar="PATTERN", help="the names to time")
    args, rows = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for kind in args.kinds:
        for size in SIZES[kind]:
            with tempfile.TemporaryDirectory() as folder:
                for case in cases(kind, size, Path(folder), args.parts):
                    if re.search(args.only, case.name):
                        ours, peer = seconds(case)
                        rows.append(
                            (peer / ours, case.name, kind, size, ours, peer, case.peer_name)
                        )
    columns = ["Speed-up", "Interface", "Input", "Size", "Seconds", "Peer's", "Peer"]
    table = pd.DataFrame(sorted(rows), columns=columns)
    print(table.to_string(index=False, float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
