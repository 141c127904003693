"""Small files under the names that the manual's commands use."""

import csv
import gzip
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse

from sample_cells import cells

N_ROWS = 150
TOPICS = {
    "billing": "invoice refund charged payment receipt overcharged",
    "delivery": "parcel courier shipping tracking delayed warehouse",
    "login": "password locked username reset signin verification",
}
FILLERS = ["please", "help", "hello", "thanks", "today", "again", "my", "the", "about", "problem"]


def messages(n_rows, seed=0):
    """Made-up messages and their topics. Each has three words of its topic, and some of none."""
    rng, topics = np.random.RandomState(seed), np.resize(list(TOPICS), n_rows).tolist()
    words = (
        [*rng.choice(TOPICS[topic].split(), 3), *rng.choice(FILLERS, rng.randint(2, 6))]
        for topic in topics
    )
    return [" ".join(rng.permutation(some)) for some in words], topics


def write_images(folder, n_images, seed=0, size=(12, 12)):
    """Noisy grey images with a bright stripe, in one of three places; their names, and those."""
    rng, names = np.random.default_rng(seed), [f"{i:03}.png" for i in range(n_images)]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for i, name in enumerate(names):
        pixels = rng.integers(100, size=size[::-1], dtype=np.uint8)
        np.array_split(pixels, 3)[i % 3][:] += 150
        Image.fromarray(pixels).save(Path(folder, name))
    return names, np.resize(["top", "middle", "bottom"], n_images).tolist()


def write_csv(name, *rows, **dialect):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)


def write_sample_files():
    """Three groups, in the current folder. Row or node i is in group i % 3."""
    rng = np.random.default_rng(0)
    groups = np.arange(N_ROWS) % 3
    features = (rng.random((N_ROWS, 3)) + np.eye(3)[groups]).round(3)
    species = np.array(["fern", "moss", "reed"])[groups]
    known = np.where(np.arange(N_ROWS) < 30, species, "")

    np.save("images.npy", features)
    sparse.save_npz("words.npz", sparse.csr_array(features))
    _write("plants.csv", "height,width,depth,species", zip(*features.T, known, strict=True))
    prices = np.where(known == "", "", (features @ [90, 50, 20]).round(2).astype(str))
    _write("houses.csv", "area,garden,cellar,price", zip(*features.T, prices, strict=True))
    _write("tomorrow.csv", "height,width,depth", features[:20] + 0.01)
    _write("known.csv", "node,label", enumerate(known[:30]))
    _write("pairs.csv", "0,3,must", [(0, 1, "cannot")])

    cells().write_h5ad("cells.h5ad")

    texts, topics = messages(N_ROWS)
    given = zip(texts, topics[:30] + [""] * (N_ROWS - 30), strict=True)
    write_csv("messages.csv", ["message", "topic"], *given)
    write_csv("inbox.csv", ["message"], *zip(messages(20, seed=1)[0]))
    _write_weak_labels(texts, topics)
    names, places = write_images("scans", 30)
    write_csv("scans.csv", ["file", "label"], *zip(names[:9], places[:9], strict=True))

    edges = [(i, (i + step) % N_ROWS) for i in range(N_ROWS) for step in (3, 6, 9)]
    edges += [(0, 1), (1, 2)]
    _write("citations.csv", "source,target", edges)
    _write("friends.csv", "source,target", [*edges, ("ann", 0)])
    Path("links.txt.gz").write_bytes(gzip.compress(Path("citations.csv").read_bytes()))

    _write_tagged(features, np.column_stack([features > 1, features[:, :2] > 1.4]))


def _write_weak_labels(texts, topics):
    """Class names, a rule for each class, three fallible people, and some checks."""
    rng, words = np.random.default_rng(1), {name: text.split()[:2] for name, text in TOPICS.items()}
    write_csv("tickets.csv", ["message"], *zip(texts))
    write_csv(
        "topics.csv", ["name", "description"], *((n, " or ".join(w)) for n, w in words.items())
    )
    ruled = [[t, *(name * (w[0] in t.split()) for name, w in words.items())] for t in texts]
    write_csv("ruled.csv", ["message", *(f"rule_{name}" for name in words)], *ruled)
    votes = [
        (row, source, topic if rng.random() < care else rng.choice(list(TOPICS)))
        for row, topic in enumerate(topics)
        for source, care in (("ann", 0.9), ("bo", 0.7), ("cy", 0.6))
        if rng.random() < 0.7
    ]
    write_csv("crowd.csv", ["item", "source", "label"], *votes)
    checks = [(row, "check", topics[row]) for row in rng.permutation(N_ROWS)[:60]]
    write_csv("checked.csv", ["row", "purpose", "label"], *checks)


def _write_tagged(features, tagged):
    tags = np.array(["beach", "field", "town", "sunset", "autumn"])
    keywords = [";".join(tags[row]) for row in tagged]
    _write("photos.csv", "red,green,blue,keywords", zip(*features.T, keywords, strict=True))

    attributes = [f"@attribute {name} numeric" for name in ("red", "green", "blue")]
    attributes += [f"@attribute {tag} {{0,1}}" for tag in tags]
    rows = list(zip(*features.T, *tagged.T.astype(int), strict=True))
    for name, part in (("scene-train.arff", rows[:100]), ("scene-test.arff", rows[100:])):
        _write(name, "\n".join(["@relation scene", *attributes, "@data"]), part)
    labels = "".join(f'<label name="{tag}"/>' for tag in tags)
    Path("scene.xml").write_text(f"<labels>{labels}</labels>")


def _write(name, header, rows):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), ""]))
