"""The backend behind `nx.pagerank(G, backend="suffuse")`.

Every `import networkx` runs this file, so it imports nothing. The work is in `interface`, which
networkx loads at the first call.
"""

_SEED_NOTE = "The same seed gives a different partition than in networkx."
_LEIDEN_NOTE = "Takes ``metric`` and ``theta``. Before networkx 3.7, the default is modularity."
_LPA_NOTE = "Runs ``suffuse.lpa``, which is asynchronous. Self-loops are declined."
FUNCTIONS = {
    "pagerank": "Iterates until the summed error is below ``tol``, if ``max_iter`` allows.",
    "louvain_communities": _SEED_NOTE,
    "louvain_partitions": _SEED_NOTE,
    "leiden_communities": _LEIDEN_NOTE,
    "leiden_partitions": _LEIDEN_NOTE,
    "asyn_lpa_communities": _LPA_NOTE,
    "fast_label_propagation_communities": _LPA_NOTE,
    "label_propagation_communities": _LPA_NOTE,
    "modularity": "Is 0 for a graph without edges.",
}


def describe() -> dict[str, object]:
    """What networkx adds to the docstrings of its functions."""
    return {
        "backend_name": "suffuse",
        "project": "suffuse",
        "package": "suffuse",
        "short_summary": "PageRank and communities in parallel Rust.",
        "functions": {name: {"additional_docs": note} for name, note in FUNCTIONS.items()},
    }
