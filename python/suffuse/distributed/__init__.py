"""Neighbours, labels, PageRank and LPA on a Dask cluster, for data too large for one machine."""

try:
    import dask.dataframe  # noqa: F401
    import distributed  # noqa: F401
except ImportError as error:
    raise ModuleNotFoundError(
        "suffuse.distributed needs Dask and its distributed scheduler; "
        "run `pip install 'dask[array,dataframe,distributed]'`",
        name=error.name,
    ) from error

from suffuse.distributed._edges import check_edges as check_edges
from suffuse.distributed._inputs import encode_blocks as encode_blocks
from suffuse.distributed._knn_graph import knn_graph
from suffuse.distributed._label import label, label_tags, label_values
from suffuse.distributed._label import label_blocks as label_blocks
from suffuse.distributed._lpa import lpa
from suffuse.distributed._pagerank import pagerank
from suffuse.distributed._parquet import read_parquet as read_parquet
from suffuse.distributed._propagate import label_propagation, label_spreading

__all__ = [
    "knn_graph",
    "label",
    "label_propagation",
    "label_spreading",
    "label_tags",
    "label_values",
    "lpa",
    "pagerank",
]
