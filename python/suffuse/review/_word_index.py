"""Finds the rows that contain some words.

A word may be any part of a run of characters between spaces. So the search needs no word
boundaries, which Chinese and Thai lack, and finds words behind a prefix, as in Arabic.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from suffuse._base.cells import decoded

_MAX_WORDS = 12
# Accents, and the Hebrew and Arabic vowel marks. In other scripts, marks tell words apart.
_OPTIONAL_MARKS = r"[\x{300}-\x{36f}\x{5b0}-\x{5c7}\x{640}\x{64b}-\x{655}]"
_BOUNDARY = r"[^\pL\pN\pM]"


class WordIndex:
    """An inverted index of the runs in `columns`, each of which has `n_rows` texts."""

    def __init__(self, columns: list[pa.ChunkedArray], n_rows: int) -> None:
        runs, rows = [pa.array([], pa.large_string())], [np.zeros(0, np.int32)]
        for column in columns:
            texts = decoded(column).cast(pa.large_string()).fill_null("").combine_chunks()
            lists = pc.utf8_split_whitespace(texts)
            runs.append(lists.flatten())
            rows.append(np.asarray(pc.list_parent_indices(lists), np.int32))
        encoded = pa.concat_arrays(runs).dictionary_encode()
        self._runs = _folded(encoded.dictionary)
        places = np.asarray(encoded.indices), np.concatenate(rows)
        shape = len(self._runs), n_rows
        self._rows = sparse.csr_array((np.ones(len(encoded), bool), places), shape)

    def scores(self, query: str) -> np.ndarray:
        """0 for a row that lacks a word. Whole words score most, and then the starts of words."""
        total = np.ones(self._rows.shape[1], np.int16)
        for word in _folded(pa.array([query]))[0].as_py().split()[:_MAX_WORDS]:
            found = np.flatnonzero(pc.match_substring(self._runs, word))
            start, own = f"(^|{_BOUNDARY}){re.escape(word)}", np.zeros_like(total)
            runs = self._runs.take(found)
            levels = 1 + sum(
                np.asarray(pc.match_substring_regex(runs, pattern), np.int8)
                for pattern in (start, f"{start}($|{_BOUNDARY})")
            )
            for level in (1, 2, 3):
                own[self._rows[found[levels == level]].indices] = level
            total = (total + own) * ((total > 0) & (own > 0))
        return total


def _folded(texts: pa.Array) -> pa.Array:
    plain = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), _OPTIONAL_MARKS, "")
    return pc.utf8_lower(plain)
