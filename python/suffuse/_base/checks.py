"""Checks of scalar arguments, of memory and of optional packages."""

import math
import shlex
from collections.abc import Collection
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from suffuse._base.errors import InputError, InputTypeError

# These files hold a container's memory limit, in cgroup v2 and v1.
_CGROUP_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
# Smaller jobs are never refused, which saves the time of querying the system.
_SMALL_JOB = 64 * 2**20


def check_integer(name: str, value: object, low: int = 0, high: int = 2**63 - 1) -> int:
    """Return `value` as an int, if it is one from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise _bad_type(name, value, "an integer")
    if not low <= int(value) <= high:
        bound = f"at least {low}" if int(value) < low else f"at most {high}"
        raise _bad_value(name, value, bound)
    return int(value)


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, ends: str = "[]"
) -> float:
    """Return `value` as a float, if it is finite and in the interval; "(" or ")" opens an end."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise _bad_type(name, value, "a number")
    number = float(value)
    if not math.isfinite(number):
        raise _bad_value(name, number, "finite")
    if number < low or (number == low and ends[0] == "("):
        bound = "above" if ends[0] == "(" else "at least"
        raise _bad_value(name, value, f"{bound} {low:g}")
    if number > high or (number == high and ends[1] == ")"):
        bound = "below" if ends[1] == ")" else "at most"
        raise _bad_value(name, value, f"{bound} {high:g}")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value`, if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise _bad_value(name, repr(value), f"one of {', '.join(map(repr, choices))}")
    return value


def check_seed(seed: object) -> int:
    """Return `seed` as the 64 bits that the kernels take."""
    return check_integer("seed", seed, 0, 2**64 - 1)


def check_compressed(matrix: Any) -> None:
    """Refuse a CSR, CSC or BSR matrix that would crash SciPy. This may rebind its arrays."""
    matrix.check_format(full_check=True)
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy skips this if the last one is 0.
        raise InputError("indptr must be a non-decreasing sequence", code="damaged_matrix")


def require(module: str, purpose: str, package: str | None = None) -> None:
    """Raise an error if the optional `module` is missing. pip installs it as `package`."""
    if find_spec(module) is None:
        wanted = shlex.join((package or module).split())
        raise ModuleNotFoundError(
            f"{purpose} needs {module}; run `pip install {wanted}`", name=module
        )


def check_memory(job: str, n_bytes: float, advice: str) -> None:
    """Refuse a job that needs more memory than is free, and say what to do instead."""
    if n_bytes > _SMALL_JOB and n_bytes > (free := free_memory()):
        raise InputError(
            f"{job} needs {n_bytes / 2**30:,.1f} GiB of memory, "
            f"but {free / 2**30:,.1f} GiB is free",
            advice,
            code="not_enough_memory",
        )


def free_memory() -> int:
    """Return the bytes that this process can still allocate, within any limits set on it."""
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


def _bad_type(name: str, value: object, expected: str) -> InputTypeError:
    return InputTypeError(
        f"{name} must be {expected}, not {value!r}", code="bad_type", argument=name
    )


def _bad_value(name: str, value: object, expected: str) -> InputError:
    return InputError(
        f"{name} is {value}", f"it must be {expected}", code="bad_argument", argument=name
    )
