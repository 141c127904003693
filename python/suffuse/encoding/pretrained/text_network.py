"""Runs transformer models for texts with ONNX Runtime."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import map_in_threads
from suffuse.encoding.pretrained.bert import bert_graph
from suffuse.encoding.pretrained.layers import POOLINGS
from suffuse.encoding.pretrained.network import Batch, Network, read_tensors, read_tokenizer
from suffuse.encoding.pretrained.onnx_files import is_scaled_by_batch
from suffuse.encoding.pretrained.recipe import Recipe
from suffuse.encoding.pretrained.sources import Source, read_json

_SENTENCE_OUTPUT, _TOKEN_OUTPUTS = "sentence_embedding", ("last_hidden_state", "token_embeddings")
_TOKENS_IN_BATCH, _CHUNKS_SORTED_TOGETHER = 1024, 20_000
_INPUTS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "input_ids": np.asarray,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}


class _Chunk(NamedTuple):
    """One input of the network, with its text's position and its share of that text's tokens."""

    position: int
    share: float
    ids: NDArray[np.int32]


class TextNetwork(Network):
    """A text model. Each batch has chunks of one length, so padding cannot affect a vector."""

    packages, modules = "onnxruntime tokenizers>=1.0", ("onnxruntime", "tokenizers")

    def __init__(self, source: Source, recipe: Recipe) -> None:
        paths = source.paths()
        self._recipe, self._layers = recipe, recipe.load_layers()
        self._tokenizer = read_tokenizer(paths[recipe.tokenizer])
        n_opening, self._n_closing = _count_special_tokens(self._tokenizer)
        prompt = self._encode(recipe.prompt)
        # The special tokens and the prompt, with which every chunk opens.
        self._opening = prompt[: max(n_opening, len(prompt) - self._n_closing)]
        if recipe.max_tokens <= len(self._opening) + self._n_closing:
            raise ValueError(f"a limit of {recipe.max_tokens} tokens leaves no room for a text")
        self._n_unpooled = len(self._opening) if recipe.prompt and not recipe.pools_prompt else 0
        weights, self._tokens_in_batch = paths[recipe.weights], _TOKENS_IN_BATCH
        if recipe.weights.endswith(".onnx"):
            self._session = _session(weights, {})
            self._tokens_in_batch = 1 if is_scaled_by_batch(weights) else _TOKENS_IN_BATCH
        else:
            config = read_json(source, recipe.config)
            self._session = _session(*bert_graph(config, read_tensors(weights)))
        self._input_types = _input_types(self._session)
        self._output = _output(self._session, recipe)

    def width(self) -> int:
        return self._vectors(self._chunks(0, "")[0].ids[None]).shape[1]

    def batches(self, items: list[str], n_threads: int) -> Iterator[Batch]:
        chunks: list[_Chunk] = []
        for position, text in enumerate(items):
            chunks += self._chunks(position, text)
            if len(chunks) >= _CHUNKS_SORTED_TOGETHER or position == len(items) - 1:
                yield from self._pool_chunks(chunks, n_threads)
                chunks = []

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.lower() if self._recipe.lower_case else text).ids)

    def _chunks(self, position: int, text: str) -> list[_Chunk]:
        """Cut a text at the model's limit. Each chunk gets the special tokens and the prompt."""
        # A tokenizer that adds no special tokens may return no tokens at all.
        ids = self._encode(self._recipe.prompt + text) or [0]
        if len(ids) <= self._recipe.max_tokens:
            return [_Chunk(position, 1.0, np.array(ids, np.int32))]
        # The prompt's last token may have merged with the first of the text.
        pairs = enumerate(zip(ids, self._opening, strict=False))
        start = next((i for i, (own, other) in pairs if own != other), len(self._opening))
        end = len(ids) - self._n_closing
        opening, body, closing = ids[:start], ids[start:end], ids[end:]
        size = self._recipe.max_tokens - len(opening) - len(closing)
        body = body if self._recipe.reads_all else body[:size]
        return [
            _Chunk(position, len(part) / len(body), np.array(opening + part + closing, np.int32))
            for part in (body[i : i + size] for i in range(0, len(body), size))
        ]

    def _pool_chunks(self, chunks: list[_Chunk], n_threads: int) -> Iterator[Batch]:
        """Yield each text's vector, the weighted mean of its chunks', as soon as it is complete."""
        groups = list(_batches_of_equal_length(chunks, self._tokens_in_batch))
        ids = (np.stack([chunk.ids for chunk in group]) for group in groups)
        last_chunks = {chunk.position: chunk for group in groups for chunk in group}
        sums: dict[int, Any] = defaultdict(float)
        # One batch per thread is faster than all threads working on one batch.
        results = map_in_threads(self._vectors, ids, min(n_threads, len(groups)))
        for group, vectors in zip(groups, results, strict=True):
            for chunk, vector in zip(group, vectors, strict=True):
                sums[chunk.position] += chunk.share * vector
            if done := [chunk.position for chunk in group if last_chunks[chunk.position] is chunk]:
                yield done, np.stack([sums.pop(position) for position in done])

    def _vectors(self, ids: NDArray[np.int32]) -> NDArray[np.float32]:
        feed = {name: _INPUTS[name](ids).astype(dtype) for name, dtype in self._input_types.items()}
        (found,) = self._session.run([self._output], feed)
        if found.ndim == 2:  # The graph includes the pooling and the layers.
            if self._n_unpooled:
                raise ValueError("its ONNX file pools the prompt too, which the model leaves out")
            return found[:, : self._recipe.max_width].astype(np.float32)
        first = min(self._n_unpooled, ids.shape[1] - 1)
        tokens, positions = found[:, first:], 1 + np.arange(first, ids.shape[1])
        pooled = [POOLINGS[mode](tokens, positions) for mode in self._recipe.poolings or ["mean"]]
        return self._layers(np.hstack(pooled).astype(np.float32)).astype(np.float32, copy=False)


def _count_special_tokens(tokenizer: Any) -> tuple[int, int]:
    """Return how many tokens the tokenizer adds before a text, and how many after it."""
    whole, bare = (tokenizer.encode("a", add_special_tokens=add).ids for add in (True, False))
    n_added = len(whole) - len(bare)
    n_opening = next(i for i in range(n_added + 1) if whole[i : i + len(bare)] == bare)
    return n_opening, n_added - n_opening


def _batches_of_equal_length(chunks: list[_Chunk], max_tokens: int) -> Iterator[list[_Chunk]]:
    by_length = defaultdict(list)
    for chunk in chunks:
        by_length[len(chunk.ids)].append(chunk)
    for length in sorted(by_length):
        size = max(1, max_tokens // length)
        for start in range(0, len(by_length[length]), size):
            yield by_length[length][start : start + size]


def _session(graph: Path | bytes, weights: dict[str, NDArray[np.float32]]) -> Any:
    # ONNX Runtime sends telemetry as soon as it is imported. The call below is for Windows.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # A session without threads of its own also works in the child of a fork.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised anyway.
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in weights.values()]
    if weights:
        options.add_external_initializers(list(weights), values)
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    session.borrowed_weights = values  # The session may point into these arrays.
    return session


def _input_types(session: Any) -> dict[str, str]:
    types = {node.name: node.type.removeprefix("tensor(")[:-1] for node in session.get_inputs()}
    if unknown := set(types) - set(_INPUTS):
        raise ValueError(f"it takes {min(unknown)}, which a text does not give")
    return {name: "float32" if dtype == "float" else dtype for name, dtype in types.items()}


def _output(session: Any, recipe: Recipe) -> str:
    """Prefer the tokens if the recipe says how to pool them. Version 1 never preferred them."""
    names, preferred = [node.name for node in session.get_outputs()], list(_TOKEN_OUTPUTS)
    pools_itself = recipe.poolings and recipe.reads_all
    preferred.insert(len(preferred) if pools_itself else 0, _SENTENCE_OUTPUT)
    name = next((name for name in preferred if name in names), names[0])
    if "logits" in name:
        raise ValueError(f"it gives {name}, not embeddings")
    return name
