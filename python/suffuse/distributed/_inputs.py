"""What `label` and its siblings take as data on a cluster: edges, or features to encode."""

import math
import os
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from dask.dataframe.dispatch import concat
from distributed import Client
from numpy.typing import NDArray

from suffuse._base.checks import check_choice
from suffuse._base.errors import InputError
from suffuse._base.features import as_features
from suffuse.distributed._edges import CheckedEdges, check_edges, count_edges, read_frame
from suffuse.distributed._engine import ClusterEngine
from suffuse.distributed._propagate import read_labels
from suffuse.distributed._table import Table, read_blocks, sample_size, stack
from suffuse.encoding import (
    Encoder,
    Rows,
    as_table,
    ends_in_totals,
    find_column,
    is_frame,
    is_row_counter,
    with_last_row_empty,
)
from suffuse.graph import Names, as_names, without_index
from suffuse.io import named_ends
from suffuse.labelling import (
    Dataset,
    Encoded,
    SearchOptions,
    build_dataset,
    degree_view,
    screen_columns,
)
from suffuse.targets import Labels


@dataclass(frozen=True, eq=False)
class ValidatedInput:
    """Validated data. The graph is built later, so that bad labels are refused before that."""

    source: CheckedEdges | Encoded
    # The names of the rows.
    nodes: Names
    directed: bool = False

    def dataset(self, labels: Labels, options: SearchOptions, engine: ClusterEngine) -> Dataset:
        if isinstance(self.source, CheckedEdges):
            degrees = degree_view(*count_edges(self.source)) if self.directed else None
            return Dataset.of_edges(engine.backend(self.source, self.directed), degrees)
        return build_dataset(screen_columns(self.source, labels), options, engine)


def read_data(
    data: Any,
    y: Any,
    groups: Any,
    *,
    kind: str,
    directed: bool,
    nodes: Any,
    scale: str,
    embed: Any,
    options: SearchOptions,
) -> tuple[ValidatedInput, Any, Any]:
    """The validated data, and `y` and `groups` in memory. Either may name a column."""
    client, encoder = Client.current(), Encoder(scale, metric=options.metric, embed=embed)
    data = read_frame("data", data) if isinstance(data, str | os.PathLike) else data
    if isinstance(data, CheckedEdges) or _holds_edges(data, kind):
        if options.k is not None:
            raise InputError(
                f"k is {options.k}, but data has its neighbours already",
                "k is for features",
                code="bad_argument",
            )
        if embed is not None:
            raise InputError(
                "embed is for texts and images, but data holds edges", code="bad_argument"
            )
        edges = data if isinstance(data, CheckedEdges) else check_edges(data, client, nodes)
        if len(edges.nodes) == 0:
            raise InputError("data has no rows", code="no_rows")
        return ValidatedInput(edges, edges.nodes, directed), read_labels(y, client), groups
    if directed or nodes is not None:
        raise InputError(
            "directed and nodes are for edges, but data holds features", code="bad_argument"
        )
    if _names_a_column(y, data):
        encoder = Encoder(scale, metric=options.metric, target=y, embed=embed)
        place = find_column(list(map(str, data.columns)), y, "data")
        y = data[data.columns[place]].compute()
    elif isinstance(y, Labels) and y.column in list(map(str, getattr(data, "columns", ()))):
        # The labels were read from that column, so it is not a feature.
        encoder = Encoder(scale, metric=options.metric, target=y.column, embed=embed)
    if isinstance(groups, str):
        names = list(map(str, getattr(data, "columns", ())))
        place = find_column(names, groups, "data")
        encoder, groups = encoder.without({names[place]: "groups"}), data[data.columns[place]]
    y, groups = read_labels(y, client), dask.compute(groups, traverse=False)[0]
    encoded = data if isinstance(data, Encoded) else encode_blocks(encoder, data)
    if not isinstance(data, dd.DataFrame):
        return ValidatedInput(encoded, encoded.rows.nodes), without_index(y), without_index(groups)
    index = data.index.compute()
    if index.is_unique:
        return ValidatedInput(encoded, as_names("the index of data", index)), y, groups
    # The index repeats, as when each partition counts from 0, so the rows are numbered.
    y, groups = (
        without_index(each) if hasattr(each, "iloc") and each.index.equals(index) else each
        for each in (y, groups)
    )
    return ValidatedInput(encoded, encoded.rows.nodes), y, groups


def encode_blocks(encoder: Encoder, data: Any, argument: str = "data") -> Encoded:
    """Fit `encoder` to a sample of a Dask array or data frame, and encode it on the workers.

    The sample has all rows if they are few. The matrices of the result are tables on the cluster.
    """
    blocks = read_blocks(data, argument)
    sizes = dask.compute(*map(dask.delayed(len), blocks))
    blocks = [block for block, size in zip(blocks, sizes, strict=True) if size]
    starts = np.unique(np.cumsum([0, *sizes]))
    if not blocks:
        raise InputError(f"{argument} has no rows", code="no_rows")
    has_totals = isinstance(data, dd.DataFrame) and _ends_in_totals(blocks, argument)
    n_fitted = int(starts[-1]) - has_totals
    size = sample_size(n_fitted, math.prod(data.shape[1:]))
    rows = np.sort(np.random.default_rng(0).choice(n_fitted, size, replace=False))
    parts = dask.compute(
        *(
            dask.delayed(_take)(block, start, rows[(rows >= start) & (rows < end)], argument)
            for block, (start, end) in zip(blocks, pairwise(starts.tolist()), strict=True)
        )
    )
    if isinstance(data, dd.DataFrame):
        sample = concat(list(parts))
        _fit_to_frame(encoder, sample, data if size < n_fitted else None, argument)
        # The workers may have other working folders.
        encoder = encoder.with_folder(os.path.abspath(encoder.settings.folder))
        _check_images(encoder, sample)
    else:
        encoder.fit(np.concatenate(parts), argument)
    if has_totals:
        blocks[-1] = dask.delayed(with_last_row_empty)(dask.delayed(as_table)(blocks[-1]))
    fitted = dask.delayed(encoder, traverse=False)
    encoded = [dask.delayed(_encode)(block, fitted, argument) for block in blocks]
    # Numbers are cheap to encode again whenever they are read, but texts and images are not.
    if any(use.kind in ("text", "images") for use in encoder.columns.values()):
        encoded = Client.current().compute(encoded)
    again = partial(encode_blocks, data=data, argument=argument)
    return Encoded(encoder, _as_rows(encoded, starts), encode_again=again)


def _as_rows(blocks: list[Any], starts: NDArray[np.int64]) -> Rows:
    """Blocks of `Rows` as one `Rows` of tables. Only the mask of blank rows comes to the client."""
    blanks, empties = zip(*dask.compute(*map(dask.delayed(_outline), blocks)), strict=True)

    def table(name: str | None) -> Table:
        empty = stack([_matrix(each, name) for each in empties])
        return Table([dask.delayed(_matrix)(b, name, empty.dtype) for b in blocks], starts, empty)

    others = {name: each._replace(values=table(name)) for name, each in empties[0].others.items()}
    return Rows(table(None), np.arange(starts[-1]), np.concatenate(blanks), others)


def _outline(rows: Rows) -> tuple[NDArray[np.bool_], Rows]:
    return rows.blank, rows.take(np.zeros(0, np.intp))


def _matrix(rows: Rows, name: str | None, dtype: Any = None) -> Any:
    """The features, or the other representation of that name."""
    values = rows.values if name is None else rows.others[name].values
    return values if dtype is None else values.astype(dtype, copy=False)


def _take(block: Any, start: int, rows: NDArray[np.int64], argument: str) -> Any:
    if is_frame(block):
        return block.iloc[rows - start]
    return as_features(block, argument, start).values[rows - start]


def _encode(block: Any, encoder: Encoder, argument: str) -> Rows:
    return replace(encoder.transform(block, argument), cells={})


def _ends_in_totals(blocks: list[Any], argument: str) -> bool:
    parts = (as_table(block.compute()) for block in blocks)
    return bool(ends_in_totals(as_table(blocks[-1].tail(1).compute()), parts, argument))


def _fit_to_frame(encoder: Encoder, sample: Any, whole: Any, argument: str) -> None:
    """A column that numbers the rows has gaps in a sample, so it is renumbered to be recognised."""
    counters = [] if whole is None else [n for n in sample if _is_counter(sample[n], whole[n])]
    renumbered = sample.copy()
    for name in counters:
        renumbered[name] = np.arange(len(sample))
    encoder.fit(renumbered, argument)
    if any(encoder.columns[str(name)].n_features for name in counters):
        encoder.fit(sample, argument)


def _is_counter(sample: Any, whole: dd.Series) -> bool:
    if sample.dtype.kind not in "iuf":
        return False
    numbers = sample.dropna().to_numpy(np.float64)
    is_likely = np.array_equal(np.unique(numbers.round()), np.sort(numbers))
    return is_likely and is_row_counter(
        whole.compute().to_numpy(np.float64, na_value=np.nan), str(sample.name)
    )


def _check_images(encoder: Encoder, sample: Any) -> None:
    """Refuse images that a worker cannot see, because it would take them for empty cells."""
    for name in (name for name in sample if encoder.columns[str(name)].kind == "images"):
        paths = (os.path.join(encoder.settings.folder, cell) for cell in sample[name].dropna())
        for path in islice(filter(os.path.isfile, paths), 1):
            if not all(Client.current().run(os.path.isfile, path).values()):
                raise InputError(
                    f"a worker cannot see the image {path}",
                    f"give all workers access to the files of column {name!r}, or leave it out",
                    code="unreadable_images",
                    column=name,
                )


def _names_a_column(y: Any, data: Any) -> bool:
    """A string that is no column's name may be the path of a table of labels."""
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
        raise InputError(
            f"data has the columns {ends}, like edges",
            'rename them to source and target, or pass kind="features"',
            code="looks_like_edges",
        )
    return False
