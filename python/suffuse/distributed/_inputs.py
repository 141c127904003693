"""What `label` takes as data on a cluster: edges or features."""

import os
from typing import Any

import dask.dataframe as dd
from distributed import Client

from suffuse._base.checks import check_choice
from suffuse.distributed._dataset import Data, Options
from suffuse.distributed._edges import read_frame, survey
from suffuse.distributed._encoding import EncodedBlocks, encode_blocks
from suffuse.distributed._propagate import read_labels
from suffuse.encoding import Encoder, find_column
from suffuse.graph import as_names, without_index
from suffuse.io import named_ends


def read_data(
    data: Any, y: Any, kind: str, nodes: Any, scale: str, options: Options
) -> tuple[Data, Any]:
    """The validated data, and `y` in memory, or the column that it names."""
    client, encoder = Client.current(), Encoder(scale, metric=options.search.metric)
    data = read_frame("data", data) if isinstance(data, str | os.PathLike) else data
    if _holds_edges(data, kind):
        if options.k is not None:
            raise ValueError(
                f"k is {options.k}, but data has its neighbours already; k is for features"
            )
        edges = survey(data, client, nodes)
        if len(edges.nodes) == 0:
            raise ValueError("data has no rows")
        return Data(edges, options), read_labels(y, client)
    if options.directed or nodes is not None:
        raise ValueError("directed and nodes are for edges, but data holds features")
    if _names_a_column(y, data):
        encoder = Encoder(scale, metric=options.search.metric, target=y)
        place = find_column(list(map(str, data.columns)), y, "data")
        y = data[data.columns[place]].compute()
    y = read_labels(y, client)
    encoded = data if isinstance(data, EncodedBlocks) else encode_blocks(encoder, data)
    if not isinstance(data, dd.DataFrame):
        return Data(encoded, options), without_index(y)
    index = data.index.compute()
    if index.is_unique:
        return Data(encoded, options, as_names("the index of data", index)), y
    # As when each partition counts from 0. The rows are then numbered.
    is_in_step = hasattr(y, "iloc") and y.index.equals(index)
    return Data(encoded, options), without_index(y) if is_in_step else y


def _names_a_column(y: Any, data: Any) -> bool:
    """Text that is no column's name may be the path of a table of labels."""
    if not (isinstance(y, str) and isinstance(data, dd.DataFrame)):
        return False
    return y in map(str, data.columns) or not (os.path.exists(y) or "/" in y or "*" in y)


def _holds_edges(data: Any, kind: str) -> bool:
    if check_choice("kind", kind, ("auto", "features", "edges")) != "auto":
        return kind == "edges"
    columns = list(map(str, data.columns)) if isinstance(data, dd.DataFrame) else []
    if {"source", "target"} <= set(columns):
        return True
    if ends := [columns[end] for end in named_ends(columns)]:
        raise ValueError(
            f"data has the columns {ends}, like edges; rename them to source and target, "
            'or pass kind="features"'
        )
    return False
