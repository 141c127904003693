"""`suffuse review`, through the requests that its page makes.

python benches/review.py latency   how long searches and the next item take during a refit
python benches/review.py person    a script labels banking77 by its true classes
python benches/review.py bulk      what right bulk labels add to 91 single ones, and what Fix lists
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import inputs
import numpy as np
import pandas as pd
import pyarrow as pa
from starlette.testclient import TestClient

import suffuse as sf
from suffuse import review
from suffuse.encoding import Encoder
from suffuse.labelling import encode
from suffuse.targets import LabelOptions, Labels, RowKeys

N_ACTIONS = 300
# The model is refitted after this many actions. For a person that happens more often.
REFIT_EVERY = 20
NUMBER_KEYS = 9
N_REQUESTS = 100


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


class Person:
    """Knows the class of each item that the page shows, and counts key presses and clicks.

    A class on a number key takes one action. Any other takes two: one opens the list of classes,
    and one chooses. The letters of a new name are not counted.
    """

    def __init__(self, session: review.Session, truth: np.ndarray) -> None:
        self.session, self.truth = session, truth
        self.page = TestClient(review.make_app(session, "t", 80), "http://127.0.0.1/t/api/")
        self.n_actions = self.n_answers = self._fitted_at = 0
        self.refit()

    def get(self, path: str, **query: object) -> dict:
        return self.page.get(path, params=query).raise_for_status().json()

    def refit(self) -> None:
        self._fitted_at = self.n_actions
        self.session.learner.refit(self.session.progress, self.session.curve.add)

    def accuracy(self) -> float:
        """The percentage of all rows that the downloaded table would have right."""
        self.refit()
        return 100 * float(np.mean(self.session.learner.snapshot.result.labels == self.truth))

    def accuracy_with_names(self) -> float:
        """The same, if `label` is afterwards also given the names of the classes."""
        learner, labels = self.session.learner, self.session.progress().labels
        result = sf.label(learner.graph, labels, classes=labels.class_names, **learner.running)
        return 100 * float(np.mean(result.labels == self.truth))

    def label_one(self) -> None:
        asked = self.get("next")
        row = asked["item"]["row"]
        self._save([row], self.truth[row], "one", self._cost(self.truth[row], asked["guesses"]))

    def name_topic(self) -> bool:
        """Name the first topic by the commonest class of its ticked items, and untick none."""
        while not (overview := self.get("topics"))["ready"]:
            time.sleep(0.2)
        if (first := overview["topics"][0])["label"] is not None:
            return False
        topic = self.get("topic", id=first["id"])
        rows = [each["item"]["row"] for each in topic["typical"]]
        name = self._commonest(rows)
        self._save(rows, name, "list", self._cost(name, topic["guesses"]))
        return True

    def label_group(self) -> None:
        """Correct the class of the group, untick the items of other classes, and accept."""
        if not (group := self.get("bulk"))["items"]:
            self.refit()
            group = self.get("bulk")
        rows = [item["row"] for item in group["items"]]
        name = self._commonest(rows)
        right, wrong = (
            [r for r in rows if (self.truth[r] == name) == is_] for is_ in (True, False)
        )
        on_keys = [guess["label"] for guess in group["guesses"][:5]]
        changing = 0 if name == group["label"] else 1 if name in on_keys else 2
        self._save(right, name, "bulk", changing + len(wrong) + 1, rejected=wrong)

    def _commonest(self, rows: list[int]) -> str:
        return Counter(self.truth[rows]).most_common(1)[0][0]

    def _cost(self, name: str, guesses: list[dict]) -> int:
        most_used = [each for each, _ in Counter(self.session.labels().values()).most_common()]
        on_keys = list(dict.fromkeys([*(guess["label"] for guess in guesses), *most_used]))
        return 1 if name in on_keys[:NUMBER_KEYS] else 2

    def _save(self, rows: list[int], name: str, via: str, cost: int, **more: object) -> None:
        body = {"rows": rows, "label": name, "via": via, **more}
        self.page.post("label", json=body).raise_for_status()
        self.n_actions, self.n_answers = self.n_actions + cost, self.n_answers + 1
        if self.n_actions - self._fitted_at >= REFIT_EVERY:
            self.refit()


@contextmanager
def sitting(seed: int) -> Iterator[Person]:
    """A person before the page of banking77, which is in this process and has no labels."""
    warnings.simplefilter("ignore", sf.SuffuseWarning)
    frame, truth = banking77()
    table, encoded = pa.table(frame), encode(frame, "data", Encoder("auto"))
    learner = review.Learner(encoded, {"seed": seed, "n_jobs": 1, "neighbors": "auto"})
    keys, items = (
        RowKeys.of_table("data", table, len(table)),
        review.Items("data", table, encoded, False),
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        review.LabelFile(f"{folder}/labels.csv", "target", keys) as file,
    ):
        yield Person(review.Session(items, Labels.empty(), LabelOptions(), file, learner), truth)


def report(way: str, person: Person) -> None:
    n_labels = len(person.session.labels())
    print(
        f"{way}: {person.n_actions} actions, {n_labels} labels, {person.accuracy():.1f}% right, "
        f"{person.accuracy_with_names():.1f}% with the names",
        flush=True,
    )


def with_topics(seed: int) -> None:
    with sitting(seed) as person:
        while person.n_actions < N_ACTIONS - 1 and person.name_topic():
            pass
        print(f"named {person.n_answers} topics in {person.n_actions} actions")
        while person.n_actions < N_ACTIONS - 4:
            person.label_group()
        report("topics, then groups", person)


def one_at_a_time(seed: int) -> None:
    with sitting(seed) as person:
        while person.n_actions < N_ACTIONS:
            person.label_one()
        report("one at a time", person)
        while person.n_answers < N_ACTIONS:
            person.label_one()
        report("as many single labels as actions", person)


def bulk(seed: int) -> None:
    with sitting(seed) as person:
        while person.n_answers < 91:
            person.label_one()
        report("single labels", person)
        while len(person.session.labels()) < 91 + 256:
            person.label_group()
        report("with bulk labels", person)
        person.session.start()
        while not (suspects := person.get("suspects"))["ready"]:
            time.sleep(0.2)
        print(f"Fix lists {len(suspects['items'])} of these labels, which are all right")


def latency(seed: int) -> None:
    """95th percentiles on 100,000 texts, of requests that are made while a refit is under way."""
    texts, codes = inputs.documents(100_000, 2, 2)
    truth, rng = np.char.add("class ", codes.astype(str)), np.random.default_rng(seed)
    given = np.where(np.arange(len(texts)) < 200, truth, None)
    times = defaultdict(list)
    with serving(pd.DataFrame({"text": texts, "target": given}), seed) as page:
        page.get("api/browse", params={"words": "first"})
        page.get("api/find", params={"class": truth[0]})
        while not page.get("api/status").json()["has_model"]:
            time.sleep(0.2)
        while len(times["next item"]) < N_REQUESTS:
            row = page.get("api/next").json()["item"]["row"]
            page.post("api/label", json={"rows": [row], "label": truth[row], "via": "one"})
            other = int(rng.integers(len(texts)))
            words = " ".join(rng.choice(texts[other].split(), rng.integers(1, 4)))
            requests = {
                "nothing": ("ping", {}),
                "next item": ("next", {}),
                "words": ("browse", {"words": words}),
                "similar": ("browse", {"like": other}),
                "class and confidence": ("browse", {"class": truth[other], "order": "unsure"}),
                "next item of Find": ("find", {"class": truth[0]}),
            }
            for name, (path, query) in requests.items():
                is_fitting, start = page.get("api/status").json()["fitting"], time.perf_counter()
                page.get(f"api/{path}", params=query)
                times[name] += [1000 * (time.perf_counter() - start)] * is_fitting
    for name, own in times.items():
        print(f"{name}: median {np.median(own):.0f} ms, 95% {np.percentile(own, 95):.0f} ms")
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    parts = {"latency": [latency], "person": [with_topics, one_at_a_time], "bulk": [bulk]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for part in parts[args.part]:
        part(args.seed)
