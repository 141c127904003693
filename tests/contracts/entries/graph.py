import suffuse as sf
from contracts.registry import Entry

TYPES = ["ConvergenceWarning", "SuffuseWarning", "__version__"]

ENTRIES = [Entry("Graph", "graph", sf.Graph)]
