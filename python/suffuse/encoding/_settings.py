"""The options of an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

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

    @classmethod
    def _attributes(cls) -> dict[str, str]:
        # The last fields have no key, because they describe one run and are not saved.
        return dict(zip(cls.keys, (field.name for field in fields(cls)), strict=False))


DEFAULT_SETTINGS = Settings()


def nothing_to_embed_error(argument: str) -> InputError:
    """Return the error for an embedder that would not be used."""
    return InputError(
        f"embed is given, but {argument} has no texts or images that it takes",
        code="nothing_to_embed",
    )
