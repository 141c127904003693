"""Reads and writes tables, arrays, graphs and label files."""

from suffuse._base.keys import find_nodes, texts
from suffuse.io.arrays import array_batches, read_array, read_matrix, read_node_features
from suffuse.io.csv_text import csv_bytes, csv_lines, unescape_formulas
from suffuse.io.folders import images_in
from suffuse.io.graphs.edge_columns import Wanted, choose_columns, describe_columns, named_ends
from suffuse.io.graphs.graphml_writer import is_graphml, write_graphml
from suffuse.io.graphs.node_tables import NodeTable
from suffuse.io.graphs.reader import read_graph, read_graph_file
from suffuse.io.label_cells import Labels, Reading, class_named
from suffuse.io.label_files import Entries, column_entries, image_entries, node_entries, row_entries
from suffuse.io.labels import class_shares, read_labels
from suffuse.io.multilabel import MultilabelData, is_arff, read_multilabel_arff, table_labels
from suffuse.io.origins import Origins
from suffuse.io.output import check_writable, with_columns, write_table, write_tables
from suffuse.io.overwriting import SuggestionSource, survives_rewriting
from suffuse.io.pairs import row_pairs
from suffuse.io.reviews import (
    REVIEW_COLUMNS,
    Identities,
    Line,
    as_review_wrote,
    read_review,
    reviewed_column,
)
from suffuse.io.sources import source_name
from suffuse.io.tables import OpenTable, Table, TextFormat, open_table, read_table

__all__ = [
    "REVIEW_COLUMNS",
    "Entries",
    "Identities",
    "Labels",
    "Line",
    "MultilabelData",
    "NodeTable",
    "OpenTable",
    "Origins",
    "Reading",
    "SuggestionSource",
    "Table",
    "TextFormat",
    "Wanted",
    "array_batches",
    "as_review_wrote",
    "check_writable",
    "choose_columns",
    "class_named",
    "class_shares",
    "column_entries",
    "csv_bytes",
    "csv_lines",
    "describe_columns",
    "find_nodes",
    "image_entries",
    "images_in",
    "is_arff",
    "is_graphml",
    "named_ends",
    "node_entries",
    "open_table",
    "read_array",
    "read_graph",
    "read_graph_file",
    "read_labels",
    "read_matrix",
    "read_multilabel_arff",
    "read_node_features",
    "read_review",
    "read_table",
    "reviewed_column",
    "row_entries",
    "row_pairs",
    "source_name",
    "survives_rewriting",
    "table_labels",
    "texts",
    "unescape_formulas",
    "with_columns",
    "write_graphml",
    "write_table",
    "write_tables",
]
