"""The main job: label every row from a few labels."""

from suffuse.labelling._candidates import as_evidence, log_shares, on_graph
from suffuse.labelling._cross_validation import (
    Positions,
    draw_folds,
    out_of_fold,
    sample_unlabelled,
)
from suffuse.labelling._dataset import Dataset, dataset_of
from suffuse.labelling._ensemble import Ensemble, fit_ensemble
from suffuse.labelling._explain import Explanation
from suffuse.labelling._label import label
from suffuse.labelling._label_errors import LabelErrors, find_label_errors
from suffuse.labelling._result import BlendedLabelling
from suffuse.labelling._scoring import class_offsets, gap_of, scoring_sample
from suffuse.labelling._seeds import Seeds, sum_by_node
from suffuse.labelling._stacking import restricted_softmax
from suffuse.labelling._suggest import suggest

__all__ = [
    "BlendedLabelling",
    "Dataset",
    "Ensemble",
    "Explanation",
    "LabelErrors",
    "Positions",
    "Seeds",
    "as_evidence",
    "class_offsets",
    "dataset_of",
    "draw_folds",
    "find_label_errors",
    "fit_ensemble",
    "gap_of",
    "label",
    "log_shares",
    "on_graph",
    "out_of_fold",
    "restricted_softmax",
    "sample_unlabelled",
    "scoring_sample",
    "suggest",
    "sum_by_node",
]
