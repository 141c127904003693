"""Columns of free text."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells as _cells
from suffuse._base.errors import InputError
from suffuse._base.projection import Projection, fit_projection
from suffuse._base.runtime import Runtime
from suffuse.encoding._rows import MAX_SPARSE_SEARCH_ROWS, Representation
from suffuse.encoding.columns.base import ID, Column, EncodedColumn, FitResult, LeftOut
from suffuse.encoding.columns.content import ContentEncoder, UniqueCells
from suffuse.encoding.text import RegexVocabulary, Vocabulary, find_boilerplate, plain_texts

# This matches a word, or two characters of a script that is written without spaces.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}|\S+"
# Sentences are treated as text even if they repeat, unless there are very few distinct ones.
_SENTENCE_WORDS, _MAX_SENTENCE_CATEGORIES = 5, 100
# A web address, a host name or a path has no spaces, but its parts are words.
_ADDRESS = r"^([a-z][a-z0-9+.-]*://|\S*[/\\]\S*\pL{2}|[\pL\d.-]+\.[a-z]{2,}($|[/?]))"
_N_TOPICS, _SAMPLE_SIZE, _SAMPLE_ENTRIES, _MAX_TOPIC_TERMS = 128, 30_000, 2**21, 2**15
# A text of more characters than this, which would be several books, is refused.
MAX_TEXT_LENGTH = 10_000_000


@dataclass(frozen=True)
class TextEncoder(
    ContentEncoder,
    kind="text_encoder",
    keys="embedder embedding_width summary vocabulary topics boilerplate",
):
    """Represents texts by TF-IDF. A large corpus is also projected on `topics` (LSA)."""

    name = "text"
    modality = "texts"
    default_name = "text"
    vocabulary: Vocabulary | RegexVocabulary
    topics: Projection | None
    # The paragraphs of HTML templates. It is None in version 1 models, which read markup as text.
    boilerplate: list[str] | None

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
        texts, embedder, runtime = checked_texts(column), column.settings.embed, column.runtime
        boilerplate = find_boilerplate(texts.items)
        plain = plain_texts(texts.items, boilerplate)
        vocabulary = Vocabulary.fit(plain, runtime)
        tfidf, known = vocabulary.transform(plain, runtime, fitted=True)
        is_embedded = embedder is not None and embedder.supports(cls.modality)
        is_long = vocabulary.rule == "stems" and len(plain) > 8 * _N_TOPICS
        needs_topics = (len(plain) > MAX_SPARSE_SEARCH_ROWS or is_long) and not is_embedded
        topics = _fit_topics(tfidf, vocabulary, runtime) if needs_topics else None
        encoder = cls(vocabulary, topics, boilerplate)
        return encoder, encoder._encode(texts, tfidf, known, runtime)

    def represent(self, column: Column) -> EncodedColumn:
        texts = checked_texts(column)
        plain = self.embedder_inputs(texts.items, column)
        return self._encode(
            texts, *self.vocabulary.transform(plain, column.runtime), column.runtime
        )

    def embedder_inputs(self, cells: list[str], column: Column) -> list[str]:
        return cells if self.boilerplate is None else plain_texts(cells, self.boilerplate)

    def _encode(
        self, texts: UniqueCells, tfidf: Any, known: Any, runtime: Runtime
    ) -> EncodedColumn:
        rows = {} if self.topics is None else {"topics": self.topics(tfidf, runtime=runtime)}
        rows["words"] = tfidf
        representations = {
            name: Representation.of(rows[name], texts.positions, "cosine") for name in rows
        }
        encoded = EncodedColumn.of_content(representations, texts.positions < 0, texts.cells())
        return replace(encoded, known=np.append(known, 0)[texts.positions])


def checked_texts(column: Column) -> UniqueCells:
    lengths = _cells.as_floats(pc.utf8_length(column.text.dictionary))
    for row in np.flatnonzero(column.expand_to_rows(lengths > MAX_TEXT_LENGTH, False))[:1].tolist():
        raise InputError(
            f"column {column.name!r} has a text of over {MAX_TEXT_LENGTH:,} characters in data row "
            f"{row + 1}",
            "split it into several rows",
            code="text_too_long",
            column=column.name,
            row=row,
        )
    return UniqueCells.of(column)


def _fit_topics(tfidf: Any, vocabulary: Vocabulary, runtime: Runtime) -> Projection:
    """Fit LSA on the words that texts share, so that a text with none has no neighbours."""
    rng, n_texts = np.random.default_rng(0), tfidf.shape[0]
    size = np.clip(_SAMPLE_ENTRIES * n_texts // max(tfidf.nnz, 1), 16 * _N_TOPICS, _SAMPLE_SIZE)
    sample = tfidf[rng.permutation(n_texts)[:size]]
    counts = np.bincount(sample.indices, minlength=sample.shape[1])
    counts[np.flatnonzero(vocabulary.is_bigram)] = 0
    least = max(1, np.sort(counts)[-_MAX_TOPIC_TERMS:][0] * (len(counts) > _MAX_TOPIC_TERMS))
    sample.data[counts[sample.indices] <= least] = 0
    sample.eliminate_zeros()
    return fit_projection(sample, _N_TOPICS, rng, runtime)


def _is_free_text(column: Column) -> bool:
    values = pc.utf8_lower(column.text.dictionary).unique().drop_null().cast(pa.large_string())
    if len(values) == 0:
        return False
    starts = pc.utf8_slice_codeunits(values[:: len(values) // 1000 + 1], 0, 200)
    n_words = pc.mean(pc.count_substring_regex(starts, _WORD)).as_py()
    if pc.mean(pc.match_substring_regex(starts, _ADDRESS)).as_py() > 0.8:
        n_words = _SENTENCE_WORDS
    if len(values) > _MAX_SENTENCE_CATEGORIES and n_words >= _SENTENCE_WORDS:
        return True
    rarely_repeats = len(values) > max(2, column.filled.sum() / 2)
    return rarely_repeats and n_words >= 2 and not column.is_categorical
