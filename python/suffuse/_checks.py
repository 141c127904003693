"""Checks of scalar arguments and of memory, and the library's warnings."""

import contextlib
import math
import shlex
import sys
import warnings
from collections.abc import Collection
from importlib.util import find_spec
from inspect import currentframe
from numbers import Integral, Real
from pathlib import Path
from types import FrameType
from typing import Any

from suffuse._warnings import ConvergenceWarning, SuffuseWarning

# The frames of a context manager that decorates a function count as ours.
_OUR_FILES = (str(Path(__file__).parent), contextlib.__file__)
# A container's limit, in cgroup v2 and v1.
_CGROUP_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
# Smaller jobs are never refused, which spares them the look at the system.
_SMALL_JOB = 64 * 2**20


def warn(message: str, category: type[Warning] = SuffuseWarning) -> None:
    """Warn at the line where the user's code called the library."""
    if category is ConvergenceWarning and "sklearn.exceptions" in sys.modules:
        from suffuse import _sklearn_warning

        category = _sklearn_warning.ConvergenceWarning
    frame: FrameType | None = currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_OUR_FILES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_integer(name: str, value: object, low: int = 0, high: int = 2**63 - 1) -> int:
    """Return `value` as an int, if it is one from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= int(value) <= high:
        bound = f"at least {low}" if int(value) < low else f"at most {high}"
        raise ValueError(f"{name} is {value}; it must be {bound}")
    return int(value)


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, ends: str = "[]"
) -> float:
    """Return `value` as a float, if it is finite and in the interval; "(" or ")" opens an end."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} is {number}; it must be finite")
    if number < low or (number == low and ends[0] == "("):
        bound = "above" if ends[0] == "(" else "at least"
        raise ValueError(f"{name} is {value}; it must be {bound} {low:g}")
    if number > high or (number == high and ends[1] == ")"):
        bound = "below" if ends[1] == ")" else "at most"
        raise ValueError(f"{name} is {value}; it must be {bound} {high:g}")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value`, if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}")
    return value


def check_seed(seed: object) -> int:
    """Return `seed` as the 64 bits that the kernels take."""
    return check_integer("seed", seed, 0, 2**64 - 1)


def check_compressed(matrix: Any) -> None:
    """Refuse a CSR, CSC or BSR matrix that would crash SciPy. This may rebind its arrays."""
    matrix.check_format(full_check=True)
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy skips this if the last one is 0.
        raise ValueError("indptr must be a non-decreasing sequence")


def require(module: str, purpose: str, package: str | None = None) -> None:
    """Refuse to go on without an optional `module`, which pip installs as `package`."""
    if find_spec(module) is None:
        wanted = shlex.join((package or module).split())
        raise ModuleNotFoundError(
            f"{purpose} needs {module}; run `pip install {wanted}`", name=module
        )


def check_memory(job: str, n_bytes: float, advice: str) -> None:
    """Refuse a job that needs more memory than is free, and say what to do instead."""
    if n_bytes > _SMALL_JOB and n_bytes > (free := free_memory()):
        raise ValueError(
            f"{job} needs {n_bytes / 2**30:,.1f} GiB of memory, "
            f"but {free / 2**30:,.1f} GiB is free; {advice}"
        )


def free_memory() -> int:
    """The bytes that this process may still take, within its own and its container's limits."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    free = psutil.virtual_memory().available
    if hasattr(process, "rlimit"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            free = min(free, limit - used.vms)
    for path in _CGROUP_LIMITS:
        if path.exists() and (text := path.read_text().strip()).isdigit():
            free = min(free, int(text) - used.rss)
    return max(free, 0)
