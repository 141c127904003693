"""Columns of free text."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.projection import Projection, fit_projection
from suffuse.encoding._content import Content, Distinct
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
    """TF-IDF of words and their parts. Very many texts also have `topics`, to be searched by."""

    name = "text"
    medium = "texts"
    vocabulary: Vocabulary
    topics: Projection | None

    @classmethod
    def fit(cls, column: Column) -> Verdict | None:
        return cls.learn(column) if column.is_text and _is_free_text(column) else None

    @classmethod
    def learn(cls, column: Column) -> tuple[Self, Block]:
        """Take `column` for text, whatever it looks like."""
        texts, embedder = Distinct.of(column), column.settings.embed
        vocabulary, words = Vocabulary.fit(texts.items)
        is_embedded = embedder is not None and embedder.takes(cls.medium)
        needs_topics = len(texts.items) > MOST_FOR_WORDS and not is_embedded
        kind = cls(vocabulary, _fit_topics(words) if needs_topics else None)
        return kind, kind._block(texts, words)

    def represent(self, column: Column) -> Block:
        texts = Distinct.of(column)
        return self._block(texts, self.vocabulary.transform(texts.items))

    def _block(self, texts: Distinct, words: Any) -> Block:
        rows = {} if self.topics is None else {"topics": self.topics(words, np.float64)}
        rows["words"] = words
        found = {name: Representation.of(rows[name], texts.places, "cosine") for name in rows}
        return Block.of_content(found, texts.places < 0, texts.cells())


def _fit_topics(words: Any) -> Projection:
    """Only shared terms count, so that a text without any has no topic, and no neighbour."""
    rng = np.random.default_rng(0)
    sample = words[rng.permutation(words.shape[0])[:_SAMPLE]]
    sample.data[np.bincount(words.indices)[sample.indices] < 2] = 0
    sample.eliminate_zeros()
    return fit_projection(sample, _TOPICS, rng)


def _is_free_text(column: Column) -> bool:
    values = pc.utf8_lower(column.text.dictionary).unique().drop_null().cast(pa.large_string())
    if len(values) == 0:
        return False
    n_words = pc.mean(pc.count_substring_regex(values[:_SAMPLE], _WORD)).as_py()
    if len(values) > _FEW and n_words >= _SENTENCE:
        return True
    rarely_repeats = len(values) > max(2, column.filled.sum() / 2)
    return rarely_repeats and n_words >= 2 and not column.is_categorical
