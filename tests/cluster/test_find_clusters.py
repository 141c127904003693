"""`find_clusters`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score

import suffuse as sf
from sample_files import messages

GROUPS = np.repeat([0, 1, 2], 40)
BLOBS = (
    np.random.default_rng(0).normal(size=(120, 2)) + np.array([[0, 0], [20, 0], [0, 20]])[GROUPS]
)


def test_curved_clusters_stay_whole():
    X, y = make_moons(400, noise=0.05, random_state=0)
    assert adjusted_rand_score(y, sf.find_clusters(X).labels) == 1


def test_digits_are_not_lumped_together():
    X, y = load_digits(return_X_y=True)
    assert adjusted_rand_score(y, sf.find_clusters(X).labels) > 0.7
    assert sf.SpectralClustering("auto").fit(X).n_clusters_ >= 10


@pytest.mark.parametrize("width", [2, 20, 60])
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_one_cloud_has_no_clusters(kind, width):
    result = sf.find_clusters(getattr(np.random.default_rng(0), kind)(size=(300, width)))
    assert not result.has_clusters
    assert not result.labels.any()
    assert str(result).startswith("No clusters")


@pytest.mark.parametrize("degree", [3, 10])
def test_a_random_graph_has_no_clusters(degree):
    assert sf.find_clusters(nx.gnm_random_graph(400, 200 * degree, seed=0)).n_clusters == 1


def test_cliques_are_clusters_and_a_lone_node_is_in_none():
    graph = nx.ring_of_cliques(12, 5)
    graph.add_node(60)
    assert sf.find_clusters(graph).labels.tolist() == [*np.repeat(range(12), 5), -1]


@pytest.mark.parametrize("k", [1, 2, 3, 7, 120])
def test_a_given_number_is_kept(k):
    result = sf.find_clusters(BLOBS, k)
    assert result.n_clusters == len(set(result.labels)) == k
    assert len(set(zip(result.labels, GROUPS, strict=True))) == max(k, 3)


def test_duplicates_and_an_outlier_change_nothing():
    X = np.vstack([BLOBS, np.repeat(BLOBS[:1], 50, axis=0), [[1e6, 1e6]]])
    result = sf.find_clusters(X)
    assert result.labels[:-1].tolist() == [*GROUPS, *[0] * 50]
    assert result.traits[1][0] == "high column 0"


def test_tiny_inputs():
    for n in range(1, 5):
        assert sf.find_clusters(BLOBS[:n]).labels.tolist() == [0] * n
        assert sf.find_clusters(BLOBS[:n], n).labels.tolist() == list(range(n))
    assert sf.find_clusters(np.ones((30, 2))).n_clusters == 1
    assert sf.find_clusters(np.eye(3)[GROUPS]).labels.tolist() == GROUPS.tolist()
    with pytest.raises(ValueError, match="4 clusters cannot be made of 3 distinct rows"):
        sf.find_clusters(np.eye(3)[GROUPS], 4)


def test_a_frame_is_described_by_its_columns():
    frame = pd.DataFrame(BLOBS, columns=["x", "y"]).assign(
        pet=np.array(["cat", "dog", "eel"])[GROUPS]
    )
    result = sf.find_clusters(frame.reindex(range(121)))
    assert result.labels.tolist() == [*GROUPS, -1]
    assert {"high x", "pet = dog"} <= set(result.traits[1])
    assert [set(GROUPS[rows]) for rows in result.typical] == [{0}, {1}, {2}]


def test_texts_are_described_by_their_words():
    rng = np.random.default_rng(0)
    topics = ["rain wind cloud storm snow fog sun hail", "bank loan cash debt fee card rate coin"]
    texts = [" ".join(rng.choice(topics[row % 2].split(), 6)) for row in range(120)]
    result = sf.find_clusters(texts)
    assert result.labels.tolist() == [0, 1] * 60
    for topic, traits in zip(topics, result.traits, strict=True):
        assert len(traits) == 5
        assert all(trait.strip('"') in topic for trait in traits)


def test_unrelated_columns_beside_a_text_do_not_decide_the_topics():
    (texts, topics), rng = messages(120), np.random.default_rng(0)
    frame = pd.DataFrame({"text": texts, "agent": rng.choice(["ann", "bo", "cy", "di"], 120)})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=120), "D")
    frame["customer"] = [f"{rng.choice(['Eva', 'Finn', 'Gus'])} Smith{row}" for row in range(120)]
    found = sf.find_clusters(frame)
    assert adjusted_rand_score(topics, found.labels) > 0.95
    assert found.typical_texts[0] == tuple(texts[row] for row in found.typical[0])
    assert found.typical_texts[0][0][:30] in str(found)


@pytest.mark.parametrize("k", [None, 10])
def test_overlapping_groups_are_found_as_well_as_by_k_means_that_is_told_k(k):
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(1)
    truth = rng.integers(10, size=12_000)
    X = rng.normal(size=(10, 20))[truth] + 1.4 * rng.normal(size=(12_000, 20))
    peer = adjusted_rand_score(truth, KMeans(10, n_init=3, random_state=0).fit_predict(X))
    found = sf.find_clusters(np.vstack([X, X[:50]]), k)
    assert adjusted_rand_score(truth, found.labels[:12_000]) > peer - 0.08
    assert found.labels[:50].tolist() == found.labels[12_000:].tolist()
    assert k in (None, found.n_clusters)


@pytest.mark.parametrize(("name", "least"), [("stackoverflow", 0.25), ("sms", 0)])
def test_real_texts_get_topics_of_a_useful_size(data_dir, name, least):
    frame = pd.read_csv(data_dir / "texts" / f"{name}.csv.gz").sample(2000, random_state=0)
    found = sf.find_clusters(frame["text"].tolist())
    assert 10 < found.n_clusters < 100
    assert found.sizes.max() < 600
    assert adjusted_rand_score(frame["target"], found.labels) > least


def test_one_distant_group_does_not_hide_the_overlapping_ones():
    rng = np.random.default_rng(0)
    truth = rng.integers(8, size=4000).clip(max=6)
    centres = np.vstack([3.6 * np.eye(20)[:6], np.full(20, 2)])
    found = sf.find_clusters(centres[truth] + rng.normal(size=(4000, 20)))
    assert adjusted_rand_score(truth, found.labels) > 0.8


def test_a_few_broad_topics_are_not_cut_into_many(data_dir):
    frame = pd.read_csv(data_dir / "texts" / "stackoverflow.csv.gz")
    frame = frame[frame["target"].isin(frame["target"].unique()[:5])]
    found = sf.find_clusters(frame["text"].tolist())
    assert found.n_clusters < 12
    assert adjusted_rand_score(frame["target"], found.labels) > 0.45


@pytest.mark.parametrize("language", ["arb_Arab", "deu_Latn"])
def test_faint_topics_are_told_from_shuffled_words(data_dir, language):
    texts = pd.read_csv(data_dir / "texts" / f"sib-{language}.csv.gz")["text"].tolist()
    words = np.random.default_rng(0).permutation(" ".join(texts).split())
    assert sf.find_clusters(texts).n_clusters > 3
    assert not sf.find_clusters(list(map(" ".join, np.array_split(words, 1000)))).has_clusters


def test_one_clear_cut_does_not_hide_the_topics_of_the_other_texts(data_dir):
    frame = pd.read_csv(data_dir / "texts" / "articles-de.csv.gz").sample(500, random_state=0)
    assert (
        adjusted_rand_score(frame["target"], sf.find_clusters(frame["text"].tolist()).labels) > 0.2
    )


def test_two_vocabularies_without_topics_stay_two_clusters():
    rng, sides = np.random.default_rng(0), np.arange(450) % 3 == 0
    words = [
        ["".join(rng.choice(list(own), 6)) for _ in range(300)] for own in ("abcdefgh", "nopqrstu")
    ]
    texts = [" ".join(rng.choice(words[int(side)], 20)) for side in sides]
    assert adjusted_rand_score(sides, sf.find_clusters(texts).labels) == 1


@pytest.mark.parametrize("language", ["zho_Hans", "hin_Deva"])
def test_traits_are_whole_words_in_any_script(data_dir, language):
    texts = pd.read_csv(data_dir / "texts" / f"sib-{language}.csv.gz")["text"].tolist()
    traits = {trait.strip('"') for each in sf.find_clusters(texts).traits for trait in each}
    if language == "zho_Hans":
        assert "选举" in traits
    else:
        words = {word.strip("।,.\"'") for text in texts for word in text.split()}
        assert len(traits & words) > max(0.9 * len(traits), 20)


@pytest.mark.parametrize("n_parts", [2, 60])
def test_a_large_graph_gives_its_planted_parts_however_cheap_their_cuts_are(n_parts):
    rng, truth = np.random.default_rng(0), np.arange(7200) % n_parts
    sources = np.repeat(np.arange(7200), 10)
    targets = rng.integers(7200 // n_parts, size=len(sources)) * n_parts + truth[sources]
    is_random = rng.random(len(sources)) < (0.005 if n_parts == 2 else 0.3)
    targets[is_random] = rng.integers(7200, size=is_random.sum())
    graph = sf.Graph.from_edges(sources, targets, nodes=range(7200))
    assert adjusted_rand_score(truth, sf.find_clusters(graph).labels) > 0.9
