"""The TF-IDF of version 1 model files, which cut texts by a regular expression."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored

_TOKEN = re.compile(r"[\w\u0300-\u036f\u0900-\u0dff\u0e00-\u0eff]+|\S")
_MAX_TEXT_LENGTH = 20_000
_WEIGHTS = (1.0, 1.0, 0.5)


@dataclass(frozen=True, eq=False)
class TermWeights(Stored, kind="term_weights", keys="terms idf"):
    names: list[str]
    idf: NDArray[np.float32]

    def tfidf(self, texts: list[list[str]]) -> sparse.csr_array:
        """A unit row for each list of terms."""
        known = self._positions
        counts = [Counter(known[term] for term in terms if term in known) for terms in texts]
        columns = np.array([column for each in counts for column in each], np.int32)
        frequencies = np.array([n for each in counts for n in each.values()], np.float32)
        offsets = np.cumsum([0, *map(len, counts)])
        parts = (1 + np.log(frequencies)) * self.idf[columns], columns, offsets
        return _unit_rows(sparse.csr_array(parts, (len(texts), len(self.names))).sorted_indices())

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class RegexVocabulary(Stored, kind="vocabulary", keys="groups"):
    """The weights of words, character n-grams and word bigrams."""

    groups: tuple[TermWeights, ...]

    def transform(
        self, texts: list[str], runtime: Runtime
    ) -> tuple[sparse.csr_array, NDArray[np.float32]]:
        """As `Vocabulary.transform`. Every text counts as known."""
        normalized = (unicodedata.normalize("NFKC", text[:_MAX_TEXT_LENGTH]) for text in texts)
        words = [_TOKEN.findall(text.casefold()) for text in normalized]
        ngrams = [[part for word in own for part in _ngrams(f" {word} ")] for own in words]
        bigrams = [list(map(" ".join, pairwise(["", *own]))) for own in words]
        triples = zip(self.groups, (words, ngrams, bigrams), _WEIGHTS, strict=True)
        parts = [group.tfidf(terms) * weight**0.5 for group, terms, weight in triples]
        rows = _unit_rows(sparse.hstack(parts, format="csr")).astype(np.float32)
        return rows, np.ones(len(texts), np.float32)


def _ngrams(word: str) -> list[str]:
    return [word[i : i + n] for n in (2, 3, 4) for i in range(len(word) - n + 1)]


def _unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    rows.data /= np.repeat(np.sqrt((rows * rows).sum(axis=1)), np.diff(rows.indptr))
    return rows
