"""Community detection against NetworKit, igraph and CDlib, each from its own graph object."""

import random
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import inputs
import numpy as np
from contest import Comparison, Implementation, Settings
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score

import suffuse as sf

PEERS = {"louvain": "PLM", "leiden": "ParallelLeiden"}
DRAWS = 3
RESOLUTION = 0.1

SLPA_ROUNDS = 100
SLPA_THRESHOLD = 0.1


def modularity_job(
    method: str, load: Callable[[float], sparse.csr_array], settings: Settings
) -> Comparison:
    matrix = load(settings.scale)
    graph, their_graph = sf.Graph(matrix), cache(lambda: inputs.to_networkit(matrix))

    def ours(draw: int) -> np.ndarray:
        return getattr(sf, method)(graph, seed=draw, n_jobs=settings.threads).labels

    def peer(_: int) -> Any:
        import networkit

        networkit.setNumberOfThreads(settings.threads)
        return getattr(networkit.community, PEERS[method])(their_graph()).run().getPartition()

    def modularity(labels: Any, _: int) -> float:
        return sf.metrics.modularity(graph, np.asarray(labels))

    return Comparison(
        Implementation(ours, modularity),
        Implementation(peer, lambda found, draw: modularity(found.getVector(), draw), their_graph),
        "networkit",
        PEERS[method],
        "modularity",
        DRAWS,
    )


def potts_dblp(settings: Settings) -> Comparison:
    matrix = inputs.dblp()
    graph, their_graph = sf.Graph(matrix), cache(lambda: inputs.to_igraph(matrix))
    sources, targets = sparse.triu(matrix).coords

    def ours(draw: int) -> np.ndarray:
        found = sf.leiden(graph, RESOLUTION, objective="cpm", seed=draw, n_jobs=settings.threads)
        return found.labels

    def peer(draw: int) -> list[int]:
        random.seed(draw)
        return their_graph().community_leiden("CPM", resolution=RESOLUTION).membership

    def quality(found: Any, _: int) -> float:
        labels = np.asarray(found)
        sizes, inside = np.bincount(labels), np.sum(labels[sources] == labels[targets])
        return (inside - RESOLUTION * (sizes @ (sizes - 1)) / 2) / len(sources)

    sides = Implementation(ours, quality), Implementation(peer, quality, their_graph)
    return Comparison(*sides, "igraph", "community_leiden", "quality per edge", DRAWS)


def _lfr(scale: float) -> sparse.csr_array:
    return inputs.lfr(round(500_000 * scale))[0]


def _dblp(_: float) -> sparse.csr_array:
    return inputs.dblp()


def lpa_lfr(settings: Settings) -> Comparison:
    matrix, truth = inputs.lfr(round(500_000 * settings.scale))
    graph, peer_graph = sf.Graph(matrix), cache(lambda: inputs.to_networkit(matrix))

    def peer(_: int) -> Any:
        import networkit

        networkit.setNumberOfThreads(settings.threads)
        return networkit.community.PLP(peer_graph()).run()

    def score(labels: Any, _: int) -> float:
        return normalized_mutual_info_score(truth, labels)

    return Comparison(
        Implementation(
            lambda seed: sf.lpa(graph, seed=seed, n_jobs=settings.threads).labels, score
        ),
        Implementation(
            peer, lambda found, draw: score(found.getPartition().getVector(), draw), peer_graph
        ),
        "networkit",
        "PLP",
        "NMI",
    )


def slpa_lfr(settings: Settings) -> Comparison:
    # The generator needs room for its largest community.
    matrix, truth = inputs.lfr(max(2000, round(5000 * settings.scale)))
    graph = sf.Graph(matrix)
    peer_parts = cache(lambda: (import_module("cdlib.algorithms"), graph.to_networkx()))

    def ours(seed: int) -> Any:
        return sf.slpa(
            graph, SLPA_ROUNDS, SLPA_THRESHOLD, seed=seed, n_jobs=settings.threads
        ).communities

    def peer(seed: int) -> Any:
        algorithms, peer_graph = peer_parts()
        np.random.seed(seed)
        return algorithms.slpa(peer_graph, t=SLPA_ROUNDS, r=SLPA_THRESHOLD).communities

    def score(communities: Any, _: int) -> float:
        return sf.metrics.overlapping_nmi([set(nodes) for nodes in communities], truth)

    return Comparison(
        Implementation(ours, score),
        Implementation(peer, score, peer_parts),
        "cdlib",
        "slpa",
        "overlapping NMI",
        draws=10,
    )


JOBS = {
    f"{method}-{name}": partial(modularity_job, method, load)
    for method in PEERS
    for name, load in (("lfr", _lfr), ("dblp", _dblp))
} | {"potts-dblp": potts_dblp, "lpa-lfr": lpa_lfr, "slpa-lfr": slpa_lfr}
