"""Labels from class names, votes and a function that is asked on a budget."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import suffuse as sf
from sample_files import TOPICS, messages
from suffuse.labelling import graph_of
from suffuse.targets import as_labels

TEXTS, TRUTH = messages(300)
DESCRIPTIONS = {topic: " ".join(words.split()[:2]) for topic, words in TOPICS.items()}
CODES = np.random.default_rng(0).integers(3, size=900)
X = 2.6 * np.eye(3)[CODES] + np.random.default_rng(1).normal(size=(900, 3))


def noisy(accuracy, coverage=1.0, seed=0, truth=CODES):
    rng = np.random.default_rng(seed + 10)
    wrong = (truth + rng.integers(1, 3, len(truth))) % 3
    votes = np.where(rng.random(len(truth)) < accuracy, truth, wrong)
    return np.where(rng.random(len(truth)) < coverage, votes, np.nan)


VOTES = pd.DataFrame(
    {"good": noisy(0.85, 0.6), "fair": noisy(0.65, 0.8, 1), "poor": noisy(0.5, 0.5, 2)}
)


def accuracy(result, truth=CODES):
    return (result.labels == np.asarray(truth)).mean()


@pytest.fixture(scope="module")
def graph():
    return graph_of(X)


def test_descriptions_alone_label_texts_and_give_a_model(tmp_path):
    result = sf.label(TEXTS, classes=DESCRIPTIONS)
    assert accuracy(result, TRUTH) > 0.95
    assert (result.expected_accuracy, result.sources, len(result.labelled)) == (None, {}, 0)
    assert np.isnan(result.expected_recall).all()
    with pytest.warns(sf.SuffuseWarning, match='purpose="check"'):
        assert not result.accepted(0.8).any()
    assert {TRUTH[row] for row in result.explain(4).rows} == {TRUTH[4]}
    result.model.save(tmp_path / "model")
    new, truth = messages(60, seed=1)
    assert accuracy(sf.load_model(tmp_path / "model").predict(new), truth) > 0.9


def test_a_named_class_without_an_example_is_still_a_class(tmp_path):
    y = {row: TRUTH[row] for row in range(12) if TRUTH[row] != "login"}
    result = sf.label(pd.DataFrame({"body": TEXTS, "n": X[:300, 0]}), y, classes=DESCRIPTIONS)
    assert accuracy(result, TRUTH) > 0.9
    assert sf.label(X, dict(enumerate(CODES[:30])), classes=range(4)).classes.tolist() == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("shares", [(1, 0.05, 0.05), (1, 0.3, 0.05), (1, 0.1, 0)])
def test_class_names_do_not_assume_that_the_classes_are_equally_common(shares):
    texts, truth = map(np.array, messages(1500))
    chances = pd.Series(truth).map(dict(zip(TOPICS, shares, strict=True)))
    kept = np.random.default_rng(0).random(1500) < chances
    assert accuracy(sf.label(texts[kept].tolist(), classes=DESCRIPTIONS), truth[kept]) > 0.8


def test_trusted_labels_overrule_misleading_names():
    swapped = dict(zip(DESCRIPTIONS, np.roll(list(DESCRIPTIONS.values()), 1), strict=True))
    assert accuracy(sf.label(TEXTS, dict(enumerate(TRUTH[:60])), classes=swapped), TRUTH) > 0.9


def test_a_few_trusted_labels_improve_on_both_the_names_and_themselves():
    rng = np.random.default_rng(0)
    truth = rng.integers(30, size=1500)
    # Each class has 12 words of its own. Every third name is a word of another class.
    words = np.where(rng.random((1500, 6)) < 0.4, truth[:, None], rng.integers(30, size=(1500, 6)))
    texts = [" ".join(f"w{c}x{rng.integers(12)}" for c in row) for row in words]
    classes = {c: f"w{(c + 3 * (c % 3 == 0)) % 30}x0" for c in range(30)}
    y = dict(enumerate(truth[:120]))
    alone = [sf.label(texts, y), sf.label(texts, classes=classes)]
    both = sf.label(texts, y, classes=classes)
    assert "names and labels" in both.blend
    assert accuracy(both, truth) > max(accuracy(each, truth) for each in alone)


def test_votes_on_a_table_are_corrected_where_no_line_separates_the_classes():
    points = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    truth = (np.hypot(*points.T) * 3).astype(int).clip(max=2)
    assert accuracy(sf.label(points, votes={"a": noisy(0.7, truth=truth)}), truth) > 0.9


def test_a_source_that_is_often_wrong_at_random_is_overruled():
    texts, truth = messages(900)
    codes = pd.factorize(np.array(truth))[0]
    assert accuracy(sf.label(texts, votes={"a": noisy(0.65, truth=codes)}), codes) > 0.95


def test_features_correct_the_votes_and_reach_the_other_rows(graph):
    result, alone = sf.label(graph, votes=VOTES), sf.combine_votes(VOTES)
    assert accuracy(result) > max(accuracy(alone) + 0.1, 0.88)
    best = (X.argmax(axis=1) == CODES)[~alone.reached].mean()
    assert (result.labels == CODES)[~alone.reached].mean() > best - 0.07
    for source, (coverage, right) in {"good": (0.6, 0.85), "poor": (0.5, 0.5)}.items():
        assert result.sources[source].coverage == pytest.approx(coverage, abs=0.05)
        assert result.sources[source].accuracy == pytest.approx(right, abs=0.12)


@pytest.mark.parametrize(
    "extra",
    [noisy(1 / 3, seed=5), VOTES["poor"], noisy(0.0, seed=6), (CODES + 1) % 3, np.zeros(900)],
    ids=["random", "copy", "always wrong", "shifted", "constant"],
)
def test_one_bad_source_does_no_harm(graph, extra):
    votes = VOTES.assign(extra=extra)
    assert accuracy(sf.label(graph, votes=votes)) > accuracy(sf.label(graph, votes=VOTES)) - 0.015
    assert accuracy(sf.combine_votes(votes)) > accuracy(sf.combine_votes(VOTES)) - 0.03


MANY = np.random.default_rng(4).integers(20, size=2000)
DRAWS = np.random.default_rng(5).random(2000)


@pytest.fixture(scope="module")
def many_classes():
    return graph_of(3.5 * np.eye(20)[MANY] + np.random.default_rng(6).normal(size=(2000, 20)))


@pytest.mark.parametrize("n_trusted", [30, 300])
@pytest.mark.parametrize(
    ("votes", "least_gain"),
    [
        ({c: np.where((c == MANY) & (DRAWS < 0.7), c, np.nan) for c in range(3)}, 0),
        ({"one topic": np.where(MANY == 0, 0, np.nan)}, -0.015),
        ({"most classes": np.where(MANY < 14, MANY, np.nan)}, 0.05),
        ({"few rows": np.where(DRAWS < 0.15, MANY, np.nan)}, 0.01),
        ({"wrong": np.where(MANY < 3, MANY + 1, np.nan)}, -0.015),
        ({"new class": np.where(DRAWS < 0.25, 20, np.nan)}, -0.015),
        ({"random": np.where(DRAWS < 0.15, np.arange(2000) % 20, np.nan)}, -0.015),
    ],
    ids=["three rules", "one topic", "most classes", "few rows", "wrong", "new class", "random"],
)
def test_partial_votes_help_trusted_labels_if_right_and_do_no_harm(
    many_classes, votes, least_gain, n_trusted
):
    y = dict(enumerate(MANY[:n_trusted]))
    alone = accuracy(sf.label(many_classes, y), MANY)
    assert accuracy(sf.label(many_classes, y, votes=votes), MANY) > alone + least_gain


def test_a_class_that_only_partial_votes_have_reaches_new_rows(tmp_path):
    y = {row: CODES[row] for row in range(60) if CODES[row] != 2}
    result = sf.label(X[:600], y, votes={"colleague": np.where(CODES[:600] == 2, 2, np.nan)})
    assert accuracy(result, CODES[:600]) > 0.9
    assert len(result.explain(int(np.flatnonzero(result.labels == 0)[-1])).rows) > 0
    result.model.save(tmp_path / "model")
    assert accuracy(sf.load_model(tmp_path / "model").predict(X[600:]), CODES[600:]) > 0.85


def test_the_votes_of_a_perfect_source_for_a_rare_class_stay(graph):
    truth = (CODES == 0) & (np.random.default_rng(3).random(900) < 0.3)
    assert accuracy(sf.label(graph, votes={"expert": truth}), truth) > 0.995


def test_checks_judge_the_fitted_rows_and_the_new_rows_apart(tmp_path):
    votes = {"expert": noisy(0.97)}
    blurred = X + np.random.default_rng(2).normal(size=X.shape)
    result = sf.label(
        blurred[:600],
        dict(enumerate(CODES[:150])),
        votes={"expert": votes["expert"][:600]},
        checks=range(150),
    )
    low, high = result.accuracy_interval
    assert 0.85 < low < (result.labels == CODES[:600])[150:].mean() < high
    assert (result.labels == CODES[:600])[result.accepted(0.9)].mean() > 0.9
    low, high = result.per_class.share_interval.T
    assert ((low < np.bincount(CODES[:600]) / 600) & (np.bincount(CODES[:600]) / 600 < high)).all()
    result.model.save(tmp_path / "model")
    model = sf.load_model(tmp_path / "model")
    low, high = model.accuracy_interval
    assert low < accuracy(model.predict(blurred[600:]), CODES[600:]) < high < 0.93


def test_every_form_of_votes_gives_one_answer():
    frame = pd.DataFrame(X[:200], index=[f"r{row}" for row in range(200)]).add_prefix("x")
    votes = VOTES[:200].set_axis(frame.index)
    long = votes.rename_axis("item").melt(var_name="source", value_name="label", ignore_index=False)
    expected = sf.label(frame, votes=votes)
    forms = [
        (frame.join(votes), list(votes)),
        (frame.join(votes), votes),
        (frame, votes[::-1]),
        (frame, votes.to_numpy()),
        (frame, pl.from_pandas(votes)),
        (frame, long.reset_index().dropna()),
        (frame, expected.votes),
    ]
    for data, form in forms:
        assert_array_equal(sf.label(data, votes=form).labels, expected.labels)


def test_votes_in_another_case_are_the_class_and_others_abstain():
    votes = [truth.upper() if row % 2 else truth for row, truth in enumerate(TRUTH)]
    votes[7] = "I cannot tell"
    with pytest.warns(sf.SuffuseWarning, match="I cannot tell"):
        result = sf.label(TEXTS, classes=list(TOPICS), votes={"model": votes})
    assert result.labels.tolist() == TRUTH
    assert result.sources["model"].coverage == 299 / 300


def test_votes_spread_over_a_bare_graph():
    ring = sf.Graph.from_edges(np.arange(60), (np.arange(60) + 1) % 60)
    result = sf.label(ring, votes={"rule": {5: "a", 8: "a", 35: "b", 38: "b"}})
    assert result.labels[[0, 15, 30, 45]].tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize(
    ("data", "options", "code"),
    [
        (X, {"classes": ["a", "b"]}, "no_labels"),
        (TEXTS, {"classes": ["жук", "ωψξ"]}, "names_match_nothing"),
        (TEXTS[:1] * 9, {"classes": DESCRIPTIONS}, "too_few_rows"),
        (TEXTS, {"classes": ["a", "A"]}, "bad_argument"),
        (TEXTS, {"classes": "ab"}, "bad_type"),
        (TEXTS, {"classes": DESCRIPTIONS, "y": {0: "other"}}, "unknown_class"),
        (X, {"votes": {"rule": {0: "a", 1: "a"}}}, "one_class"),
        (X, {"votes": VOTES[:10].to_numpy()}, "length_mismatch"),
        (pd.DataFrame(X), {"votes": ["absent"]}, "unknown_column"),
        (TEXTS, {"ask": len}, "bad_argument"),
        (TEXTS, {"ask": lambda items: items[1:], "budget": 9}, "length_mismatch"),
        (TEXTS, {"ask": lambda items: [None] * len(items), "budget": 9}, "no_labels"),
    ],
)
def test_bad_evidence_is_refused_by_its_cause(data, options, code):
    with pytest.raises(sf.SuffuseError) as raised:
        sf.label(data, **options)
    assert raised.value.code == code


@pytest.mark.parametrize("classes", [None, DESCRIPTIONS])
def test_ask_keeps_to_its_budget_and_never_repeats_an_item(classes):
    asked, truth = [], dict(zip(TEXTS, TRUTH, strict=True))

    def ask(items):
        asked.extend(items)
        return [truth[item] for item in items]

    result = sf.label(TEXTS * 2, classes=classes, ask=ask, budget=40)
    assert len(asked) == len(set(asked)) == 40
    assert accuracy(result, TRUTH * 2) > 0.95
    assert result.expected_accuracy is None
    assert sorted(result.votes["ask"].values()) == sorted(map(truth.get, asked))


@pytest.mark.parametrize("classes", [None, DESCRIPTIONS])
def test_checks_do_not_change_the_rows_that_are_asked(classes):
    truth, checks = dict(zip(TEXTS, TRUTH, strict=True)), range(0, 300, 4)
    options = {"classes": classes, "ask": lambda items: list(map(truth.get, items)), "budget": 40}
    checked = sf.label(TEXTS, {row: TRUTH[row] for row in checks}, checks=checks, **options)
    assert checked.votes == sf.label(TEXTS, **options).votes


def test_ask_sees_the_used_cells_of_a_frame_and_stops_when_rows_run_out():
    frame, seen = pd.DataFrame({"id": range(30), "x": X[:30, 0], "y": X[:30, 1]}), []

    def ask(items):
        seen.extend(items)
        return [item["x"] > 1 for item in items]

    sf.label(frame, ask=ask, budget=100)
    assert sorted(seen, key=lambda item: item["x"]) == frame.sort_values("x")[["x", "y"]].to_dict(
        "records"
    )


def test_the_votes_that_are_likeliest_to_be_wrong_come_first(graph):
    errors = sf.find_label_errors(graph, votes=VOTES)
    assert len(errors.rows) == VOTES.count().sum()
    assert (errors.given != CODES[errors.rows])[:200].mean() > 0.9
    assert_array_equal(
        errors.given[:50],
        [VOTES[s][r] for s, r in zip(errors.sources[:50], errors.rows, strict=False)],
    )


def test_suggestions_use_the_votes_of_a_result(graph):
    result = sf.label(graph, dict(enumerate(CODES[:30])), votes=VOTES)
    rows = sf.suggest(result, dict(enumerate(CODES[:30])), 20)
    assert result.confidence[rows].mean() < result.confidence[30:].mean() - 0.1


def test_combined_votes_approach_the_posterior_of_the_true_accuracies():
    accuracies = [0.9, 0.6, 0.6, 0.55, 0.5]
    votes = np.column_stack([noisy(each, seed=seed) for seed, each in enumerate(accuracies)])
    weights = np.log(2 * np.array(accuracies) / (1 - np.array(accuracies)))
    best = np.einsum("nsc,s->nc", np.eye(3)[votes.astype(int)], weights).argmax(axis=1)
    result = sf.combine_votes(votes)
    assert (result.labels == best).mean() > 0.96
    assert [each.accuracy for each in result.sources.values()] == pytest.approx(
        accuracies, abs=0.05
    )


@pytest.mark.parametrize(("name", "dawid_skene"), [("dogs", 0.843), ("products", 0.940)])
def test_crowds_in_long_form_do_as_well_as_by_crowd_kit(data_dir, name, dawid_skene):
    result = sf.combine_votes(pd.read_csv(data_dir / "votes" / f"{name}-crowd.csv.gz"))
    truth = pd.read_csv(data_dir / "votes" / f"{name}-truth.csv.gz", index_col="item").iloc[:, 0]
    assert accuracy(result, truth[result.nodes]) > dawid_skene - 0.003


def test_a_bulk_action_counts_once_towards_the_class_prior():
    truth = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(size=(2000, 2)) + truth[:, None]
    rows = np.sort(np.append(np.arange(40), np.arange(40, 400, 2)))
    actions = np.where(rows < 40, -1, rows // 120)
    labels = as_labels(dict(zip(rows.tolist(), truth[rows], strict=True)), np.arange(2000))
    result = sf.label(X, labels.with_bulk("page", rows, actions))
    assert 0.35 < np.mean(result.labels[400:] == 0) < 0.7


def beside_unrelated_columns(texts):
    rng, n = np.random.default_rng(0), len(texts)
    days = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(300, size=n), "D")
    others = {"sent": days, "agent": rng.choice(list("abcde"), n), "n": rng.integers(9, size=n)}
    return pd.DataFrame(others | {"body": texts})


@pytest.mark.parametrize("source", ["classes", "votes"])
def test_unrelated_columns_beside_a_text_do_not_hurt_weak_labels(source):
    names, codes = np.unique(TRUTH, return_inverse=True)
    votes = pd.Series(noisy(0.8, 0.4, truth=codes)).map(dict(enumerate(names)))
    given = {source: DESCRIPTIONS if source == "classes" else {"rule": votes}}
    alone = accuracy(sf.label(TEXTS, **given), TRUTH)
    assert accuracy(sf.label(beside_unrelated_columns(TEXTS), **given), TRUTH) > alone - 0.02


def test_votes_that_follow_the_columns_beside_a_text_reach_other_rows():
    frame = beside_unrelated_columns(TEXTS)
    truth = (frame["n"] > 4).astype(int)
    assert accuracy(sf.label(frame, votes={"rule": truth.where(frame.index < 150)}), truth) > 0.9


@pytest.mark.parametrize("header", ["task worker label", "id annotator_id answer"])
def test_long_votes_may_have_the_headers_of_other_tools_and_more_columns(header):
    lines = VOTES.reset_index().melt("index").set_axis(header.split(), axis=1).assign(seconds=3)
    assert_array_equal(sf.combine_votes(lines).labels, sf.combine_votes(VOTES).labels)
    assert list(sf.label(X, votes=lines).sources) == list(VOTES)


@pytest.mark.parametrize(
    ("votes", "message"),
    [
        (VOTES.assign(id=range(900)), "'id' does not seem to hold votes"),
        (VOTES.assign(p=X[:, 0].round(1)), "'p' does not seem to hold votes"),
        (VOTES.set_axis(list("aab"), axis=1), "two columns named 'a'"),
        (3, "votes must be a data frame"),
    ],
)
def test_columns_that_hold_no_votes_are_refused(votes, message):
    with pytest.raises(sf.SuffuseError, match=message):
        sf.combine_votes(votes)
    with pytest.raises(sf.SuffuseError, match=message):
        sf.label(X, votes=votes)


def test_an_ask_that_never_answers_is_named_as_the_cause():
    with pytest.raises(sf.InputError, match="ask gave no label to any of the 10 items"):
        sf.label(X, ask=lambda items: [None] * len(items), budget=10)


def test_rows_without_votes_are_labelled_as_well_as_new_rows():
    rng, truth = np.random.default_rng(0), np.arange(1500) % 10
    X = rng.normal(size=(10, 20))[truth] + 1.5 * rng.normal(size=(1500, 20))
    result = sf.label(X, votes={"ann": dict(enumerate(truth[:150]))})
    as_new = result.model.predict(X[150:])
    assert np.mean(result.labels[150:] == as_new.labels) > 0.98
