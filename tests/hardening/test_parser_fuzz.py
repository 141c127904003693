"""A damaged file gives a result or a ValueError, and what we write is read back as it was."""

import csv
import io
import warnings

import networkx as nx
import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import suffuse as sf
from suffuse._base.errors import InputError
from suffuse.encoding import Encoder
from suffuse.io import Table, labels_of_nodes, labels_of_rows
from suffuse.io.arrays import read_array, read_node_features
from suffuse.io.csv_text import csv_bytes
from suffuse.io.multilabel import read_multilabel_arff, table_labels
from suffuse.io.pairs import row_pairs
from suffuse.io.tables import TextFormat, read_table
from suffuse.targets import LabelOptions

PIECES = [
    *(bytes([byte]) for byte in b",;\t |\n\r\"'#%{}[]*@?-.0\0\xff\x0c"),
    *(b"", b"\n\n", b"\xef\xbb\xbf", "é²٣\u2028".encode(), "²".encode(), b"x", b"nan", b"1e999"),
    *(b"-1", b"1000000000000", b"9" * 25),
]
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from([0, 0, 1, 1, 3, 999]), st.sampled_from(PIECES)),
    min_size=1,
    max_size=4,
)
ARFF = (
    b"@relation 'r: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute c numeric\n"
    b"@attribute d {p,q,r}\n@data\n"
)
PATH = nx.path_graph(3)


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def save_workbook(file):
    book = openpyxl.Workbook()
    for row in (["from", "to"], [1, 2], [2, 3]):
        book.active.append(row)
    book.save(file)


def labelled_table(path):
    table = read_table(path, TextFormat())
    b"".join(csv_bytes(table.data))
    last = table.data.select([table.data.num_columns - 1])
    labels_of_rows([], Table("t", last), len(last), LabelOptions(target=last.column_names[0]))
    Encoder(decimal=table.decimal).fit(table.data)


def headless(path):
    return read_table(path, TextFormat(), header=False)


NPZ = saved(lambda file: sparse.save_npz(file, sparse.csc_array(np.eye(3)), compressed=False))
FILES = {
    "table.csv": (b'a,b,day,kind\n1.5,$2,2024-01-31,x\n2,"1,200",2024-02-01,y\n', labelled_table),
    "table.txt": (b"Title\n\nid;b;kind\n1;2,5;x\n2;7;\n3;;y\n", labelled_table),
    "table.jsonl": (
        b'{"a": {"b": [1, 2]}, "c": "x"}\n{"a": {"b": [3, 4]}, "c": "y"}\n',
        labelled_table,
    ),
    "studio.json": (
        b'[{"id":1,"data":{"t":"a"},"annotations":'
        b'[{"result":[{"from_name":"y","value":{"choices":["b"]}}]}]}]',
        headless,
    ),
    "tags.csv": (
        b"x,tags\n1,a|b\n2,['b']\n",
        lambda path: table_labels(read_table(path, TextFormat()), [], "tags", None),
    ),
    "rows.csv": (
        b"row,label\n0,a\n2,b\n",
        lambda path: labels_of_rows(
            [headless(path)], Table("t", pa.table({"id": [7, 8, 9]})), 3, LabelOptions()
        ),
    ),
    "nodes.csv": (
        b"node,label\n0,a\n2,b\n",
        lambda path: labels_of_nodes([headless(path)], np.arange(3), LabelOptions()),
    ),
    "pairs.csv": (b"a,b,kind\n0,1,must\n1,2,cannot\n", lambda path: row_pairs(headless(path), 3)),
    "plain.txt": (b"# links\n1 2\n2 3\n3 1\n", sf.read_graph),
    "named.csv": (b'from,to,weight\nann,"b, jr",1.5\ncy,ann,2\n', sf.read_graph),
    "networkx.txt": (b"a b {'weight': 2}\nb c {}\n", sf.read_graph),
    "g.graph": (b"3 2 011\n1 2 5\n1 1 5 3 2\n1 2 2\n", sf.read_graph),
    "g.mtx": (
        b"%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1\n3 2 .5\n",
        sf.read_graph,
    ),
    "g.net": (b'*Vertices 3\n1 "a"\n*Arcs\n1 2 2\n*Edgeslist\n2 3 1\n', sf.read_graph),
    "g.gml": (saved(lambda file: nx.write_gml(PATH, file)), sf.read_graph),
    "g.graphml": (saved(lambda file: nx.write_graphml(PATH, file)), sf.read_graph),
    "g.npz": (NPZ, sf.read_graph),
    "g.xlsx": (saved(save_workbook), sf.read_graph),
    "x.npz": (NPZ, lambda path: read_node_features(path, 3)),
    "x.npy": (saved(lambda file: np.save(file, np.eye(3))), read_array),
    "dense.arff": (ARFF + b"0,1,2.5,p\n1,0,?,r\n", read_multilabel_arff),
    "sparse.arff": (ARFF + b"{0 1,2 2.5}\n{1 1,3 r}\n", read_multilabel_arff),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    (whole, read), path = FILES[name], tmp_path / name
    path.write_bytes(whole)
    read(str(path))

    @given(EDITS)
    def check(edits):
        content = bytearray(whole)
        for place, n_removed, piece in edits:
            place %= len(content) + 1
            content[place : place + n_removed] = piece
        path.write_bytes(content)
        with warnings.catch_warnings(action="ignore"):
            try:
                read(str(path))
            except ValueError as error:
                # Another library's subclass names neither file nor remedy.
                if type(error) is not ValueError and not isinstance(error, InputError):
                    raise

    check()


@settings(max_examples=100)
@given(st.lists(st.text(' \t\n\r,;"=+-@1aé', max_size=5), min_size=1, max_size=5))
def test_any_text_is_written_as_one_cell_that_is_no_formula(cells):
    text = b"".join(csv_bytes(pa.table({"a": cells, "b": cells}))).decode()
    rows = list(csv.reader(io.StringIO(text, newline="")))[1:]
    assert [[cell.removeprefix("'") for cell in row] for row in rows] == [[c, c] for c in cells]
    assert not any(row[0].lstrip().startswith(("=", "@", "+a", "-a")) for row in rows)


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(
    ("indptr", "indices"), [([0, 1, 2], [0, 10**9]), ([0, 10**9, 2], [0, 1]), ([0, 10**9, 0], [])]
)
def test_an_npz_with_indices_out_of_range_is_refused(tmp_path, form, indptr, indices):
    path, indices = str(tmp_path / "m.npz"), np.array(indices, int)
    np.savez(path, format=form, shape=(2, 2), indptr=indptr, indices=indices, data=indices + 1.0)
    for read in (sf.read_graph, lambda path: read_node_features(path, 2)):
        with pytest.raises(ValueError, match=r"m\.npz is no matrix"):
            read(path)
