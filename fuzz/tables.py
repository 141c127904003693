"""Fuzzes the readers of tables. Any exception but Suffuse's own errors is a finding.

Usage: python fuzz/tables.py text|labels|arff [libFuzzer's flags, such as -max_total_time=600]
"""

import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris
import numpy as np
import pyarrow as pa

with atheris.instrument_imports(include=["suffuse"]):
    from suffuse import io as files
    from suffuse._base.errors import SuffuseError
    from suffuse.encoding import Encoder
    from suffuse.targets import LabelOptions

TABLES = [
    b'x,day,note,y\n1.5,2024-01-31,"a, ""b""\nc",u\n,,,\n-2e3,2024-02-01,\'=1,\n',
    b"sep=;\nTitle;;\nprice;time;y\n1.200,5 kg;06:09;u\n<0,5;07:10;v\n",
    b"  x    y\nr1 1.5  u\nr2 22   v\n",
]
LABELS = [b"row,label\n0,u\n2,v\n", b"node\tlabel\na\t1\nb\t-1\n", b"0,1,must\n1,2,cannot\n"]
LABELS += [b"id,row,label\n1,0,u\n3,2,V\n", b"ID;x;kind\n2.0;b;1.5\n4;d;NA\n"]
ROWS = files.Table("rows", pa.table({"id": list("12345"), "x": ["a", "b", "", "d", "a"]}))
NODES = np.array(["a", "b", "0"], object)
ARFF_HEADER = b"@relation 'r: -C 1'\n@attribute 'a\\'s' {0,1} % c\n@attribute b integer\n@data\n"
ARFF = [ARFF_HEADER + b"1,2\n0\t?\n", ARFF_HEADER + b"{0 1, 1 2.5}\n{}\n"]


def text(path: str) -> None:
    """Read a table and encode its columns."""
    table = files.read_table(path, files.TextFormat(), known_name="y")
    Encoder(decimal=table.decimal).fit_transform(table.data)
    table.check_row_numbers()


def labels(path: str) -> None:
    """Read a file as labels of rows, labels of nodes, and pairs."""
    table = files.read_table(path, files.TextFormat(), header=False)
    for target in (None, "label"):
        attempt(partial(label_rows, table, target))
        attempt(partial(label_nodes, table, target))
    attempt(partial(files.row_pairs, table, 5))


def label_rows(file: files.Table, target: str | None) -> None:
    """Join the file to a table with ids."""
    files.labels_of_rows([file], ROWS, 5, LabelOptions(target=target))


def label_nodes(file: files.Table, target: str | None) -> None:
    """Join the file to the nodes of a graph."""
    files.labels_of_nodes([file], NODES, LabelOptions(target=target))


def arff(path: str) -> None:
    """Read multi-label ARFF."""
    files.read_multilabel_arff(path)


def attempt(read: Callable[[], object]) -> None:
    """Ignore Suffuse's own errors, which are the right answer to a damaged file."""
    with suppress(SuffuseError):
        read()


def main() -> None:
    """Run the target that the first argument names, from a few valid files."""
    targets = {"text": (text, TABLES), "labels": (labels, LABELS), "arff": (arff, ARFF)}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    target, seeds = targets[sys.argv[1]]
    warnings.simplefilter("ignore")
    folder = Path(tempfile.mkdtemp(prefix="suffuse-fuzz-"))
    (folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (folder / "corpus" / str(number)).write_bytes(seed)

    def run(content: bytes) -> None:
        (folder / "input").write_bytes(content)
        attempt(partial(target, str(folder / "input")))

    flags = sys.argv[2:]
    corpus = [str(folder / "corpus")] if all(flag.startswith("-") for flag in flags) else []
    atheris.Setup([sys.argv[0], f"-artifact_prefix={folder}/", *flags, *corpus], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
