"""The main job: label every row from a few labels, and keep what was learned."""

from suffuse.labelling._label import label, label_tags, label_values
from suffuse.labelling._pipeline import Fit, Settings, run_pipeline
from suffuse.labelling.active.gain import Gain, measure_gain
from suffuse.labelling.active.label_errors import LabelErrors, find_label_errors
from suffuse.labelling.active.similar_rows import SimilarRows
from suffuse.labelling.active.suggest import suggest
from suffuse.labelling.candidates import NodeLabels, check_estimators, sum_by_node
from suffuse.labelling.data.backend import PROBE_TOLERANCE, SeedStatistics
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.data.inputs import Encoded, encode, graph_of
from suffuse.labelling.model.model import Model, load_model
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks import task_for
from suffuse.labelling.tasks.classes import BlendedLabelling, ClassesModel, Prediction
from suffuse.labelling.tasks.result import FittedResult
from suffuse.labelling.tasks.tags import LabelledTags, TagsModel
from suffuse.labelling.tasks.values import LabelledValues, ValuesModel
from suffuse.labelling.trust.accuracy import Assessment
from suffuse.labelling.trust.explain import Explanation
from suffuse.labelling.trust.novelty import shrink_to_uniform
from suffuse.labelling.trust.precision import CalibrationSet, find_shortfall

__all__ = [
    "PROBE_TOLERANCE",
    "Answers",
    "Assessment",
    "BlendedLabelling",
    "CalibrationSet",
    "ClassesModel",
    "Dataset",
    "Encoded",
    "Explanation",
    "Fit",
    "FittedResult",
    "Gain",
    "LabelErrors",
    "LabelledTags",
    "LabelledValues",
    "Model",
    "NodeLabels",
    "Prediction",
    "SeedStatistics",
    "Settings",
    "SimilarRows",
    "TagsModel",
    "ValuesModel",
    "check_estimators",
    "encode",
    "find_label_errors",
    "find_shortfall",
    "graph_of",
    "label",
    "label_tags",
    "label_values",
    "load_model",
    "measure_gain",
    "run_pipeline",
    "shrink_to_uniform",
    "suggest",
    "sum_by_node",
    "task_for",
]
