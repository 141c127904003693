"""TF-IDF of words, of their parts and of pairs of them.

The parts, two to four characters long, match words that are mistyped, inflected or not parted by
spaces. They are cut from each distinct word once, rather than from each text.
"""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.stored import Stored

# Python counts no vowel sign of an Indic script as a letter, so those blocks are named.
_TOKEN = re.compile(r"[\w\u0300-\u036f\u0900-\u0dff\u0e00-\u0eff]+|\S")
_PART_LENGTHS = (2, 3, 4)
_LONGEST_TEXT = 20_000
_MOST_TERMS = 2**17
# Of words, parts and pairs.
_WEIGHTS = (1.0, 1.0, 0.5)


@dataclass(frozen=True, eq=False)
class Terms(Stored, kind="terms", keys="names idf"):
    """The terms that are counted, and the inverse document frequency of each."""

    names: list[str]
    idf: NDArray[np.float32]

    @classmethod
    def fit(cls, counts: sparse.csr_array, names: list[str], fewest: int) -> Self:
        """The commonest of the terms that at least `fewest` texts have."""
        n_texts = np.bincount(counts.indices, minlength=len(names))
        kept = np.argsort(-n_texts, kind="stable")[:_MOST_TERMS]
        kept = np.sort(kept[n_texts[kept] >= fewest])
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + n_texts[kept]))
        return cls([names[place] for place in kept], idf.astype(np.float32))

    def weigh(self, counts: sparse.csr_array, names: list[str]) -> sparse.csr_array:
        """Rows of length 1, from the `counts` of any terms."""
        places = np.array([self._places.get(name, -1) for name in names], np.int32)[counts.indices]
        known = places >= 0
        weights = (1 + np.log(counts.data[known])) * self.idf[places[known]]
        offsets = np.concatenate([[0], np.cumsum(known)])[counts.indptr]
        shape = (counts.shape[0], len(self.names))
        rows = sparse.csr_array((weights, places[known], offsets), shape).sorted_indices()
        return _unit_rows(rows)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, kind="vocabulary", keys="terms"):
    """The words, the parts and the pairs."""

    terms: tuple[Terms, ...]

    @classmethod
    def fit(cls, texts: list[str]) -> tuple[Self, sparse.csr_array]:
        """The vocabulary of `texts`, and their rows."""
        counted = _count_terms(texts)
        # A word that one text has may come again in a new one. Its parts and pairs add little.
        terms = (Terms.fit(*each, fewest) for each, fewest in zip(counted, (1, 2, 2), strict=True))
        vocabulary = cls(tuple(terms))
        return vocabulary, vocabulary._rows(counted)

    def transform(self, texts: list[str]) -> sparse.csr_array:
        """A row of length 1 for each text; of zeros if it has no term that is known."""
        return self._rows(_count_terms(texts))

    def _rows(self, counted: list[tuple[sparse.csr_array, list[str]]]) -> sparse.csr_array:
        triples = zip(self.terms, counted, _WEIGHTS, strict=True)
        parts = [terms.weigh(*each) * weight**0.5 for terms, each, weight in triples]
        return _unit_rows(sparse.hstack(parts, format="csr")).astype(np.float32)


def _count_terms(texts: list[str]) -> list[tuple[sparse.csr_array, list[str]]]:
    """For words, parts and pairs: how often each text has each, and their names."""
    tokens = [_tokens(text) for text in texts]
    by_word, words = _count(tokens, iter)
    in_words, parts = _count(words, _parts)
    return [(by_word, words), (by_word @ in_words, parts), _count(tokens, _pairs)]


def _count(
    items: list[Any], split: Callable[[Any], Iterable[str]]
) -> tuple[sparse.csr_array, list[str]]:
    """Importing scikit-learn's counter would take longer than labelling a few thousand texts."""
    places: dict[str, int] = defaultdict(count().__next__)
    found, ends = array("i"), [0]
    for item in items:
        found.extend(map(places.__getitem__, split(item)))
        ends.append(len(found))
    # Sorted, so that the order of the texts changes nothing.
    names = sorted(places)
    ranks = np.argsort([places[name] for name in names]).astype(np.int32)
    parts = (np.ones(len(found), np.float32), ranks[np.asarray(found)], ends)
    counts = sparse.csr_array(parts, (len(items), len(names)))
    counts.sum_duplicates()
    return counts, names


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text[:_LONGEST_TEXT]).casefold())


def _parts(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + n] for n in _PART_LENGTHS for i in range(len(padded) - n + 1)]


def _pairs(tokens: list[str]) -> list[str]:
    """The first word pairs with the start, as it often tells the kind of a sentence."""
    return [f"{first} {second}" for first, second in pairwise(["", *tokens])]


def _unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    """In place."""
    rows.data /= np.repeat(np.sqrt((rows * rows).sum(axis=1)), np.diff(rows.indptr))
    return rows
