import tempfile
from pathlib import Path

from scipy import sparse

import suffuse as sf
from contracts.registry import Entry, few_labels


def saved_and_read(matrix, **options):
    if not sparse.issparse(matrix):
        matrix = matrix.astype(matrix.dtype.newbyteorder("="))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.npz"
        sparse.save_npz(path, sparse.csr_array(matrix))
        return sf.read_graph(path, **options)


def labelled_from_a_file(data, **options):
    lines = [f"{row},{label}\n" for row, label in enumerate(few_labels(data)) if label >= 0]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "labels.csv"
        path.write_text("".join(lines))
        return sf.label(data, sf.read_labels(path, data), **options).proba


# list_images takes no data, so none of the promises applies to it.
TYPES = ["Labels", "list_images"]

ENTRIES = [
    Entry("read_graph", "graph", saved_and_read),
    Entry("read_labels", "features", labelled_from_a_file),
]
