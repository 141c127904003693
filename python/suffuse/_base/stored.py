"""The objects that a saved model is made of."""

from dataclasses import fields
from typing import Any, ClassVar, Self


class Stored:
    """A dataclass of numbers, texts, arrays and other such objects, which a model file can hold.

    `class Linear(Scorer, kind="linear", keys="coef intercept")` declares the names under which the
    file stores the object and each of its fields, in their order. The class and its attributes can
    be renamed freely, while a change to `kind` or `keys` needs a migration.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}
    kind: ClassVar[str]
    keys: ClassVar[list[str]]

    def __init_subclass__(cls, kind: str | None = None, keys: str = "") -> None:
        super().__init_subclass__()
        if kind is not None:
            cls.kind, cls.keys, Stored.kinds[kind] = kind, keys.split(), cls

    def state(self) -> dict[str, Any]:
        """Everything that `from_state` needs."""
        return {key: getattr(self, name) for key, name in self._attributes().items()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The object that gave `state`."""
        return cls(**{name: state[key] for key, name in cls._attributes().items()})

    @classmethod
    def _attributes(cls) -> dict[str, str]:
        names = [field.name for field in fields(cls)]  # type: ignore[arg-type]
        return dict(zip(cls.keys, names, strict=True))
