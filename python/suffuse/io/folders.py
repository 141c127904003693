"""Finds the images in a folder, and those that a file of labels names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from suffuse._base.wording import listing
from suffuse.encoding import is_image_name
from suffuse.io.output import PARQUET_SUFFIXES


def images_in(folder: str) -> list[str]:
    """The sorted paths from `folder` to its images. None if it is no folder, or one of Parquet."""
    if folder == "-" or not os.path.isdir(folder):
        return []
    files = [path.relative_to(folder).as_posix() for path in _visible_files(Path(folder), set())]
    images = sorted(filter(is_image_name, files))
    for name in images:
        if name.encode(errors="replace").decode() != name:
            raise ValueError(f"the name of {name!r} in {folder} is not UTF-8; rename the file")
    return images if len(images) > sum(name.endswith(PARQUET_SUFFIXES) for name in files) else []


class ImageFinder:
    """Knows the `images` of `folder` by their paths, and by their names with or without suffix.

    A path may start from the folder, from the working folder or from that of the file `source`.
    """

    def __init__(self, folder: str, images: Sequence[str], source: str) -> None:
        self._images, self._source = images, source
        self._starts = (folder, os.path.dirname(source), "")
        self._by_path = {_whole(folder, image): row for row, image in enumerate(images)}
        self._by_name = defaultdict(list)
        for row, image in enumerate(images):
            path = PurePosixPath(_plain(image))
            for name in {path.name, path.stem, str(path.with_suffix(""))}:
                self._by_name[name].append(row)

    def matches(self, name: str) -> list[int]:
        """The images that `name` may mean."""
        for start in self._starts:
            if (row := self._by_path.get(_whole(start, name))) is not None:
                return [row]
        return self._by_name.get(_plain(name), [])

    def rows(self, names: Sequence[str]) -> np.ndarray:
        """The one image that each name means, or -1."""
        found = list(map(self.matches, names))
        for name, rows in zip(names, found, strict=True):
            if len(rows) > 1:
                meant = listing((repr(self._images[row]) for row in rows), 3)
                raise ValueError(
                    f"{self._source} names {name!r}, which fits {meant}; give its path"
                )
        return np.array([rows[0] if rows else -1 for rows in found], np.intp)


def _visible_files(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Links are followed, except back to a folder `above`."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if not path.name.startswith("."):
            yield from _visible_files(path, above | {real}) if path.is_dir() else [path]


def _plain(name: str) -> str:
    """Windows has its own separator, and macOS its own way to write accents."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _whole(start: str, name: str) -> str:
    return _plain(os.path.abspath(os.path.join(start, _plain(name))))
