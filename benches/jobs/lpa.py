"""LPA and SLPA on LFR graphs, scored against the planted communities."""

from functools import cache
from importlib import import_module
from typing import Any

import inputs
import numpy as np
from contest import Contest, Settings, Side
from sklearn.metrics import normalized_mutual_info_score

import suffuse as sf

ROUNDS = 100
THRESHOLD = 0.1


def lpa_lfr(settings: Settings) -> Contest:
    matrix, truth = inputs.lfr(round(500_000 * settings.scale))
    graph, peer_graph = sf.Graph(matrix), cache(lambda: inputs.to_networkit(matrix))

    def peer(_: int) -> Any:
        import networkit

        networkit.setNumberOfThreads(settings.threads)
        return networkit.community.PLP(peer_graph()).run()

    def score(labels: Any, _: int) -> float:
        return normalized_mutual_info_score(truth, labels)

    return Contest(
        Side(lambda seed: sf.lpa(graph, seed=seed, n_jobs=settings.threads).labels, score),
        Side(peer, lambda found, draw: score(found.getPartition().getVector(), draw), peer_graph),
        "networkit",
        "PLP",
        "NMI",
    )


def slpa_lfr(settings: Settings) -> Contest:
    # The generator needs room for its largest community.
    matrix, truth = inputs.lfr(max(2000, round(5000 * settings.scale)))
    graph = sf.Graph(matrix)
    peer_parts = cache(lambda: (import_module("cdlib.algorithms"), graph.to_networkx()))

    def ours(seed: int) -> Any:
        return sf.slpa(graph, ROUNDS, THRESHOLD, seed=seed, n_jobs=settings.threads).communities

    def peer(seed: int) -> Any:
        algorithms, peer_graph = peer_parts()
        np.random.seed(seed)
        return algorithms.slpa(peer_graph, t=ROUNDS, r=THRESHOLD).communities

    def score(communities: Any, _: int) -> float:
        return sf.metrics.overlapping_nmi([set(nodes) for nodes in communities], truth)

    return Contest(
        Side(ours, score),
        Side(peer, score, peer_parts),
        "cdlib",
        "slpa",
        "overlapping NMI",
        draws=10,
    )


JOBS = {"lpa-lfr": lpa_lfr, "slpa-lfr": slpa_lfr}
