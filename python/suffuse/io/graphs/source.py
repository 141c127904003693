"""The input and the result that the readers of all graph formats share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyarrow as pa

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse.graph import MAX_SIZE, SignedGraph
from suffuse.io.graphs.edge_columns import EdgeColumns
from suffuse.io.tables import TextFormat

# A topic and a text for each line of the summary.
Notes = list[tuple[str, str]]

# A node costs this much in names and offsets, even if it has no edge.
_BYTES_PER_NODE = 64
_PIECE_BYTES = 2**24


@dataclass(frozen=True)
class GraphSource:
    """A file and the options for reading it.

    `assume_directed` applies if neither the file nor `directed` gives the direction.
    """

    name: str
    open: Callable[[], pa.NativeFile]
    directed: bool | None
    assume_directed: bool
    columns: EdgeColumns
    comments: bool | None
    text: TextFormat
    n_threads: int

    def content(self, memory_per_byte: int) -> bytes:
        """Read the whole file, unless parsing it would need too much memory."""
        source, content = self.open(), bytearray()
        while piece := source.read(_PIECE_BYTES):
            content += piece
            job = f"parsing the first {len(content) // 2**20:,} MiB of {self.name}"
            check_memory(job, len(content) * memory_per_byte, "an edge list needs less")
        return bytes(content)

    def utf8(self, memory_per_byte: int) -> bytes:
        """Read the whole file as UTF-8, with a line feed after each line."""
        text = self.content(memory_per_byte).decode(self.text.encoding).removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n").encode() + b"\n"

    def check_nodes(self, n_nodes: int, bytes_each: int = _BYTES_PER_NODE) -> None:
        """Refuse a number of nodes that the file claims, before anything is allocated for them."""
        claim = f"{self.name} claims {n_nodes:,} nodes"
        if n_nodes > MAX_SIZE:
            raise InputError(f"{claim}, more than the limit of {MAX_SIZE:,}", code="too_large")
        check_memory(f"{claim}, which", n_nodes * bytes_each, "an edge list needs less")


@dataclass(frozen=True)
class GraphFile:
    """The graph in a file, with notes for the summary on how it was read."""

    graph: SignedGraph
    notes: Notes = field(default_factory=list)
    is_direction_assumed: bool = False


@contextmanager
def content_errors(name: str) -> Iterator[None]:
    """Add the file's name to the errors of a parser or of a graph's constructor."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"cannot read {name}: {error.problem}", error.remedy, code=error.code
        ) from None
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"cannot read {name}: {error}", code="malformed_file") from None
