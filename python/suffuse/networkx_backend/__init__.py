"""The backend behind `nx.pagerank(G, backend="suffuse")`.

Every `import networkx` runs this file, so it imports nothing. The work is in `interface`, which
networkx loads at the first call.
"""

_OWN_STREAM = "A seed gives another partition than in networkx."
_ASYNCHRONOUS = "Runs ``suffuse.lpa``, which is asynchronous. Self-loops are declined."
FUNCTIONS = {
    "pagerank": "Goes on until the summed error is below ``tol``, if ``max_iter`` allows.",
    "louvain_communities": _OWN_STREAM,
    "louvain_partitions": _OWN_STREAM,
    "leiden_communities": "Maximises modularity.",
    "leiden_partitions": "Maximises modularity.",
    "asyn_lpa_communities": _ASYNCHRONOUS,
    "fast_label_propagation_communities": _ASYNCHRONOUS,
    "label_propagation_communities": _ASYNCHRONOUS,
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
