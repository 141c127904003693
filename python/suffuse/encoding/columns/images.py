"""Columns that hold the paths of images."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from suffuse._base import cells as _cells
from suffuse._base.checks import check_memory
from suffuse._base.errors import warn
from suffuse._base.runtime import Runtime
from suffuse._base.wording import count, listing
from suffuse.encoding._image_depth import ValueRange, choose_range, extremes, is_out_of_range
from suffuse.encoding._image_files import DecodedImage, ImagePath, UnreadableImage, decode_image
from suffuse.encoding._image_formats import ALL_SUFFIXES
from suffuse.encoding._rows import Representation
from suffuse.encoding.columns.base import ID, Column, EncodedColumn, FitResult, LeftOut
from suffuse.encoding.columns.categories import CategoryEncoder
from suffuse.encoding.columns.content import ContentEncoder, UniqueCells

Size = tuple[int, int]
T = TypeVar("T")

_PATH = rf"(?i)\.({'|'.join(ALL_SUFFIXES)})$"
_DEFAULT_SIZE = (32, 32)
# Images that all have one size are not resized, up to this many pixels a side.
_MAX_SIDE = 64
_SAMPLE_SIZE = 200
# Each thread holds a whole image in memory.
_MAX_THREADS = 8
_BATCH_SIZE = 64
# Threads only slow down files this small, whose time goes to Python rather than to a decoder.
_MIN_BYTES_FOR_THREADS = 4096


class _Pixels(NamedTuple):
    """Resized RGB images, and the positions of those that were not read in full."""

    values: NDArray[np.uint8]
    failures: dict[int, str]
    first_frame_only: list[int]
    out_of_range: list[int]


@dataclass(frozen=True)
class ImageEncoder(
    ContentEncoder,
    kind="image_encoder",
    keys="embedder embedding_width summary size is_grey value_range",
):
    """Represents images by their pixels, after resizing them to one `size`.

    `value_range` is for images with over 8 bits. It is None if there were none to fit it to.
    """

    name = "images"
    modality = "images"
    default_name = "file"
    size: Size
    is_grey: bool
    value_range: ValueRange | None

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
        sample = found[:: 1 + len(found) // _SAMPLE_SIZE]
        size, value_range = _choose_size_and_range(sample, column.runtime)
        read = _read_pixels(paths, size, value_range, column.runtime)
        if len(read.failures) == len(paths):
            return LeftOut(f"no readable image; {paths[0]!r}: {read.failures[0]}")
        is_grey = all(np.array_equal(read.values[..., 0], read.values[..., c]) for c in (1, 2))
        encoder = cls(size, is_grey, value_range)
        return encoder, encoder._encode(column, files, read)

    def represent(self, column: Column) -> EncodedColumn:
        files = UniqueCells.of(column)
        paths = _paths(files.items, column)
        read = _read_pixels(paths, self.size, self.value_range, column.runtime)
        return self._encode(column, files, read)

    def embedder_inputs(self, cells: list[str], column: Column) -> list[str]:
        return [ImagePath.of(path, self.value_range) for path in _paths(cells, column)]

    def _encode(self, column: Column, files: UniqueCells, read: _Pixels) -> EncodedColumn:
        self._warn(column.name, files.items, read)
        positions = np.where(np.isin(files.positions, list(read.failures)), -1, files.positions)
        pixels = read.values.mean(axis=3, dtype=np.float32) if self.is_grey else read.values
        rows = pixels.reshape(len(pixels), np.prod(pixels.shape[1:]))
        selected = Representation.of(rows, positions, "euclidean").values
        found = {"pixels": Representation(selected.astype(np.float32, copy=False), "euclidean")}
        return EncodedColumn.of_content(found, positions < 0, files.cells())

    def _warn(self, column: str, names: list[str], read: _Pixels) -> None:
        def report(code: str, positions: list[int], problem: str, remedy: str) -> None:
            if files := [names[position] for position in positions]:
                named = f"{count(len(files), 'image')} in column {column!r}"
                text = f"{named} {problem}: {listing(map(repr, files), 3)}"
                warn(text, remedy, code=code, column=column, count=len(files), files=files)

        if reasons := {names[position]: reason for position, reason in read.failures.items()}:
            warn(
                f"{count(len(reasons), 'image')} in column {column!r} cannot be read, and counted "
                f"as empty: {listing(f'{name!r} ({why})' for name, why in reasons.items())}",
                code="unreadable_images",
                column=column,
                count=len(reasons),
                reasons=reasons,
            )
        report(
            "first_frame_only",
            read.first_frame_only,
            "had more than the one frame or page, or the three channels, that are read",
            "if the others matter, save each as an image of its own, or combine them",
        )
        if self.value_range is not None:
            black, white = self.value_range
            report(
                "images_out_of_range",
                read.out_of_range,
                f"came out black or mostly white on the column's scale of {black:g} to {white:g}",
                "if their values are on another scale, save all the images with one bit depth",
            )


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


def _choose_size_and_range(paths: list[str], runtime: Runtime) -> tuple[Size, ValueRange | None]:
    """The size is the one that nearly all the images have if it is small, or else the default."""

    def describe(decoded: DecodedImage) -> tuple[Size, ValueRange | None]:
        own = None if decoded.values is None else extremes(decoded.values)
        return decoded.size, own

    found = _map_images(describe, paths, runtime)
    readable = [each for each in found if not isinstance(each, UnreadableImage)]
    ranges = [own for _, own in readable if own is not None]
    value_range = choose_range(ranges) if ranges else None
    for size, n_images in Counter(size for size, _ in readable).most_common(1):
        if max(size) <= _MAX_SIDE and n_images >= 0.9 * len(readable):
            return size, value_range
    return _DEFAULT_SIZE, value_range


def _read_pixels(
    paths: list[str], size: Size, value_range: ValueRange | None, runtime: Runtime
) -> _Pixels:
    def resize(decoded: DecodedImage) -> tuple[NDArray[np.uint8], bool, bool]:
        pixels, is_lost = decoded.reduced(value_range), False
        if decoded.values is not None and pixels is not None and value_range is not None:
            is_lost = is_out_of_range(decoded.values, pixels, value_range)
        resized = np.asarray(decoded.upright(pixels).resize(size))
        return np.atleast_3d(resized), decoded.has_more, is_lost

    shape = (len(paths), size[1], size[0], 3)
    check_memory(f"reading {count(len(paths), 'image')}", 8.0 * np.prod(shape), "use fewer")
    read = _Pixels(np.zeros(shape, np.uint8), {}, [], [])
    for position, found in enumerate(_map_images(resize, paths, runtime)):
        if isinstance(found, UnreadableImage):
            read.failures[position] = found.details["reason"]
            continue
        read.values[position], has_more, is_lost = found
        if has_more:
            read.first_frame_only.append(position)
        if is_lost:
            read.out_of_range.append(position)
    return read


def _map_images(
    function: Callable[[DecodedImage], T], paths: list[str], runtime: Runtime
) -> Iterator[T | UnreadableImage]:
    """Yield `function` of each image, or the error that its file raised."""
    with ThreadPoolExecutor(min(runtime.n_threads, _MAX_THREADS)) as pool:
        for start in range(0, len(paths), _BATCH_SIZE):
            if runtime.bar is not None:
                runtime.bar.show("reading images", start, len(paths))
            batch, read = paths[start : start + _BATCH_SIZE], partial(_try_image, function)
            is_small = (
                os.path.isfile(batch[0]) and os.path.getsize(batch[0]) < _MIN_BYTES_FOR_THREADS
            )
            yield from map(read, batch) if is_small else pool.map(read, batch)
    if runtime.bar is not None:
        runtime.bar.close()


def _try_image(function: Callable[[DecodedImage], T], path: str) -> T | UnreadableImage:
    try:
        # A JPEG that is decoded at a lower resolution must not be mistaken for a small image.
        return function(decode_image(path, min_side=_MAX_SIDE + 1))
    except UnreadableImage as error:
        return error.with_traceback(None)
