"""Estimates and promises hold, or are withheld, when rows are grouped, shifted or broken."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris

import suffuse as sf

pytestmark = pytest.mark.filterwarnings("ignore::suffuse.SuffuseWarning")


def read(data_dir, name, n_rows):
    frame = pd.read_csv(data_dir / f"{name}.csv.gz")
    frame = frame.sample(min(n_rows, len(frame)), random_state=0).reset_index(drop=True)
    return frame, frame.pop("target").to_numpy()


def with_warnings(function, *arguments, **keywords):
    """The result, and its warnings by code."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    return result, {each.message.code: each.message for each in caught}


def first(truth, n):
    return dict(enumerate(truth[:n]))


@pytest.fixture(scope="module")
def visits():
    """Six rows for each of 800 people. The best possible accuracy on new people is 75%."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(800, 8))
    truth = (traits[:, 0] > 0) ^ (rng.random(800) < 0.25)
    ids = np.repeat(np.arange(800), 6)
    frame = pd.DataFrame(traits[ids]).add_prefix("trait")
    return frame.assign(customer_id=ids, amount=rng.normal(size=len(ids))), truth[ids]


@pytest.mark.parametrize("checks", [None, np.arange(1200)])
@pytest.mark.parametrize("n_fitted", [1200, 2400])
def test_declared_groups_give_an_interval_that_holds(visits, n_fitted, checks):
    frame, truth = visits
    result = sf.label(frame[:n_fitted], first(truth, 1200), groups="customer_id", checks=checks)
    new, caught = with_warnings(result.model.predict, frame[2400:])
    low, high = result.accuracy_interval
    assert low < (new.labels == truth[2400:]).mean() < high < 0.9
    assert high - low > 2 * 1.96 * (0.2 / 200) ** 0.5  # As wide as for 200 labels, not 1,200.
    assert not caught
    assert not new.accepted(0.9).any()
    assert result.columns["customer_id"].reason == "groups"


@pytest.mark.parametrize("checks", [None, np.arange(1200)])
@pytest.mark.parametrize("n_fitted", [1200, 2400])
@pytest.mark.parametrize("dropped", [[], ["customer_id"]])
def test_undeclared_groups_get_no_estimate(visits, n_fitted, checks, dropped):
    frame, truth = visits[0].drop(columns=dropped), visits[1]
    result, caught = with_warnings(sf.label, frame[:n_fitted], first(truth, 1200), checks=checks)
    assert result.expected_accuracy is None
    assert any("groups=" in each.remedy for each in caught.values())
    assert not result.model.predict(frame[2400:]).accepted(0.8).any()


def test_a_batch_of_new_groups_loses_the_promise_even_if_no_column_marks_them(visits):
    X = visits[0].filter(like="trait").to_numpy()
    X = X + np.random.default_rng(0).normal(scale=0.1, size=X.shape)
    new, caught = with_warnings(sf.label(X[:1200], visits[1][:1200]).model.predict, X[2400:])
    assert "groups=" in caught["drift"].remedy
    assert not new.accepted(0.9).any()


def test_groups_may_be_an_array_with_gaps_and_serve_every_task(visits):
    frame, truth = visits[0][:1800].drop(columns="customer_id"), visits[1]
    groups = [None if row < 6 else f"person {row // 6}" for row in range(1800)]
    values = sf.label_values(frame, first(1.0 * truth, 1200), groups=groups)
    tags = sf.label_tags(frame, first([["a"] if t else ["b"] for t in truth], 1200), groups=groups)
    # A quarter of the labels is flipped, so R^2 is at most 0.25 and F1 at most 0.75.
    assert values.model.expected_r2 < 0.35
    assert tags.model.expected_f1 < 0.82


def test_rows_of_labelled_groups_raise_the_upper_bound(visits):
    frame, truth = visits[0][:900], visits[1][:900]
    known = np.random.default_rng(0).random(900) < 0.6
    result = sf.label(frame, np.where(known, truth, -1), groups="customer_id")
    assert result.accuracy_interval[1] > 0.98


@pytest.mark.parametrize(
    ("groups", "code"), [("nobody", "unknown_column"), (np.zeros((4800, 2)), "bad_shape")]
)
def test_bad_groups_are_refused(visits, groups, code):
    with pytest.raises(sf.InputError) as raised:
        sf.label(visits[0], first(visits[1], 60), groups=groups)
    assert raised.value.code == code


@pytest.mark.parametrize("kind", ["word", "text", "number", "flag"])
def test_a_note_on_the_labelled_positives_is_left_out(data_dir, kind):
    frame, truth = read(data_dir, "tables/adult", 1500)
    has_note = (truth == truth.max()) & (np.arange(1500) < 400)
    has_note[[700, 900]] = True
    notes = {"word": "seen", "text": [f"rich, see file {row}" for row in range(1500)]}
    note = pd.Series(notes.get(kind, np.arange(1500) % 7 + 1), frame.index).where(has_note)
    noted = frame.assign(note=1 * has_note if kind == "flag" else note)
    result, caught = with_warnings(sf.label, noted, first(truth, 400))
    assert caught["column_left_out"].details["columns"] == ["note"]
    assert result.columns["note"].kind == "left out"
    assert np.array_equal(result.proba, sf.label(frame, first(truth, 400)).proba)
    assert kind == "flag" or result.expected_accuracy < 0.9


def test_columns_of_an_annotation_tool_do_not_hurt_texts(data_dir):
    frame, truth = read(data_dir, "texts/trec", 600)
    known, seconds = np.arange(600) < 100, np.random.default_rng(0).gamma(2, 9, 600)
    times = pd.Series(pd.Timestamp("2024-05-01") + pd.to_timedelta(seconds.cumsum(), "s"))
    export = frame.assign(created_at=times.where(known), lead_time=np.where(known, seconds, np.nan))
    plain = sf.label(frame, first(truth, 100))
    assert np.array_equal(sf.label(export, first(truth, 100)).labels, plain.labels)


def test_the_own_column_of_a_rare_class_is_kept():
    X = np.random.default_rng(0).normal(size=(6000, 3))
    truth = np.arange(6000) % 200 == 0
    frame = pd.DataFrame(X).assign(defect=np.where(truth, "crack", None))
    y = {row: truth[row] for row in [*range(0, 1000, 200), *range(1, 6)]}
    assert sf.label(frame, y).columns["defect"].kind == "categories"


def test_a_broken_column_is_named_and_the_promise_withheld(data_dir):
    frame, truth = read(data_dir, "tables/taxis", 3000)
    model, batch = sf.label(frame[:2000], first(truth, 300)).model, frame[2000:]
    for sound in (batch, batch[:20], batch.assign(passengers=1)):
        result, caught = with_warnings(model.predict, sound)
        assert not caught
        assert result.accepted(0.9).any()
    for broken in (batch.assign(tip=np.nan), batch.assign(tip=0), batch[:20].assign(tip=0)):
        result, caught = with_warnings(model.predict, broken)
        assert caught["drift"].details["columns"] == ["tip"]
        assert not result.accepted(0.8).any()
        assert result.labels[3] == model.predict(broken[3:4]).labels[0]


def test_respelt_categories_are_drift_also_for_a_saved_model(data_dir, tmp_path):
    frame, truth = read(data_dir, "tables/titanic", 891)
    sf.label(frame[:600], first(truth, 300)).model.save(tmp_path / "model")
    batch = frame[600:].assign(sex=frame["sex"].str[0].str.upper())
    assert (
        with_warnings(sf.load_model(tmp_path / "model").predict, batch)[1]["drift"].column == "sex"
    )


@pytest.mark.parametrize("is_sorted", [True, False])
def test_dates_that_move_forward_are_no_drift(is_sorted):
    X, truth = load_iris(return_X_y=True, as_frame=True)
    rng = np.random.default_rng(0)
    minutes = 4 * (np.arange(150) if is_sorted else rng.permutation(150))
    created = pd.Timestamp("2024-01-01 08:00") + pd.to_timedelta(minutes, "min")
    y = {row: truth[row] for row in rng.choice(150, 30, replace=False)}
    later = (X + 0.02).assign(created=created + pd.Timedelta(weeks=1))
    result, caught = with_warnings(sf.label(X.assign(created=created), y).model.predict, later)
    assert not caught
    assert (result.labels == truth).mean() > (sf.label(X, y).labels == truth).mean() - 0.04


def test_later_rows_follow_the_latest_period():
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 100, 400)
    frame = pd.DataFrame({"x": rng.normal(size=400)})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    model = sf.label(frame, first(np.where(days > 70, "new", "old"), 100)).model
    assert set(model.predict(frame[:50].assign(day=pd.Timestamp("2025-01-01"))).labels) == {"new"}


def test_off_topic_texts_get_no_label_even_one_at_a_time(data_dir):
    frame, truth = read(data_dir, "texts/banking77", 3300)
    others = pd.read_csv(data_dir / "texts/clinc-out-of-scope.csv.gz")["text"].tolist()[:300]
    texts = frame["text"].tolist()
    model = sf.label(texts[:3000], first(truth, 400)).model
    assert model.predict(texts[3000:]).reached.mean() > 0.96
    assert model.predict(others).reached.mean() < 0.4
    assert not model.predict(["close all internet tabs"]).reached[0]


def test_embeddings_of_another_topic_get_no_label():
    rng = np.random.default_rng(0)
    truth, centres = np.arange(700) % 3, rng.normal(size=(3, 100))
    X = centres[truth] + rng.normal(size=(700, 100)) / 2
    X[600:] = rng.normal(size=(100, 100))
    model = sf.label(X[:500], first(truth, 60), metric="cosine").model
    assert model.predict(X[500:]).reached.tolist() == [True] * 100 + [False] * 100
    mixed = sf.label(X, first(truth, 100), metric="cosine")
    assert mixed.reached[:600].all()
    assert mixed.reached[600:].mean() < 0.1


@pytest.mark.parametrize("n_rows", [700, 1400])
def test_shifted_rows_do_as_well_as_new_ones(n_rows):
    rng, truth = np.random.default_rng(0), np.arange(n_rows) % 50
    X = rng.normal(size=(50, 300))[truth] + 1.5 * rng.normal(size=(n_rows, 300))
    X[-350:] += 3 * rng.normal(size=300)
    result, caught = with_warnings(sf.label, X, first(truth, 350))
    new = sf.label(X[:-350], first(truth, 350)).model.predict(X[-350:])
    accuracy, of_new = (
        (each[-350:] == truth[-350:]).mean() for each in (result.labels, new.labels)
    )
    assert accuracy >= max(of_new - 0.01, 0.5)
    assert "shifted_rows" in caught
    assert result.expected_accuracy is None


def test_rows_that_skipped_most_questions_do_not_spoil_the_model():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 1550, p=[0.5, 0.3, 0.2])
    scores = (2 + rng.normal(size=(3, 20))[truth] / 2 + rng.normal(size=(1550, 20))).round()
    answers = pd.DataFrame(np.array(["aa", "bb", "cc", "dd", "ee"])[scores.clip(0, 4).astype(int)])
    survey = answers[:1050].copy()
    survey.iloc[700:, 2:] = None
    models = (sf.label(each, first(truth, 700)).model for each in (survey, survey[:700]))
    (result, caught), (plain, _) = (with_warnings(each.predict, answers[1050:]) for each in models)
    assert (result.labels == truth[1050:]).mean() > (plain.labels == truth[1050:]).mean() - 0.05
    assert not caught


@pytest.mark.parametrize("n_other_columns", [0, 3])
def test_values_beyond_the_labelled_range_get_an_interval_that_holds_or_none(n_other_columns):
    rng = np.random.default_rng(0)
    area = np.sort(rng.uniform(10, 200, 600))
    X, price = np.column_stack([area, rng.normal(size=(600, n_other_columns))]), 10.5 * area
    fitted = sf.label_values(X, np.where(area <= 50, price, np.nan))
    model = sf.label_values(X[area <= 50], price[area <= 50]).model
    alone = np.vstack([model.predict(X[[row]]).interval for row in range(130, 600, 10)])
    for interval, truth in [(fitted.interval[130:], price[130:]), (alone, price[130::10])]:
        assert not ((interval[:, 0] > truth) | (interval[:, 1] < truth)).any()
    assert np.isnan(fitted.values[-1])


def test_intervals_stay_in_the_range_of_the_target(data_dir):
    frame, charges = read(data_dir, "tables/insurance", 1338)
    assert np.nanmin(sf.label_values(frame, first(charges, 100)).interval) >= 0
    stars = (frame["age"] / 8 - 2).round().clip(1, 5).to_numpy()
    interval = sf.label_values(frame, first(stars, 100)).interval
    assert (np.nanmin(interval), np.nanmax(interval)) == (1, 5)


def test_intervals_follow_the_local_spread():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(3000, 3))
    truth = 5 * X[:, 0] + rng.normal(size=3000) * (1.1 + X[:, 1])
    low, high = sf.label_values(X, first(truth, 400)).interval[400:].T
    holds, noise = (low <= truth[400:]) & (truth[400:] <= high), X[400:, 1]
    assert holds[noise > 0.5].mean() == pytest.approx(0.9, abs=0.07)
    assert (high - low)[noise > 0.5].mean() > 2 * (high - low)[noise < -0.5].mean()


def test_the_interval_holds_when_a_cluster_of_digits_has_no_label():
    X, truth = load_digits(return_X_y=True)
    result = sf.label(X, {row: truth[row] for row in range(0, 1797, 36)})
    assert result.accuracy_interval[0] < (result.labels == truth).mean()


def test_a_rare_class_that_is_ranked_well_is_not_called_chance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    truth = (X[:, 0] > 1) & (rng.random(2000) < 0.35)
    assert "no_better_than_chance" not in with_warnings(sf.label, X, first(truth, 400))[1]
    shuffled = first(rng.permutation(truth), 400)
    assert "no_better_than_chance" in with_warnings(sf.label, X, shuffled)[1]


def test_labels_of_one_class_are_refused():
    with pytest.raises(sf.InputError, match=r"second class.*find="):
        sf.label(np.arange(100.0), dict.fromkeys(range(30), "cat"))


@pytest.mark.parametrize("default", [0, -1])
def test_a_number_that_is_a_default_in_the_unlabelled_rows_is_left_out(default):
    frame, truth = load_iris(return_X_y=True, as_frame=True)
    is_known = frame.index % 3 == 0
    y, seconds = truth.where(is_known), 5 * truth + 1 + frame.index / 150
    result, found = with_warnings(
        sf.label, frame.assign(seconds=seconds.where(is_known, default)), y
    )
    assert found["column_left_out"].column == "seconds"
    assert (result.labels == sf.label(frame, y).labels).all()


@pytest.mark.parametrize("seed", range(3))
def test_intervals_hold_for_rows_in_groups_that_were_not_declared(seed):
    rng = np.random.default_rng(seed)
    people = rng.normal(size=(400, 7))
    X = np.column_stack([people[:, :6].repeat(5, axis=0), rng.normal(size=2000)])
    truth = (people[:, 0] + people[:, 6]).repeat(5)
    low, high = sf.label_values(X, first(truth, 500), abstain=False).interval.T
    assert ((low <= truth) & (truth <= high))[500:].mean() > 0.85


def test_a_batch_on_another_subject_loses_the_promise_but_one_of_a_single_class_keeps_it(data_dir):
    frame = pd.read_csv(data_dir / "texts" / "stackoverflow.csv.gz").sample(4000, random_state=0)
    fitted, new = frame[:2500].reset_index(), frame[2500:]
    model = sf.label(fitted["text"].tolist(), dict(fitted["target"][:400])).model
    for batch in (new[:30], new[new["target"] == "matlab"]):
        with warnings.catch_warnings(action="error"):
            assert model.predict(batch["text"].tolist()).accepted(0.85).mean() > 0.5
    other = pd.read_csv(data_dir / "texts" / "banking77.csv.gz")["text"].sample(100, random_state=0)
    with pytest.warns(sf.SuffuseWarning, match="no estimate or promise"):
        found = model.predict(other.tolist())
    assert not found.accepted(0.85).any()


def test_with_a_dozen_labels_unrelated_columns_do_not_push_out_the_text(data_dir):
    frame = pd.read_csv(data_dir / "texts" / "stackoverflow.csv.gz")
    frame = frame[frame["target"].isin(frame["target"].unique()[:5])].sample(800, random_state=0)
    truth, rng = frame["target"].to_numpy(), np.random.default_rng(0)
    text = frame[["text"]].reset_index(drop=True)
    table = text.assign(agent=rng.choice(list("abcdef"), 800), amount=rng.lognormal(size=800))
    draws = [{row: truth[row] for row in rng.choice(800, 12, replace=False)} for _ in range(5)]
    alone, beside = (
        np.median([(sf.label(data, y).labels == truth).mean() for y in draws])
        for data in (text, table)
    )
    assert beside > alone - 0.06
