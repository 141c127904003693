"""Let labels and values flow from the nodes that have them to the rest."""

from suffuse.propagate._audit import LabelErrors, find_label_errors
from suffuse.propagate._blend.explain import Explanation
from suffuse.propagate._blended import BlendedLabelling
from suffuse.propagate._energy import energy
from suffuse.propagate._label import label
from suffuse.propagate._labelling import Labelling
from suffuse.propagate._methods import label_propagation, label_spreading, poisson_learning
from suffuse.propagate._suggest import suggest
from suffuse.propagate._values import Values, propagate_values

__all__ = [
    "BlendedLabelling",
    "Explanation",
    "LabelErrors",
    "Labelling",
    "Values",
    "energy",
    "find_label_errors",
    "label",
    "label_propagation",
    "label_spreading",
    "poisson_learning",
    "propagate_values",
    "suggest",
]
