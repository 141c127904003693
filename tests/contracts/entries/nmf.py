import suffuse as sf
from contracts.registry import Entry, many_rows
from suffuse._base.runtime import Runtime


def factorize(X, n_jobs=None):
    Runtime(n_jobs)  # NMF has no n_jobs: its threads are those of NumPy's BLAS.
    return sf.NMF(2, init="random", tol=0, max_iter=20).fit(X).components_


def slow():
    X = many_rows()[:20_000]
    return lambda **_: sf.NMF(8, init="random", tol=0, max_iter=10**6).fit(X)


ENTRIES = [Entry("NMF", "features", factorize, slow=slow)]
