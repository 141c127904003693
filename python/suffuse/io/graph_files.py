"""What the reader of each graph format is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa

from suffuse._base.checks import check_memory
from suffuse.graph import MAX_SIZE, Graph
from suffuse.io.edge_columns import Wanted
from suffuse.io.tables import TextFormat

# Names, offsets and the libraries' own arrays, before there is any edge.
_BYTES_PER_NODE = 64
_PIECE_BYTES = 2**24


@dataclass(frozen=True)
class Request:
    """A file and how to read it. `assume_directed` holds where neither it nor `directed` says."""

    name: str
    open: Callable[[], pa.NativeFile]
    directed: bool | None
    assume_directed: bool
    columns: Wanted
    header: bool | None
    comments: bool | None
    text: TextFormat
    n_threads: int

    def content(self, bytes_per_byte: int) -> bytes:
        """The whole file, unless parsing it, at this cost in memory, would take too much."""
        source, content = self.open(), bytearray()
        while piece := source.read(_PIECE_BYTES):
            content += piece
            job = f"parsing the first {len(content) // 2**20:,} MiB of {self.name}"
            check_memory(job, len(content) * bytes_per_byte, "an edge list needs less")
        return bytes(content)

    def utf8(self, bytes_per_byte: int) -> bytes:
        """`content` in UTF-8, with a line feed after each line."""
        text = self.content(bytes_per_byte).decode(self.text.encoding).removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n").encode() + b"\n"

    def check_nodes(self, n_nodes: int, bytes_each: int = _BYTES_PER_NODE) -> None:
        """Refuse a number of nodes that the file claims, before anything is allocated for them."""
        claim = f"{self.name} claims {n_nodes:,} nodes"
        if n_nodes > MAX_SIZE:
            raise ValueError(f"{claim}, more than the limit of {MAX_SIZE:,}")
        check_memory(f"{claim}, which", n_nodes * bytes_each, "an edge list needs less")


@dataclass(frozen=True)
class GraphFile:
    """A file's graph, the summary's lines on it, and whether its direction is only assumed."""

    graph: Graph
    notes: list[tuple[str, str]] = field(default_factory=list)
    assumed: bool = False
    negative: Graph | None = None  # the sizes of negative weights, if they were allowed
