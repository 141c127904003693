"""Free text, alone and among other columns."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

import suffuse as sf
from sample_files import TOPICS, messages
from suffuse.encoding.columns import texts as text_columns

TEXTS, TRUTH = messages(150)
KNOWN = dict(enumerate(TRUTH[:24]))
NEW, NEW_TRUTH = messages(30, seed=1)
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 3)), columns=list("abc"))


def accuracy(result, truth=TRUTH):
    return (result.labels == np.array(truth)).mean()


def counts_of_topics(texts):
    """A function for `embed`."""
    assert texts
    return [[sum(w in words for w in text.split()) for words in TOPICS.values()] for text in texts]


@pytest.fixture(scope="module")
def result():
    return sf.label(TEXTS, KNOWN)


def test_texts_are_labelled_old_new_and_mistyped(result):
    assert accuracy(result) > 0.95
    assert accuracy(result.model.predict(NEW), NEW_TRUTH) > 0.9
    mistyped = ["INVOISE refnud", "parcle couriers", "pasword loked"]
    assert result.model.predict(mistyped).labels.tolist() == list(TOPICS)


def test_a_script_without_spaces():
    rng = np.random.default_rng(0)
    words = [["发票", "退款", "付款"], ["包裹", "快递", "送货"], ["パスワード", "ログイン", "認証"]]
    common = ["你好", "谢谢", "我的", "问题", "です"]
    texts = [
        "".join(rng.permutation([*rng.choice(words[i % 3], 3), *rng.choice(common, 2)]))
        for i in range(150)
    ]
    assert accuracy(sf.label(pd.DataFrame({"body": texts}), KNOWN)) > 0.9


def test_the_one_text_column_with_a_signal_is_found_among_others():
    other = np.random.default_rng(0).permutation(messages(150, seed=2)[0])
    found = sf.label(NOISE.assign(footer=other, body=TEXTS), KNOWN)
    assert [use.kind for use in found.columns.values()] == ["numbers"] * 3 + ["text"] * 2
    assert accuracy(found) > 0.9
    why = found.explain(100)
    assert why.cells == {"footer": list(other[why.rows]), "body": [TEXTS[i] for i in why.rows]}
    assert why.to_frame()["body"].tolist() == why.cells["body"]


def test_names_and_ticket_numbers_do_not_spoil_a_table():
    rng, table = np.random.default_rng(0), NOISE + 3 * np.eye(3)[np.arange(150) % 3]
    names = ["".join(rng.choice(list("aeioulmnrst"), 11)) for _ in range(150)]
    cluttered = table.assign(
        name=[f"{name[:5]} {name[5:]}".title() for name in names],
        ticket=[f"{rng.choice(['PC', 'A/5', 'SC'])} {rng.integers(10**6)}-x" for _ in names],
    )
    found = sf.label(cluttered, KNOWN)
    assert found.columns["name"].kind == "text"
    assert accuracy(found) >= accuracy(sf.label(table, KNOWN)) - 0.03


@pytest.mark.parametrize("most", [10_000, 50])
def test_empty_lone_and_long_texts(monkeypatch, most):
    monkeypatch.setattr(text_columns, "MAX_SPARSE_SEARCH_ROWS", most)
    found = sf.label([*TEXTS, "", None, "  ", "жук", "ωψξ", "refund invoice " * 100_000], KNOWN)
    assert found.labels[150:].tolist() == [None] * 5 + ["billing"]
    assert (found.labels[:150] == TRUTH).mean() > 0.9
    assert sparse.issparse(found.graph.dataset.features.table) == (most > 150)
    assert found.model.predict(["שלום", "", NEW[1]]).labels.tolist() == [None, None, "delivery"]
    assert found.model.predict([None]).reached.tolist() == [False]
    with pytest.raises(ValueError, match="every text of data is empty"):
        sf.label([" ", " "], ["a", None])


@pytest.mark.parametrize("embed", [None, counts_of_topics])
def test_an_answer_does_not_depend_on_its_batch(embed):
    model = sf.label(NOISE.assign(body=TEXTS), KNOWN, embed=embed).model
    new = NOISE[:6].assign(body=[*NEW[:5], None])
    alone = [model.predict(new[row : row + 1]).proba[0] for row in range(6)]
    assert_allclose(alone, model.predict(new).proba, atol=1e-5)


def test_another_process_gives_the_same_answers_from_a_file_without_the_texts(result, tmp_path):
    result.model.save(tmp_path / "m")
    assert not any(text.encode() in (tmp_path / "m").read_bytes() for text in TEXTS)
    code = f"import numpy, suffuse; numpy.save('p', suffuse.load_model('m').predict({NEW}).proba)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert_allclose(np.load(tmp_path / "p.npy"), result.model.predict(NEW).proba, atol=1e-6)


def test_values_and_tags_from_text():
    values = 10.0 * (np.arange(150) % 3)
    assert np.abs(sf.label_values(TEXTS, dict(enumerate(values[:45]))).values - values).mean() < 2
    tags = [[topic, "urgent"] if topic == "login" else [topic] for topic in TRUTH]
    found = sf.label_tags(TEXTS, tags[:45] + [None] * 105).tags
    assert np.mean([set(a) == set(b) for a, b in zip(found, tags, strict=True)]) > 0.9


@pytest.mark.parametrize("embed", [None, counts_of_topics])
def test_estimators_take_texts(embed):
    classifier = clone(sf.GraphClassifier(embed=embed)).fit(TEXTS, TRUTH[:24] + [None] * 126)
    assert classifier.score(pd.Series(NEW), NEW_TRUTH) > 0.9
    values = np.arange(150.0) % 3
    for method in ("auto", "clamp"):
        regressor = sf.GraphRegressor(embed=embed, method=method)
        regressor.fit(np.array(TEXTS), np.where(np.arange(150) < 60, values, np.nan))
        assert regressor.score(NEW, values[:30]) > 0.7
