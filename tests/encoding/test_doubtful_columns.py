"""Columns whose kind does not show at once: tick boxes, codes, cycles and lists as text."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import suffuse as sf
from suffuse.cli import main
from suffuse.encoding import Encoder

N = 2000


def noise(rng):
    return pd.DataFrame({"amount": rng.lognormal(3, 1, N), "age": rng.integers(18, 80, N)})


def labelled(frame, truth, n=300):
    result = sf.label(frame, dict(enumerate(truth[:n])))
    return result, np.mean(result.labels[n:] == truth[n:])


@pytest.mark.parametrize("tick", [1, 1.0, "1", "x", True, "Yes, by mail"])
@pytest.mark.parametrize("alone", [False, True])
def test_tick_boxes_are_used(tick, alone):
    rng = np.random.default_rng(0)
    ticks = rng.random((N, 3)) < 0.4
    frame = pd.DataFrame(np.where(ticks, np.array(tick, object), None), columns=list("abc"))
    frame = frame if alone else frame.join(noise(rng))
    assert labelled(frame, np.where(ticks[:, 0], "yes", "no"), 100)[1] > 0.98


def test_none_is_a_category_but_no_number():
    cells = {"pain": ["None", "Mild", "Severe", ""] * 3, "dose": ["None", "1.5", "2", "4"] * 3}
    columns = Encoder().fit(pd.DataFrame(cells)).columns
    assert str(columns["pain"]) == "categories (3 features, 3 empty cells)"
    assert str(columns["dose"]) == "numbers (3 empty cells)"


@pytest.mark.parametrize("codes", [np.arange(60), np.arange(60) ** 2 * 23 + 10_115])
def test_numbers_are_codes_if_the_labels_show_it(codes):
    rng = np.random.default_rng(0)
    place = rng.integers(60, size=N)
    truth = rng.choice(["a", "b", "c"], 60)[place]
    result, accuracy = labelled(noise(rng).assign(area=codes[place]), truth)
    assert result.columns["area"].kind == "categories"
    assert result.columns["age"].kind == "numbers"
    assert accuracy > 0.97


def test_amounts_that_repeat_stay_amounts():
    rng = np.random.default_rng(0)
    frame = noise(rng)
    assert sf.label(frame, dict(enumerate(frame["age"][:300] // 20))).columns["age"].n_features == 1
    assert sf.label_values(frame, dict(frame["age"][:300] ** 2)).columns["age"].n_features == 1


def test_the_rows_of_a_group_do_not_make_its_numbers_codes():
    rng, people = np.random.default_rng(0), np.arange(900) // 6
    frame = noise(rng).iloc[people].assign(spent=rng.random(900))
    result = sf.label(frame, rng.integers(2, size=150)[people], groups=people)
    assert {use.kind for use in result.columns.values()} == {"numbers"}


def times(rng, days, start="2024-01-01"):
    return pd.Timestamp(start) + pd.to_timedelta(rng.integers(86_400 * days, size=N), "s")


@pytest.mark.parametrize(
    ("days", "rule"),
    [
        (365, lambda when: (when.hour >= 9) & (when.hour < 17)),
        (365, lambda when: when.day_of_week >= 5),
        (3650, lambda when: when.month.isin([6, 7, 8])),
    ],
)
def test_the_cycle_that_decides_is_found(days, rule, tmp_path):
    rng = np.random.default_rng(0)
    when, later = times(rng, days), times(rng, days // 2, "2040-01-01")
    frame = noise(rng).assign(when=when.astype(str))
    result, accuracy = labelled(frame, np.where(rule(when), "in", "out"), 200)
    assert (result.columns["when"].n_features, accuracy > 0.92) == (3, True)
    result.model.save(tmp_path / "model")
    new = sf.load_model(tmp_path / "model").predict(noise(rng).assign(when=later))
    assert np.mean((new.labels == "in") == rule(later)) > 0.9


def test_the_hour_still_counts_if_the_labels_are_of_an_earlier_period():
    rng = np.random.default_rng(0)
    when = times(rng, 365).sort_values()
    result, accuracy = labelled(noise(rng).assign(when=when), np.where(when.hour < 8, "a", "b"))
    assert (result.columns["when"].n_features, accuracy > 0.92) == (2, True)


def test_a_cycle_that_does_not_matter_is_seldom_added():
    rng, encoder = np.random.default_rng(0), Encoder()
    rows = encoder.fit_transform(noise(rng).assign(when=times(rng, 1000))).values
    draws = (np.eye(2)[rng.integers(2, size=300)] for _ in range(200))
    assert sum(bool(encoder.choose_variants(rows[:300], rows, each)) for each in draws) <= 6


VECTORS = np.random.default_rng(0).normal(size=(30, 12)) * np.logspace(-5, 2, 12)
WRITERS = [
    lambda row: json.dumps(row.tolist()),
    lambda row: str(list(row)),
    lambda row: str(tuple(row.tolist())),
    lambda row: repr(row.astype(np.float32)),
    lambda row: "{" + ",".join(map(str, row)) + "}",
    str,
]


@pytest.mark.parametrize("write", WRITERS)
def test_lists_that_were_saved_as_text_are_vectors(write):
    frame = pd.DataFrame({"vector": [*map(write, VECTORS), ""]})
    encoder = Encoder("none")
    rows = encoder.fit_transform(frame)
    assert_allclose(rows.values[:-1], VECTORS, rtol=1e-5)
    assert rows.blank.tolist() == [False] * 30 + [True]
    typed = pd.DataFrame({"vector": VECTORS.tolist()})
    assert_allclose(encoder.transform(typed).values, VECTORS)


def test_intervals_are_categories():
    bands = pd.cut(np.arange(30), 3).astype(str)
    assert Encoder().fit(pd.DataFrame({"band": bands})).columns["band"].kind == "categories"


def test_lists_that_numpy_shortened_are_refused():
    frame = pd.DataFrame({"vector": [str(np.arange(1536) / (i + 2)) for i in range(5)]})
    with pytest.raises(ValueError, match="shortened"):
        Encoder().fit(frame)


def test_the_command_uses_codes_and_lists(tmp_path):
    rng = np.random.default_rng(0)
    place, side = rng.integers(40, size=N), rng.integers(2, size=N)
    truth = np.char.add(rng.choice(["a", "b"], 40)[place], side.astype(str))
    vectors = (rng.normal(size=(N, 4)) + 6 * side[:, None]).tolist()
    given = np.where(np.arange(N) < 400, truth, "")
    frame = pd.DataFrame({"zip": 10_000 + 37 * place, "vector": vectors, "kind": given})
    frame.to_csv(source := tmp_path / "in.csv", index=False)
    assert main(["label", str(source), "-t", "kind", "-q", "-o", str(tmp_path / "out.csv")]) == 0
    assert np.mean(pd.read_csv(tmp_path / "out.csv")["predicted"] == truth) > 0.95


@pytest.mark.parametrize(
    "write",
    [
        lambda hours: str(timedelta(hours=hours)),
        lambda hours: str(pd.Timedelta(hours=hours)),
        lambda hours: f"{int(hours)}:30:00",
    ],
)
def test_durations_that_were_saved_as_text_are_seconds(write):
    hours = np.arange(0.5, 60)
    rows = Encoder("none").fit_transform(pd.DataFrame({"took": map(write, hours)}))
    assert_allclose(rows.values[:, 0], 3600 * hours)
