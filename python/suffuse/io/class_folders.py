"""Takes the class of each image from the name of its folder."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import fold, listing
from suffuse.targets import LabelColumn, LabelOptions

# Which of several nested folders is the class. With "auto", there must be only one.
ClassFolder = Literal["auto", "outer", "inner"]
Folders = tuple[str, ...]

_UNLABELLED = re.compile(
    r"[ _]*(un(labell?ed|sorted|classified|categori[sz]ed)|(no|not|to)[ _-]?label(l?ed)?"
    r"|to[ _-]?do)([ _-](images|data))?"
)
_SPLIT = re.compile(
    r"(.*[ _-])?(train(ing)?|test(ing)?|val|valid(ation)?|dev|eval|pred(ict)?|labell?ed)"
    r"[ _-]?(set|data|images|\d*)|images|imgs?"
)
# Beside class folders, these more often hold the images to label than a class.
_DOUBTFUL = re.compile(
    r"(test(ing)?|val(idation)?|pred(ict)?)[ _-]?(set|data|images)?|unknown|images"
)


def class_folder_column(
    folder: str, images: Sequence[str], which: ClassFolder, options: LabelOptions
) -> LabelColumn:
    """The class of each of the `images`, whose paths are relative to `folder`."""
    named = {fold(name) for name in options.unlabeled or ()}

    def is_unlabelled(name: str) -> bool:
        return bool(_UNLABELLED.fullmatch(fold(name))) or fold(name) in named

    parents = [tuple(image.split("/")[:-1]) for image in images]
    nested = _possible_classes(sorted(set(parents)), is_unlabelled)
    if not nested:
        raise InputError(
            f"{folder} has no folder of a class",
            "put the examples of each class in a subfolder with its name",
            code="no_class_folders",
        )
    if which == "auto":
        _check_unambiguous(folder, nested)
    classes = {path: names[-1 if which == "inner" else 0] for path, names in nested.items()}
    return LabelColumn(
        source=f"the layout of {folder}",
        rows=np.arange(len(images)),
        cells=pa.chunked_array([[classes.get(path) for path in parents]], pa.string()),
        purposes=np.full(len(images), ""),
        describe_row=lambda row: repr(images[row]),
    )


def _possible_classes(
    paths: list[Folders], is_unlabelled: Callable[[str], bool]
) -> dict[Folders, Folders]:
    """For each path that has a class, the names in it that may be the class.

    A level is passed over if it has only splits such as train and test, or only one folder that
    wraps all the others.
    """
    paths = [path for path in paths if not any(map(is_unlabelled, path))]
    n_levels = max(map(len, paths), default=0)
    levels: list[int] = []
    for level in range(n_levels):
        names = {fold(path[level]) for path in paths if len(path) > level}
        is_wrapper = len(names) == 1 and not levels and level < n_levels - 1
        if not (is_wrapper or all(map(_SPLIT.fullmatch, names))):
            levels.append(level)
    found = {path: tuple(path[level] for level in levels if level < len(path)) for path in paths}
    return {path: names for path, names in found.items() if names}


def _check_unambiguous(folder: str, nested: dict[Folders, Folders]) -> None:
    for path, names in nested.items():
        if len(names) > 1:
            raise InputError(
                f"the class of the images in {'/'.join((folder.rstrip('/'), *path))} may be "
                f"{names[0]!r} or {names[-1]!r}",
                'pass from_folders="outer" or "inner"',
                code="ambiguous_class_folder",
            )
    classes = sorted({names[0] for names in nested.values()})
    if doubtful := [name for name in classes if _DOUBTFUL.fullmatch(fold(name))]:
        raise InputError(
            f"{listing(map(repr, doubtful))} in {folder} may be a class, or hold images to label",
            f"if it means no label, pass unlabeled={doubtful!r}; "
            'if it is a class, pass from_folders="outer"',
            code="doubtful_class_folder",
            folders=doubtful,
        )
