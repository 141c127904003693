"""Whether estimates and promises hold on awkward data: python benches/promises.py [PART...]"""

import warnings
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
import texts
from sklearn.datasets import load_digits

import suffuse as sf
from suffuse.labelling import graph_of

SHARE_TABLES = ("adult", "spambase", "segment", "phoneme", "kr-vs-kp", "pendigits")
N_DRAWS = 20
PRECISION = 0.9


def read(name: str, max_rows: int = 3000) -> tuple[pd.DataFrame, np.ndarray]:
    frame, target = tables.read(tables.FOLDER / f"{name}.csv.gz", max_rows)
    return frame, target.to_numpy()


def judge(result: Any, truth: np.ndarray, has_interval: bool = True) -> dict[str, float]:
    """Whether the interval and `accepted` each hold or are withheld."""
    is_new = ~np.isin(np.arange(len(truth)), result.labelled)
    right, taken = result.labels == truth, result.accepted(PRECISION)
    low, high = (has_interval and result.model.accuracy_interval) or (0, 1)
    return {
        "Interval": low <= right[is_new].mean() <= high,
        "Accepted": right[taken].sum() >= PRECISION * taken.sum(),
        "Withheld": (low, high) == (0, 1) and not taken.any(),
    }


def predict(model: Any, batch: pd.DataFrame) -> tuple[Any, bool]:
    """The result, and whether it came with a warning of drift."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = model.predict(batch)
    return result, any(getattr(each.message, "code", "") == "drift" for each in caught)


def awkward() -> pd.DataFrame:
    """Grouped rows, a label-only column and broken batches: the share of draws that are honest."""
    (people, income), (trips, payment), rows = read("adult", 20_000), read("taxis", 20_000), []
    for seed in range(N_DRAWS):
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(people))
        ids = np.repeat(chosen[:1700], 6)
        visits = people.iloc[ids].assign(customer_id=ids, amount=rng.gamma(2, 30, len(ids)))
        for name, options in [("Groups", {}), ("Groups declared", {"groups": "customer_id"})]:
            model = sf.label(visits[:1200], income[ids[:1200]], **options).model
            result, drifted = predict(model, visits[1200:])
            rows.append({"Case": name, **judge(result, income[ids[1200:]], not drifted)})

        truth, known = income[chosen[:3000]], np.arange(3000) < 400
        note = np.where(known & (truth == truth.max()), "checked", None)
        frame = people.iloc[chosen[:3000]].assign(note=note)
        result = sf.label(frame, np.where(known, truth, None))
        rows.append({"Case": "Label-only column", **judge(result, truth)})

        fitted, new = np.split(rng.permutation(len(trips))[:3000], [2000])
        y = np.where(known[:2000], payment[fitted], None)
        model = sf.label(trips.iloc[fitted], y).model
        for name, tip in [("Empty column", np.nan), ("Zeroed column", 0.0)]:
            result, drifted = predict(model, trips.iloc[new].assign(tip=tip))
            rows.append({"Case": name, **judge(result, payment[new], not drifted)})
    return pd.DataFrame(rows).groupby("Case", as_index=False, sort=False).mean()


def sound() -> pd.DataFrame:
    """The share of sound batches, of 10 to 1,000 rows, that get a warning of drift."""
    rows = []
    for name in map(tables.name_of, tables.paths_with_classes()):
        (frame, truth), drifted = read(name, 4000), []
        for seed in range(2):
            rng = np.random.default_rng(seed)
            fitted, new = np.array_split(rng.permutation(len(frame)), 2)
            y = dict(zip(frame.index[fitted[:200]], truth[fitted[:200]], strict=True))
            model = sf.label(frame.iloc[fitted], y).model
            batches = (rng.permutation(new)[:size] for size in (10, 30, 100, 300, 1000))
            drifted += [predict(model, frame.iloc[batch])[1] for batch in batches]
        rows.append({"Data": name, "Warned": np.mean(drifted)})
    return pd.DataFrame(rows)


def topic() -> pd.DataFrame:
    """A model of 5,000 banking77 texts with 400 labels, on new texts and on off-topic ones."""
    frame, target = tables.read(inputs.DATA / "texts" / "banking77.csv.gz", 6000)
    others = pd.read_csv(inputs.DATA / "texts" / "clinc-out-of-scope.csv.gz")["text"].tolist()
    own, rows = frame["text"].tolist(), []
    for name, embed in [("Words", None), ("MiniLM", texts.MODEL)]:
        model = sf.label(own[:5000], dict(target[:400]), embed=embed).model
        (new, drifted), off = predict(model, own[5000:]), model.predict(others)
        rows.append(
            {
                "Features": name,
                "Off topic, no label": 1 - off.reached.mean(),
                "Off topic, at 0.8": (off.reached & (off.confidence >= 0.8)).mean(),
                "On topic, labelled": new.reached.mean(),
                "Warned": float(drifted),
            }
        )
    return pd.DataFrame(rows)


def shares() -> pd.DataFrame:
    """With 200 labels: coverage of the class shares' intervals, and their width over Wald's."""
    rows = []
    for name in SHARE_TABLES:
        frame, target = read(name)
        graph, truth = graph_of(frame), np.unique(target, return_inverse=True)[1]
        actual = np.bincount(truth) / len(truth)
        for known in tables.masks(len(truth), 200, N_DRAWS):
            result = sf.label(graph, np.where(known, truth, -1))
            low, high = result.per_class.share_interval.T
            own = np.bincount(truth[known]) / 200
            figures = {
                "Holds": np.mean((low <= actual) & (actual <= high)),
                "Width": np.mean((high - low) / (3.92 * np.sqrt(own * (1 - own) / 200))),
            }
            is_given = result.expected_accuracy is not None
            rows.append({"Data": name, "Given": is_given, **(figures if is_given else {})})
    return pd.DataFrame(rows).groupby("Data", as_index=False).mean()


def chance() -> pd.DataFrame:
    """Over many draws: the interval on digits with 50 labels, and new rows of coil."""
    X, truth = load_digits(return_X_y=True)
    graph, masks = graph_of(X), tables.masks(len(X), 50, 5 * N_DRAWS)
    holds = [judge(sf.label(graph, np.where(m, truth, -1)), truth)["Interval"] for m in masks]
    coil, gaps = np.load(inputs.DATA / "points" / "ssl-book" / "coil.npz"), []
    for seed in range(N_DRAWS):
        order = np.random.default_rng(seed).permutation(1500)
        X, truth = coil["X"][order], coil["y"][order]
        result = sf.label(X[:1000], dict(enumerate(truth[:100])))
        new = result.model.predict(X[1000:]).labels == truth[1000:]
        gaps.append((result.labels == truth[:1000])[100:].mean() - new.mean())
    figures = {"Digits hold": np.mean(holds), "Coil gap": np.mean(gaps), "Its SD": np.std(gaps)}
    return pd.DataFrame([{"Data": "all", **figures}])


if __name__ == "__main__":
    tables.run_parts(__doc__, [awkward, sound, topic, shares, chance])
