"""The main job: label every row from a few labels, and keep what was learned."""

from suffuse.labelling._assessment import Assessment
from suffuse.labelling._classes_model import ClassesModel, Prediction
from suffuse.labelling._explain import Explanation
from suffuse.labelling._gain import Gain, measure_gain
from suffuse.labelling._label import label
from suffuse.labelling._label_errors import LabelErrors, find_label_errors
from suffuse.labelling._learn import Learned, learn
from suffuse.labelling._like_rows import LikeRows
from suffuse.labelling._model import Model, load_model
from suffuse.labelling._novelty import temper
from suffuse.labelling._precision import Record
from suffuse.labelling._predictor import Votes
from suffuse.labelling._result import BlendedLabelling
from suffuse.labelling._suggest import suggest
from suffuse.labelling._tags import LabelledTags, TagsModel, label_tags
from suffuse.labelling._values import LabelledValues, ValuesModel, label_values
from suffuse.labelling.candidates import check_classifiers
from suffuse.labelling.candidates._seeds import sum_by_node
from suffuse.labelling.data.backend import PROBE_TOLERANCE, SeedStatistics
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.data.inputs import Encoded, encode, graph_of

__all__ = [
    "PROBE_TOLERANCE",
    "Assessment",
    "BlendedLabelling",
    "ClassesModel",
    "Dataset",
    "Encoded",
    "Explanation",
    "Gain",
    "LabelErrors",
    "LabelledTags",
    "LabelledValues",
    "Learned",
    "LikeRows",
    "Model",
    "Prediction",
    "Record",
    "SeedStatistics",
    "TagsModel",
    "ValuesModel",
    "Votes",
    "check_classifiers",
    "encode",
    "find_label_errors",
    "graph_of",
    "label",
    "label_tags",
    "label_values",
    "learn",
    "load_model",
    "measure_gain",
    "suggest",
    "sum_by_node",
    "temper",
]
