"""Reads and writes tables, arrays, graphs and label files."""

from suffuse._base.keys import find_nodes, texts
from suffuse.io.arrays import array_batches, read_array, read_matrix, read_node_features
from suffuse.io.classes import read_class_file
from suffuse.io.csv_text import csv_bytes, csv_lines
from suffuse.io.folders import FolderContents, folder_contents, images_in, list_images
from suffuse.io.graphs.edge_columns import EdgeColumns, choose_columns, describe_columns, named_ends
from suffuse.io.graphs.graphml_writer import is_graphml, write_graphml
from suffuse.io.graphs.node_tables import NodeTable
from suffuse.io.graphs.reader import read_graph, read_graph_file
from suffuse.io.graphs.sides import with_full_names, with_side_column
from suffuse.io.h5ad import H5adFile, keyed_by_cell, obs_table
from suffuse.io.labels import (
    labels_of_images,
    labels_of_node_table,
    labels_of_nodes,
    labels_of_rows,
    read_labels,
    read_review_file,
    row_keys,
)
from suffuse.io.multilabel import MultilabelData, is_arff, read_multilabel_arff, table_labels
from suffuse.io.output import check_fits, check_writable, with_columns, write_table, write_tables
from suffuse.io.overwriting import SuggestionSource, rows_of_output, survives_rewriting
from suffuse.io.pairs import row_pairs
from suffuse.io.sources import source_name
from suffuse.io.tables import Table, TextFormat, open_table, parquet_folder, read_table
from suffuse.io.votes import VotedRows

__all__ = [
    "EdgeColumns",
    "FolderContents",
    "H5adFile",
    "MultilabelData",
    "NodeTable",
    "SuggestionSource",
    "Table",
    "TextFormat",
    "VotedRows",
    "array_batches",
    "check_fits",
    "check_writable",
    "choose_columns",
    "csv_bytes",
    "csv_lines",
    "describe_columns",
    "find_nodes",
    "folder_contents",
    "images_in",
    "is_arff",
    "is_graphml",
    "keyed_by_cell",
    "labels_of_images",
    "labels_of_node_table",
    "labels_of_nodes",
    "labels_of_rows",
    "list_images",
    "named_ends",
    "obs_table",
    "open_table",
    "parquet_folder",
    "read_array",
    "read_class_file",
    "read_graph",
    "read_graph_file",
    "read_labels",
    "read_matrix",
    "read_multilabel_arff",
    "read_node_features",
    "read_review_file",
    "read_table",
    "row_keys",
    "row_pairs",
    "rows_of_output",
    "source_name",
    "survives_rewriting",
    "table_labels",
    "texts",
    "with_columns",
    "with_full_names",
    "with_side_column",
    "write_graphml",
    "write_table",
    "write_tables",
]
