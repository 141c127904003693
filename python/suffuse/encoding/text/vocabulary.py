"""The terms of a corpus, and the TF-IDF rows that the native kernel computes with them."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored

# A larger corpus, in characters, has stems in place of n-grams, which would triple its memory.
_MAX_NGRAM_CORPUS = 3_000_000
# The terms are counted on a sample of about this many characters, but of enough texts.
_SAMPLE_LENGTH, _MIN_SAMPLE_SIZE = 6_000_000, 2000
_MAX_TERMS = 2**18
# The lowest two bits of a hash give the kind of its term.
_WORD, _BIGRAM = 0, 2


def split_words(texts: list[str]) -> list[list[str]]:
    """The whole words of each text, in any script, in lower case."""
    return _core.text.split_words(texts, Runtime(1))


@dataclass(frozen=True, eq=False)
class Vocabulary(Stored, kind="hashed_vocabulary", keys="rule hashes idf max_known_idf"):
    """The sorted hashes of the terms, and the inverse document frequency of each."""

    # How texts are cut into terms. It is a name of the kernel's `TermRule`.
    rule: Literal["ngrams", "stems"]
    hashes: NDArray[np.uint64]
    idf: NDArray[np.float32]
    # A word with a higher idf occurs in only one fitted text.
    max_known_idf: float

    @classmethod
    def fit(cls, texts: list[str], runtime: Runtime) -> Self:
        length = sum(map(len, texts))
        rule: Any = "ngrams" if length <= _MAX_NGRAM_CORPUS else "stems"
        step = max(1, min(length // _SAMPLE_LENGTH, len(texts) // _MIN_SAMPLE_SIZE))
        hashes, counts = _core.text.count_documents(texts[::step], rule, runtime)
        # A word that occurs once may recur in a new text, but such n-grams and bigrams add little.
        kept = np.flatnonzero((counts > 1) | ((hashes & 3 == _WORD) & (rule == "ngrams")))
        kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:_MAX_TERMS]])
        idf = 1 + np.log((1 + len(texts[::step])) / (1 + np.append(counts[kept], 1.5)))
        return cls(rule, hashes[kept], idf[:-1].astype(np.float32), float(idf[-1]))

    @property
    def is_bigram(self) -> NDArray[np.bool_]:
        return np.equal(self.hashes & 3, _BIGRAM)

    def transform(
        self, texts: list[str], runtime: Runtime, fitted: bool = False
    ) -> tuple[sparse.csr_array, NDArray[np.float32]]:
        """A unit row for each text, or zeros if it has no known term; and its known share.

        The words of a `fitted` text count as known only if another text has them too.
        """
        limit = self.max_known_idf if fitted else np.inf
        # An array from a Dask worker may lie at any address.
        hashes, idf = np.require(self.hashes, None, ["A"]), np.require(self.idf, None, ["A"])
        found = _core.text.tfidf(texts, hashes, idf, self.rule, limit, runtime)
        lengths, columns, values, known = found
        offsets = np.append(0, lengths.cumsum())
        offsets = offsets.astype(np.int32 if len(columns) < 2**31 else np.int64)
        shape = len(texts), max(len(self.hashes), 1)
        return sparse.csr_array((values, columns, offsets), shape), known
