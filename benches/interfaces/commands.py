"""The commands, against a script that does the same, each in a process of its own."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from interfaces import Case
from interfaces.data import Rows

READ = """
import joblib, numpy as np, pandas as pd
frame = pd.read_csv("data.csv")
y = frame.pop("target")
known = y.notna().to_numpy()
"""
ENCODE = {
    "table": """
from sklearn.ensemble import RandomForestClassifier
X, model = pd.get_dummies(frame).to_numpy(float), RandomForestClassifier(n_jobs=-1)
""",
    "texts": """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
X = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(frame["item"])
model = LogisticRegression(max_iter=300)
""",
    "images": """
from PIL import Image
from sklearn.linear_model import LogisticRegression
X = np.array([np.ravel(Image.open(path)) for path in frame["item"]]) / 255
model = LogisticRegression(max_iter=300)
""",
}
VALIDATE = """
from sklearn.model_selection import cross_val_predict
held_out = cross_val_predict(model, X[known], y[known], method="predict_proba")
"""
WRITE = "\nframe.assign(answer=answer).to_csv('out.csv')"
FIT = "joblib.dump(model.fit(X[known], y[known]), 'peer'); answer = model.predict(X)"
SCRIPTS = {
    "label data.csv -t target --save-model model": VALIDATE + FIT + WRITE,
    "predict model data.csv": "answer = joblib.load('peer').predict(X)" + WRITE,
    "suggest data.csv -t target": "np.sort(model.fit(X[known], y[known]).predict_proba(X))",
    "audit data.csv -t target": VALIDATE,
    "cluster data.csv --exclude target": (
        "from sklearn.cluster import KMeans\nanswer = KMeans(10, n_init=10).fit_predict(X)" + WRITE
    ),
}
GRAPH = """
import igraph, pandas as pd
graph = igraph.Graph.DataFrame(pd.read_csv("edges.csv"), directed=False)
pd.Series(graph.{}).to_csv("out.csv")
"""


def of_rows(kind: str, rows: Rows, folder: Path) -> Iterator[Case]:
    target = np.where(rows.y < 0, "", np.char.add("class ", rows.y.astype(str)))
    rows.frame.assign(target=target).to_csv(folder / "data.csv", index=False)
    for command, script in SCRIPTS.items():
        yield _case(command, "scikit-learn", READ + ENCODE[kind] + script, folder)


def of_graph(matrix: sparse.csr_array, folder: Path) -> Iterator[Case]:
    ends = np.column_stack(sparse.triu(matrix).coords)
    pd.DataFrame(ends, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
    yield _case("rank edges.csv", "igraph", GRAPH.format("pagerank()"), folder)
    leiden = GRAPH.format("community_leiden('modularity').membership")
    yield _case("communities edges.csv", "igraph", leiden, folder)


def _case(command: str, peer_name: str, script: str, folder: Path) -> Case:
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    ours = partial(run, [sys.executable, "-m", "suffuse", *command.split(), "-o", "out.csv"])
    peer = partial(run, [sys.executable, "-c", script])
    return Case(f"suffuse {command.split()[0]}", ours, f"a script with {peer_name}", peer)
