"""Protects the user's files: no output replaces an input or labels, or exposes private data."""

import argparse
import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import TYPE_CHECKING

from suffuse._base.files import add_inputs, derived_from, descriptor_of
from suffuse._base.label_guard import Columns, check_holds_no_labels
from suffuse.cli.options import text_format

if TYPE_CHECKING:
    from suffuse.io import SuggestionSource

# The arguments of every command that name files.
_INPUTS = ("data", "graph", "nodes", "labels", "features", "constraints", "model", "initial")
_OUTPUTS = ("output", "plot", "save_model")
_TAKE_FOLDERS = ("label", "predict", "suggest", "audit", "review", "cluster")
_STDIN, _STDOUT = "/dev/stdin", "/dev/stdout"


@contextmanager
def protecting_files(args: argparse.Namespace) -> Iterator[None]:
    """Check the outputs before any work, and restrict their permissions to those of the inputs."""
    _check_overlap(args)
    inputs = (
        path
        for _, name in _given(args, _INPUTS)
        for path in _paths(_STDIN if name == "-" else name)
    )

    @cache
    def source() -> "SuggestionSource":
        from suffuse.io import SuggestionSource, TextFormat

        target, markers = getattr(args, "target", None), getattr(args, "unlabeled", None) or ()
        if getattr(args, "nodes", None):
            return SuggestionSource(args.nodes, TextFormat(encoding=args.encoding), target, markers)
        tables = [path for _, path in _given(args, ("data",)) if descriptor_of(path) is None]
        return SuggestionSource(next(iter(tables), None), text_format(args), target, markers)

    def is_copied(columns: Columns, name: str) -> bool:
        return source().is_copied(columns, name)

    with derived_from(inputs, is_copied):
        for _, output in _given(args, _OUTPUTS) if args.command != "review" else ():
            if descriptor_of(output) is None:
                check_holds_no_labels(output, is_copied)
        yield


def _check_overlap(args: argparse.Namespace) -> None:
    """Stop, before any work, at an output that would destroy an input or another output."""
    inputs, outputs = _given(args, _INPUTS), _given(args, _OUTPUTS)
    if "output" in args and args.output is None:
        outputs.append(("output", _STDOUT))
    for (_, first), (_, second) in combinations(outputs, 2):
        if _is_same_file(first, second):
            args.usage_error(f"{first} and {second} are one file; give each output its own")
    if args.command in _TAKE_FOLDERS:
        inputs = [each for each in inputs if each[0] != "data" or not _protect_folder(args)]
    for (read_as, source), (written_as, output) in product(inputs, outputs):
        if not _is_part_of(output, _STDIN if source == "-" else source):
            continue
        if (args.command, read_as, written_as) != ("label", "data", "output"):
            args.usage_error(f"writing {output} would alter the input {source}; name another file")
        if not _can_rewrite(args):
            args.usage_error(
                f"writing {output} could lose part of the input {source}; name another file. Only "
                "a Parquet file, or plain CSV in UTF-8 with commas, is labelled in place"
            )


def protect_images(args: argparse.Namespace, folder: str, images: Iterable[str | None]) -> None:
    """Stop at an output that is one of `images`, whose paths start from `folder`."""
    paths = [os.path.join(folder, image) for image in images if image]
    add_inputs(paths)
    outputs = [path for _, path in _given(args, _OUTPUTS) if os.path.isfile(path)]
    for output, path in product(outputs, paths):
        if os.path.isfile(path) and os.path.samefile(output, path):
            args.usage_error(f"writing {output} would alter the input {path}; name another file")


def _protect_folder(args: argparse.Namespace) -> bool:
    """Whether DATA is a folder of images. It may take any output that is no image."""
    if not os.path.isdir(args.data):
        return False
    from suffuse.encoding import is_image_name
    from suffuse.io import images_in

    if not (images := images_in(args.data)):
        return False
    protect_images(args, args.data, images)
    for _, output in _given(args, _OUTPUTS):
        if is_image_name(output) and Path(args.data).resolve() in Path(output).resolve().parents:
            args.usage_error(f"{output} would join the images of {args.data}; put it elsewhere")
    return True


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each path among these arguments, after the name of its argument."""
    values = {name: getattr(args, name, None) or [] for name in names}
    return [
        (name, path)
        for name, value in values.items()
        for path in (value if isinstance(value, list) else [value])
    ]


def _is_same_file(first: str | Path, second: str | Path) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        # A terminal or a pipe holds nothing that could be lost.
        return os.path.isfile(first) and os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def _is_part_of(output: str, source: str) -> bool:
    """Whether `output` is a file that `source` names, or would join its folder of Parquet."""
    paths, folders = list(_paths(source)), Path(os.path.realpath(output)).parents
    if any(_is_same_file(output, path) for path in paths):
        return True
    return any(path.resolve() in folders for path in paths) and any(map(_is_parquet, paths))


def _is_parquet(path: Path) -> bool:
    """By its content, as Hive gives its files no suffix."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _paths(source: str) -> Iterator[Path]:
    """What `source` names and all below it. Dask also takes a pattern or a file:// address."""
    pattern = os.path.expanduser(source.removeprefix("file://"))
    for match in filter(os.path.exists, {source, pattern, *glob.glob(pattern, recursive=True)}):
        yield Path(match)
        yield from filter(Path.exists, Path(match).rglob("*"))


def _can_rewrite(args: argparse.Namespace) -> bool:
    """Whether it is certain that `label` would only add columns to its table."""
    from suffuse.io import survives_rewriting

    if args.scheduler is not None or args.output is None or not os.path.isfile(args.data):
        return False
    return survives_rewriting(args.data, args.output, text_format(args), args.target)
