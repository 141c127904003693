"""The three tasks. Each has a task object, the model that it fits, and its result."""

from suffuse.labelling._pipeline import Task
from suffuse.labelling.tasks.classes import ClassesTask
from suffuse.labelling.tasks.tags import TagsTask
from suffuse.labelling.tasks.values import ValuesTask
from suffuse.propagate import read_prior
from suffuse.targets import Labels


def task_for(labels: Labels, class_prior: object = None) -> Task:
    if labels.task == "values":
        return ValuesTask(float(labels.values.min()), float(labels.values.max()))
    if labels.task == "tags":
        return TagsTask()
    prior = read_prior(class_prior, labels)
    return ClassesTask(None if prior is None else tuple(prior))
