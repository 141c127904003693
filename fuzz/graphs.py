"""Fuzzes the graph readers: `python fuzz/graphs.py edges|formats [libFuzzer's flags]`.

Any exception but one of Suffuse's own errors that names the file is a finding.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["suffuse.io"]):
    from suffuse._base.errors import SuffuseError
    from suffuse.io import read_graph
    from suffuse.io.graphs import source

# The first byte of an input picks a sample to splice the rest into, so no corpus is needed.
SAMPLES = {
    "edges": [
        ("edges", b""),
        ("edges", b"% sym\n1 2 0.5\n2 3 1\n3 1 2\n"),
        ("edges", b'Calls;;\nfrom;to;weight\n"a;b";#c;1,5\n#c;d;1.200\n'),
        ("edges", b"a b {'weight': 2}\nb c {}\n"),
        ("edges", b"id,day,x,y\n1,2024-01-31,a,b\n2,2024-02-01,b,c\n"),
        ("edges", b"6\t5\n1\t2\n2\t3\n3\t4\n4\t5\n5.0\t6\n"),
    ],
    "formats": [
        ("mtx", b"%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1D2\n3 2 4\n"),
        ("mtx", b"%%MatrixMarket matrix array integer general\n2 2\n0\n1\n2\n0\n"),
        ("metis", b"3 1 011 2\n9 9 2 5\n9 9 1 5\n9 9\n"),
        ("gml", b'graph [ node [ id 1 label "&#233;" ] edge [ source 1 target 1 value 2 ] ]'),
        ("pajek", b'*Network\n*Vertices 3\n1 "a b"\n*Arcs\n1 2 3\n*Edgeslist\n2 1 3\n'),
        ("pajek", b"*Partition\n*Vertices 1\n1\n*Network\n*Vertices 3 1\n*Matrix\n0 2\n"),
        (
            "graphml",
            b'<graphml><key id="w" attr.name="weight"><default>2</default></key><graph>'
            b'<node id="a"/><edge source="a" target="b"><data key="w">1</data></edge>'
            b"</graph></graphml>",
        ),
    ],
}


def read(target: str, path: Path, data: bytes) -> None:
    """Read the file that `data` stands for."""
    choice, place, n_cut = data[:3].ljust(3, b"\0")
    form, sample = SAMPLES[target][choice % len(SAMPLES[target])]
    place %= len(sample) + 1
    path.write_bytes(sample[:place] + data[3:] + sample[place + n_cut :])
    try:
        read_graph(path, format=form, n_jobs=1)
    except SuffuseError as error:
        if path.name not in str(error):
            raise


def main() -> None:
    """Run the target that the first argument names."""
    if len(sys.argv) < 2 or sys.argv[1] not in SAMPLES:
        sys.exit(__doc__)
    target = sys.argv.pop(1)
    warnings.simplefilter("ignore")
    # A header may validly declare millions of nodes, which would only be slow.
    source.MAX_SIZE = 10_000
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: read(target, Path(folder, "fuzzed"), data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
