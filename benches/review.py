"""`suffuse review`, as a process of its own, through the requests that its page makes.

python benches/review.py latency   how long the next item takes while the model is refitted
python benches/review.py person    a script labels banking77 by its true classes
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import inputs
import numpy as np
import pandas as pd

import suffuse as sf
from suffuse.labelling import graph_of

CHECKPOINTS = (200, 400, 800)
# The script is far quicker than a person, so it waits for the model after this many actions.
PAUSE_EVERY = 40
# In bulk mode, one group is reviewed after each run of this many single items.
GROUP_EVERY = 10


@contextmanager
def serving(frame: pd.DataFrame, seed: int = 0) -> Iterator[httpx.Client]:
    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(Path(folder, "data.parquet"))
        command = f"-m suffuse review data.parquet -t target -o labels.csv -q --seed {seed}"
        with subprocess.Popen(
            [sys.executable, *command.split()], cwd=folder, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                address, hooks = server.stdout.readline().strip(), [httpx.Response.raise_for_status]
                with httpx.Client(
                    base_url=address, timeout=600, trust_env=False, event_hooks={"response": hooks}
                ) as page:
                    yield page
            finally:
                server.terminate()


def banking77() -> tuple[pd.DataFrame, np.ndarray]:
    frame = pd.read_csv(inputs.DATA / "texts" / "banking77.csv.gz")
    return frame[["text"]], frame["target"].to_numpy()


def fashion() -> tuple[pd.DataFrame, np.ndarray]:
    frame = pd.DataFrame(inputs.fashion_50()).add_prefix("x")
    return frame, np.char.add("class ", inputs.fashion_classes().astype(str))


def answer(page: httpx.Client, truth: np.ndarray) -> float:
    """Label the next item, and return the milliseconds that it took to arrive."""
    start = time.perf_counter()
    row = page.get("api/next").json()["item"]["row"]
    waited = 1000 * (time.perf_counter() - start)
    page.post("api/label", json={"rows": [row], "label": truth[row], "via": "one"})
    return waited


def answer_group(page: httpx.Client, truth: np.ndarray, max_actions: int) -> tuple[int, int]:
    """Untick the wrong items and accept the rest. Return the numbers of actions and of items."""
    group = page.get("api/bulk", params={"n": min(24, max(max_actions - 1, 1))}).json()
    rows = [item["row"] for item in group["items"]]
    wrong = [row for row in rows if truth[row] != group["label"]]
    if not rows:
        return 0, 0
    right = [row for row in rows if row not in wrong]
    body = {"rows": right, "rejected": wrong, "label": group["label"], "via": "bulk"}
    page.post("api/label", json=body)
    return len(wrong) + 1, len(rows)


def wait_for_model(page: httpx.Client) -> dict:
    while (status := page.get("api/status").json())["fitting"]:
        time.sleep(0.2)
    assert status["error"] is None, status["error"]
    return status


def latency() -> None:
    """95th percentiles of 300 requests, each made while a refit is under way."""
    for name, (frame, truth) in {"banking77": banking77(), "Fashion-MNIST": fashion()}.items():
        with serving(frame) as page:
            for _ in range(100):
                answer(page, truth)
            wait_for_model(page)
            answer(page, truth)
            nexts, pings = [], []
            while len(nexts) < 300:
                is_fitting, start = page.get("api/status").json()["fitting"], time.perf_counter()
                page.get("api/ping")
                ping, waited = 1000 * (time.perf_counter() - start), answer(page, truth)
                if is_fitting:
                    pings.append(ping)
                    nexts.append(waited)
        item, ping = np.percentile([nexts, pings], 95, axis=1)
        verdict = "met" if item <= max(3 * ping, 100) else "MISSED"
        print(f"{name}, {len(frame):,} rows: next {item:.1f} ms, ping {ping:.1f} ms: {verdict}")


def simulate(frame: pd.DataFrame, truth: np.ndarray, in_bulk: bool, seed: int) -> Iterator[dict]:
    """Simulate an annotator. Labelling, unticking and accepting a group are one action each."""
    n_actions = n_seen = n_singles = paused = 0
    with serving(frame, seed) as page:
        wait_for_model(page)
        for checkpoint in CHECKPOINTS:
            while n_actions < checkpoint:
                answer(page, truth)
                n_actions, n_seen, n_singles = n_actions + 1, n_seen + 1, n_singles + 1
                if in_bulk and n_singles % GROUP_EVERY == 0 and checkpoint - n_actions > 1:
                    actions, seen = answer_group(page, truth, checkpoint - n_actions)
                    n_actions, n_seen = n_actions + actions, n_seen + seen
                if n_actions - paused >= PAUSE_EVERY:
                    paused = n_actions
                    wait_for_model(page)
            table = pd.read_csv(io.BytesIO(page.get("download/table").content))
            is_right, by_person = table["predicted"] == truth, table["labelled_by"] == "person"
            yield scores(is_right.to_numpy(), by_person.to_numpy(), n_actions, n_seen)


def scores(is_right: np.ndarray, is_given: np.ndarray, n_actions: int, n_seen: int) -> dict:
    return {
        "actions": n_actions,
        "seen": n_seen,
        "labels": is_given.sum(),
        "all rows": 100 * is_right.mean(),
        "other rows": 100 * is_right[~is_given].mean(),
    }


def person(seed: int = 0) -> None:
    """Percent right, against the mean of three draws of as many random labels as actions."""
    frame, truth = banking77()
    for way, in_bulk in (("one at a time", False), ("with groups", True)):
        print(
            way, pd.DataFrame(simulate(frame, truth, in_bulk, seed)).round(1), sep="\n", flush=True
        )
    graph, rng, draws = graph_of(frame), np.random.default_rng(seed), []
    for n in np.repeat(CHECKPOINTS, 3):
        is_given = rng.permutation(len(truth)) < n
        labels = sf.label(graph, np.where(is_given, truth, None)).labels
        draws.append(scores(labels == truth, is_given, n, n))
    print("random", pd.DataFrame(draws).groupby("actions").mean().round(1), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("latency", "person"))
    {"latency": latency, "person": person}[parser.parse_args().part]()
