"""The given labels: `Labels`, and all parsing, joining and merging that leads to it."""

from suffuse.targets._classes import decode_labels, default_marker
from suffuse.targets._labels import NO_GROUP, Labels, NoLabelsError, Purpose, Source, TaskName
from suffuse.targets._markers import Markers, factorize_labels, plain_values, read_markers
from suffuse.targets._parse import as_labels
from suffuse.targets._tag_texts import find_separator, split_tags
from suffuse.targets._tasks import find_task, may_be_counts
from suffuse.targets._values import read_values

__all__ = [
    "NO_GROUP",
    "Labels",
    "Markers",
    "NoLabelsError",
    "Purpose",
    "Source",
    "TaskName",
    "as_labels",
    "decode_labels",
    "default_marker",
    "factorize_labels",
    "find_separator",
    "find_task",
    "may_be_counts",
    "plain_values",
    "read_markers",
    "read_values",
    "split_tags",
]
