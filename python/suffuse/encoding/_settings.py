"""The options of an encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.encoding.pretrained.embedder import Embedder


@dataclass(frozen=True)
class Settings(
    Stored,
    kind="encoder_settings",
    keys="scale metric columns exclude target decimal day_first embedder",
):
    """The validated arguments of `Encoder`, and the runtime of the current call."""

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
    # Columns that the caller has ruled out, by name or by position in an array, with the reasons.
    left_out: Mapping[Any, str] = field(default_factory=dict)
    # The columns for which the labels favour another encoding. See `ColumnEncoder.choose_variant`.
    variants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def n_threads(self) -> int:
        return (self.runtime or Runtime()).n_threads

    @classmethod
    def _attributes(cls) -> dict[str, str]:
        # The last fields have no key, because they describe one run and are not saved.
        return dict(zip(cls.keys, (each.name for each in fields(cls)), strict=False))


DEFAULT_SETTINGS = Settings()
# The part of a variant that grows with time, and so is useless in another period.
TIMELINE = "timeline"


def nothing_to_embed_error(argument: str) -> InputError:
    """Return the error for an embedder that would not be used."""
    return InputError(
        f"embed is given, but {argument} has no texts or images that it takes",
        code="nothing_to_embed",
    )
