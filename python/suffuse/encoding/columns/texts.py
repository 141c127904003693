"""Columns of free text."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.projection import Projection, fit_projection
from suffuse.encoding._rows import MAX_SPARSE_SEARCH_ROWS, Representation
from suffuse.encoding._tfidf import Vocabulary
from suffuse.encoding.columns.base import ID, Column, EncodedColumn, FitResult, LeftOut
from suffuse.encoding.columns.content import ContentEncoder, UniqueCells

# This matches a word, or two characters of a script that is written without spaces.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}|\S+"
# Sentences are treated as text even if they repeat, unless there are very few distinct ones.
_SENTENCE_WORDS, _MAX_SENTENCE_CATEGORIES = 5, 100
_N_TOPICS, _SAMPLE_SIZE = 192, 20_000


@dataclass(frozen=True)
class TextEncoder(
    ContentEncoder, kind="text_encoder", keys="embedder embedding_width summary vocabulary topics"
):
    """Represents texts by TF-IDF. A large corpus is also projected on `topics` (LSA)."""

    name = "text"
    modality = "texts"
    default_name = "text"
    vocabulary: Vocabulary
    topics: Projection | None

    @classmethod
    def fit(cls, column: Column) -> FitResult | None:
        return cls.fit_content(column) if column.is_text and _is_free_text(column) else None

    @classmethod
    def fit_last_resort(cls, column: Column, left_out: LeftOut) -> FitResult | None:
        """Treat single words that look like ids, such as URLs or sequences of letters, as text."""
        return cls.fit_content(column) if left_out is ID and column.is_text else None

    @classmethod
    def matches_list(cls, column: Column) -> bool:
        return True

    @classmethod
    def fit_content(cls, column: Column) -> tuple[Self, EncodedColumn]:
        texts, embedder = UniqueCells.of(column), column.settings.embed
        vocabulary, tfidf, known = Vocabulary.fit(texts.items)
        is_embedded = embedder is not None and embedder.supports(cls.modality)
        needs_topics = len(texts.items) > MAX_SPARSE_SEARCH_ROWS and not is_embedded
        encoder = cls(vocabulary, _fit_topics(tfidf) if needs_topics else None)
        return encoder, encoder._encode(texts, tfidf, known)

    def represent(self, column: Column) -> EncodedColumn:
        texts = UniqueCells.of(column)
        return self._encode(texts, *self.vocabulary.transform(texts.items))

    def _encode(self, texts: UniqueCells, tfidf: Any, known: Any) -> EncodedColumn:
        rows = {} if self.topics is None else {"topics": self.topics(tfidf, np.float64)}
        rows["words"] = tfidf
        representations = {
            name: Representation.of(rows[name], texts.positions, "cosine") for name in rows
        }
        encoded = EncodedColumn.of_content(representations, texts.positions < 0, texts.cells())
        return replace(encoded, known=np.append(known, 0)[texts.positions])


def _fit_topics(tfidf: Any) -> Projection:
    """Fit LSA on the terms that texts share, so that a text with none has no neighbours."""
    rng = np.random.default_rng(0)
    sample = tfidf[rng.permutation(tfidf.shape[0])[:_SAMPLE_SIZE]]
    sample.data[np.bincount(tfidf.indices)[sample.indices] < 2] = 0
    sample.eliminate_zeros()
    return fit_projection(sample, _N_TOPICS, rng)


def _is_free_text(column: Column) -> bool:
    values = pc.utf8_lower(column.text.dictionary).unique().drop_null().cast(pa.large_string())
    if len(values) == 0:
        return False
    n_words = pc.mean(pc.count_substring_regex(values[:_SAMPLE_SIZE], _WORD)).as_py()
    if len(values) > _MAX_SENTENCE_CATEGORIES and n_words >= _SENTENCE_WORDS:
        return True
    rarely_repeats = len(values) > max(2, column.filled.sum() / 2)
    return rarely_repeats and n_words >= 2 and not column.is_categorical
