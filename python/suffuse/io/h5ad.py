"""Reads the parts of an .h5ad file that are needed, and writes a copy that has more columns."""

import shutil
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from suffuse._base.checks import check_memory, require
from suffuse._base.errors import InputError
from suffuse._base.files import replacing
from suffuse._base.keys import texts, with_header
from suffuse._base.wording import fold
from suffuse.encoding import as_table, is_id_name
from suffuse.io.tables import Table

_KEY = "obs_names"
_SAVE_AGAIN = "read it with anndata, and write it again with write_h5ad"


class H5adFile:
    """Stands in for the `AnnData` in a file. Only `obs` is read at once, and the rest on demand."""

    def __init__(self, path: str) -> None:
        require("anndata", "an .h5ad file")
        self.path = path
        with self._open() as file:
            self._is_current = file["obs"].attrs.get("encoding-version", "") >= "0.2"
            if "encoding-type" not in file["obs"].attrs:
                problem = f"{path} has the format of anndata 0.6 or earlier"
                raise InputError(problem, _SAVE_AGAIN, code="unknown_format")
            # What is added goes into the first mapping of each chain.
            self._groups = {
                name: ChainMap({}, _Group(self, name, list(file.get(name, ()))))
                for name in ("obsm", "obsp", "uns")
            }
        self.obs = self.read("obs")
        self._n_columns = self.obs.shape[1]

    @property
    def obsm(self) -> ChainMap[str, Any]:
        return self._groups["obsm"]

    @property
    def obsp(self) -> ChainMap[str, Any]:
        return self._groups["obsp"]

    @property
    def uns(self) -> ChainMap[str, Any]:
        return self._groups["uns"]

    @cached_property
    def var_names(self) -> Any:
        return self.read("var").index

    @property
    def X(self) -> Any:
        return self.read("X")

    def read(self, key: str) -> Any:
        """One element of the file, or None if there is none."""
        from anndata.io import read_elem

        with self._open() as file:
            if key not in file:
                return None
            check_memory(f"{key} of {self.path}", _size(file[key]), "use fewer cells")
            return read_elem(file[key])

    def check_extensible(self) -> None:
        """Refuse a file to which `save` could not add columns."""
        if not self._is_current:
            raise InputError(
                f"{self.path} has the format of anndata 0.7, to which no column can be added",
                f"{_SAVE_AGAIN}, or give -o a .csv file",
                code="unknown_format",
            )

    def save(self, path: str) -> None:
        """Copy the file byte by byte, so that nothing in it is lost, and append what was added."""
        import h5py
        from anndata.io import write_elem

        with open(self.path, "rb") as source, replacing(path) as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            with h5py.File(copy.name, "r+") as file:
                for name in self.obs.columns[self._n_columns :]:
                    write_elem(file["obs"], name, self.obs[name].values)
                file["obs"].attrs["column-order"] = list(self.obs.columns)
                for name, group in self._groups.items():
                    if group.maps[0] and name not in file:
                        write_elem(file, name, {})
                    for key, value in group.maps[0].items():
                        write_elem(file[name], key, value)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import h5py

        open(self.path, "rb").close()  # A missing file gets the usual message.
        try:
            with h5py.File(self.path, "r") as file:
                yield file
        except (InputError, MemoryError):
            raise
        except Exception as error:  # anndata's own errors have no narrower base class.
            raise InputError(
                f"cannot read {self.path} as an AnnData: {error}", code="malformed_file"
            ) from None


def obs_table(adata: Any, name: str) -> Table:
    """The cells' names, and then the columns of `obs`."""
    obs, cells = as_table(adata.obs), pa.array(adata.obs.index.astype(str), pa.string())
    assert obs is not None
    return Table(name, pa.table([cells, *obs.columns], [_KEY, *obs.column_names]))


def keyed_by_cell(file: Table, obs: Table, target: str | None) -> Table:
    """Make a file of labels join on its first column if that names cells, whatever its header."""
    data, cells = with_header(file.data), set(texts(obs.data.column(0)))
    first, *others = data.column_names
    is_other_key = fold(first) in ("row", *map(fold, obs.data.column_names[1:]))
    if is_other_key or not cells.issuperset(texts(file.data.column(0)[-1:])):
        return file
    if first in cells:
        data, others = file.data, [target or "label", *file.data.column_names[2:]][: len(others)]
    data = data.rename_columns([_KEY, *others])
    # A column such as donor_id does not identify a cell.
    return replace(
        file,
        data=data.drop_columns(
            [n for n in others if is_id_name(n) and fold(n) != fold(target or "")]
        ),
    )


class _Group(dict[str, Any]):
    """The elements of `obsm` or the like, each of which is read when it is asked for."""

    def __init__(self, file: H5adFile, name: str, keys: list[str]) -> None:
        super().__init__(dict.fromkeys(keys))
        self._file, self._name = file, name

    def __getitem__(self, key: str) -> Any:
        super().__getitem__(key)
        return self._file.read(f"{self._name}/{key}")


def _size(element: Any) -> int:
    """The bytes that an element takes once it is decompressed."""
    return sum(map(_size, element.values())) if isinstance(element, Mapping) else element.nbytes
