import suffuse as sf
from contracts.registry import Entry, many_rows


def cluster(X, **options):
    # These settle in few rounds, which keeps the many calls quick.
    model = sf.AffinityPropagation(preference=-700, convergence_iter=2, **options)
    return model.fit(X).labels_, model.cluster_centers_indices_


def slow():
    X = many_rows()[:4000]
    return lambda **options: sf.AffinityPropagation(convergence_iter=999, **options).fit(X)


ENTRIES = [Entry("AffinityPropagation", "features", cluster, quadratic=True, slow=slow)]
