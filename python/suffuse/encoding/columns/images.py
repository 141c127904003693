"""Columns that hold the paths of images."""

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
from suffuse.encoding._image_files import SUFFIXES, UnreadableImage, open_image
from suffuse.encoding._rows import Representation
from suffuse.encoding.columns.base import ID, Column, EncodedColumn, FitResult, LeftOut
from suffuse.encoding.columns.categories import CategoryEncoder
from suffuse.encoding.columns.content import ContentEncoder, UniqueCells

Size = tuple[int, int]

_PATH = rf"(?i)\.({'|'.join(suffix[1:] for suffix in SUFFIXES)})$"
_DEFAULT_SIZE = (32, 32)
# Images that all have one size are not resized, up to this many pixels a side.
_MAX_SIDE = 64
_SAMPLE_SIZE = 200
# Each thread holds a whole image in memory.
_MAX_THREADS = 8
_BATCH_SIZE = 64


@dataclass(frozen=True)
class ImageEncoder(
    ContentEncoder, kind="image_encoder", keys="embedder embedding_width summary size is_grey"
):
    """Represents images by their pixels, after resizing them to one `size`."""

    name = "images"
    modality = "images"
    default_name = "file"
    size: Size
    is_grey: bool

    @classmethod
    def fit(cls, column: Column) -> FitResult | None:
        if not (column.is_text and _has_image_names(column)):
            return None
        if isinstance(result := cls.fit_content(column), LeftOut):
            # File names that repeat are useful as categories, even without the files.
            return result if (categories := CategoryEncoder.fit(column)) is ID else categories
        return result

    @classmethod
    def matches_list(cls, column: Column) -> bool:
        """Paths of existing files count even in another format, because they are not texts."""
        first = _paths(column.text.dictionary.drop_null()[:_SAMPLE_SIZE].to_pylist(), column)
        return _has_image_names(column) or all(map(os.path.isfile, first))

    @classmethod
    def fit_content(cls, column: Column) -> FitResult:
        files = UniqueCells.of(column)
        paths = _paths(files.items, column)
        if not (found := sorted(filter(os.path.isfile, paths))):
            return LeftOut(f"no such files as {paths[0]!r}")
        size = _choose_size(found[:: 1 + len(found) // _SAMPLE_SIZE], column.runtime)
        pixels, failures = _read_pixels(paths, size, column.runtime)
        if len(failures) == len(paths):
            return LeftOut(f"no readable image; {paths[0]!r}: {failures[0]}")
        encoder = cls(size, all((image == image[..., :1]).all() for image in pixels))
        return encoder, encoder._encode(column, files, pixels, failures)

    def represent(self, column: Column) -> EncodedColumn:
        files = UniqueCells.of(column)
        pixels, failures = _read_pixels(_paths(files.items, column), self.size, column.runtime)
        return self._encode(column, files, pixels, failures)

    def embedder_inputs(self, cells: list[str], column: Column) -> list[str]:
        return _paths(cells, column)

    def _encode(
        self, column: Column, files: UniqueCells, pixels: NDArray[Any], failures: dict[int, str]
    ) -> EncodedColumn:
        if failures:
            named = listing(
                f"{files.items[position]!r} ({reason})" for position, reason in failures.items()
            )
            warn(
                f"{count(len(failures), 'image')} in column {column.name!r} cannot be read, "
                f"and counted as empty: {named}",
                code="unreadable_images",
                column=column.name,
                count=len(failures),
                reasons={files.items[position]: reason for position, reason in failures.items()},
            )
        positions = np.where(np.isin(files.positions, list(failures)), -1, files.positions)
        pixels = pixels.mean(axis=3, dtype=np.float32) if self.is_grey else pixels
        rows = pixels.reshape(len(pixels), np.prod(pixels.shape[1:]))
        found = {"pixels": Representation.of(rows, positions, "euclidean")}
        return EncodedColumn.of_content(found, positions < 0, files.cells())


def _has_image_names(column: Column) -> bool:
    # The first cells rule out most columns, which avoids a search through all of them.
    first = _cells.trimmed(_cells.distinct(column.cells)[:_SAMPLE_SIZE]).drop_null()
    if len(first) and not _count_image_names(first):
        return False
    unique = column.text.dictionary.drop_null()
    return 2 * _count_image_names(unique) > len(unique)


def _count_image_names(cells: pa.Array) -> int:
    return int(pc.sum(pc.match_substring_regex(cells, _PATH), min_count=0).as_py())


def _paths(cells: list[str], column: Column) -> list[str]:
    return [os.path.join(column.settings.folder, cell) for cell in cells]


def _choose_size(paths: list[str], runtime: Runtime) -> Size:
    """Return the size that nearly all the images have if it is small, or else the default."""
    found = _map_images(lambda image: image.size, paths, runtime)
    sizes = Counter(size for size in found if not isinstance(size, UnreadableImage))
    for size, n_images in sizes.most_common(1):
        if max(size) <= _MAX_SIDE and n_images >= 0.9 * sizes.total():
            return size
    return _DEFAULT_SIZE


def _read_pixels(
    paths: list[str], size: Size, runtime: Runtime
) -> tuple[NDArray[np.uint8], dict[int, str]]:
    """Return the RGB pixels, and the reason for each position whose image is unreadable."""
    shape, failures = (len(paths), size[1], size[0], 3), {}
    check_memory(f"reading {count(len(paths), 'image')}", 8.0 * np.prod(shape), "use fewer")
    pixels = np.zeros(shape, np.uint8)
    for position, found in enumerate(_map_images(lambda image: image.resize(size), paths, runtime)):
        if isinstance(found, UnreadableImage):
            failures[position] = str(found)
        else:
            pixels[position] = np.asarray(found)
    return pixels, failures


def _map_images(
    function: Callable[[Any], Any], paths: list[str], runtime: Runtime
) -> Iterator[Any]:
    """Yield `function` of each image, or the error that its file raised."""
    with ThreadPoolExecutor(min(runtime.n_threads, _MAX_THREADS)) as pool:
        for start in range(0, len(paths), _BATCH_SIZE):
            if runtime.bar is not None:
                runtime.bar.show("reading images", start, len(paths))
            yield from pool.map(partial(_try_image, function), paths[start : start + _BATCH_SIZE])
    if runtime.bar is not None:
        runtime.bar.close()


def _try_image(function: Callable[[Any], Any], path: str) -> Any:
    try:
        # A JPEG that is decoded at a lower resolution must not be mistaken for a small image.
        return function(open_image(path, min_side=_MAX_SIDE + 1))
    except UnreadableImage as error:
        return error.with_traceback(None)
