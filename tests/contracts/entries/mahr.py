import numpy as np

import suffuse as sf
from contracts.registry import Entry, many_rows


def boost(X, **options):
    Y = np.random.default_rng(0).random((X.shape[0], 10)) < 0.3
    model = sf.MAHR(10, **options).fit(X, Y)
    return model.predict_proba(X), model.net_reuse_


def many_rounds():
    X = many_rows()[:20_000]
    return lambda **options: sf.MAHR(20_000, **options).fit(X, X[:, :10] > X[:, 10:20])


ENTRIES = [Entry("MAHR", "features", boost, slow=many_rounds)]
