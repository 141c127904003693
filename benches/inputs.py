"""The benchmarks' inputs. `scale` is the fraction of the rows to use.

FASHION_MNIST names the folder of the four gzipped IDX files, by default that of Debian's
dataset-fashion-mnist. Inputs that are slow to make are cached in $XDG_CACHE_HOME/suffuse-benches.
"""

import gzip
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
DATA = Path(os.environ.get("SUFFUSE_DATA") or Path(__file__).parents[2] / "shared" / "data")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "suffuse-benches"


def fashion(scale: float = 1) -> np.ndarray:
    """The 70,000 Fashion-MNIST images as rows of 784 float32 pixels."""
    return _share(_read_idx("images-idx3", 16).reshape(-1, 784), scale).astype(np.float32)


def fashion_classes(scale: float = 1) -> np.ndarray:
    """The true class of each image."""
    return _share(_read_idx("labels-idx1", 8), scale).astype(np.int64)


def fashion_50(scale: float = 1) -> np.ndarray:
    """The first 50 principal components of all the images."""

    def save(path: Path) -> None:
        components = PCA(50, svd_solver="covariance_eigh").fit_transform(fashion())
        np.save(path, np.ascontiguousarray(components, np.float32))

    return _share(np.load(cached("fashion-50.npy", save)), scale)


def cached(name: str, save: Callable[[Path], None]) -> Path:
    """The file `name` in the cache, which `save` writes the first time."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = CACHE / f"{os.getpid()}-{name}"
        save(draft)
        draft.replace(path)
    return path


def uniform_3d(scale: float = 1) -> np.ndarray:
    """A million points in the unit cube."""
    return np.random.default_rng(0).random((round(1_000_000 * scale), 3))


def mixture(n_rows: int, n_classes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Rows of 64 float32 features and their classes: a Gaussian each, in 12 latent dimensions."""
    rng = np.random.default_rng(0)
    centres = 2 * rng.standard_normal((n_classes, 12), np.float32)
    axes, truth = rng.standard_normal((12, 64), np.float32), rng.integers(n_classes, size=n_rows)
    return (centres[truth] + rng.standard_normal((n_rows, 12), np.float32)) @ axes, truth


def mixed_table(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Eight normal and four categorical columns, and two classes that depend on some of them."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 8)).round(6)).add_prefix("x")
    for size in (2, 5, 12, 40):
        frame[f"c{size}"] = np.char.add("v", rng.integers(size, size=n_rows).astype(str))
    return frame, (frame.x0 + frame.x1 * frame.x2 + (frame.c5 == "v1") > 0).to_numpy(int)


def mixed_groups(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten overlapping groups in 12 numeric columns, and three categories that hint at the group."""
    rng = np.random.default_rng(0)
    truth, centres = rng.integers(10, size=n_rows), rng.normal(size=(10, 12))
    frame = pd.DataFrame(centres[truth] + 1.2 * rng.normal(size=(n_rows, 12))).add_prefix("x")
    for size in (3, 8, 20):
        codes = np.where(rng.random(n_rows) < 0.4, truth % size, rng.integers(size, size=n_rows))
        frame[f"c{size}"] = np.char.add("v", codes.astype(str))
    return frame, truth


def documents(n_texts: int, n_own: int, n_other: int) -> tuple[list[str], np.ndarray]:
    """Texts of `n_own` StackOverflow titles of their class and `n_other` random English texts."""
    names = ("stackoverflow", "banking77", "clinc150", "sms", "trec")
    frames = [pd.read_csv(DATA / "texts" / f"{name}.csv.gz") for name in names]
    titles = [group.to_numpy(object) for _, group in frames[0].groupby("target")["text"]]
    rng, pool = np.random.default_rng(0), pd.concat(frames)["text"].to_numpy(object)
    truth, parts = (
        rng.integers(len(titles), size=n_texts),
        rng.choice(pool, (n_texts, n_own + n_other)),
    )
    for code, own in enumerate(titles):
        parts[truth == code, :n_own] = rng.choice(own, (np.count_nonzero(truth == code), n_own))
    return list(map(" ".join, rng.permuted(parts, axis=1))), truth


def clouds(scale: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """A million shuffled rows of 64 float32 features, and their 10 classes.

    Each class is 8 overlapping clouds of uneven size and width. A cloud spreads over 8 to 32
    directions of its own, with heavy tails, and there is noise in all columns.
    """
    rng, draws = np.random.default_rng(0), np.random.default_rng(1)
    n_classes, n_clouds, n_columns = 10, 80, 64
    centres = rng.normal(0, 0.4, (n_classes, n_columns))
    cloud_of = draws.choice(n_clouds, round(1_000_000 * scale), p=rng.dirichlet([2] * n_clouds))
    X = draws.standard_normal((len(cloud_of), n_columns), np.float32)
    X *= 0.2
    for cloud in range(n_clouds):
        rows, rank = np.flatnonzero(cloud_of == cloud), rng.integers(8, 33)
        lengths = rng.uniform(0.25, 0.5) / np.sqrt(np.arange(1, rank + 1))
        axes = lengths[:, None] * rng.normal(size=(rank, n_columns))
        middle = centres[cloud % n_classes] + rng.normal(0, 0.3, n_columns)
        X[rows] += middle + draws.standard_t(8, (len(rows), rank)) @ axes
    return X, cloud_of % n_classes


def lfr(n_nodes: int = 500_000) -> tuple[sparse.csr_array, np.ndarray]:
    """An LFR graph with degree 20, mixing 0.3 and communities of 20 to 1000, and its labels."""

    def save(path: Path) -> None:
        import networkit

        networkit.setSeed(0, False)
        generator = networkit.generators.LFRGenerator(n_nodes)
        generator.generatePowerlawDegreeSequence(20, 200, -2)
        generator.generatePowerlawCommunitySizeSequence(20, 1000, -1)
        edges = np.array(list(generator.setMu(0.3).generate().iterEdges()), np.int32)
        np.savez(path, edges=edges, labels=generator.getPartition().getVector())

    saved = np.load(cached(f"lfr-{n_nodes}.npz", save))
    return _undirected(saved["edges"], n_nodes), saved["labels"]


def dblp() -> sparse.csr_array:
    """SNAP's co-authors of DBLP, from the folder that SUFFUSE_DATA names."""
    edges = np.loadtxt(DATA / "graphs" / "com-dblp" / "dblp.csv.gz", np.int32)
    ids, ends = np.unique(edges, return_inverse=True)
    return _undirected(ends.astype(np.int32), len(ids))


def facebook_pages() -> sparse.csr_array:
    """The mutual likes of 22,470 Facebook pages, from the folder that SUFFUSE_DATA names."""
    path = DATA / "graphs" / "facebook-pages" / "edges.csv.gz"
    ends = np.loadtxt(path, np.int32, delimiter=",", skiprows=1)
    return _undirected(ends[ends[:, 0] != ends[:, 1]], ends.max() + 1)


def to_igraph(matrix: sparse.csr_array) -> Any:
    """The unweighted igraph graph of a symmetric matrix."""
    import igraph

    return igraph.Graph(matrix.shape[0], np.column_stack(sparse.triu(matrix).coords))


def to_networkit(matrix: sparse.csr_array) -> Any:
    """The unweighted NetworKit graph of a symmetric matrix."""
    import networkit

    edges = sparse.triu(matrix, format="coo")
    graph = networkit.Graph(matrix.shape[0])
    graph.addEdges((edges.row.astype(np.uint64), edges.col.astype(np.uint64)))
    return graph


def _undirected(edges: np.ndarray, n_nodes: int) -> sparse.csr_array:
    one_way = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(n_nodes, n_nodes))
    return one_way + one_way.T


def rmat(scale: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """The sources and targets of a directed R-MAT graph, repeats included.

    It has 2^20 shuffled nodes, or the power of two nearest to their share, and 16 edges for each.
    """
    levels = max(1, 20 + round(np.log2(scale)))

    def save(path: Path) -> None:
        rng = np.random.default_rng(0)
        source, target = np.zeros((2, 16 << levels), np.int32)
        for _ in range(levels):
            # The four quadrants have the probabilities 0.57, 0.19, 0.19 and 0.05.
            draw = rng.random(len(source), np.float32)
            source <<= 1
            target <<= 1
            source |= draw >= 0.76
            target |= (draw >= 0.57) & (draw < 0.76) | (draw >= 0.95)
        names = rng.permutation(1 << levels).astype(np.int32)
        np.savez(path, source=names[source], target=names[target])

    with np.load(cached(f"rmat-{levels}.npz", save)) as edges:
        return edges["source"], edges["target"]


def draw_labels(truth: np.ndarray, seed: int, per_class: int = 10) -> np.ndarray:
    """`truth` with all but `per_class` random rows of each class set to -1."""
    rng = np.random.default_rng(seed)
    y = np.full(len(truth), -1)
    for label in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == label), per_class, replace=False)] = label
    return y


def draw_at_random(truth: np.ndarray, size: int, seed: int = 0) -> np.ndarray:
    """`truth` with all but `size` random rows set to -1."""
    return only(truth, np.random.default_rng(seed).choice(len(truth), size, False))


def only(truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`truth` with all but `rows` set to -1."""
    y = np.full(len(truth), -1)
    y[rows] = truth[rows]
    return y


def percent_right(labels: np.ndarray, truth: np.ndarray, y: np.ndarray) -> float:
    """The accuracy of `labels` on the rows that `y` leaves unlabelled, in percent."""
    return 100 * (labels == truth)[y < 0].mean()


def _read_idx(kind: str, header_bytes: int) -> np.ndarray:
    if not FASHION.is_dir():
        raise SystemExit(
            f"{FASHION} is missing: install dataset-fashion-mnist or set FASHION_MNIST"
        )
    files = [FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
    contents = [gzip.decompress(file.read_bytes()) for file in files]
    return np.concatenate([np.frombuffer(c, np.uint8, offset=header_bytes) for c in contents])


def _share(rows: np.ndarray, scale: float) -> np.ndarray:
    return rows[: round(len(rows) * scale)]
