"""Finds the images in a folder, and those that a file of labels names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from suffuse._base.errors import InputError, warn
from suffuse._base.wording import count, listing
from suffuse.encoding import is_image_name, why_unsupported
from suffuse.io.output import PARQUET_SUFFIXES

# macOS and Synology keep metadata and thumbnails in these, under the names of the images.
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")


class FolderContents(NamedTuple):
    """The sorted relative paths of a folder's images, and of its other files."""

    images: list[str]
    others: list[str]

    def warn_of_unsupported(self) -> None:
        """Name the images that are left out because of their format."""
        for reason, names in _unsupported(self.others).items():
            warn(
                f"left out {count(len(names), 'image')} in {reason}: "
                f"{listing(map(repr, names), 3)}",
                code="unsupported_images",
                files=names,
            )


def list_images(folder: str | os.PathLike[str]) -> list[str]:
    """List the images in a folder and its subfolders, in the order that the command gives them.

    Hidden files and files that are not images are left out. A warning names the images whose
    format cannot be read.

    Parameters
    ----------
    folder : path

    Returns
    -------
    list of str
        The paths, which start with `folder`. Pass them as `data` to `label`. Their order is that
        of ``read_labels(paths, folder)``.

    Examples
    --------
    >>> from pathlib import Path
    >>> import suffuse as sf
    >>> Path("pets/cat").mkdir(parents=True)
    >>> for name in ("new.JPG", "cat/tom.tif", "notes.txt"):
    ...     Path("pets", name).touch()
    >>> [Path(path).as_posix() for path in sf.list_images("pets")]
    ['pets/cat/tom.tif', 'pets/new.JPG']
    """
    contents = folder_contents(folder := os.fspath(folder))
    if not contents.images:
        raise InputError(f"{folder} is no folder of images", code="no_images")
    contents.warn_of_unsupported()
    return [os.path.join(folder, image) for image in contents.images]


def images_in(folder: str) -> list[str]:
    """List the sorted relative paths of the images in `folder`. See `folder_contents`."""
    return folder_contents(folder).images


def folder_contents(folder: str) -> FolderContents:
    """List `folder`. There are no images if it is no folder, or holds mainly Parquet files."""
    if folder == "-" or not os.path.isdir(folder):
        return FolderContents([], [])
    images: list[str] = []
    others: list[str] = []
    for name in sorted(_visible_files(folder, "", set())):
        (images if is_image_name(name) else others).append(name)
    for name in images:
        if name.encode(errors="replace").decode() != name:
            raise InputError(
                f"the name of {name!r} in {folder} is not UTF-8",
                "rename the file",
                code="bad_encoding",
            )
    if len(images) > sum(name.endswith(PARQUET_SUFFIXES) for name in others):
        return FolderContents(images, others)
    # Hive gives its Parquet files no suffix.
    n_tables = sum(PurePosixPath(name).suffix in ("", *PARQUET_SUFFIXES) for name in others)
    for reason, names in _unsupported(others).items():
        if len(names) > n_tables:
            raise InputError(
                f"the images in {folder}, such as {names[0]!r}, are in {reason}",
                code="unsupported_images",
                files=names,
            )
    return FolderContents([], others)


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


def _visible_files(folder: str, prefix: str, ancestors: set[str]) -> Iterator[str]:
    """Yield the files that are not hidden. Links are followed unless they form a cycle."""
    if (real := os.path.realpath(folder)) in ancestors:
        return
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from _visible_files(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
        else:
            yield prefix + entry.name


def _unsupported(names: list[str]) -> dict[str, list[str]]:
    """Group the images that cannot be read by the reason."""
    groups = defaultdict(list)
    for name in names:
        if reason := why_unsupported(name):
            groups[reason].append(name)
    return groups


def _normalised(name: str) -> str:
    """Normalise the path separator of Windows and the decomposed accents of macOS."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _absolute(start: str, name: str) -> str:
    return _normalised(os.path.abspath(os.path.join(start, _normalised(name))))
