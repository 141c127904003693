"""Reads a Parquet file, or a folder of them, in batches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.io.sources import check_size

# The control byte distinguishes Parquet from a text that starts with the same letters.
PARQUET_SIGNATURE = rb"PAR1[\x00-\x08\x0e-\x1f]"
_MAX_ROWS = 100_000_000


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
        """Open the files in `path`. A folder such as `shop=001` gives a column of text."""
        import pyarrow.dataset as ds

        files = sorted(ds.dataset(path, pa.schema([])).files, key=_natural_order)
        if not any(pa.input_stream(file, None).read(4) == b"PAR1" for file in files):
            raise InputError(
                f"{path} is a folder with no Parquet files, PNG, JPEG or WebP images",
                code="unknown_format",
            )
        folders = Path(files[0]).relative_to(path).parent.parts
        keys = [(folder.partition("=")[0], pa.string()) for folder in folders if "=" in folder]
        hive = ds.partitioning(pa.schema(keys), flavor="hive")
        # By default, Arrow would drop the columns that the first file lacks.
        schemas = [*map(pyarrow.parquet.read_schema, files), hive.schema]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        whole = ds.dataset(files, schema, partitioning=hive, partition_base_dir=path)
        return cls(schema, whole.count_rows(), len(schema), whole)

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
