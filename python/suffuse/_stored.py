"""The objects that a saved model is made of."""

from dataclasses import fields
from typing import Any, ClassVar, Self


class Stored:
    """A dataclass of numbers, texts, arrays and others like it, which a model's file can hold.

    The `kind` and the names of the fields are the file's format: changing one needs a migration.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__()
        if kind is not None:
            cls.kind, Stored.kinds[kind] = kind, cls

    def state(self) -> dict[str, Any]:
        """All that `from_state` needs."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The object that gave `state`."""
        return cls(**state)
