"""Files in and out. Import the module that you need: most load pyarrow."""

from suffuse.io.edge_columns import Wanted, choose_columns, describe_columns, named_ends
from suffuse.io.features import (
    Features,
    array_features,
    is_earlier_result,
    node_features,
    table_features,
)
from suffuse.io.graphs import read_graph, read_graph_file
from suffuse.io.labels import (
    Labels,
    class_shares,
    column_labels,
    find_nodes,
    no_labels,
    node_labels,
    row_labels,
)
from suffuse.io.layout import fold
from suffuse.io.multilabel import MultilabelData, is_arff, read_multilabel_arff, table_labels
from suffuse.io.output import check_writable, replacing, with_columns, write_table, write_tables
from suffuse.io.pairs import row_pairs
from suffuse.io.tables import Table, TextFormat, read_table

__all__ = [
    "Features",
    "Labels",
    "MultilabelData",
    "Table",
    "TextFormat",
    "Wanted",
    "array_features",
    "check_writable",
    "choose_columns",
    "class_shares",
    "column_labels",
    "describe_columns",
    "find_nodes",
    "fold",
    "is_arff",
    "is_earlier_result",
    "named_ends",
    "no_labels",
    "node_features",
    "node_labels",
    "read_graph",
    "read_graph_file",
    "read_multilabel_arff",
    "read_table",
    "replacing",
    "row_labels",
    "row_pairs",
    "table_features",
    "table_labels",
    "with_columns",
    "write_table",
    "write_tables",
]
