"""An `AnnData` as data, and results added to it."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA

import suffuse as sf
from sample_cells import TYPES, cells

TRUTH = TYPES[np.arange(150) % 3]


def test_the_principal_components_are_used_as_they_are():
    adata = cells()
    result = sf.label(adata, "cell_type")
    plain = sf.label(adata.obsm["X_pca"], adata.obs.cell_type.to_numpy(), scale="none")
    assert_allclose(result.proba, plain.proba, atol=1e-4)
    assert_array_equal(result.labels, TRUTH)
    assert adata.obs.join(result.to_frame()).label.tolist() == TRUTH.tolist()
    assert adata.obs.shape[1] == 3


@pytest.mark.parametrize("features", ["X_batch", "connectivities", None])
def test_another_representation_or_the_graph_serves_every_function(features):
    adata = cells()
    del adata.obsm["X_pca"]
    assert_array_equal(sf.label(adata, "cell_type", features=features).labels, TRUTH)
    depths = sf.label_values(adata, "depth", features=features).values
    assert_allclose(depths, 10 * (np.arange(150) % 3), atol=1)
    assert_array_equal(sf.find_clusters(adata, features=features).labels, np.arange(150) % 3)
    assert sf.suggest(adata, "cell_type", 5, features=features).min() >= 30
    adata.obs.loc["cell0-4", "cell_type"] = "B cell"
    errors = sf.find_label_errors(adata, "cell_type", features=features)
    errors.add_to(adata)
    assert adata.obs.score.idxmax() == "cell0-4"
    assert adata.obs.suggested["cell0-4"] == TRUTH[4]


def test_groups_and_votes_name_columns_of_obs():
    adata = cells()
    adata.obs["marker"] = TRUTH
    assert list(sf.label(adata, votes=["marker"]).sources) == ["marker"]
    assert_array_equal(sf.label(adata, "cell_type", groups="donor_id").labels, TRUTH)


def test_unknown_is_no_class_unless_the_user_says_so():
    adata = cells()
    adata.obs["cell_type"] = adata.obs.cell_type.cat.add_categories("Unknown").fillna("Unknown")
    with pytest.raises(sf.InputError, match=r"unlabeled=\['Unknown'\]"):
        sf.label(adata, "cell_type")
    assert_array_equal(sf.label(adata, "cell_type", unlabeled="Unknown").labels, TRUTH)


@pytest.mark.parametrize(
    ("features", "code"),
    [(None, "no_representation"), ("X", "raw_counts"), ("distances", "no_representation")],
)
def test_raw_counts_and_distances_are_refused_with_what_to_do(features, code):
    adata = cells()
    adata.obsp["distances"] = adata.obsp.pop("connectivities")
    del adata.obsm["X_pca"]
    with pytest.raises(sf.InputError, match=r"pp\.pca") as caught:
        sf.label(adata, "cell_type", features=features)
    assert caught.value.code == code


def test_a_few_variables_are_used_and_matched_by_name():
    old, new = (
        anndata.AnnData(a.obsm["X_pca"], a.obs, a.var[:12]) for a in (cells(), cells(seed=1))
    )
    assert_array_equal(sf.label(old, "cell_type").model.predict(new[:, ::-1]).labels, TRUTH)


def test_a_saved_model_knows_its_representation(tmp_path):
    sf.label(cells(), "cell_type", features="X_batch").model.save(tmp_path / "model")
    model, new = sf.load_model(tmp_path / "model"), cells(seed=1)
    assert_array_equal(model.predict(new).labels, TRUTH)
    del new.obsm["X_batch"]
    with pytest.raises(sf.InputError, match="X_batch"):
        model.predict(new)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_new_cells_with_principal_components_of_their_own_are_refused(metric, tmp_path):
    old, new = cells(), cells(seed=1)
    axes = PCA().fit(old.obsm["X_batch"])
    old.obsm["X_pca"] = axes.transform(old.obsm["X_batch"])
    sf.label(old[:90], "cell_type", metric=metric).model.save(tmp_path / "model")
    model = sf.load_model(tmp_path / "model")
    assert_array_equal(model.predict(old).labels, TRUTH)
    new.obsm["X_pca"] = axes.transform(new.obsm["X_batch"])
    assert np.mean(model.predict(new).labels == TRUTH) > 0.97
    new.obsm["X_pca"] = PCA().fit_transform(new.obsm["X_batch"])
    with pytest.raises(sf.InputError, match=r"tl\.ingest"):
        model.predict(new)


def test_results_are_added_beside_the_users_columns_and_can_be_saved(tmp_path):
    adata = cells()
    adata.obs["confidence"] = 7
    result = sf.label(adata, "cell_type")
    assert result.add_to(adata) == ["predicted_2", "confidence_2", "novelty_2"]
    assert sf.find_clusters(adata).add_to(adata, "my_") == ["my_cluster"]
    sf.label_tags(adata, {"cell0-0": ["a", "b"], "cell0-1": ["c"], "cell0-2": []}).add_to(
        adata, "tag_"
    )
    adata.write_h5ad(tmp_path / "out.h5ad")
    saved = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert (saved.obs.confidence == 7).all()
    assert saved.obs.predicted_2.cat.categories.tolist() == TYPES.tolist()
    assert saved.obs.predicted_2.tolist() == TRUTH.tolist()
    assert saved.obs.my_cluster.cat.categories.tolist() == ["0", "1", "2"]
    assert saved.obs.tag_predicted["cell0-0"] == "a;b"
    assert_allclose(saved.obsm["predicted_proba_2"], result.proba, atol=1e-6)
    assert saved.uns["predicted_2"]["classes"].tolist() == TYPES.tolist()
    params = saved.uns["predicted_2"]["params"]
    assert (params["target"], params["features"]) == ("cell_type", "X_pca")


def test_a_result_goes_to_the_cells_that_it_names():
    adata = cells()
    sf.label(adata[99::-1], "cell_type").add_to(adata)
    assert adata.obs.predicted[:100].tolist() == TRUTH[:100].tolist()
    assert adata.obs.predicted[100:].isna().all()
    with pytest.raises(sf.InputError, match="cannot be matched"):
        sf.label(adata, "cell_type").add_to(cells(seed=1))


@pytest.mark.filterwarnings("ignore:Observation names")
@pytest.mark.parametrize("features", ["X_pca", "connectivities"])
def test_repeated_names_and_cells_without_an_answer(features):
    adata = cells()
    adata.obs_names = ["same"] * 150
    adata.obs["code"] = pd.Categorical([0, 1, None] * 10 + [None] * 120)
    result = sf.label(adata, "code", features=features)
    result.add_to(adata)
    assert not result.reached.all()
    assert_array_equal(adata.obs.predicted.isna(), ~result.reached)
    assert_array_equal(adata.obs.confidence.isna(), ~result.reached)
    assert adata.obs.predicted.iloc[[30, 31]].tolist() == [0, 1]
