"""Every function, command and view of the page, beside what a user would run instead."""

from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    """One use of an interface. Without a `peer`, its baseline is the delay that people notice."""

    name: str
    ours: Callable[[], object]
    peer_name: str = "0.1 s"
    peer: Callable[[], object] | None = None
