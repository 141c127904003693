"""A model in each version of the format, with its answers. `python -m saved_models` adds one."""

from pathlib import Path

import numpy as np
import pandas as pd

import suffuse as sf
from sample_files import messages

KEPT = Path(__file__).parent


def table(seed, n_rows):
    """Numbers, dates and categories, each of which tells a little of the column `kind`."""
    rng, codes = np.random.RandomState(seed), np.arange(n_rows) % 3
    return pd.DataFrame(
        {
            "grams": rng.normal(4000 + 1500 * codes, 1000).round(),
            "years": np.where(rng.rand(n_rows) < 0.1, np.nan, rng.normal(codes).round(2)),
            "born": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.poisson(30 + 4 * codes), "D"),
            "coat": np.array(["long", "short", "none", "curly"])[
                codes + rng.randint(2, size=n_rows)
            ],
            "kind": np.array(["cat", "dog", "pig"])[codes],
        }
    )


def new_rows():
    return table(1, 20).drop(columns="kind").assign(note=messages(20, seed=1)[0])


def answers(model):
    """The numbers that a model of any task gives for the new rows."""
    result = model.predict(new_rows())
    if isinstance(result, sf.LabelledValues):
        return result.interval
    if isinstance(result, sf.LabelledTags):
        return result.proba
    return np.column_stack([result.proba, result.novelty])
