"""TF-IDF of words, character n-grams and word bigrams.

The n-grams match words that are misspelt, inflected or not separated by spaces. They are extracted
once per unique word rather than once per text.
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

# Python does not count the vowel signs of Indic scripts as letters, so their blocks are listed.
_TOKEN = re.compile(r"[\w\u0300-\u036f\u0900-\u0dff\u0e00-\u0eff]+|\S")
_NGRAM_LENGTHS = (2, 3, 4)
_MAX_TEXT_LENGTH = 20_000
_MAX_TERMS = 2**17
# These are the weights of words, character n-grams and word bigrams.
_WEIGHTS = (1.0, 1.0, 0.5)


@dataclass(frozen=True, eq=False)
class TermWeights(Stored, kind="term_weights", keys="terms idf"):
    """The terms that are counted, and the inverse document frequency of each."""

    names: list[str]
    idf: NDArray[np.float32]

    @classmethod
    def fit(cls, counts: sparse.csr_array, names: list[str], min_df: int) -> Self:
        """Keep the most frequent of the terms that occur in at least `min_df` texts."""
        frequencies = np.bincount(counts.indices, minlength=len(names))
        kept = np.argsort(-frequencies, kind="stable")[:_MAX_TERMS]
        kept = np.sort(kept[frequencies[kept] >= min_df])
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + frequencies[kept]))
        return cls([names[position] for position in kept], idf.astype(np.float32))

    def tfidf(self, counts: sparse.csr_array, names: list[str]) -> sparse.csr_array:
        """Turn `counts` of the terms `names` into unit rows. Unknown terms are ignored."""
        positions = np.array([self._positions.get(name, -1) for name in names], np.int32)[
            counts.indices
        ]
        known = positions >= 0
        weights = (1 + np.log(counts.data[known])) * self.idf[positions[known]]
        offsets = np.concatenate([[0], np.cumsum(known)])[counts.indptr]
        shape = (counts.shape[0], len(self.names))
        rows = sparse.csr_array((weights, positions[known], offsets), shape).sorted_indices()
        return _normalize_rows(rows)

    def known_shares(self, counts: sparse.csr_array, names: list[str], fitted: bool) -> Any:
        """The share of each text's norm that is in terms which another fitted text has."""
        idf = np.append(self.idf, rarest := self.idf.max(initial=1))
        positions = np.array([self._positions.get(name, -1) for name in names], np.intp)
        is_known = (positions >= 0) & (np.bincount(counts.indices, minlength=len(names)) > fitted)
        squares = np.where(is_known, idf[positions], rarest) ** 2
        return np.sqrt(counts.sign() @ (squares * is_known) / (counts.sign() @ squares + 1e-9))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, kind="vocabulary", keys="groups"):
    """The weights of three groups of terms: words, character n-grams and word bigrams."""

    groups: tuple[TermWeights, ...]

    @classmethod
    def fit(cls, texts: list[str]) -> tuple[Self, sparse.csr_array, Any]:
        """Return the vocabulary of `texts`, their TF-IDF rows, and their known shares."""
        counted = _count_terms(texts)
        # A word that occurs once may recur in a new text, but such n-grams and bigrams add little.
        terms = (
            TermWeights.fit(*group, min_df)
            for group, min_df in zip(counted, (1, 2, 2), strict=True)
        )
        vocabulary = cls(tuple(terms))
        known = vocabulary.groups[0].known_shares(*counted[0], fitted=True)
        return vocabulary, vocabulary._rows(counted), known

    def transform(self, texts: list[str]) -> tuple[sparse.csr_array, Any]:
        """Return a unit row for each text, or zeros if it has no known term."""
        counted = _count_terms(texts)
        return self._rows(counted), self.groups[0].known_shares(*counted[0], fitted=False)

    def _rows(self, counted: list[tuple[sparse.csr_array, list[str]]]) -> sparse.csr_array:
        triples = zip(self.groups, counted, _WEIGHTS, strict=True)
        parts = [terms.tfidf(*group) * weight**0.5 for terms, group, weight in triples]
        return _normalize_rows(sparse.hstack(parts, format="csr")).astype(np.float32)


def _count_terms(texts: list[str]) -> list[tuple[sparse.csr_array, list[str]]]:
    """Return the matrix of counts and the terms, for each group of the vocabulary."""
    tokens = [_tokens(text) for text in texts]
    by_word, words = _count(tokens, iter)
    in_words, ngrams = _count(words, _character_ngrams)
    return [(by_word, words), (by_word @ in_words, ngrams), _count(tokens, _bigrams)]


def _count(
    items: list[Any], split: Callable[[Any], Iterable[str]]
) -> tuple[sparse.csr_array, list[str]]:
    """Count the terms of each item. Importing `CountVectorizer` would outlast a small job."""
    positions: dict[str, int] = defaultdict(count().__next__)
    found, ends = array("i"), [0]
    for item in items:
        found.extend(map(positions.__getitem__, split(item)))
        ends.append(len(found))
    # The terms are sorted, so that the order of the texts does not matter.
    names = sorted(positions)
    ranks = np.argsort([positions[name] for name in names]).astype(np.int32)
    parts = (np.ones(len(found), np.float32), ranks[np.asarray(found)], ends)
    counts = sparse.csr_array(parts, (len(items), len(names)))
    counts.sum_duplicates()
    return counts, names


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text[:_MAX_TEXT_LENGTH]).casefold())


def _character_ngrams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[i : i + n] for n in _NGRAM_LENGTHS for i in range(len(padded) - n + 1)]


def _bigrams(tokens: list[str]) -> list[str]:
    """The first word forms a bigram with the start, as it often shows the type of a sentence."""
    return [f"{first} {second}" for first, second in pairwise(["", *tokens])]


def _normalize_rows(rows: sparse.csr_array) -> sparse.csr_array:
    """Scale the rows to unit norm, in place."""
    rows.data /= np.repeat(np.sqrt((rows * rows).sum(axis=1)), np.diff(rows.indptr))
    return rows
