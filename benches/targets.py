"""The rows of the performance page: each job's title, its aim, and the least work that it needs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """`flops` and `bytes` count the `least_work` on the whole input."""

    title: str
    aim: float | None
    least_work: str
    flops: float = 0
    bytes: float = 0
    # Whether the job can take a tenth of its input.
    scales: bool = True
    # A job with the same slow peer on the same input, whose time is then not taken twice.
    same_peer_as: str = ""


FASHION = 70_000
HALF_THE_PRODUCTS = "Half of all products"
ONE_READ = "One read of the input"
ONE_PASS = "One pass over the edges"
LFR_BYTES, DBLP_BYTES = 4 * 10e6, 4 * 2.1e6

TARGETS = {
    "label-fashion": Target("`label`, Fashion", 50, ONE_READ, bytes=4 * FASHION * 784),
    "label-fashion-exact": Target(
        "`label` with exact neighbours, Fashion",
        None,
        HALF_THE_PRODUCTS,
        FASHION**2 * 784,
        same_peer_as="label-fashion",
    ),
    "label-million": Target("`label`, 1M rows of 64", None, ONE_READ, bytes=4 * 1e6 * 64),
    "gaussian-fashion-50": Target(
        "Gaussian affinity, 10,000 of Fashion-50", 6, "Half the products; the result", 1e8 * 50, 4e8
    ),
    "gaussian-fashion": Target(
        "Gaussian affinity, 10,000 of Fashion", 4, HALF_THE_PRODUCTS, 1e8 * 784
    ),
    "neighbors-fashion": Target(
        "Exact neighbours, Fashion", 10, HALF_THE_PRODUCTS, FASHION**2 * 784
    ),
    "neighbors-fashion-50": Target(
        "Exact neighbours, Fashion-50", 6, HALF_THE_PRODUCTS, FASHION**2 * 50
    ),
    "neighbors-3d": Target(
        "Exact neighbours, 1M points in 3-D", 4, "The input and the result", bytes=1e6 * (24 + 120)
    ),
    "neighbors-tfidf": Target(
        "Exact neighbours, 20,000 TF-IDF rows", None, "One score for each pair", 20_000**2
    ),
    "approximate-fashion": Target(
        "Approximate neighbours, Fashion", 3, ONE_READ, bytes=4 * FASHION * 784
    ),
    "spreading-fashion": Target(
        "Spreading, Fashion's graph",
        6,
        "100 products with 10 columns",
        bytes=100 * (8 * 1.1e6 + 2 * 40 * FASHION),
    ),
    "pagerank-rmat": Target("PageRank, R-MAT", 6, "10 passes over the edges", bytes=10 * 4 * 16e6),
    "louvain-lfr": Target("Louvain, LFR", 10, ONE_PASS, bytes=LFR_BYTES),
    "louvain-dblp": Target("Louvain, DBLP", 10, ONE_PASS, bytes=DBLP_BYTES, scales=False),
    "leiden-lfr": Target("Leiden, LFR", 8, ONE_PASS, bytes=LFR_BYTES),
    "leiden-dblp": Target("Leiden, DBLP", 8, ONE_PASS, bytes=DBLP_BYTES, scales=False),
    "lpa-lfr": Target("LPA, LFR", 5, ONE_PASS, bytes=LFR_BYTES),
    "slpa-lfr": Target(
        "SLPA, LFR of 5,000 nodes", 1000, "100 passes over the edges", bytes=100 * 4e5, scales=False
    ),
    "spectral-fashion-50": Target(
        "Spectral clustering, 20,000 of Fashion-50", 5, HALF_THE_PRODUCTS, 20_000**2 * 50
    ),
    "ap-dense": Target(
        "Affinity propagation, 5,000 points",
        None,
        "25 passes over three tables",
        bytes=25 * 3 * 4 * 5000**2,
    ),
    "ap-sparse": Target(
        "Sparse affinity propagation, 100,000 points", None, ONE_READ, bytes=8 * 1e5 * 8
    ),
    "nmf": Target("NMF, 2,000 x 2,000", 2, "400 products at rank 20", 400 * 2 * 2000**2 * 20),
    "mahr-scene": Target(
        "MAHR, Scene",
        300,
        "100 sweeps of 294 features for 6 labels",
        100 * 1211 * 294 * 6 * 2,
        scales=False,
    ),
    "read-edges": Target("Reading 16M edges", 1, ONE_READ, bytes=16e6 * 14),
}
