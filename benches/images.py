"""Fashion-MNIST as PNG files, against the same pixels as an array: 3,000 images, 100 labels.

With --reading, the time to encode files of several kinds, against Pillow's own open and resize.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from contest import best_time
from inputs import fashion, fashion_classes
from PIL import Image

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.encoding import Encoder

N_IMAGES, N_LABELS, SEEDS = 3000, 100, range(3)


def measure(data: Any, truth: np.ndarray, seed: int) -> tuple[float, float]:
    """The accuracy on the unlabelled images, and the seconds."""
    given = np.random.default_rng(seed).choice(len(truth), N_LABELS, replace=False)
    start = time.perf_counter()
    result = sf.label(data, {int(row): truth[row] for row in given}, seed=seed)
    return np.delete(result.labels == truth, given).mean(), time.perf_counter() - start


def with_pillow(paths: list[str]) -> None:
    for path in paths:
        with Image.open(path) as image:
            np.asarray(image.resize((32, 32)))


def with_suffuse(paths: list[str], n_jobs: int) -> None:
    Encoder().fit_transform(paths, runtime=Runtime(n_jobs))


def time_reading() -> None:
    kinds = [
        ("jpg", (32, 32, 3), np.uint8, 3000),
        ("jpg", (480, 640, 3), np.uint8, 2000),
        ("png", (128, 128, 3), np.uint8, 3000),
        ("png", (256, 256), np.uint16, 2000),
        ("tif", (256, 256), np.uint16, 2000),
    ]
    for suffix, shape, dtype, n_files in kinds:
        noise = np.random.default_rng(0).integers(20, size=shape)
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{row}.{suffix}" for row in range(n_files)]
            Image.fromarray((noise + np.indices(shape)[0] % 200).astype(dtype)).save(paths[0])
            for path in paths[1:]:
                Path(path).hardlink_to(paths[0])
            with_suffuse(paths[:9], 1)
            peer = best_time(partial(with_pillow, paths), 3)
            one, two = (best_time(partial(with_suffuse, paths, n), 3) / peer for n in (1, 2))
        files = f"{n_files} {suffix} {shape} {dtype.__name__}"
        print(f"{files}: Pillow {peer:.2f} s; x {one:.2f} on one thread, x {two:.2f} on two")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reading", action="store_true")
    if parser.parse_args().reading:
        return time_reading()
    pixels = fashion()[:N_IMAGES].astype(np.uint8).reshape(-1, 28, 28)
    truth = fashion_classes()[:N_IMAGES]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{row}.png") for row in range(N_IMAGES)]
        for image, path in zip(pixels, paths, strict=True):
            Image.fromarray(image).save(path)
        for name, data in (("array", pixels), ("PNG files", paths)):
            accuracy, seconds = np.array([measure(data, truth, seed) for seed in SEEDS]).T
            print(f"{name}: {accuracy.mean():.1%} {accuracy.round(3)}, {np.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
