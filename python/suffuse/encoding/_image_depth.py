"""Reduces images with over 8 bits a channel to 8 bits.

Files rarely say which part of their range they use: a 16-bit file may hold 8-bit or 12-bit values.
Scaling each image by its own values would erase differences in brightness, which may be the class.
So one `ValueRange` is fitted for a whole column, and is stored in the model.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The values that stand for black and for white.
ValueRange = tuple[float, float]

SIXTEEN_BITS: ValueRange = (0.0, 2.0**16)

_USUAL_WHITES = (1.0, 2.0**8, 2.0**10, 2.0**12, 2.0**14, 2.0**16)
_MIN_SHARE_OF_RANGE = 1 / 8
_ODD_PIXELS, _ODD_IMAGES = 0.001, 0.02
# Maps mark missing data with the largest float.
_MISSING = 1e30


def extremes(values: NDArray[Any]) -> ValueRange:
    """Return the lowest and highest values of an image, apart from isolated dead or hot pixels."""
    values = _as_floats(values)
    if np.isnan(values).all():
        return 0.0, 0.0
    return -_highest(-values), _highest(values)


def choose_range(images: Sequence[ValueRange]) -> ValueRange:
    """Return the range for images with these `extremes`.

    It is that of the smallest usual bit depth that holds them, unless they use little of it.
    """
    lows, highs = np.sort(images, axis=0).T
    n_odd = int(_ODD_IMAGES * len(images))
    low, high = float(lows[n_odd]), float(highs[-1 - n_odd])
    white = next((white for white in _USUAL_WHITES if 0 <= low <= high <= white), None)
    if white is not None and (low == high or high - low >= _MIN_SHARE_OF_RANGE * white):
        return 0.0, white
    return low, (high if high > low else low + max(1.0, abs(low)))


def to_8_bits(values: NDArray[Any], value_range: ValueRange) -> NDArray[np.uint8]:
    """Map the range to 0 to 255. Values outside it are clipped, and missing ones are black."""
    black, white = value_range
    scaled = _as_floats(values)
    scaled -= black
    scaled *= 256 / (white - black)
    return np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled).astype(np.uint8)


def is_out_of_range(values: NDArray[Any], pixels: NDArray[np.uint8], within: ValueRange) -> bool:
    """Whether `values` lost their detail when they became the 8-bit `pixels`."""
    if pixels.max() <= 1:
        return bool(np.fmax.reduce(values, axis=None) > np.fmin.reduce(values, axis=None))
    return bool(2 * np.count_nonzero(values > within[1]) > values.size)


def _as_floats(values: NDArray[Any]) -> NDArray[Any]:
    """Return a copy that has NaN for missing values."""
    floats = values.astype(np.promote_types(values.dtype, np.float32))
    if values.dtype.kind == "f":
        floats[np.abs(floats) > _MISSING] = np.nan
    return floats


def _highest(values: NDArray[Any]) -> float:
    # A bright spot counts, however small a part of the image it is, if it fills 2 x 2 pixels.
    pairs = np.minimum(values[1:], values[:-1])
    spots = np.fmax.reduce(np.minimum(pairs[:, 1:], pairs[:, :-1]), axis=None, initial=-np.inf)
    return float(max(spots, np.nanquantile(values, 1 - _ODD_PIXELS, method="lower")))
