import numpy as np
from scipy import sparse

import suffuse as sf
from contracts.entries.metrics import of_a_partition
from contracts.registry import Entry

TYPES = ["Embedding", "Clusters", "SpectralPartition"]


def on_nodes(function):
    def call(graph, **options):
        return function(graph, np.arange(graph.shape[0]) % 7, **options)

    return Entry(function.__name__, "graph", call)


def of_unit_flow(graph, **options):
    n_edges = sf.incidence_matrix(graph).shape[1]
    return sf.divergence(graph, np.ones(n_edges), **options)


def embed(graph, **options):
    return sf.spectral_embedding(graph, 4, **options)


def cluster(graph, **options):
    return sf.spectral_clustering(graph, 3, n_init=2, **options)


def find_in_graph(weights, **options):
    return sf.find_clusters(sf.Graph(weights), **options)


def fit(X, **options):
    return sf.SpectralClustering(3, n_init=2, **options).fit_predict(X)


def symmetric_laplacian(graph, **options):
    return sf.laplacian(graph, "symmetric", **options)


ENTRIES = [
    Entry("degrees", "graph", sf.degrees),
    Entry("incidence_matrix", "graph", sf.incidence_matrix),
    Entry("laplacian", "graph", symmetric_laplacian, scale_free=sparse.csr_array.toarray),
    Entry("divergence", "graph", of_unit_flow),
    on_nodes(sf.gradient),
    on_nodes(sf.rayleigh_quotient),
    of_a_partition(sf.metrics.normalized_cut),
    Entry("spectral_embedding", "graph", embed, scale_free=lambda result: result.vectors),
    Entry("spectral_clustering", "graph", cluster, scale_free=lambda result: result.labels),
    Entry("find_clusters", "features", sf.find_clusters),
    Entry("find_clusters", "graph", find_in_graph, scale_free=lambda result: result.labels),
    Entry("SpectralClustering", "features", fit),
]
