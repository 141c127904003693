import suffuse as sf
from contracts.registry import Entry

TYPES = [
    "ConvergenceWarning",
    "InputError",
    "InputTypeError",
    "SuffuseError",
    "SuffuseWarning",
    "__version__",
]

ENTRIES = [Entry("Graph", "graph", sf.Graph)]
