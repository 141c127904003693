"""Upgrades the parts of a version 1 model file to the current format."""

from math import inf
from typing import Any

import numpy as np

from suffuse._base.runtime import Runtime
from suffuse.encoding import Rows, upgrade_encoder_part
from suffuse.labelling.ensemble.ensemble import Member
from suffuse.labelling.trust.per_class import ClassEstimates

State = dict[str, Any]

# Version 1 names that changed in more than spaces becoming underscores.
_KINDS = {
    "as encoded": "identity",
    "by neighbors": "neighbor_scorer",
    "means": "weighted_means",
    "model of classes": "classes_model",
    "model of tags": "tags_model",
    "model of values": "values_model",
    "of other": "view_transform",
    "on some columns": "column_subset",
    "record": "calibration_set",
    "scale": "column_scaler",
    "to coordinates": "coordinates",
    "to remoteness": "remoteness",
    "votes": "node_labels",
}
_KEYS = {
    "assessment": {"record": "calibration"},
    "ensemble": {"offsets": "intercepts"},
    "member": {"gap": "score_scale"},
    "novelty": {"excesses": "unseen", "reach": "max_distance", "apart": "outliers"},
    "of other": {"extension": "transform"},
    "predictor": {"extensions": "transforms", "votes": "labels"},
    "scaled": {"scale": "scaler"},
    "to coordinates": {"directions": "normalize"},
    "trees": {"start": "intercepts"},
}
# The fields that version 1 lacks, with the values that give its answers.
_ADDED: dict[str, State] = {
    "model of tags": {"sampling": "random"},
    "model of values": {"sampling": "random", "limits": (-inf, inf), "abstains": False},
    "novelty": {"min_similarity": 0.0},
    "predictor": {"spread": None, "profile": None},
}
_NODE_TABLES = ("table", "log_masses", "region_of_node")


def upgrade_part(kind: str, state: State) -> tuple[str, State]:
    """The kind and state that the current format has for a part of a version 1 file."""
    kind, state = upgrade_encoder_part(kind, state)
    if kind == "mean ensemble":
        pairs = zip(state["scorers"], state["weights"].tolist(), strict=True)
        members = tuple(Member("", scorer, weight) for scorer, weight in pairs)
        state = {"members": members, "intercepts": state["offsets"], "classes_by_region": None}
        return "ensemble", state
    if kind == "assessment":
        state = state | {"classes": ClassEstimates.unknown(len(state["recall"]))}
    state = _ADDED.get(kind, {}) | state
    renamed = _KEYS.get(kind, {})
    state = {renamed.get(key, key): value for key, value in state.items()}
    return _KINDS.get(kind, kind.replace(" ", "_")), state


def check_arrays(parts: list[Any]) -> None:
    """Version 1 does not record the arrays' shapes, so check that they fit together."""
    for part in parts:
        if (lookup := getattr(part, "lookup", None)) is not None:
            names = [name for name in _NODE_TABLES if hasattr(part, name)]
            tables = [lookup.rows, lookup.radii, *(getattr(part, name) for name in names)]
            if len({table.shape[0] for table in tables}) > 1:
                raise ValueError("its tables have different numbers of nodes")
    predictor = parts[-1].predictor
    # The other representations of texts or images would need those themselves.
    if predictor.lookup and not predictor.encoder.has_content(set(predictor.encoder.columns)):
        row = Rows(predictor.lookup.rows[:1], np.arange(1), np.zeros(1, bool))
        predictor.answer(row, Runtime(1))
