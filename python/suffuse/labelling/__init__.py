"""The main job: label every row from a few labels, and keep what was learned."""

from suffuse.labelling._label import label, label_tags, label_values
from suffuse.labelling._pipeline import Fit, Settings, run_pipeline
from suffuse.labelling.active.closeness import by_typicality, similarity_to
from suffuse.labelling.active.find import class_to_find
from suffuse.labelling.active.gain import Gain, measure_gain
from suffuse.labelling.active.label_errors import LabelErrors, find_label_errors
from suffuse.labelling.active.similar_rows import SimilarRows, need_for_labels
from suffuse.labelling.active.stopping import SearchProgress, search_progress
from suffuse.labelling.active.suggest import suggest
from suffuse.labelling.candidates import check_estimators, sum_by_node
from suffuse.labelling.data.backend import PROBE_TOLERANCE, SeedStatistics
from suffuse.labelling.data.dataset import Dataset, build_dataset
from suffuse.labelling.data.engine import NeighborGraph, SearchOptions
from suffuse.labelling.data.inputs import Encoded, encode, graph_of
from suffuse.labelling.data.node_features import degree_view
from suffuse.labelling.data.screening import screen_columns
from suffuse.labelling.model.model import Model, load_model
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks import task_for
from suffuse.labelling.tasks.class_results import BlendedLabelling, ClassesModel, Prediction
from suffuse.labelling.tasks.classes import check_two_classes
from suffuse.labelling.tasks.result import FittedResult
from suffuse.labelling.tasks.tags import LabelledTags, TagsModel
from suffuse.labelling.tasks.values import LabelledValues, ValuesModel
from suffuse.labelling.trust.drift import Drift
from suffuse.labelling.trust.explain import Explanation
from suffuse.labelling.trust.per_class import PerClass
from suffuse.labelling.trust.precision import CalibrationSet, find_shortfall
from suffuse.labelling.trust.sampling import drop_atypical_checks
from suffuse.labelling.weak.combine import CombinedVotes, combine_votes

__all__ = [
    "PROBE_TOLERANCE",
    "Answers",
    "BlendedLabelling",
    "CalibrationSet",
    "ClassesModel",
    "CombinedVotes",
    "Dataset",
    "Drift",
    "Encoded",
    "Explanation",
    "Fit",
    "FittedResult",
    "Gain",
    "LabelErrors",
    "LabelledTags",
    "LabelledValues",
    "Model",
    "NeighborGraph",
    "PerClass",
    "Prediction",
    "SearchOptions",
    "SearchProgress",
    "SeedStatistics",
    "Settings",
    "SimilarRows",
    "TagsModel",
    "ValuesModel",
    "build_dataset",
    "by_typicality",
    "check_estimators",
    "check_two_classes",
    "class_to_find",
    "combine_votes",
    "degree_view",
    "drop_atypical_checks",
    "encode",
    "find_label_errors",
    "find_shortfall",
    "graph_of",
    "label",
    "label_tags",
    "label_values",
    "load_model",
    "measure_gain",
    "need_for_labels",
    "run_pipeline",
    "screen_columns",
    "search_progress",
    "similarity_to",
    "suggest",
    "sum_by_node",
    "task_for",
]
