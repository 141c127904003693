"""Label scikit-learn's 1,797 handwritten digits from 50 labels, and draw the result.

python examples/digits_picture.py docs/images/labels.png
"""

import argparse

import numpy as np
from sklearn.datasets import load_digits

import suffuse as sf

LABELS_PER_DIGIT = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", help="a .png, .svg or .pdf file")
    path = parser.parse_args().picture

    images, truth = load_digits(return_X_y=True)
    y, rng = np.full(len(truth), -1), np.random.default_rng(0)
    for digit in range(10):
        y[rng.choice(np.flatnonzero(truth == digit), LABELS_PER_DIGIT, replace=False)] = digit
    figure = sf.plot.labels(sf.label(images, y))
    figure.axes[0].set_title("1,797 handwritten digits, labelled from 50")
    figure.set_size_inches(9, 4.8)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main()
