"""Columns of free text."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._projection import Projection, fit_projection
from suffuse.encoding._content import Content, Representations
from suffuse.encoding._embedder import Embedder
from suffuse.encoding._kind import Block, Column, Verdict
from suffuse.encoding._report import MOST_FOR_WORDS, Representation
from suffuse.encoding._words import Vocabulary

# A word, or two letters of a script that is written without spaces.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}|\S+"
# Texts this long are no categories even if they repeat, unless they are very few.
_SENTENCE, _FEW = 5, 100
_TOPICS, _SAMPLE = 192, 20_000


@dataclass(frozen=True)
class Texts(Content):
    """TF-IDF of words and their parts, after any pretrained embedding."""

    name = "text"
    vocabulary: Vocabulary
    topics: Projection | None
    embedder: Embedder | None

    @classmethod
    def fit(cls, column: Column) -> Verdict | None:
        return cls.learn(column) if column.is_text and _is_free_text(column) else None

    @classmethod
    def learn(cls, column: Column) -> tuple[Self, Block]:
        """Take `column` for text, whatever it looks like."""
        texts, places = _distinct(column)
        vocabulary, words = Vocabulary.fit(texts)
        embedder = column.embedder if column.embedder and column.embedder.takes("texts") else None
        topics = None
        if len(texts) > MOST_FOR_WORDS and embedder is None:
            rng = np.random.default_rng(0)
            topics = fit_projection(words[rng.permutation(len(texts))[:_SAMPLE]], _TOPICS, rng)
        kind = cls(vocabulary, topics, embedder)
        return kind, kind.block_of(kind._of_words(column, texts, words, places), ~column.filled)

    def represent(self, column: Column) -> tuple[Representations, NDArray[np.bool_]]:
        texts, places = _distinct(column)
        words = self.vocabulary.transform(texts)
        return self._of_words(column, texts, words, places), ~column.filled

    def _of_words(
        self, column: Column, texts: list[str], words: Any, places: NDArray[np.intp]
    ) -> Representations:
        found = {}
        if self.embedder is not None:
            found["embedding"] = self.embedder.embed("texts", texts, column.runtime)
        elif self.topics is not None:
            found["topics"] = self.topics(words, np.float64)
        found["words"] = words
        return {name: Representation.of(rows, places, "cosine") for name, rows in found.items()}


def _distinct(column: Column) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct texts, and each row's place among them, or -1."""
    spellings = column.text.dictionary
    used = np.unique(column.text.indices.drop_null())
    used = used[np.asarray(spellings.is_valid())[used]]
    places = np.full(len(spellings), -1)
    places[used] = np.arange(len(used))
    return spellings.take(used).to_pylist(), column.for_each_row(places, -1)


def _is_free_text(column: Column) -> bool:
    values = pc.utf8_lower(column.text.dictionary).unique().drop_null().cast(pa.large_string())
    if len(values) == 0:
        return False
    n_words = pc.mean(pc.count_substring_regex(values[:_SAMPLE], _WORD)).as_py()
    if len(values) > _FEW and n_words >= _SENTENCE:
        return True
    rarely_repeats = len(values) > max(2, column.filled.sum() / 2)
    return rarely_repeats and n_words >= 2 and not column.is_categorical
