"""Reads a Parquet file, or a folder of them, in batches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Self

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.io.sources import check_size
from suffuse.io.tables.formats import unknown_format_error

# The control byte distinguishes Parquet from a text that starts with the same letters.
PARQUET_SIGNATURE = rb"PAR1[\x00-\x08\x0e-\x1f]"
_MAX_ROWS = 100_000_000
# These keep the files of deleted and replaced rows. Only their logs say which are current.
_TABLE_LOGS = {
    "_delta_log": "a Delta Lake",
    ".hoodie": "an Apache Hudi",
    "metadata": "an Apache Iceberg",
}


@dataclass(frozen=True)
class ParquetRows:
    """The schema of a file or a folder, its size, and its rows."""

    schema: pa.Schema
    n_rows: int
    cells_per_row: int
    source: "pyarrow.parquet.ParquetFile | pyarrow.dataset.Dataset"

    @classmethod
    def of_file(cls, name: str, source: pa.NativeFile, again: pa.NativeFile) -> Self:
        """Open `source`. If it is compressed, `again` is read to check its size first."""
        if not source.seekable():
            check_size(name, again)
            source = pa.BufferReader(source.read())
        # Without a buffer of its own size, Arrow would load a whole row group.
        file = pyarrow.parquet.ParquetFile(source, buffer_size=2**16, pre_buffer=False)
        return cls(file.schema_arrow, file.metadata.num_rows, _cells_per_row(file.metadata), file)

    @classmethod
    def of_folder(cls, path: str) -> Self:
        """Open the files in `path`."""
        whole = parquet_folder(path)
        return cls(whole.schema, whole.count_rows(), len(whole.schema), whole)

    def check_size(self, name: str) -> None:
        """Refuse more rows than fit in memory. Even a narrow row has a fixed cost."""
        job = f"{name}, with {count(self.n_rows, 'row')},"
        if self.n_rows > _MAX_ROWS:
            raise InputError(
                f"{job} is over the limit of {_MAX_ROWS:,}", "use a part of it", code="too_large"
            )
        check_memory(job, self.n_rows * (64 + 8 * self.cells_per_row), "use a part of it")

    def batches(self, block_bytes: int) -> Iterator[pa.Table]:
        """Yield at least one table. A narrow row counts as 64 cells, because they may be long."""
        size = max(1, block_bytes // max(64, self.cells_per_row))
        is_file = isinstance(self.source, pyarrow.parquet.ParquetFile)
        if self.n_rows == 0:
            yield self.schema.empty_table()
        for batch in (self.source.iter_batches if is_file else self.source.to_batches)(
            batch_size=size
        ):
            yield pa.Table.from_batches([batch])


def parquet_folder(
    path: str, system: Any = None, only: list[str] | None = None
) -> "pyarrow.dataset.Dataset":
    """The files in `path` with all their columns. A folder such as `shop=001` gives one of text.

    `system` is a file system of Arrow or fsspec, by default the local one. `only` lists the
    files to take, if they are not all.
    """
    import pyarrow.dataset as ds

    found = ds.dataset(only or path, pa.schema([]), filesystem=system)
    files, system = sorted(found.files, key=_natural_order), found.filesystem
    _refuse_table_logs(path, system)
    if not any(system.open_input_file(file).read(4) == b"PAR1" for file in files):
        raise InputError(
            f"{path} is a folder with no Parquet files or images", code="unknown_format"
        )
    schemas = [pyarrow.parquet.read_schema(file, filesystem=system) for file in files]
    folders = PurePath(files[0]).relative_to(path).parent.parts
    keys = [folder.partition("=")[0] for folder in folders if "=" in folder]
    # Polars also writes these columns into the files, where they have their types.
    keys = [key for key in keys if not all(key in schema.names for schema in schemas)]
    hive = ds.partitioning(pa.schema(dict.fromkeys(keys, pa.string())), flavor="hive")
    # By default, Arrow would drop the columns that the first file lacks.
    schema = pa.unify_schemas([*schemas, hive.schema], promote_options="permissive")
    return ds.dataset(files, schema, filesystem=system, partitioning=hive, partition_base_dir=path)


def _refuse_table_logs(path: str, system: pyarrow.fs.FileSystem) -> None:
    """`path` may also be the table's folder `data`, or one of its partitions."""
    root = re.sub(r"(^|/)(data/)?([^/]*=[^/]*/)*$", r"\1", path.rstrip("/") + "/")
    for log, product in _TABLE_LOGS.items():
        if system.get_file_info(root + log).type != pyarrow.fs.FileType.Directory:
            continue
        entries = system.get_file_info(pyarrow.fs.FileSelector(root + log))
        if log != "metadata" or any(".metadata.json" in entry.base_name for entry in entries):
            raise unknown_format_error(path, f"the folder of {product} table")


def _cells_per_row(file: pyarrow.parquet.FileMetaData) -> int:
    """The mean number of cells in a row, where each element of a list counts as one."""
    if file.num_row_groups == 0:
        return 0
    group = file.row_group(0)
    n_cells = sum(group.column(i).num_values for i in range(group.num_columns))
    return int(n_cells // max(group.num_rows, 1))


def _natural_order(path: str) -> str:
    """A sort key that puts part.2 before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)
