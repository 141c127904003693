"""Columns of paths of images."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.checks import check_memory
from suffuse._base.errors import warn
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count, listing
from suffuse.encoding._categories import ID, Categories
from suffuse.encoding._content import Content, Distinct
from suffuse.encoding._kind import Block, Column, LeftOut, Verdict
from suffuse.encoding._pictures import SUFFIXES, UnreadableImage, open_image
from suffuse.encoding._report import Representation

Size = tuple[int, int]

_PATH = rf"(?i)\.({'|'.join(suffix[1:] for suffix in SUFFIXES)})$"
_REDUCED = (32, 32)
# Images of one size keep it, up to this many pixels a side.
_LONGEST_SIDE = 64
_SAMPLE = 200
# Each thread holds a whole image in memory.
_MOST_THREADS = 8
_AT_ONCE = 64


@dataclass(frozen=True)
class Images(Content):
    """The pixels, at one `size`."""

    name = "images"
    medium = "images"
    size: Size
    is_grey: bool

    @classmethod
    def fit(cls, column: Column) -> Verdict | None:
        if not (column.is_text and _names_images(column)):
            return None
        if isinstance(verdict := cls.learn(column), LeftOut):
            # Names that repeat say which rows are alike, even without their files.
            return verdict if (categories := Categories.fit(column)) is ID else categories
        return verdict

    @classmethod
    def learn(cls, column: Column) -> Verdict:
        """Take `column` for paths, whatever they end in."""
        files = Distinct.of(column)
        paths = _paths(files.items, column)
        if not (found := sorted(filter(os.path.isfile, paths))):
            return LeftOut(f"no such files as {paths[0]!r}")
        size = _choose_size(found[:: 1 + len(found) // _SAMPLE], column.runtime)
        pixels, failures = _read_pixels(paths, size, column.runtime)
        if len(failures) == len(paths):
            return LeftOut(f"no readable image; {paths[0]!r}: {failures[0]}")
        kind = cls(size, all((image == image[..., :1]).all() for image in pixels))
        return kind, kind._block(column, files, pixels, failures)

    def represent(self, column: Column) -> Block:
        files = Distinct.of(column)
        pixels, failures = _read_pixels(_paths(files.items, column), self.size, column.runtime)
        return self._block(column, files, pixels, failures)

    def for_embedder(self, cells: list[str], column: Column) -> list[str]:
        return _paths(cells, column)

    def _block(
        self, column: Column, files: Distinct, pixels: NDArray[Any], failures: dict[int, str]
    ) -> Block:
        if failures:
            named = listing(f"{files.items[place]!r} ({why})" for place, why in failures.items())
            warn(
                f"{count(len(failures), 'image')} in column {column.name!r} cannot be read, "
                f"and counted as empty: {named}",
                code="unreadable_images",
                column=column.name,
                count=len(failures),
                reasons={files.items[place]: why for place, why in failures.items()},
            )
        places = np.where(np.isin(files.places, list(failures)), -1, files.places)
        pixels = pixels.mean(axis=3, dtype=np.float32) if self.is_grey else pixels
        rows = pixels.reshape(len(pixels), np.prod(pixels.shape[1:]))
        found = {"pixels": Representation.of(rows, places, "euclidean")}
        return Block.of_content(found, places < 0, files.cells())


def lists_files(column: Column) -> bool:
    """Whether a list holds paths. Those of files in other formats are no texts either."""
    first = _paths(column.text.dictionary.drop_null()[:_SAMPLE].to_pylist(), column)
    return _names_images(column) or all(map(os.path.isfile, first))


def _names_images(column: Column) -> bool:
    # A look at the first cells spares most columns a search through all.
    first = _cells.trimmed(_cells.distinct(column.cells)[:_SAMPLE]).drop_null()
    if len(first) and not _n_paths(first):
        return False
    spellings = column.text.dictionary.drop_null()
    return 2 * _n_paths(spellings) > len(spellings)


def _n_paths(cells: pa.Array) -> int:
    return int(pc.sum(pc.match_substring_regex(cells, _PATH), min_count=0).as_py())


def _paths(cells: list[str], column: Column) -> list[str]:
    return [os.path.join(column.settings.folder, cell) for cell in cells]


def _choose_size(paths: list[str], runtime: Runtime) -> Size:
    """The size of nearly all the images, if that is small."""
    found = _for_each(lambda image: image.size, paths, runtime)
    sizes = Counter(size for size in found if not isinstance(size, UnreadableImage))
    for size, times in sizes.most_common(1):
        if max(size) <= _LONGEST_SIDE and times >= 0.9 * sizes.total():
            return size
    return _REDUCED


def _read_pixels(
    paths: list[str], size: Size, runtime: Runtime
) -> tuple[NDArray[np.uint8], dict[int, str]]:
    """The images in RGB; and by its place, why each of those that stay black cannot be read."""
    shape, failures = (len(paths), size[1], size[0], 3), {}
    check_memory(f"reading {count(len(paths), 'image')}", 8.0 * np.prod(shape), "use fewer")
    pixels = np.zeros(shape, np.uint8)
    for place, found in enumerate(_for_each(lambda image: image.resize(size), paths, runtime)):
        if isinstance(found, UnreadableImage):
            failures[place] = str(found)
        else:
            pixels[place] = np.asarray(found)
    return pixels, failures


def _for_each(function: Callable[[Any], Any], paths: list[str], runtime: Runtime) -> Iterator[Any]:
    """`function` of each image, or the error that its file gave."""
    with ThreadPoolExecutor(min(runtime.n_threads, _MOST_THREADS)) as pool:
        for start in range(0, len(paths), _AT_ONCE):
            if runtime.bar is not None:
                runtime.bar.show("reading images", start, len(paths))
            yield from pool.map(partial(_attempt, function), paths[start : start + _AT_ONCE])
    if runtime.bar is not None:
        runtime.bar.close()


def _attempt(function: Callable[[Any], Any], path: str) -> Any:
    try:
        # A JPEG that is decoded at a lower resolution must not pass for a small image.
        return function(open_image(path, least_side=_LONGEST_SIDE + 1))
    except UnreadableImage as error:
        return error.with_traceback(None)
