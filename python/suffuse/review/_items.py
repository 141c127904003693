"""The rows as the page shows them."""

import io
import os
from typing import Any

import pyarrow as pa

from suffuse._base.cells import decoded, is_text
from suffuse._base.errors import InputError
from suffuse.encoding import ImagePath, is_earlier_result, open_image
from suffuse.labelling import Encoded

_KINDS = {"images": "image", "text": "text"}
_MAX_FIELDS = 60
_MAX_CHARACTERS = 20_000
_MAX_SIDE = 1024


class Items:
    """The `table` that was read from `source`, of which `encoded` holds the features."""

    def __init__(self, source: str, table: pa.Table, encoded: Encoded, is_folder: bool) -> None:
        self.source, self.table, self._is_folder = source, table, is_folder
        self._folder, self._paths = encoded.encoder.settings.folder, encoded.rows.cells
        self._value_range = encoded.encoder.value_range
        # An earlier prediction would bias the answer to a check.
        fields = [
            (name, _KINDS.get(use.kind, "value"), column)
            for (name, use), column in zip(
                encoded.encoder.columns.items(), table.columns, strict=True
            )
            if use.reason not in ("target", "votes")
            and not is_earlier_result(name, table.column_names)
        ]
        self._fields = sorted(fields, key=lambda field: field[1] == "value")[:_MAX_FIELDS]

    def __len__(self) -> int:
        return len(self.table)

    @property
    def searchable(self) -> list[pa.ChunkedArray]:
        """The columns that are shown and hold texts, categories or paths."""
        return [column for _, _, column in self._fields if is_text(decoded(column[:0]).type)]

    def __getitem__(self, row: int) -> dict[str, Any]:
        row, fields = int(row), []
        for position, (name, kind, column) in enumerate(self._fields):
            if kind == "image" and self._paths[name][row]:
                fields.append({"name": name, "value": f"image/{row}/{position}", "kind": kind})
                continue
            cell = column[row].as_py()
            text = "" if cell is None else str(cell)
            text = text[:_MAX_CHARACTERS] + "…" * (len(text) > _MAX_CHARACTERS)
            fields.append({"name": name, "value": text, "kind": kind.replace("image", "value")})
        title = self.table.column(0)[row].as_py() if self._is_folder else f"row {row}"
        return {"row": row, "name": title, "fields": fields}

    def image(self, row: int, position: int) -> bytes:
        """The picture in a field, as JPEG. Only pixels are passed on, never a file's bytes."""
        if (
            row >= len(self)
            or position >= len(self._fields)
            or self._fields[position][1] != "image"
        ):
            raise InputError("there is no such image", code="bad_argument")
        name = self._fields[position][0]
        path = os.path.join(self._folder, self._paths[name][row] or "")
        path = ImagePath.of(path, self._value_range(name))
        image, content = open_image(path, _MAX_SIDE), io.BytesIO()
        image.thumbnail((_MAX_SIDE, _MAX_SIDE))
        image.info.clear()
        image.save(content, "JPEG", quality=92, subsampling=0)
        return content.getvalue()
