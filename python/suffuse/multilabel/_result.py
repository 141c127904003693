"""The result of `label_communities`, and the choice of the number of communities."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import InputError, warn
from suffuse._base.results import Result
from suffuse.graph import Graph
from suffuse.multilabel._grouping import Floats, group_labels, relation_matrix, stability

_MAX_AUTO_K = 10
_N_INIT_PER_SPLIT = 4
# Below this contribution, a label loads less than twice as much on its community as on all others.
_BOUNDARY_CONTRIBUTION = 2 / 3


@dataclass(frozen=True)
class GroupingOptions:
    """The options that turn scores into communities."""

    relation: str
    n_init: int
    seed: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelCommunities(Result):
    """Communities of labels. `nodes` holds the labels' names.

    Attributes
    ----------
    communities : list of lists of names
        The largest community comes first, and within each the most important member.
    repelled : list of lists of names
        For each community, the labels that it repels.
    labels : ndarray of shape (n,)
        Each label's community, or -1.
    contribution : ndarray of shape (n,)
        The share of a label's loadings that lies in its community; 0 if it has none.
    relation : ndarray of shape (n, n), or (2n, 2n) if signed
        The matrix that was factorised.
    split_scores : ndarray of shape (n_splits, 2, n, n)
        The positive and the negative scores of each split.
    never, always : list of names
        The labels that no row has, and that every row has.
    k : int
        The rank of the factors. There may be fewer communities.
    stability : float or None
        The mean adjusted Rand index between the communities of two splits; None with one split.
    stabilities : dict
        The stability of each k that was tried.
    """

    communities: list[list[Any]]
    repelled: list[list[Any]]
    labels: NDArray[np.intp]
    contribution: Floats
    relation: Floats
    split_scores: Floats
    never: list[Any]
    always: list[Any]
    k: int
    stability: float | None
    stabilities: dict[int, float]
    _options: GroupingOptions

    @property
    def positive(self) -> Floats:
        """Entry (i, j) is how much label j helps to predict label i, averaged over the splits."""
        return self.split_scores[:, 0].mean(axis=0)

    @property
    def negative(self) -> Floats:
        """Entry (i, j) is how much the negation of label j helps to predict label i."""
        return self.split_scores[:, 1].mean(axis=0)

    @property
    def net(self) -> Floats:
        """`positive - negative`."""
        return self.positive - self.negative

    @property
    def importance(self) -> Floats:
        """The contribution divided by the number of labels."""
        return self.contribution / len(self.nodes)

    @property
    def central(self) -> list[Any]:
        """The most important member of each community."""
        return [members[0] for members in self.communities]

    @property
    def boundary(self) -> list[list[Any]]:
        """Each community's non-central members with a contribution below 2/3, weakest last."""
        weak = set(self.nodes[self.contribution < _BOUNDARY_CONTRIBUTION].tolist())
        return [[name for name in members[1:] if name in weak] for members in self.communities]

    @property
    def n_splits(self) -> int:
        """The number of splits over which the scores are averaged."""
        return len(self.split_scores)

    def with_k(self, k: int | str, *, relation: str | None = None) -> "LabelCommunities":
        """Regroup the labels with another `k` or `relation`, without boosting again."""
        options = self._options if relation is None else replace(self._options, relation=relation)
        return find_communities(self.split_scores, self.nodes, self.never, self.always, k, options)

    def to_graph(self, sign: str = "positive") -> Graph:
        """The "positive" or "negative" scores, as edges from each label to those that help it."""
        weights = getattr(self, check_choice("sign", sign, ("positive", "negative")))
        return Graph(weights, directed=True, nodes=self.nodes)

    def _columns(self) -> dict[str, NDArray[Any]]:
        roles = dict.fromkeys(self.nodes[self.labels >= 0].tolist(), "member")
        boundary = [name for names in self.boundary for name in names]
        special = {"central": self.central, "boundary": boundary}
        for role, names in {**special, "never": self.never, "always": self.always}.items():
            roles.update(dict.fromkeys(names, role))
        return {
            "community": self.labels,
            "role": np.array([roles.get(name, "unrelated") for name in self.nodes.tolist()]),
            "contribution": self.contribution,
            "importance": self.importance,
        }

    def _summary(self) -> dict[str, object]:
        return {
            "n_labels": len(self.nodes),
            "sizes": [len(members) for members in self.communities],
            "stability": self.stability and round(self.stability, 2),
        }


def ranks_to_try(
    k: int | str, relation: str, n_labels: int, n_constant: int, n_splits: int | None
) -> list[int]:
    """Check `k` against the other arguments, and return the ranks of the factors to try."""
    signed = check_choice("relation", relation, ("positive", "signed")) == "signed"
    usable = n_labels - n_constant
    available = f"there are {usable} labels" + " that are not constant" * bool(n_constant)
    if usable < 2:
        raise InputError(f"{available}", "communities need at least 2", code="too_few_labels")
    if not isinstance(k, str):
        if check_integer("k", k, 1) > usable:
            raise InputError(f"k is {k}, but {available}", code="bad_argument", argument="k")
        return [int(k)]
    check_choice("k", k, ("auto",))
    if n_splits == 1:
        raise InputError(
            'k="auto" compares splits, so n_splits must be at least 2',
            code="bad_argument",
            argument="k",
        )
    # With nearly one community per label, any data would look stable.
    max_rank = min(max(math.ceil(usable / 2), 2), _MAX_AUTO_K)
    return list(range(2, max_rank + 1, 2 if signed else 1))


def find_communities(
    split_scores: Floats,
    nodes: NDArray[Any],
    never: list[Any],
    always: list[Any],
    k: int | str,
    options: GroupingOptions,
) -> LabelCommunities:
    """Group the labels by their mean scores, at the most stable rank that `k` allows."""
    n_constant, signed = len(never) + len(always), options.relation == "signed"
    ranks = ranks_to_try(k, options.relation, len(nodes), n_constant, len(split_scores))
    stabilities = {
        rank: stability(split_scores, rank, signed, _N_INIT_PER_SPLIT, options.seed)
        for rank in (ranks if len(split_scores) > 1 else ())
    }
    # Among equally stable ranks, the largest is the most informative.
    best = max(ranks, key=lambda rank: (round(stabilities.get(rank, 0), 9), rank))
    scores = split_scores.mean(axis=0)
    grouping = group_labels(scores, best, signed, options.n_init, options.seed)
    if signed and best % 2:
        warn(
            f"signed communities come in mirror pairs, so k={best} splits one pair",
            "use an even k",
            code="odd_community_count",
        )
    elif len(grouping.members) < best:
        warn(
            f"k is {best}, but the relation gave only {len(grouping.members)} communities",
            code="community_count_missed",
        )
    return LabelCommunities(
        nodes=nodes,
        communities=[nodes[members].tolist() for members in grouping.members],
        repelled=[nodes[others].tolist() for others in grouping.repelled],
        labels=grouping.labels,
        contribution=grouping.contribution,
        relation=relation_matrix(scores, signed),
        split_scores=split_scores,
        never=never,
        always=always,
        k=best,
        stability=stabilities.get(best),
        stabilities=stabilities,
        _options=options,
    )
