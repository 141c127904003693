"""What `label` and `predict` do differently for classes, values and tags."""

import argparse
from typing import Any

from suffuse.cli.tasks.base import Task, written_columns
from suffuse.cli.tasks.classes import Classes
from suffuse.cli.tasks.tags import Tags
from suffuse.cli.tasks.values import Values
from suffuse.labelling import ClassesModel, Model, TagsModel, ValuesModel

__all__ = ["TASKS", "Task", "task_of", "written_columns"]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classes, Values, Tags)}
_BY_MODEL: dict[type, type[Task]] = {ClassesModel: Classes, ValuesModel: Values, TagsModel: Tags}


def task_of(model: Model[Any], args: argparse.Namespace) -> Task:
    """The task of a model that was loaded."""
    task = _BY_MODEL[type(model)]
    task.check_options(args)
    return task.of_saved(model, args)
