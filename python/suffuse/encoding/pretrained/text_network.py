"""Runs text models with ONNX Runtime."""

import hashlib
import mmap
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import map_in_threads
from suffuse.encoding.pretrained.network import CONFIG, Batch, Network, read_json

_TOKENIZER, _TOKENIZER_CONFIG = "tokenizer.json", "tokenizer_config.json"
_SENTENCE_CONFIG, _POOLING = "sentence_bert_config.json", "1_Pooling/config.json"
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")

# The memory for attention grows with the square of the length.
_DEFAULT_MAX_TOKENS, _MAX_TOKENS = 512, 2048
_TOKENS_IN_BATCH, _TEXTS_SORTED_TOGETHER = 1024, 20_000

Pooling = Callable[[NDArray[Any]], NDArray[Any]]
# Each maps (texts, tokens, width) to (texts, width). The keys are those of sentence-transformers.
_POOLINGS: dict[str, Pooling] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len": lambda tokens: tokens.sum(axis=1) / np.sqrt(tokens.shape[1]),
    "weightedmean": lambda tokens: np.average(tokens, 1, 1 + np.arange(tokens.shape[1])),
    "lasttoken": lambda tokens: tokens[:, -1],
}
_INPUTS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "input_ids": np.asarray,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}


class TextNetwork(Network):
    """A text model. Each batch has texts of one length, so that padding cannot affect a vector."""

    packages, modules = "onnxruntime tokenizers>=1.0", ("onnxruntime", "tokenizers")

    def __init__(self, paths: dict[str, Path], n_threads: int) -> None:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(paths[_TOKENIZER])
        tokenizer.padding, tokenizer.truncation = None, Truncation(_max_tokens(paths))
        self._tokenizer = tokenizer.compile()
        self._lower_case = read_json(paths.get(_SENTENCE_CONFIG)).get("do_lower_case")
        self._poolings = _poolings(read_json(paths.get(_POOLING)))
        weights = next(paths[name] for name in _WEIGHTS if name in paths)
        self._session, self._n_threads = _session(weights), n_threads
        self._input_types, self._output = _input_types(self._session), _output(self._session)
        self._tokens_in_batch = 1 if _is_scaled_by_batch(weights) else _TOKENS_IN_BATCH

    @staticmethod
    def required_files(files: Collection[str]) -> list[str]:
        weights = next((name for name in _WEIGHTS if name in files), None)
        if weights is None:
            raise ValueError(f"it has no ONNX weights ({_WEIGHTS[0]} or {_WEIGHTS[1]})")
        if _TOKENIZER not in files:
            raise ValueError(f"it has no {_TOKENIZER}")
        settings = (CONFIG, _TOKENIZER, _TOKENIZER_CONFIG, _SENTENCE_CONFIG, _POOLING)
        return [name for name in (*settings, f"{weights}_data", weights) if name in files]

    @staticmethod
    def digest(item: str) -> bytes:
        return hashlib.sha256(item.encode()).digest()

    def width(self) -> int:
        return self._vectors(self._tokens("")[None]).shape[1]

    def batches(self, items: list[str]) -> Iterator[Batch]:
        for start in range(0, len(items), _TEXTS_SORTED_TOGETHER):
            chunk = items[start : start + _TEXTS_SORTED_TOGETHER]
            tokens = {position: self._tokens(text) for position, text in enumerate(chunk, start)}
            groups = list(_batches_of_equal_length(tokens, self._tokens_in_batch))
            ids = (np.stack([tokens[position] for position in positions]) for positions in groups)
            # One batch per thread is faster than all threads working on one batch.
            yield from zip(groups, map_in_threads(self._vectors, ids, self._n_threads), strict=True)

    def _tokens(self, text: str) -> NDArray[np.int32]:
        ids = self._tokenizer.encode(text.lower() if self._lower_case else text).ids
        # A tokenizer that adds no special tokens may return no tokens at all.
        return np.array(ids or [0], np.int32)

    def _vectors(self, ids: NDArray[np.int32]) -> NDArray[np.float32]:
        feed = {name: _INPUTS[name](ids).astype(dtype) for name, dtype in self._input_types.items()}
        (found,) = self._session.run([self._output], feed)
        if found.ndim == 3:
            found = np.hstack([pool(found) for pool in self._poolings])
        return found.astype(np.float32)


def _batches_of_equal_length(
    tokens: dict[int, NDArray[Any]], max_tokens: int
) -> Iterator[list[int]]:
    by_length = defaultdict(list)
    for position, ids in tokens.items():
        by_length[len(ids)].append(position)
    for length, positions in sorted(by_length.items()):
        size = max(1, max_tokens // length)
        for start in range(0, len(positions), size):
            yield positions[start : start + size]


def _max_tokens(paths: dict[str, Path]) -> int:
    stated = read_json(paths.get(_SENTENCE_CONFIG)).get("max_seq_length")
    stated = stated or read_json(paths.get(_TOKENIZER_CONFIG)).get("model_max_length")
    if not stated or stated > 1e9:  # transformers writes 1e30 for "not known".
        stated = _DEFAULT_MAX_TOKENS
    positions = read_json(paths[CONFIG]).get("max_position_embeddings") or _MAX_TOKENS
    return int(min(stated, positions, _MAX_TOKENS))


def _poolings(settings: dict[str, Any]) -> list[Pooling]:
    """The modes are named by `pooling_mode`, or by flags such as `pooling_mode_cls_token`."""
    flags = [key for key, on in settings.items() if key.startswith("pooling_mode_") and on]
    names = np.atleast_1d(settings.get("pooling_mode") or flags or "mean").tolist()
    modes = [re.sub("^pooling_mode_|_tokens?$", "", name) for name in names]
    if unknown := set(modes) - set(_POOLINGS):
        raise ValueError(f"its pooling {unknown.pop()!r} is not known")
    return [_POOLINGS[mode] for mode in modes]


def _session(weights: Path) -> Any:
    # ONNX Runtime sends telemetry as soon as it is imported. The call below is for Windows.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised anyway.
    return onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])


def _input_types(session: Any) -> dict[str, str]:
    types = {node.name: node.type.removeprefix("tensor(")[:-1] for node in session.get_inputs()}
    if unknown := set(types) - set(_INPUTS):
        raise ValueError(f"it takes {min(unknown)}, which a text does not give")
    return {name: "float32" if dtype == "float" else dtype for name, dtype in types.items()}


def _output(session: Any) -> str:
    names = [node.name for node in session.get_outputs()]
    name = next((name for name in _OUTPUTS if name in names), names[0])
    if "logits" in name:
        raise ValueError(f"it gives {name}, not embeddings")
    return name


def _is_scaled_by_batch(weights: Path) -> bool:
    """Dynamic quantisation takes its scale from the whole batch, so texts must be run singly."""
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        return graph.find(b"DynamicQuantize") >= 0
