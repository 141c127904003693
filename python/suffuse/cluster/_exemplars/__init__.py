"""Affinity propagation: plain, with constraints, on the manifold distance, and sparse."""

from suffuse.cluster._exemplars.constraints import read_constraints
from suffuse.cluster._exemplars.fit import Exemplars, find_exemplars
from suffuse.cluster._exemplars.options import Options
from suffuse.cluster._exemplars.spaces import make_space

__all__ = ["Exemplars", "Options", "find_exemplars", "make_space", "read_constraints"]
