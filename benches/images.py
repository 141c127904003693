"""Fashion-MNIST as PNG files, against the same pixels as an array: 3,000 images, 100 labels."""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from inputs import fashion, fashion_classes
from PIL import Image

import suffuse as sf

N_IMAGES, N_LABELS, SEEDS = 3000, 100, range(3)


def measure(data: Any, truth: np.ndarray, seed: int) -> tuple[float, float]:
    """The accuracy on the unlabelled images, and the seconds."""
    given = np.random.default_rng(seed).choice(len(truth), N_LABELS, replace=False)
    start = time.perf_counter()
    result = sf.label(data, {int(row): truth[row] for row in given}, seed=seed)
    return np.delete(result.labels == truth, given).mean(), time.perf_counter() - start


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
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
