import tempfile
from pathlib import Path

from scipy import sparse

import suffuse as sf
from contracts.registry import Entry


def saved_and_read(matrix, **options):
    if not sparse.issparse(matrix):
        matrix = matrix.astype(matrix.dtype.newbyteorder("="))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.npz"
        sparse.save_npz(path, sparse.csr_array(matrix))
        return sf.read_graph(path, **options)


ENTRIES = [Entry("read_graph", "graph", saved_and_read)]
