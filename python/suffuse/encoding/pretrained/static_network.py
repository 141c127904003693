"""Runs static embedding models, in which a text's vector is the mean of its tokens' vectors."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.encoding.pretrained.network import Batch, Network, read_tensors, read_tokenizer
from suffuse.encoding.pretrained.recipe import Recipe
from suffuse.encoding.pretrained.sources import Source, read_json

_BATCH_SIZE = 1024


class StaticNetwork(Network):
    """A table of token vectors, as model2vec or sentence-transformers stores it."""

    packages, modules = "safetensors tokenizers>=1.0", ("safetensors", "tokenizers")

    def __init__(self, source: Source, recipe: Recipe) -> None:
        paths = source.paths()
        self._tokenizer = read_tokenizer(paths[recipe.tokenizer])
        self._prompt, tensors = recipe.prompt, read_tensors(paths[recipe.weights])
        self._layers = recipe.load_layers()
        is_model2vec = "embeddings" in tensors
        table = tensors.get("embeddings" if is_model2vec else "embedding.weight")
        if table is None or table.ndim != 2:
            raise ValueError(f"its {recipe.weights} has no table of token vectors")
        self._table = table.astype(np.float32, copy=False)
        # model2vec may give several tokens one row, and each token a weight.
        self._rows = tensors.get("mapping", np.arange(len(table))).astype(np.intp)
        self._weights = tensors.get("weights", np.ones(len(self._rows))).astype(np.float32)
        n_tokens = self._tokenizer.get_vocab_size()
        if len(self._rows) < n_tokens or not 0 <= self._rows.min() <= self._rows.max() < len(table):
            raise ValueError(f"its table lacks vectors for some of its {n_tokens:,} tokens")
        # model2vec skips unknown tokens, while sentence-transformers counts them.
        self._skipped = None
        if is_model2vec:
            model = read_json(source, recipe.tokenizer)["model"]
            self._skipped = _unknown_token(model, self._tokenizer)

    def width(self) -> int:
        return self._vectors([""]).shape[1]

    def batches(self, items: list[str], n_threads: int) -> Iterator[Batch]:
        for start in range(0, len(items), _BATCH_SIZE):
            texts = items[start : start + _BATCH_SIZE]
            yield list(range(start, start + len(texts))), self._vectors(texts)

    def _vectors(self, texts: list[str]) -> NDArray[np.float32]:
        encode = self._tokenizer.encode
        tokens = [encode(self._prompt + text, add_special_tokens=False).ids for text in texts]
        ids = np.fromiter(chain.from_iterable(tokens), np.intp)
        owners = np.repeat(np.arange(len(texts)), [len(each) for each in tokens])
        if self._skipped is not None:
            ids, owners = ids[ids != self._skipped], owners[ids != self._skipped]
        shape = (len(texts), len(self._table))
        sums = (
            sparse.csr_array((self._weights[ids], (owners, self._rows[ids])), shape) @ self._table
        )
        counts = np.bincount(owners, minlength=len(texts)).clip(1).astype(np.float32)
        return self._layers(sums / counts[:, None]).astype(np.float32, copy=False)


def _unknown_token(model: dict[str, Any], tokenizer: Any) -> int | None:
    """A unigram model has the id of its unknown token, and the others have its text."""
    token = model.get("unk_token")
    return tokenizer.token_to_id(token) if token else model.get("unk_id")
