"""Two-sided graphs, in which user 1 and item 1 are two nodes."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import suffuse as sf
from suffuse.cli import main

# Users 1 to 3 like items 4 and 5, and users 4 to 6 like items 1 and 2. User 3 also tried item 1.
PAIRS = [(u, i) for u in (1, 2, 3) for i in (4, 5)] + [(u, i) for u in (4, 5, 6) for i in (1, 2)]
PAIRS += [(3, 1)]
TASTES = {("user_id", n): "jazz" if n < 4 else "rock" for n in range(1, 7)}
TASTES |= {("item_id", n): "jazz" if n > 3 else "rock" for n in (1, 2, 4, 5)}
LABEL = "label --graph g.csv --bipartite"


@pytest.fixture(autouse=True)
def _with_a_graph():
    pd.DataFrame(PAIRS, columns=["user_id", "item_id"]).to_csv("g.csv", index=False)


def written(arguments):
    assert main([*arguments.split(), "-o", "out.csv"]) == 0
    return pd.read_csv("out.csv").set_index(["side", "node"])


@pytest.mark.parametrize(
    "header",
    [
        *("user_id,item_id", "userId,movieId", "USERID,ITEMID", "user,song", "Customer,Product"),
        *("drug_id,protein_id", "student_id,teacher_id", "buyer_id,item_id", "uid,item"),
    ],
)
def test_headers_of_two_kinds_with_shared_ids_need_the_option(header):
    Path("g.csv").write_text(f"{header}\n1,1\n1,2\n")
    frame = pd.read_csv("g.csv")
    first, second = header.split(",")
    for read in (
        lambda **options: sf.read_graph("g.csv", **options),
        lambda **options: sf.Graph.from_edges(frame[first], frame[second], **options),
    ):
        with pytest.raises(sf.InputError, match="--bipartite") as caught:
            read()
        assert caught.value.code == "ambiguous_sides"
        assert read(bipartite=False).nodes.tolist() == [1, 2]
        graph = read(bipartite=True)
        assert graph.nodes.tolist() == [f"{first}:1", f"{second}:1", f"{second}:2"]
        assert graph.to_scipy().toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    "header",
    [
        *("source,target", "follower_id,followee_id", "user1,user2", "id_1,id_2", "u,v"),
        *("user_id,friend_id", "employee_id,manager_id", "from_account,to_account", "von,nach"),
        *("paper_id,cited_paper_id", "FromNodeId,ToNodeId", "payer,payee", "nameOrig,nameDest"),
        *("winner_id,loser_id", "product_id,related_product_id", "user_a,user_b", "txId1,txId2"),
    ],
)
def test_headers_of_one_kind_need_no_option(header):
    Path("g.csv").write_text(f"{header}\n1,2\n2,3\n")
    assert sf.read_graph("g.csv").nodes.tolist() == [1, 2, 3]


def test_ids_that_differ_need_no_option_and_their_header_is_no_edge():
    Path("g.csv").write_text("user,item\nann,tea\nbo,tea\n")
    assert sf.read_graph("g.csv").nodes.tolist() == ["ann", "bo", "tea"]


def test_a_rating_is_no_side_wherever_it_stands():
    Path("g.csv").write_text("rating,item_id,user_id\n4.5,1,1\n2,2,1\n")
    graph = sf.read_graph("g.csv", bipartite=True)
    assert graph.nodes.tolist() == ["item_id:1", "item_id:2", "user_id:1"]
    assert graph.to_scipy().toarray()[2].tolist() == [4.5, 2, 0]


def test_every_format_of_edge_list_gives_the_same_graph():
    pd.read_csv("g.csv").to_parquet("g.parquet")
    Path("g.txt").write_text("".join(f"{user} {item}\n" for user, item in PAIRS))
    text, parquet, bare = (
        sf.read_graph(f"g.{s}", bipartite=True) for s in ("csv", "parquet", "txt")
    )
    assert parquet.nodes.tolist() == text.nodes.tolist()
    assert bare.nodes[[0, -1]].tolist() == ["source:1", "target:5"]
    assert (bare.to_scipy() != text.to_scipy()).nnz == 0
    nx.write_gml(nx.path_graph(3), "g.gml")
    with pytest.raises(sf.InputError, match="bipartite does not apply"):
        sf.read_graph("g.gml", bipartite=True)


def test_rank_walks_both_ways_between_the_sides():
    graph = nx.Graph((("user_id", user), ("item_id", item)) for user, item in PAIRS)
    expected = nx.pagerank(graph, personalization={("item_id", 1): 1}, tol=1e-12, max_iter=999)
    out = written("rank g.csv --bipartite --personalize item_id:1")
    assert out.score.to_dict() == pytest.approx(expected, abs=1e-5)
    related = written("rank g.csv --bipartite --related 1")
    assert related.loc["user_id", 6].tolist()[:2] == [1, "item_id"]


def test_communities_are_read_back_and_written_as_graphml():
    found = written("communities g.csv --bipartite").community
    assert len({(TASTES[node], number) for node, number in found.items()}) == found.nunique() == 2
    Path("out.csv").rename("first.csv")
    assert written("communities g.csv --bipartite --initial first.csv").community.equals(found)
    assert main(["communities", "g.csv", "--bipartite", "-o", "g.graphml"]) == 0
    assert nx.read_graphml("g.graphml").nodes["item_id:1"]["side"] == "item_id"


@pytest.mark.parametrize(
    "labels",
    [
        "user_id,taste\n1,jazz\n5,rock\n",
        "taste,UserID\njazz,1.0\nrock,5.0\n",
        "item,taste\n1,rock\n5,jazz\n",
        "node,side,taste\n1,user_id,jazz\n2,item_id,rock\n",
        "user_id:1,jazz\nitem_id:2,rock\n",
        "node,taste\n3,jazz\n6,rock\n",
    ],
)
def test_labels_join_to_their_side(labels):
    Path("known.csv").write_text(labels)
    assert written(f"{LABEL} --labels known.csv").predicted.to_dict() == TASTES
    graph = sf.read_graph("g.csv", bipartite=True)
    assert sf.label(graph, sf.read_labels("known.csv", graph)).labels.tolist() == [*TASTES.values()]


@pytest.mark.parametrize("labels", ["node,taste\n1,jazz\n6,rock\n", "user,item,y\n1,4,a\n6,1,b\n"])
def test_an_id_that_could_be_on_either_side_is_refused(labels, capfd):
    Path("known.csv").write_text(labels)
    assert main(f"{LABEL} --labels known.csv".split()) == 1
    assert "'item_id' or 'user_id'" in capfd.readouterr().err


def test_a_table_of_one_side_joins_to_that_side():
    Path("items.csv").write_text("item_id,taste\n1,rock\n5,jazz\n3,\n")
    out = written(f"{LABEL} --nodes items.csv -t taste")
    assert out.taste.dropna().to_dict() == {("item_id", 1): "rock", ("item_id", 5): "jazz"}
    assert out.predicted.dropna().to_dict() == TASTES
    assert ("item_id", 3) in out.index
    assert written("rank g.csv --bipartite --nodes items.csv").taste["item_id", 5] == "jazz"


def test_suggestions_come_back_as_labels():
    written("suggest --graph g.csv --bipartite -n 2")
    asked = written("suggest --graph g.csv --bipartite -n 4")
    asked.assign(label=asked.index.map(TASTES)).to_csv("known.csv")
    assert written(f"{LABEL} --labels known.csv").predicted.to_dict() == TASTES


def test_each_side_may_have_classes_of_its_own():
    rng, truth = np.random.default_rng(0), np.r_[np.arange(900) % 3, 3 + np.arange(150) % 3]
    users = np.repeat(np.arange(900), 8)
    liked = users % 3 + 3 * rng.integers(50, size=len(users))
    items = np.where(rng.random(len(users)) < 0.8, liked, rng.integers(150, size=len(users)))
    graph, known = sf.Graph.from_edges(users, items, bipartite=True), np.r_[:45, 900:915]
    result = sf.label(graph, dict(zip(graph.nodes[known], truth[known].tolist(), strict=True)))
    assert np.mean(result.labels == truth) > 0.95
