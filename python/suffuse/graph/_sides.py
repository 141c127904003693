"""Two-sided graphs, in which a node is named by its side and its id, as in `user_id:1`."""

import re
from typing import Any

import numpy as np

from suffuse._base.errors import InputError, InputTypeError
from suffuse.graph._names import Names, Positions, distinct_names, factorize_edges

Sides = tuple[str, str]

_ID_WORDS = "id|ids|idx|index|key|code|no|nr|num|number|name|uuid|guid"
# These words give an end's part in the edge, and say nothing about its kind.
_RELATION = re.compile(
    "node|vertex|entity|source|src|from|start|origin|target|tgt|dst|dest|destination|to|end|in|out"
    "|left|right|first|second|head|tail|subject|object|old|new|prev|previous|next|other|home|away"
    "|parent|child|ancestor|descendant|predecessor|successor|upstream|downstream|pickup|dropoff"
    "|citing|cited|citation|ref|reference|referenced|related|similar|linked|link|duplicate|match"
    "|original|reply|dependency|prerequisite|neighbou?r|friend|peer|partner|contact|opponent|alter"
    "|ego|winner|loser|counterparty|departure|arrival|follow(s|ed|ing)?|orig|sender|receiver"
)
# One person or account can play any of these parts.
_PERSON = re.compile(
    "user|person|people|member|account|customer|client|employee|employer|manager|supervisor|boss"
    "|(co)?author|owner|buyer|seller|lender|borrower|recipient|beneficiary|debtor|creditor|voter"
    "|candidate|originator|reviewer|mentor|mentee|referrer|referred|referee|commenter|poster"
    "|(follow|call|pay|trust|rat|invit|retweet|endors)(er|or|ee)"
)
_THING = re.compile(
    "item|product|movie|film|book|song|track|artist|album|game|video|article|page|post|tag|group"
    "|topic|business|store|shop|merchant|company|order|paper|course|project|event|sku|isbn|asin"
    "|document|word|term|drug|disease|recipe|ingredient|device"
)


def kind_of(header: str) -> str | None:
    """The noun that says what a column's ids are of, if it has one."""
    known = f"{_PERSON.pattern}|{_THING.pattern}|{_RELATION.pattern}"
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())
    words = [re.sub(f"^({known})(s|{_ID_WORDS})$", r"\1", word) for word in words]
    nouns = [w for w in words if not (re.fullmatch(_ID_WORDS, w) or _RELATION.fullmatch(w))]
    return nouns[-1] if nouns else None


def name_two_kinds(source: str, target: str, *, familiar: bool = False) -> bool:
    """Whether two headers name different kinds of node. With `familiar`, both must be common."""
    kinds = [kind for header in (source, target) if (kind := kind_of(header))]
    if len(kinds) < 2 or kinds[0] == kinds[1] or all(map(_PERSON.fullmatch, kinds)):
        return False
    are_common = [bool(_PERSON.fullmatch(kind) or _THING.fullmatch(kind)) for kind in kinds]
    are_ids = all(re.search(r"(?i:[\W_]id)$|[a-z]I[dD]$", header) for header in (source, target))
    return all(are_common) if familiar else any(are_common) or are_ids


def shared_id_error(headers: Sides, shared: Any) -> InputError:
    """The error for two columns that name two kinds, and both hold the id `shared`."""
    return InputError(
        f"{headers[0]!r} and {headers[1]!r} seem to be two kinds of node, but both have the id "
        f"{shared!r}",
        "give bipartite=True (--bipartite) if those are two nodes, or bipartite=False "
        "(--no-bipartite) if they are one",
        code="ambiguous_sides",
        node=shared,
    )


def _check_bipartite(bipartite: object) -> None:
    """Refuse anything but a boolean or None."""
    if not isinstance(bipartite, bool | np.bool_ | None):
        raise InputTypeError(
            f"bipartite must be True, False or None, not {bipartite!r}",
            code="bad_type",
            argument="bipartite",
        )


def factorize_sides(
    source: Any, target: Any, headers: Sides | None, bipartite: bool | None, n_threads: int
) -> tuple[Names, Positions, Positions]:
    """As `factorize_edges`, but if `bipartite` each column has its own nodes, the sources first."""
    _check_bipartite(bipartite)
    names, *ends = factorize_edges(source, target, n_threads)
    if not (bipartite or (bipartite is None and headers and name_two_kinds(*headers))):
        return names, ends[0], ends[1]
    present = [np.bincount(end, minlength=len(names)) > 0 for end in ends]
    if not bipartite:
        for shared in names[present[0] & present[1]][:1].tolist():
            assert headers is not None
            raise shared_id_error(headers, shared)
        return names, ends[0], ends[1]
    pairs = zip(_side_names(headers), present, strict=True)
    qualified = [f"{side}:{name}" for side, own in pairs for name in names[own].tolist()]
    places = (np.cumsum(present) - 1).astype(np.uint32).reshape(2, -1)
    return distinct_names("nodes", qualified), places[0][ends[0]], places[1][ends[1]]


def headers_of(source: Any, target: Any) -> Sides | None:
    """The names of two columns of pandas or Polars, if both have one."""
    first, second = (getattr(column, "name", None) for column in (source, target))
    return (first, second) if isinstance(first, str) and isinstance(second, str) else None


def sides_of(nodes: Names) -> Sides | None:
    """The two sides, if all nodes are named as those of a two-sided graph are."""
    sides: dict[str, None] = {}
    for name in nodes if nodes.dtype == object else ():
        if not (isinstance(name, str) and ":" in name) or len(sides) > 2:
            return None
        sides[name.partition(":")[0]] = None
    return (min(sides), max(sides)) if len(sides) == 2 else None


def _side_names(headers: Sides | None) -> Sides:
    first, second = (header.replace(":", " ").strip() for header in headers or ("", ""))
    are_distinct = first and second and first.casefold() != second.casefold()
    return (first, second) if are_distinct else ("source", "target")
