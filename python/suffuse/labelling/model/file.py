"""The model file: one zip of `manifest.json` and `.npy` arrays.

The manifest lists `parts`, each with a `kind`. A part refers to earlier ones by their numbers, so
what several share is stored once, and the last part is the model. The names of kinds and of their
fields are declared apart from the Python names, as `Stored` describes.
"""

import json
import math
import zipfile
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_compressed, check_memory
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.files import replacing
from suffuse._base.stored import Stored
from suffuse.graph import Graph, is_missing
from suffuse.labelling.model.compression import from_levels, join_bytes, split_bytes, to_levels
from suffuse.labelling.model.migration import check_arrays, upgrade_part

FORMAT, VERSION = "suffuse model", 2
_MANIFEST = "manifest.json"

T = TypeVar("T", bound=Stored)


def write_model(model: Stored, path: str) -> None:
    """Write the file atomically."""
    serializer = _Serializer()
    serializer.pack(model)
    manifest = {"format": FORMAT, "version": VERSION, "written_by": _core.__version__}
    with (
        replacing(path, private=True) as file,
        zipfile.ZipFile(file, "w", compresslevel=2) as archive,
    ):
        archive.writestr(
            zipfile.ZipInfo(_MANIFEST), json.dumps(manifest | {"parts": serializer.parts})
        )
        for name, array in serializer.arrays.items():
            is_deflated = id(array) in serializer.deflated
            archive.compression = zipfile.ZIP_DEFLATED if is_deflated else zipfile.ZIP_STORED
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_model(path: str, expected: type[T]) -> T:
    """The model in the file."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            size = sum(member.file_size for member in archive.infolist())
            check_memory("it", size, "use a larger machine")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError(f"its format is {manifest['format']!r:.60}")
            if manifest["version"] <= VERSION:
                return _unpack(manifest, archive, expected)
        except Exception as error:  # Damage shows as any error of zipfile, json or NumPy.
            raise InputError(
                f"cannot load {path}: it is damaged, or no model of Suffuse ({error})",
                "save the model again",
                code="damaged_model",
            ) from None
    raise InputError(
        f"{path} was saved by a newer Suffuse, in version {manifest['version']} of the format",
        f"this one reads up to version {VERSION}, so upgrade it",
        code="newer_model",
    )


class _Serializer:
    """Turns objects into JSON values, and sets their arrays aside."""

    def __init__(self) -> None:
        self.parts: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self.deflated: set[int] = set()
        # The objects are kept alive, so that their ids cannot be reused.
        self._seen: dict[int, tuple[int, Any]] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.datetime64 | np.timedelta64):  # `item` would lose the unit.
            return {"scalar": self.pack(np.asarray(value))}
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return list(map(self.pack, value))
        if isinstance(value, tuple):
            return {"tuple": list(map(self.pack, value))}
        if isinstance(value, bytes):
            return {"bytes": value.hex()}
        if isinstance(value, dict):
            return {"dict": {name: self.pack(item) for name, item in value.items()}}
        if id(value) not in self._seen:
            if (part := self._part(value)) is None:
                return None
            self._seen[id(value)] = len(self.parts), value
            self.parts.append(part)
        return {"part": self._seen[id(value)][0]}

    def _part(self, value: Any) -> dict[str, Any] | None:
        if isinstance(value, np.ndarray) and (planes := split_bytes(value)) is not None:
            self.deflated.add(id(planes))
            kind = "bytes"
            state = {"planes": planes, "type": value.dtype.kind, "shape": value.shape}
        elif isinstance(value, np.ndarray) and value.dtype != object:
            self.arrays[name := f"{len(self.arrays)}.npy"] = value
            return {"kind": "array", "file": name, "shape": value.shape}
        elif isinstance(value, np.ndarray):
            kind, state = "objects", {"items": value.tolist()}
        elif sparse.issparse(value):
            rows = sparse.csr_array(value)
            plain = {name: getattr(rows, name) for name in ("data", "indices", "indptr", "shape")}
            kind, state = "csr", to_levels(rows) or plain
        elif isinstance(value, Graph):
            kind, state = "graph", {"weights": value.to_scipy()}
        elif isinstance(value, Stored):
            state, kind = value.state(), value.kind
        elif is_missing(value):
            return None
        else:
            raise InputTypeError(
                f"a model's file holds only numbers and text, unlike {value!r:.60}",
                "store this model with pickle",
                code="cannot_save",
            )
        return {"kind": kind, "state": {name: self.pack(item) for name, item in state.items()}}


def _unpack(manifest: dict[str, Any], archive: zipfile.ZipFile, expected: type[T]) -> T:
    parts: list[Any] = []
    for part in manifest["parts"]:
        if part["kind"] == "array":
            with archive.open(part["file"]) as member:
                parts.append(np.lib.format.read_array(member, allow_pickle=False))
                member.read()  # The checksum is compared at the end.
            if manifest["version"] > 1 and list(parts[-1].shape) != part["shape"]:
                raise ValueError(f"{part['file']} has the wrong shape")
        else:
            state = {name: _value(item, parts) for name, item in part["state"].items()}
            kind = part["kind"]
            if manifest["version"] == 1:
                kind, state = upgrade_part(kind, state)
            parts.append(_build(kind, state))
    if not isinstance(parts[-1], expected):
        raise TypeError("its last part is no model")
    if manifest["version"] == 1:
        check_arrays(parts)
    return parts[-1]


def _value(packed: Any, parts: list[Any]) -> Any:
    match packed:
        case list():
            return [_value(item, parts) for item in packed]
        case {"part": number}:
            return parts[number]
        case {"tuple": items}:
            return tuple(_value(items, parts))
        case {"dict": items}:
            return {name: _value(item, parts) for name, item in items.items()}
        case {"scalar": array}:
            return _value(array, parts)[()]
        case {"bytes": text}:
            return bytes.fromhex(text)
        case {"float": text}:
            return float(text)
    return packed


def _build(kind: str, state: dict[str, Any]) -> Any:
    if kind == "objects":
        return np.fromiter(state["items"], object)
    if kind == "bytes":
        return join_bytes(state["planes"], state["type"], state["shape"])
    if kind == "csr":
        parts = tuple(state.get(name) for name in ("data", "indices", "indptr"))
        rows = from_levels(state) if "levels" in state else sparse.csr_array(parts, state["shape"])
        check_compressed(rows)
        return rows
    if kind == "graph":
        return Graph(state["weights"], directed=False)
    return Stored.kinds[kind].from_state(state)
