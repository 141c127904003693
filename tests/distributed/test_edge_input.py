"""A cluster reads edges as one machine does."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from suffuse import distributed as sfd


@pytest.mark.parametrize("extra", [0, 5])
def test_one_uneven_mirror_makes_the_edges_of_every_block_add_up(client, extra):
    ring = np.arange(12)
    source, target = np.r_[ring, (ring + 1) % 12], np.r_[(ring + 1) % 12, ring]
    rows = [*zip(source, target, [2.0 + extra] + [2.0] * 23, strict=True), (6, 6, 3.0)]
    edges = pd.DataFrame(rows, columns=["source", "target", "weight"])
    listed = np.zeros((12, 12))
    listed[edges.source, edges.target] = edges.weight
    expected = listed + listed.T - np.diag(listed.diagonal()) if extra else listed
    found = sfd.pagerank(dd.from_pandas(edges, npartitions=3), directed=False, n_blocks=4)
    np.testing.assert_allclose(found.compute().score, sf.pagerank(expected).scores, atol=1e-7)


@pytest.mark.parametrize("names", [["001", "1", "2"], ["1", "2", "3"], [1, 2, 3]])
def test_the_folders_of_a_partitioned_end_name_the_same_nodes(client, tmp_path, names):
    edges = pd.DataFrame({"source": names, "target": names[1:] + names[:1]})
    edges.to_parquet(tmp_path / "edges", partition_cols=["source"])
    assert sfd.pagerank(tmp_path / "edges").compute().node.tolist() == names
