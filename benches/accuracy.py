"""The accuracy of `label` with its defaults: python benches/accuracy.py [PART...]"""

import argparse
import warnings
from collections.abc import Iterable

import numpy as np
import tasks

import suffuse as sf

N_BINS = 15
PARTS = {
    "small": tasks.small_tasks,
    "features": lambda: (tasks.citations(name, True) for name in ("cora", "citeseer")),
    "fashion": lambda: [tasks.fashion()],
}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * N_BINS).astype(int), N_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def evaluate(result: "sf.BlendedLabelling", truth: np.ndarray, y: np.ndarray) -> list[float]:
    """Accuracy on all unlabelled rows and on reached ones, its estimate, and calibration error."""
    scored, right = (y < 0) & (truth >= 0), result.labels == truth
    reached = scored & result.reached
    expected = np.nan if result.expected_accuracy is None else result.expected_accuracy
    percents = 100 * np.array([right[scored].mean(), right[reached].mean(), expected])
    return [*percents, calibration_error(result.confidence[reached], right[reached])]


def print_rows(suite: Iterable[tasks.Task]) -> list[float]:
    """Print one row for each setting, and return their accuracies."""
    accuracies = []
    for task in suite:
        graph = sf.label(task.data, task.truth, features=task.features).graph
        for setting, draws in task.draws.items():
            figures = [evaluate(sf.label(graph, y), task.truth, y) for y in draws]
            right, reached, expected, error = np.mean(figures, axis=0)
            cells = [f"{right:.1f}", f"{reached:.1f}", f"{expected:.1f}".replace("nan", "none")]
            print("|", " | ".join([task.name, setting, *cells, f"{error:.3f}"]), "|", flush=True)
            accuracies.append(right)
    return accuracies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}")
    warnings.simplefilter("ignore", sf.SuffuseWarning)
    print("| Data | Labels | % right | % of reached | % expected | Calibration error |")
    print("|---|---|---|---|---|---|")
    for part in parts:
        accuracies = print_rows(PARTS[part]())
        if part == "small":
            print(f"| **Mean of the {len(accuracies)}** | | **{np.mean(accuracies):.1f}** | | | |")


if __name__ == "__main__":
    main()
