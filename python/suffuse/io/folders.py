"""Finds the images in a folder, and those that a file of labels names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.encoding import is_image_name
from suffuse.io.output import PARQUET_SUFFIXES


def images_in(folder: str) -> list[str]:
    """List the sorted relative paths of the images in `folder`.

    The list is empty if `folder` is no folder, or if it holds mainly Parquet files.
    """
    if folder == "-" or not os.path.isdir(folder):
        return []
    files = [path.relative_to(folder).as_posix() for path in _visible_files(Path(folder), set())]
    images = sorted(filter(is_image_name, files))
    for name in images:
        if name.encode(errors="replace").decode() != name:
            raise InputError(
                f"the name of {name!r} in {folder} is not UTF-8",
                "rename the file",
                code="bad_encoding",
            )
    return images if len(images) > sum(name.endswith(PARQUET_SUFFIXES) for name in files) else []


class ImageFinder:
    """Looks up the `images` of `folder` by path, or by file name with or without the suffix.

    A path may be relative to `folder`, to the working directory or to the file `source`.
    """

    def __init__(self, folder: str, images: Sequence[str], source: str) -> None:
        self._images, self._source = images, source
        self._bases = (folder, os.path.dirname(source), "")
        self._by_path = {_absolute(folder, image): row for row, image in enumerate(images)}
        self._by_name = defaultdict(list)
        for row, image in enumerate(images):
            path = PurePosixPath(_normalised(image))
            for name in {path.name, path.stem, str(path.with_suffix(""))}:
                self._by_name[name].append(row)

    def matches(self, name: str) -> list[int]:
        """The images that `name` may mean."""
        for start in self._bases:
            if (row := self._by_path.get(_absolute(start, name))) is not None:
                return [row]
        return self._by_name.get(_normalised(name), [])

    def rows(self, names: Sequence[str]) -> np.ndarray:
        """The one image that each name means, or -1."""
        found = list(map(self.matches, names))
        for name, rows in zip(names, found, strict=True):
            if len(rows) > 1:
                candidates = listing((repr(self._images[row]) for row in rows), 3)
                raise InputError(
                    f"{self._source} names {name!r}, which fits {candidates}",
                    "give its path",
                    code="ambiguous_file_name",
                )
        return np.array([rows[0] if rows else -1 for rows in found], np.intp)


def _visible_files(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    """Yield the files that are not hidden. Links are followed unless they form a cycle."""
    if (real := folder.resolve()) in ancestors:
        return
    for path in folder.iterdir():
        if not path.name.startswith("."):
            yield from _visible_files(path, ancestors | {real}) if path.is_dir() else [path]


def _normalised(name: str) -> str:
    """Normalise the path separator of Windows and the decomposed accents of macOS."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _absolute(start: str, name: str) -> str:
    return _normalised(os.path.abspath(os.path.join(start, _normalised(name))))
