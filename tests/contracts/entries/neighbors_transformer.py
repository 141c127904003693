from functools import partial

import suffuse as sf
from contracts.registry import Entry, many_rows


def transform(X, **options):
    model = sf.KNeighborsTransformer(**options)
    return model.fit_transform(X), model.transform(X)


def slow():
    return partial(transform, many_rows(), algorithm="exact")


ENTRIES = [Entry("KNeighborsTransformer", "features", transform, slow=slow)]
