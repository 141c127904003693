"""Protects the user's files: no output replaces an input or labels, or exposes private data."""

import argparse
import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import combinations, product
from pathlib import Path
from typing import TYPE_CHECKING

from suffuse._base.files import add_inputs, derived_from, descriptor_of
from suffuse._base.label_guard import Columns, Readers, check_holds_no_labels
from suffuse.cli.labelled_options import is_h5ad
from suffuse.cli.options import text_format

if TYPE_CHECKING:
    from suffuse.io import SuggestionSource

# The arguments of every command that name files.
_INPUTS = (
    *("data", "graph", "nodes", "labels", "classes", "votes"),
    *("features", "constraints", "model", "initial"),
)
_OUTPUTS = ("output", "plot", "plot_classes", "save_model")
_IMAGE_COMMANDS = ("label", "predict", "suggest", "audit", "review", "cluster")
_STDIN, _STDOUT = "/dev/stdin", "/dev/stdout"


@contextmanager
def protecting_files(args: argparse.Namespace) -> Iterator[None]:
    """Check the outputs before any work, and restrict their permissions to those of the inputs."""
    _check_overlap(args)
    outputs = [path for _, path in _path_arguments(args, _OUTPUTS) if descriptor_of(path) is None]
    source = cache(partial(_suggestion_source, args))

    def is_copied(columns: Columns, name: str) -> bool:
        is_side = name == "side" and getattr(args, "bipartite", None)
        return is_side or source().is_copied(columns, name)

    readers = Readers(_rows_of_output, is_copied)
    if args.command != "review":
        for output in outputs:
            check_holds_no_labels(output, readers)
    inputs = (path for _, name in _path_arguments(args, _INPUTS) for path in _expand(name))
    with derived_from(inputs if outputs else (), readers):
        yield


def _rows_of_output(path: Path) -> Iterator[list[str]] | None:
    from suffuse.io import rows_of_output

    return rows_of_output(str(path))


def _suggestion_source(args: argparse.Namespace) -> "SuggestionSource":
    """The table with which an existing output of `suggest` is compared."""
    from suffuse.io import SuggestionSource, TextFormat

    target, markers = getattr(args, "target", None), getattr(args, "unlabeled", None) or ()
    if getattr(args, "nodes", None):
        return SuggestionSource(args.nodes, TextFormat(encoding=args.encoding), target, markers)
    tables = (path for _, path in _path_arguments(args, ("data",)) if descriptor_of(path) is None)
    return SuggestionSource(next(tables, None), text_format(args), target, markers)


def _check_overlap(args: argparse.Namespace) -> None:
    """Refuse an output that would overwrite an input or another output."""
    inputs, outputs = _path_arguments(args, _INPUTS), _path_arguments(args, _OUTPUTS)
    if "output" in args and args.output is None:
        outputs.append(("output", _STDOUT))
    for (_, first), (_, second) in combinations(outputs, 2):
        if _is_same_file(first, second):
            args.usage_error(f"{first} and {second} are one file; give each output its own")
    if args.command in _IMAGE_COMMANDS:
        inputs = [each for each in inputs if each[0] != "data" or not _check_image_folder(args)]
    for (read_as, source), (written_as, output) in product(inputs, outputs):
        if not _is_part_of(output, source):
            continue
        if (args.command, read_as, written_as) != ("label", "data", "output"):
            args.usage_error(f"writing {output} would alter the input {source}; name another file")
        if not _can_rewrite(args):
            args.usage_error(
                f"writing {output} could lose part of the input {source}; name another file. Only "
                "a Parquet file, or plain CSV in UTF-8 with commas, is labelled in place"
            )


def protect_images(args: argparse.Namespace, folder: str, images: Iterable[str | None]) -> None:
    """Treat `images`, whose paths are relative to `folder`, as inputs of the command."""
    paths = [os.path.join(folder, image) for image in images if image]
    add_inputs(paths)
    outputs = [path for _, path in _path_arguments(args, _OUTPUTS) if os.path.isfile(path)]
    for output, path in product(outputs, paths):
        if os.path.isfile(path) and os.path.samefile(output, path):
            args.usage_error(f"writing {output} would alter the input {path}; name another file")


def _check_image_folder(args: argparse.Namespace) -> bool:
    """Whether DATA is a folder of images. If so, refuse an output that is an image in it."""
    if not os.path.isdir(args.data):
        return False
    from suffuse.encoding import is_image_name
    from suffuse.io import images_in

    if not (images := images_in(args.data)):
        return False
    protect_images(args, args.data, images)
    for _, output in _path_arguments(args, _OUTPUTS):
        if is_image_name(output) and Path(args.data).resolve() in Path(output).resolve().parents:
            args.usage_error(
                f"{output} would be added to the images of {args.data}; put it elsewhere"
            )
    return True


def _path_arguments(args: argparse.Namespace, names: tuple[str, ...]) -> list[tuple[str, str]]:
    """The name and the path of each of these arguments that was given."""
    values = {name: getattr(args, name, None) or [] for name in names}
    return [
        (name, path)
        for name, value in values.items()
        for path in (value if isinstance(value, list) else [value])
        if name != "votes" or names_a_file(path)
    ]


def names_a_file(text: str) -> bool:
    """Whether an argument that may also name columns is a file."""
    return text == "-" or os.path.exists(text)


def _is_same_file(first: str | Path, second: str | Path) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        # A terminal or a pipe holds nothing that could be lost.
        return os.path.isfile(first) and os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def _is_part_of(output: str, source: str) -> bool:
    """Whether `output` is a file that `source` names, or would be added to its Parquet folder."""
    paths = [Path(path) for path in _expand(source) if os.path.exists(path)]
    folders = Path(os.path.realpath(output)).parents
    if any(_is_same_file(output, path) for path in paths):
        return True
    return any(path.resolve() in folders for path in paths) and any(map(_is_parquet, paths))


def _is_parquet(path: Path) -> bool:
    """Test the content, because Hive gives its files no suffix."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _expand(source: str) -> Iterator[str]:
    """The paths that `source` names and all below them. Dask also takes patterns and file://."""
    source = _STDIN if source == "-" else source
    pattern = os.path.expanduser(source.removeprefix("file://"))
    for match in filter(os.path.exists, {source, pattern, *glob.glob(pattern, recursive=True)}):
        yield match
        for folder, folders, files in os.walk(match):
            yield from (os.path.join(folder, name) for name in folders + files)


def _can_rewrite(args: argparse.Namespace) -> bool:
    """Whether it is certain that `label` would only add columns to its table."""
    from suffuse.io import survives_rewriting

    if args.scheduler is not None or args.output is None or not os.path.isfile(args.data):
        return False
    if is_h5ad(args.data) and is_h5ad(args.output):
        return True
    return survives_rewriting(args.data, args.output, text_format(args), args.target)
