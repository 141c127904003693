"""Reads from an ONNX file what ONNX Runtime does not report."""

import mmap
import posixpath
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from suffuse._base.checks import require


def external_data(name: str, path: Path) -> list[str]:
    """Return the other files that hold weights of the model file `name`, which is at `path`."""
    # Parsing copies all the weights, so it is skipped if the key of an external file is absent.
    if not name.endswith(".onnx") or not _contains(path, b"location"):
        return []
    require("onnx", "a model with external data")
    import onnx

    locations = set(_locations(onnx.load(path, load_external_data=False)))
    for location in locations:
        # Windows' rules recognise the separators and the roots of every system.
        if PureWindowsPath(location).anchor or ".." in PureWindowsPath(location).parts:
            raise ValueError(f"{name} takes weights from {location!r}, outside its folder")
    folder = posixpath.dirname(name)
    return sorted({posixpath.normpath(posixpath.join(folder, each)) for each in locations})


def is_scaled_by_batch(path: Path) -> bool:
    """Dynamic quantisation takes its scale from the whole batch, so texts must be run singly."""
    return _contains(path, b"DynamicQuantize")


def _contains(path: Path, word: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(word) >= 0


def _locations(message: Any) -> Iterator[str]:
    """Search the whole model, because attributes, subgraphs and functions hold tensors too."""
    if message.DESCRIPTOR.name == "TensorProto":
        if message.data_location == message.EXTERNAL:
            yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(part)
