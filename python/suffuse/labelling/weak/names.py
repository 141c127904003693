"""How similar each node is to each class's name or description."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import centred, unit_rows
from suffuse._base.runtime import Runtime
from suffuse.labelling.data.dataset import Dataset

# The weight of shared words beside an embedding, before and after standardising.
_RAW_WORDS_WEIGHT, _WORDS_WEIGHT = 0.2, 0.42
# Among many classes, the biases of names make equal shares look this uneven, in nats.
_FALSE_IMBALANCE, _FALSE_IMBALANCE_BY_WORDS = 0.17, 0.27

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Names:
    """The cosines of nodes and names by words, and the pairs of their embeddings."""

    by_words: list[Floats]
    embeddings: list[tuple[Floats, Floats]]

    @classmethod
    def of(cls, dataset: Dataset, descriptions: dict[Any, str], runtime: Runtime) -> "Names | None":
        """None if the data has no texts."""
        texts = [
            f"{_as_words(name)}: {text}" if text else _as_words(name)
            for name, text in descriptions.items()
        ]
        found = {} if dataset.encoder is None else dataset.encoder.represent_texts(texts, runtime)
        if not found:
            return None
        assert dataset.features is not None
        tables, names = {view.name: view.table for view in dataset.others}, cls([], [])
        for key, rows in found.items():
            table: Any = tables.get(key, dataset.features.table)
            table = table[:, : rows.shape[1]]  # The cosine metric may have added a column.
            if sparse.issparse(table):
                names.by_words.append((table @ rows.T).toarray())
            else:
                names.embeddings.append((table, rows))
        return names

    def raw(self) -> Floats:
        """Scores that assume nothing of the class shares, but favour the vaguer names."""
        weight = _RAW_WORDS_WEIGHT if self.embeddings else 1
        parts = [weight * cosines / (cosines.std() + 1e-12) for cosines in self.by_words]
        for table, rows in self.embeddings:
            leads = centred(unit_rows(rows) @ unit_rows(table).T).T
            parts.append(leads / (leads.std() + 1e-12))
        return np.sum(parts, axis=0, dtype=np.float32)

    def standardized(self, weights: Floats) -> Floats:
        """Scores without each name's bias, if the classes are equally common under `weights`."""
        parts = []
        for cosines in self.by_words:
            scores, spreads = _centred_with_spreads(cosines, weights)
            weight = _WORDS_WEIGHT if self.embeddings else 1
            parts.append(weight * scores / (spreads + _root_mean_square(spreads)))
        for table, rows in self.embeddings:
            cosines = unit_rows(table - weights @ table) @ unit_rows(centred(rows)).T
            scores, spreads = _centred_with_spreads(cosines, weights)
            parts.append(scores / np.sqrt(spreads * _root_mean_square(spreads) + 1e-24))
        return unit_variance(sum(parts), weights)

    def false_imbalance(self, n_classes: int) -> float:
        """The divergence from equal shares that the names' biases alone would cause."""
        most = _FALSE_IMBALANCE if self.embeddings else _FALSE_IMBALANCE_BY_WORDS
        return most * (1 - 1 / n_classes) ** 4

    @cached_property
    def are_telling(self) -> NDArray[np.bool_]:
        """Whether each name is more similar to some nodes than to others."""
        cosines = [*self.by_words, *(table @ rows.T for table, rows in self.embeddings)]
        return np.any([np.ptp(each, axis=0) > 0 for each in cosines], axis=0)


def unit_variance(scores: Any, weights: Floats) -> Floats:
    """Scale centred scores so that their weighted variance is 1, on average over the classes."""
    return np.asarray(scores / np.sqrt(np.mean(weights @ scores**2) + 1e-24), np.float32)


def _centred_with_spreads(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    scores = scores - weights @ scores
    return scores, np.sqrt(weights @ scores**2)


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2))) + 1e-12


def _as_words(name: Any) -> str:
    """Undo snake case and camel case."""
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z][a-z])", " ", str(name))
