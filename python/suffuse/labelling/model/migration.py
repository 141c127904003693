"""Upgrades the parts of a version 1 model file to the current format."""

from typing import Any

from suffuse.encoding import upgrade_encoder_part

State = dict[str, Any]


def upgrade_part(kind: str, state: State) -> tuple[str, State]:
    """The kind and state that the current format has for a part of a version 1 file."""
    return upgrade_encoder_part(kind, state)
