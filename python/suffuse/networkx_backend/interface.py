"""What networkx loads: the functions, the conversions, and which calls we decline."""

from inspect import signature
from typing import Any

import networkx as nx

from suffuse.networkx_backend import FUNCTIONS, _functions
from suffuse.networkx_backend._functions import Converted


def __getattr__(name: str) -> Any:
    if name not in FUNCTIONS:
        raise AttributeError(f"the suffuse backend has no {name!r}")
    return getattr(_functions, name)


def convert_from_nx(graph: Any, **_: Any) -> Converted:
    """Wrap a graph. Each function then asks for the weights that it needs."""
    return Converted(graph)


def convert_to_nx(result: Any, **_: Any) -> Any:
    """Results are in networkx's form already."""
    return result.source if isinstance(result, Converted) else result


def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    """True, or why this call is left to another backend."""
    call = signature(getattr(nx if name == "pagerank" else nx.community, name)).bind(
        *args, **kwargs
    )
    call.apply_defaults()
    given = dict(call.arguments)
    given |= given.pop("backend_kwargs", {})
    known = {"backend", *signature(getattr(_functions, name)).parameters}
    # Defaults count too: a parameter from a later networkx may change what a plain call means.
    if unknown := given.keys() - known:
        return f"there is no parameter {min(unknown)!r}"
    if callable(given.get("weight")):
        return "weight must name an edge attribute"
    if not 0 <= given.get("alpha", 0) < 1:
        return "alpha must be at least 0 and below 1"
    for option in ("resolution", "tol", "theta"):
        if given.get(option, 0) < 0:
            return f"{option} must not be negative"
    for option in ("personalization", "nstart", "dangling"):
        if given.get(option) is not None and min(dict(given[option]).values(), default=0) < 0:
            return f"{option} must not be negative"
    if ("lpa" in name or "label_propagation" in name) and nx.number_of_selfloops(given["G"]):
        return "a self-loop has no vote in label propagation"
    return True
