import suffuse as sf
from contracts.registry import Entry, many_rows


def cluster(X, **options):
    # The default preference, next to the far island, makes the sample slow to settle.
    model = sf.AffinityPropagation(preference=-3e4, damping=0.8, convergence_iter=5, **options)
    return model.fit(X).labels_, model.cluster_centers_indices_


def slow():
    X = many_rows()[:4000]
    return lambda **options: sf.AffinityPropagation(convergence_iter=999, **options).fit(X)


ENTRIES = [Entry("AffinityPropagation", "features", cluster, quadratic=True, slow=slow)]
