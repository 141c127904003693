"""scikit-learn estimators, which are thin adapters over the library's functions."""

from suffuse.estimators._affinity_propagation import AffinityPropagation
from suffuse.estimators._automatic import GraphClassifier, GraphRegressor
from suffuse.estimators._label_propagation import LabelPropagation, LabelSpreading
from suffuse.estimators._mahr import MAHR
from suffuse.estimators._neighbors_transformer import KNeighborsTransformer
from suffuse.estimators._nmf import NMF
from suffuse.estimators._spectral_clustering import SpectralClustering

__all__ = [
    "MAHR",
    "NMF",
    "AffinityPropagation",
    "GraphClassifier",
    "GraphRegressor",
    "KNeighborsTransformer",
    "LabelPropagation",
    "LabelSpreading",
    "SpectralClustering",
]
