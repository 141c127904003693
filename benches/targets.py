"""The rows of the performance page: each job's title and its aim."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """`aim` is a speed, as a multiple of the peer's."""

    title: str
    aim: float | None = None
    # Whether the job can take a tenth of its input.
    scales: bool = True
    # Another job with the same slow peer on the same input, whose peer time is reused.
    same_peer_as: str = ""
    # Whether it runs in a process of its own, whose memory is not measured.
    is_command: bool = False
    # Whether the peer is only a baseline for time. `aim` is then a multiple of its time.
    is_cost: bool = False


TARGETS = {
    "label-fashion": Target("`label`, Fashion", 150),
    "label-fashion-exact": Target(
        "`label` with exact neighbours, Fashion", same_peer_as="label-fashion"
    ),
    "label-million": Target("`label`, 1M rows of the mixture", 5),
    "label-clouds": Target("`label`, 1M rows of clouds"),
    "label-table": Target("`suffuse label`, mixed table", 4, scales=False, is_command=True),
    "label-classes": Target("`label`, 100,000 rows with 1,000 classes", 2, is_cost=True),
    "label-more-classes": Target("`label`, 100,000 rows with 5,000 classes", 5, is_cost=True),
    "label-again": Target("`label(result, y)`, Fashion with 20 more labels", 0.02, is_cost=True),
    "label-start": Target("`suffuse label`, Titanic", 1, is_command=True, is_cost=True),
    "label-short-texts": Target("`label`, 100,000 short documents", 3),
    "label-long-texts": Target("`label`, 3,000 long documents", 5, scales=False),
    "audit-small": Target("`find_label_errors`, 5,000 rows of mixed groups", 20, scales=False),
    "audit-large": Target("`find_label_errors`, 50,000 rows of mixed groups", 20),
    "clusters-groups": Target("`find_clusters`, 50,000 rows of mixed groups", 2),
    "predict-groups": Target("`predict`, 200,000 rows of mixed groups", 20),
    "gaussian-fashion-50": Target("Gaussian affinity, 10,000 of Fashion-50", 6),
    "gaussian-fashion": Target("Gaussian affinity, 10,000 of Fashion", 4),
    "neighbors-fashion": Target("Exact neighbours, Fashion", 10),
    "neighbors-fashion-50": Target("Exact neighbours, Fashion-50", 6),
    "neighbors-3d": Target("Exact neighbours, 1M points in 3-D", 4),
    "neighbors-tfidf": Target("Exact neighbours, 20,000 TF-IDF rows"),
    "approximate-fashion": Target("Approximate neighbours, Fashion", 3),
    "spreading-fashion": Target("Spreading, Fashion's graph", 6),
    "pagerank-rmat": Target("PageRank, R-MAT", 6),
    "related-facebook": Target(
        "Top ten of 1,000 personalised PageRanks, Facebook", 1000, scales=False
    ),
    "louvain-lfr": Target("Louvain, LFR", 10),
    "louvain-dblp": Target("Louvain, DBLP", 10, scales=False),
    "leiden-lfr": Target("Leiden, LFR", 10),
    "leiden-dblp": Target("Leiden, DBLP", 10, scales=False),
    "potts-dblp": Target("Leiden with CPM at 0.1, DBLP", 8, scales=False),
    "lpa-lfr": Target("LPA, LFR", 5),
    "slpa-lfr": Target("SLPA, LFR of 5,000 nodes", 1000, scales=False),
    "spectral-fashion-50": Target("Spectral clustering, 20,000 of Fashion-50", 5),
    "ap-dense": Target("Affinity propagation, 5,000 points"),
    "ap-sparse": Target("Sparse affinity propagation, 100,000 points"),
    "nmf": Target("NMF, 2,000 x 2,000", 2),
    "mahr-scene": Target("MAHR, Scene", 300, scales=False),
    "read-edges": Target("Reading 16M edges", 1),
}
