"""Time unusual shapes and tiny graphs, to catch performance cliffs: shapes.py [PART...]"""

import argparse
import warnings
from functools import partial

import networkx as nx
import numpy as np
from contest import best_time
from scipy import sparse

import suffuse as sf

N_NODES = 200_000
N_ROWS = 20_000


def embeddings(n_columns: int, n_classes: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Clouds in 24 directions with noise in all, and five labels for each class."""
    rng, rows = np.random.default_rng(0), np.arange(N_ROWS)
    hidden = rng.normal(size=(n_classes, 24))[rows % n_classes] + rng.normal(size=(N_ROWS, 24))
    X = hidden @ rng.normal(size=(24, n_columns)) + rng.normal(size=(N_ROWS, n_columns))
    return X.astype(np.float32), np.where(rows < 5 * n_classes, rows % n_classes, -1)


def features() -> None:
    X, y = embeddings(384)
    cases = {
        "384 columns": (X, y, 10),
        "1536 columns": (*embeddings(1536), 10),
        "float64": (X.astype(np.float64), y, 10),
        "k = 100": (X, y, 100),
        "2 classes": (*embeddings(384, 2), 10),
        "500 classes": (*embeddings(384, 500), 10),
        "100 copies of each row": (X[np.arange(N_ROWS) % 200], y, 10),
    }
    print(f"| {N_ROWS:,} rows | exact neighbours | label |\n|---|---|---|")
    for name, (rows, labels, k) in cases.items():
        exact = best_time(partial(sf.nearest_neighbors, rows, k, method="exact"))
        whole = best_time(partial(sf.label, rows, labels, k=k))
        print(f"| {name} | {exact:.2f} s | {whole:.2f} s |", flush=True)


def graphs() -> None:
    rng, nodes = np.random.default_rng(0), np.arange(N_NODES)
    ends = rng.integers(N_NODES, size=(2, 2 * N_NODES))
    cases = {
        "random": sf.Graph.from_edges(*ends, nodes=nodes),
        "weighted": sf.Graph.from_edges(*ends, rng.lognormal(0, 2, 2 * N_NODES), nodes=nodes),
        "star": sf.Graph.from_edges(0 * nodes[1:], nodes[1:]),
        "path": sf.Graph.from_edges(nodes[:-1], nodes[1:]),
        "grid": sf.grid_graph((400, N_NODES // 400)),
        "nearest in a plane": sf.knn_graph(rng.random((N_NODES, 2))),
        "cliques of 5": sf.Graph(sparse.kron(sparse.eye(N_NODES // 5), 1 - np.eye(5))),
    }
    y = {int(node): turn % 4 for turn, node in enumerate(rng.choice(N_NODES, 40, replace=False))}
    calls = {name: getattr(sf, name) for name in ("pagerank", "louvain", "leiden", "lpa", "slpa")}
    for name in ("label", "label_spreading", "label_propagation", "poisson_learning"):
        calls[name] = partial(getattr(sf, name), y=y)
    print(f"| {N_NODES:,} nodes | {' | '.join(calls)} |\n{'|---' * (len(calls) + 1)}|")
    for name, graph in cases.items():
        cells = [f"{best_time(partial(call, graph)):.2f} s" for call in calls.values()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def tiny() -> None:
    """Both sides start from the networkx graph, so ours includes the conversion."""
    club = nx.karate_club_graph()
    club.nodes[0]["label"], club.nodes[33]["label"] = y = "ab"
    pairs = {
        "pagerank": nx.pagerank,
        "louvain": nx.community.louvain_communities,
        "lpa": lambda graph: list(nx.community.asyn_lpa_communities(graph)),
        "label_propagation": nx.node_classification.harmonic_function,
    }
    print("| 34 nodes | ours | networkx |\n|---|---|---|")
    for name, theirs in pairs.items():
        arguments = [{0: y[0], 33: y[1]}] if name == "label_propagation" else []
        calls = partial(getattr(sf, name), club, *arguments), partial(theirs, club)
        print(f"| {name} |", *(f"{1e6 * best_time(call, 200):.0f} µs |" for call in calls))


PARTS = {"features": features, "graphs": graphs, "tiny": tiny}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    warnings.simplefilter("ignore", sf.SuffuseWarning)
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()
        print()
