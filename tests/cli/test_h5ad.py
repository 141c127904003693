"""The commands on .h5ad files."""

import sys
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import suffuse as sf
from sample_cells import TYPES, cells
from suffuse.cli import main

TRUTH = TYPES[np.arange(150) % 3].tolist()


@pytest.fixture(autouse=True)
def _with_cells():
    cells().write_h5ad("c.h5ad")


def written(arguments):
    assert main([*arguments.split(), "-o", "out.csv"]) == 0
    return pd.read_csv("out.csv", index_col="obs_names")


def datasets(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda k, v: found.update({k: v[()]} if hasattr(v, "shape") else {}))
    return found


@pytest.mark.parametrize("features", ["", "--features X_batch", "--features connectivities"])
def test_csv_is_indexed_by_the_cells_names(features):
    out = written(f"label c.h5ad -t cell_type {features}")
    assert out.index.tolist() == cells().obs_names.tolist()
    assert out.predicted.tolist() == TRUTH
    assert written(f"cluster c.h5ad {features}").cluster.tolist() == [0, 1, 2] * 50
    assert len(written(f"audit c.h5ad -t cell_type {features}")) == 30


def test_the_output_has_all_of_the_input_even_in_place():
    with h5py.File("c.h5ad", "r+") as file:
        file["uns/of_another_tool"] = [1, 2, 3]
    before = datasets("c.h5ad")
    for _ in range(2):
        assert main(["label", "c.h5ad", "-t", "cell_type", "--proba", "-o", "c.h5ad"]) == 0
    assert main(["cluster", "c.h5ad", "-o", "out.h5ad"]) == 0
    after = datasets("out.h5ad")
    for key, values in before.items():
        assert_array_equal(after[key], values)
    with pytest.warns(anndata.OldFormatWarning):
        out = anndata.read_h5ad("out.h5ad")
    assert out.obs.predicted.tolist() == out.obs.predicted_2.tolist() == TRUTH
    assert out.obs.predicted.dtype == "category"
    assert out.obs.cluster.cat.categories.tolist() == ["0", "1", "2"]
    classes = out.uns["predicted"]["classes"]
    assert classes[out.obsm["predicted_proba"].argmax(axis=1)].tolist() == TRUTH
    assert out.uns["predicted"]["params"]["features"] == "X_pca"


def test_values_are_written_as_numbers():
    assert main(["label", "c.h5ad", "-t", "depth", "--task", "values", "-o", "out.h5ad"]) == 0
    obs = anndata.read_h5ad("out.h5ad").obs
    assert obs.predicted.to_numpy() == pytest.approx([0, 10, 20] * 50, abs=1)
    assert (obs.low <= obs.high).all()


def test_x_is_not_read():
    with h5py.File("c.h5ad", "r+") as file:
        del file["X/indptr"]
    assert written("label c.h5ad -t cell_type").predicted.tolist() == TRUTH


def test_a_model_predicts_another_file():
    cells(seed=1).write_h5ad("new.h5ad")
    written("label c.h5ad -t cell_type --features X_batch --save-model m")
    assert written("predict m new.h5ad").predicted.tolist() == TRUTH
    assert main(["predict", "m", "new.h5ad", "-o", "out.h5ad"]) == 0
    assert anndata.read_h5ad("out.h5ad").obs.predicted.tolist() == TRUTH


@pytest.mark.parametrize("header", ["", ",kind\n", "barcode,kind\n", "obs_names,kind\n"])
def test_a_file_of_labels_names_cells(header):
    Path("known.csv").write_text(header + "cell0-5,z\ncell0-3,x\ncell0-4,y\n")
    assert written("label c.h5ad --labels known.csv").predicted.tolist() == list("xyz") * 50
    assert sf.read_labels("known.csv", cells()).rows.tolist() == [3, 4, 5]


def test_suggestions_come_back_as_labels():
    written("suggest c.h5ad -n 2")
    written("suggest c.h5ad -n 3")
    asked = written("suggest c.h5ad -t cell_type -n 4")
    asked.assign(cell_type=[TRUTH[int(name[6:])] for name in asked.index]).to_csv("more.csv")
    assert len(written("audit c.h5ad -t cell_type --labels more.csv")) == 34


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("label c.h5ad -t cell_type --features X_scVI", "'X_batch'"),
        ("label c.h5ad -t cell_type --features X", "raw counts"),
        ("label c.h5ad -t kind", "cell_type"),
        ("label cut.h5ad -t cell_type", "cannot read cut.h5ad as an AnnData"),
        ("label other.h5ad -t cell_type", "cannot read other.h5ad as an AnnData"),
        ("label none.h5ad -t cell_type", "No such file"),
        ("suggest c.h5ad -o out.h5ad", "cannot write .h5ad"),
        ("rank c.h5ad", "cannot read .h5ad"),
    ],
)
def test_errors_name_the_cause(arguments, message, capfd):
    Path("cut.h5ad").write_bytes(Path("c.h5ad").read_bytes()[:5000])
    h5py.File("other.h5ad", "w").close()
    assert main(arguments.split()) == 1
    assert message in capfd.readouterr().err


def test_without_anndata_the_message_says_how_to_install_it(monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "anndata", None)
    assert main(["label", "c.h5ad", "-t", "cell_type"]) == 1
    assert "pip install anndata" in capfd.readouterr().err
