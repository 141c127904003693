"""A table with every kind of column, for the model in `encoder/`."""

import numpy as np
import pandas as pd
from PIL import Image

WORDS = ["the red cat", "the green dog", "the blue fish swims"]


def table(seed, n_rows):
    """The table and its labels. The images are written to the working folder."""
    rng, codes = np.random.RandomState(seed), np.arange(n_rows) % 3
    files = [f"{seed}-{row}.png" for row in range(n_rows)]
    for file, code in zip(files, codes, strict=True):
        Image.fromarray(rng.randint(40 * code, 150 + 40 * code, (3, 2), np.uint8)).save(file)
    days = pd.Timestamp("2020-01-10") + pd.to_timedelta(rng.poisson(9 + 2 * codes), "D")
    frame = pd.DataFrame(
        {
            "id": np.arange(n_rows),
            "weight": [f"{kg:.1f} kg".replace(".", ",") for kg in rng.normal(9 + codes)],
            "income": np.where(np.arange(n_rows) == 4, 1e9, rng.normal(100 * codes, 200)),
            "born": days.strftime("%d.%m.%Y"),
            "month": pd.period_range("2020-01", periods=9, freq="M")[rng.randint(9, size=n_rows)],
            "coat": np.array(["long", "short", None, "curly"])[codes + rng.randint(2, size=n_rows)],
            "position": list(rng.normal(codes[:, None], size=(n_rows, 2))),
            "note": [f"{WORDS[code]} {seed}{row}" for row, code in enumerate(codes)],
            "photo": files,
        }
    )
    return frame, np.array(["cat", "dog", "fish"])[codes]
