"""Describes the machine on which a job is measured."""

import re
from pathlib import Path
from platform import machine, processor

import numpy as np

_VECTORS = {"AVX512_SKX": "AVX-512", "AVX2": "AVX2", "NEON": "NEON"}


def describe() -> str:
    """The processor and its widest SIMD instructions."""
    features = np._core._multiarray_umath.__cpu_features__
    vectors = next((name for key, name in _VECTORS.items() if features.get(key)), "no vectors")
    return f"{_processor()} with {vectors}"


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return names[0] if names else processor() or machine()
