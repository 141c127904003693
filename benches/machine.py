"""What this machine can do at best, against which each job's time is set."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from platform import machine, processor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

_SIDE = 3000
_BYTES = 2**29


def describe(threads: int) -> dict[str, Any]:
    """The processor, its widest vectors, and its float32 operations and bytes read per second."""
    features = np._core._multiarray_umath.__cpu_features__
    names = {"AVX512_SKX": "AVX-512", "AVX2": "AVX2", "NEON": "NEON"}
    square, block = np.ones((_SIDE, _SIDE), np.float32), np.ones(_BYTES // 4, np.float32)
    with threadpool_limits(threads), ThreadPoolExecutor(threads) as pool:
        product = _best(lambda: square @ square)
        read = _best(lambda: list(pool.map(np.max, np.array_split(block, threads))))
    return {
        "processor": _processor(),
        "vectors": next((name for key, name in names.items() if features.get(key)), "no vectors"),
        "threads": threads,
        "flops": 2 * _SIDE**3 / product,
        "bandwidth": _BYTES / read,
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return names[0] if names else processor() or machine()


def _best(work: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
