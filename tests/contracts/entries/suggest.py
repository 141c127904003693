from functools import partial

import suffuse as sf
from contracts.registry import Entry, few_labels, many_rows

ENTRIES = [
    Entry(
        "suggest",
        "graph",
        lambda graph, **options: sf.suggest(sf.Graph(graph), few_labels(graph), 8, **options),
        scale_free=lambda rows: rows,
    ),
    Entry(
        "suggest",
        "features",
        lambda X, **options: sf.suggest(X, None, 8, **options),
        slow=lambda: partial(sf.suggest, many_rows(), None, 100),
    ),
]

# These take no graph or features. tests/labelling/test_find.py checks what they promise.
TYPES = ["search_progress", "SearchProgress"]
