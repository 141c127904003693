"""Opens Parquet files as a Dask data frame with the rows and columns that one machine reads."""

import glob
import posixpath
import re
from typing import Any

import dask.dataframe as dd
import fsspec
import pandas as pd
import pyarrow as pa

from suffuse.io import parquet_folder

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}|__HIVE_DEFAULT_PARTITION__")


def read_parquet(path: str, **keywords: Any) -> dd.DataFrame:
    """The frame of a file, a pattern or a folder. `keywords` go to Dask's `read_parquet`."""
    system, root = fsspec.url_to_fs(path)
    is_pattern = glob.has_magic(root) and not system.exists(root)
    matches = list(filter(system.isfile, system.glob(root))) if is_pattern else []
    if matches or system.isdir(root):
        root = posixpath.dirname(re.split(r"[*?[]", root)[0]) if matches else root
        folder = parquet_folder(root, system, matches)
        files = list(folder.get_fragments())
        own = files[0].physical_schema
        has_keys_twice = any(f"/{name}=" in files[0].path.removeprefix(root) for name in own.names)
        # Dask takes the columns of the first file, and refuses those that folders name too.
        if has_keys_twice or any(file.physical_schema != own for file in files):
            groups = [group for file in files for group in file.split_by_row_group()]
            types = pd.ArrowDtype if keywords.get("dtype_backend") == "pyarrow" else None
            schema = folder.schema.remove_metadata()
            meta = schema.empty_table().to_pandas(types_mapper=types)
            return dd.from_map(
                _read_group, groups, args=[schema, types], meta=meta, enforce_metadata=False
            )
    # Hive gives its files no suffix.
    return dd.read_parquet(
        path, dataset=_partitioning(path), parquet_file_extension=None, **keywords
    )


def _read_group(group: Any, schema: pa.Schema, types: Any) -> pd.DataFrame:
    return group.to_table(schema=schema).to_pandas(types_mapper=types)


def _partitioning(path: str) -> dict[str, Any]:
    """The types of folders such as source=001, which Arrow would take for the number 1."""
    system, root = fsspec.url_to_fs(path)
    types: dict[str, pa.DataType] = {}
    for file in system.find(root):
        for key, value in re.findall(r"([^/=]+)=([^/]*)/", file.removeprefix(root)):
            is_number = types.get(key) != pa.string() and _PLAIN_INTEGER.fullmatch(value)
            types[key] = pa.int64() if is_number else pa.string()
    if pa.string() not in types.values():
        return {}
    return {"partitioning": {"flavor": "hive", "schema": pa.schema(types)}}
