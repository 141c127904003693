"""Label texts from a few labels, and print them as CSV.

    python examples/label_texts.py [texts.csv]

The file has the columns `text` and `label`, with most labels left empty. Without a file, the
example labels the messages below. A language model wrote them and their labels.
"""

import csv
import sys

from sklearn.feature_extraction.text import TfidfVectorizer

import suffuse as sf

MESSAGES = [
    ("My card was charged twice for one invoice", "billing"),
    ("Please refund the second invoice", ""),
    ("The refund has not reached my bank", ""),
    ("Which bank card was charged?", ""),
    ("The courier lost my parcel", "delivery"),
    ("Tracking shows the parcel at the depot", ""),
    ("Tracking has been stuck at the depot for days", ""),
    ("The courier left after days of delay", ""),
    ("I forgot the password of my account", "login"),
    ("The password reset email never came", ""),
    ("The reset link in the email has expired", ""),
    ("An expired link locked my account", ""),
    ("Lovely weather today", ""),
]


def read_texts(path: str) -> list[tuple[str, str]]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, restval="")
        if not {"text", "label"} <= set(rows.fieldnames or ()):
            sys.exit(f"{path} needs the columns text and label, but has {rows.fieldnames}")
        return [(row["text"], row["label"].strip()) for row in rows]


def as_text(cell: str) -> str:
    """Escape a cell that a spreadsheet would read as a formula."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def main() -> None:
    rows = read_texts(sys.argv[1]) if len(sys.argv) > 1 else MESSAGES
    texts, labels = [row[0] for row in rows], [row[1] for row in rows]

    # Sentence embeddings also link texts that share no word. To use them instead:
    #     from sentence_transformers import SentenceTransformer
    #     features = SentenceTransformer("all-MiniLM-L6-v2").encode(texts)
    features = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(texts)
    result = sf.GraphClassifier(metric="cosine").fit(features, labels).result_

    output = csv.writer(sys.stdout, lineterminator="\n")
    output.writerow(["text", "label", "confidence"])
    for row, text in enumerate(texts):
        answer = [as_text(result.labels[row] or ""), f"{result.confidence[row]:.2f}"]
        output.writerow([as_text(text), *(answer if result.reached[row] else ["", ""])])


if __name__ == "__main__":
    main()
