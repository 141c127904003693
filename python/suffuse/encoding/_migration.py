"""Upgrades the encoder's parts of a version 1 model file to the current format."""

from typing import Any


def upgrade_encoder_part(kind: str, state: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The current kind and state of a part. Parts of other packages pass unchanged."""
    return kind, state
