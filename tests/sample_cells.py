"""Made-up single-cell data, as scanpy leaves it after its usual preprocessing."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

import suffuse as sf

TYPES = np.array(["B cell", "NK/T cell", "monocyte"], object)


def cells(n_cells=150, seed=0):
    """Cell i has the type i % 3, and the first 30 say so. In `X_batch` the types are reversed."""
    rng, truth = np.random.default_rng(seed), np.arange(n_cells) % 3
    centres = np.eye(3, 12) * 60
    # As in real principal components, the last columns are narrow noise.
    pca = centres[truth] + rng.normal(size=(n_cells, 12)) * np.geomspace(4, 0.1, 12)
    obs = pd.DataFrame(index=_names(f"cell{seed}-{i}" for i in range(n_cells)))
    codes = np.where(np.arange(n_cells) < 30, truth, -1)
    obs["cell_type"] = pd.Categorical.from_codes(codes, _names(TYPES))
    obs["donor_id"] = pd.Categorical.from_codes(np.arange(n_cells) % 10, _names("abcdefghij"))
    obs["depth"] = np.where(np.arange(n_cells) < 60, 10.0 * truth, np.nan)
    counts = sparse.csr_matrix(rng.poisson(0.8, (n_cells, 80)).astype(np.float32))
    genes = pd.DataFrame(index=_names(f"ID{i}" for i in range(80)))
    adata = anndata.AnnData(counts, obs, genes, uns={"note": "kept"})
    adata.obsm["X_pca"], adata.obsm["X_batch"] = pca.astype(np.float32), pca[:, ::-1].copy()
    adata.obsp["connectivities"] = sparse.csr_matrix(sf.knn_graph(pca).to_scipy().copy())
    return adata


def _names(names):
    """With pandas 3, anndata before 0.13 can write only strings that are objects."""
    return pd.Index(list(names), object)
