"""Texts in any script, typed in any way, of any length, and inside markup."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import suffuse as sf
from sample_files import messages
from suffuse._base.runtime import Runtime
from suffuse.encoding import Encoder
from suffuse.encoding.columns import texts as text_columns
from suffuse.encoding.text import Vocabulary, plain_texts

TEXTS, TRUTH = messages(240)
KNOWN = dict(enumerate(TRUTH[:15]))


def test_cosines_are_those_of_scikit_learn_on_the_same_terms():
    def ngrams(text):
        padded = [f" {word} " for word in text.split()]
        return [
            word[i : i + n] for word in padded for n in (3, 4) for i in range(len(word) - n + 1)
        ]

    def bigrams(text):
        return list(zip(["", *text.split()], text.split(), strict=False))

    expected = 0
    for analyzer, min_df, share in [(str.split, 1, 0.4), (ngrams, 2, 0.4), (bigrams, 2, 0.2)]:
        part = TfidfVectorizer(analyzer=analyzer, min_df=min_df, sublinear_tf=True)
        rows = part.fit_transform(TEXTS).toarray()
        expected = expected + share * rows @ rows.T
    rows = Vocabulary.fit(TEXTS, Runtime()).transform(TEXTS, Runtime())[0].toarray()
    norms = np.sqrt(np.diag(expected))
    assert_allclose(rows @ rows.T, expected / norms / norms[:, None], atol=0.01)


def test_the_rows_do_not_depend_on_the_threads():
    texts = [f"{text} {number}" for number, text in enumerate(TEXTS * 30)]
    one, two = (Vocabulary.fit(texts, Runtime(n)).transform(texts, Runtime(n))[0] for n in (1, 2))
    assert (one != two).nnz == 0


def test_two_chinese_labels_reach_the_texts_that_share_a_character():
    texts = ["我的猫病了", "这辆车很快", "那只猫在睡觉", "他买了新车吗", "小猫", "开车"]
    assert sf.label(texts, {0: "cat", 1: "car"}).labels.tolist() == ["cat", "car"] * 3


@pytest.mark.parametrize(("language", "least"), [("zho_Hans", 0.69), ("tha_Thai", 0.62)])
def test_scripts_without_spaces_are_cut_into_their_own_units(data_dir, language, least):
    frame = pd.read_csv(data_dir / "texts" / f"sib-{language}.csv.gz")
    known = np.random.default_rng(0).choice(len(frame), 100, replace=False)
    result = sf.label(frame["text"].tolist(), dict(frame["target"][known]))
    assert np.delete(result.labels == frame["target"], known).mean() > least


def test_a_text_that_is_typed_another_way_gets_the_same_answer():
    model = sf.label([f'{text} it\'s "café"' for text in TEXTS], KNOWN).model
    other = "ＲＥＦＵＮＤ\u00a0par\u00adcel it’s “CAFE”"  # noqa: RUF001
    assert_array_equal(*model.predict(['refund parcel it\'s "café"', other]).proba)


def test_texts_that_differ_only_after_a_long_start_are_told_apart():
    start = " ".join(f"clause{number % 900}" for number in range(3000))
    result = sf.label([f"{start} {text}" for text in TEXTS[:90]], KNOWN)
    assert (result.labels == TRUTH[:90]).mean() > 0.9


def test_a_text_over_the_limit_is_refused_by_its_row(monkeypatch):
    monkeypatch.setattr(text_columns, "MAX_TEXT_LENGTH", 1000)
    with pytest.raises(sf.InputError) as raised:
        sf.label(pd.DataFrame({"body": [*TEXTS, "word " * 300]}), KNOWN)
    assert (raised.value.code, raised.value.column, raised.value.row) == (
        "text_too_long",
        "body",
        240,
    )


def in_template(text, number):
    style = "".join(f".c{number}x{i} {{ margin: {i}px }}" for i in range(100))
    footer = f"You get this mail from shop{number} in town{number}. Click on link{number} to leave."
    return (
        f"<!DOCTYPE html><html><head><title>News {number}</title><style>{style}</style></head>"
        f"<body><!-- layout {number} --><table class='t{number}'><tr><td>{text}</td></tr></table>"
        f"<div>{footer}</div><script>track({number})</script></body></html>"
    )


def test_messages_in_html_templates_are_read_as_the_bare_texts():
    pages = [in_template(text, number % 8) for number, text in enumerate(TEXTS)]
    result, bare = sf.label(pages, KNOWN), sf.label(TEXTS, KNOWN)
    assert_array_equal(result.labels, bare.labels)
    assert_allclose(
        result.model.predict(pages[:9]).proba, bare.model.predict(TEXTS[:9]).proba, atol=1e-3
    )
    assert adjusted_rand_score(TRUTH, sf.find_clusters(pages, 3).labels) > 0.9


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>one</p><p>t<b>w</b>o<br>3 &lt; 4</p>", "one two 3 < 4"),
        ("How do I centre a <div> if a < b?", "How do I centre a <div> if a < b?"),
        ("Tom &amp; Jerry, at x.org/?a=1&copy=2", "Tom & Jerry, at x.org/?a=1&copy=2"),
        ("<div>" * 3000 + "deep</div>", "deep"),
    ],
    ids=["blocks", "lone tag", "entities", "nested"],
)
def test_markup_is_reduced_to_what_a_reader_sees(text, expected):
    assert plain_texts([text]) == [expected]


@pytest.mark.parametrize("form", ["https://shop.example/{}/{}", "C:\\files\\{}\\{}", "{}.org/{}"])
def test_addresses_and_paths_beside_numbers_are_text(form):
    rng = np.random.default_rng(0)
    urls = [form.format(topic, number) for number, topic in enumerate(TRUTH)]
    result = sf.label(pd.DataFrame({"url": urls, "size": rng.normal(size=240)}), KNOWN)
    assert result.columns["url"].kind == "text"
    assert (result.labels == TRUTH).mean() > 0.95


def test_a_large_corpus_has_stems_and_topics(monkeypatch):
    monkeypatch.setattr("suffuse.encoding.text.vocabulary._MAX_NGRAM_CORPUS", 1000)
    texts, truth = messages(1500)
    assert isinstance(Encoder().fit_transform(texts).values, np.ndarray)
    assert (sf.label(texts, KNOWN).labels == truth).mean() > 0.95


def test_a_model_of_many_texts_is_small_and_loads_exactly(data_dir, tmp_path):
    frame = pd.read_csv(data_dir / "texts" / "banking77.csv.gz").sample(frac=1, random_state=0)
    texts = frame["text"].tolist()
    model = sf.label(texts[:4000], dict(enumerate(frame["target"][:400]))).model
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 5 * 2**20
    loaded = sf.load_model(tmp_path / "model")
    assert_array_equal(loaded.predict(texts[-50:]).proba, model.predict(texts[-50:]).proba)
