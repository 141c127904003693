"""What the caller says about how data is to be encoded."""

from collections.abc import Sequence
from dataclasses import dataclass

from suffuse._base.runtime import Runtime
from suffuse.encoding._embedder import Embedder


@dataclass(frozen=True)
class Settings:
    """The validated arguments of `Encoder`, and how the call at hand is to run."""

    scale: str = "auto"
    metric: str = "euclidean"
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    target: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    embed: Embedder | None = None
    folder: str = ""
    runtime: Runtime | None = None


DEFAULTS = Settings()


def nothing_to_embed(argument: str) -> ValueError:
    """The error for an embedder that would go unused."""
    return ValueError(f"embed is given, but {argument} has no texts or images that it takes")
