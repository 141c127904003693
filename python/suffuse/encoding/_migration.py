"""Upgrades the parts of a version 1 model file that belong to `encoding` and `affinity`."""

from typing import Any

from suffuse._base.stored import Stored
from suffuse.encoding._image_depth import SIXTEEN_BITS
from suffuse.encoding._settings import TIMELINE

State = dict[str, Any]

_CONTENT_KEYS = {"embedding_length": "embedding_width"}
# For each kind of version 1: its current kind, and the keys that were renamed.
_RENAMED: dict[str, tuple[str, dict[str, str]]] = {
    "Numbers": ("number_encoder", {}),
    "Vectors": ("vector_encoder", {}),
    "Dates": ("date_encoder", {}),
    "Categories": ("category_encoder", {"values": "categories"}),
    "Texts": ("text_encoder", _CONTENT_KEYS),
    "Images": ("image_encoder", _CONTENT_KEYS),
    "terms": ("term_weights", {"names": "terms"}),
    "vocabulary": ("vocabulary", {"terms": "groups"}),
    "pretrained": ("pretrained_embedder", {"medium": "modality"}),
    "model folder": ("pretrained_folder", {}),
    "model repository": ("pretrained_repository", {}),
    "lookup": ("neighbor_lookup", {"far": "max_length", "links": "search_graph"}),
    "euclidean": ("euclidean_metric", {}),
    "cosine": ("cosine_metric", {"marks_zeros": "has_zero_indicator"}),
}


def upgrade_encoder_part(kind: str, state: State) -> tuple[str, State]:
    """Return the current kind and state of a part. Parts of other packages pass unchanged."""
    if kind == "encoder":
        return kind, _upgrade_encoder(state)
    if kind == "pretrained":
        # Without a recipe, a text is truncated and gets neither a prompt nor further layers.
        state = state | {"recipe": None, "image_size": None}
    if kind == "Images":
        state = state | {"value_range": SIXTEEN_BITS}
    if kind == "Dates":
        state = state | {"parts": (TIMELINE,)}
    if kind == "Texts":
        state = state | {"boilerplate": None}
    kind, keys = _RENAMED.get(kind, (kind, {}))
    return kind, _rename(state, keys)


def _upgrade_encoder(state: State) -> State:
    """Version 1 held the settings and the scaling as dictionaries instead of as parts."""
    settings = _rename(state["settings"], {"embed": "embedder"})
    scaling = _rename(state["scaling"], {"reach": "margin", "unit": "scale"})
    return {
        "settings": Stored.kinds["encoder_settings"].from_state(settings),
        "n_columns": state["width"],
        "scaling": Stored.kinds["scaling"].from_state(scaling),
        "table": state["table"] and _upgrade_table(state["table"]),
    }


def _upgrade_table(state: State) -> State:
    columns = [
        [name, use["kind"], use["reason"], use["n_features"], use["n_empty"]]
        for name, use in state["uses"]
    ]
    encoders = [[name, *upgrade_encoder_part(kind, own)] for name, kind, own in state["kinds"]]
    return {
        "columns": columns,
        "encoders": encoders,
        "weight": state["weight"],
        "metric": state["metric"],
    }


def _rename(state: State, keys: dict[str, str]) -> State:
    return {keys.get(key, key): value for key, value in state.items()}
