"""The request behind each view of the page, once the model and the topics are ready."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from review import serving

from interfaces import Case
from interfaces.data import Rows

REQUESTS = {
    "Label": "next",
    "evidence": "evidence?row=1",
    "Bulk": "bulk",
    "Topics": "topics",
    "Search by words": "browse?words=the",
    "Search by similarity": "browse?like=1",
    "Search by class": "browse?class=c0&order=unsure",
    "Find": "find?class=c0",
    "Fix": "suspects",
    "History": "history",
    "Classes and status": "status",
}


def of_rows(rows: Rows) -> Iterator[Case]:
    target = np.where(rows.y < 0, None, np.char.add("c", rows.y.astype(str)))
    with serving(rows.frame.assign(target=target)) as page:
        for path, key in [("status", "has_model"), ("topics", "ready"), ("suspects", "ready")]:
            while not (reply := page.get(f"api/{path}").json())[key]:
                assert reply.get("error") is None, reply["error"]
                time.sleep(0.1)
        for name, path in REQUESTS.items():
            yield Case(f"page: {name}", partial(page.get, f"api/{path}"))
