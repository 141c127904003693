"""MAHR's rounds, with every stump tried and everything in double precision."""

import numpy as np

REUSED = 7
MAX_EDGE = 1 - 1e-4
TIE = 1e-6


def all_stumps(X):
    """The features and thresholds of all stumps. The first is constant."""
    stumps = [(0, -np.inf)]
    for feature in range(X.shape[1]):
        values = np.unique(X[:, feature])
        stumps += [(feature, middle) for middle in (values[:-1] + values[1:]) / 2]
    features, thresholds = zip(*stumps, strict=True)
    return np.array(features), np.array(thresholds)


def mahr(X, Y, X_new, favoured, reuse):
    """The scores of the rows of X and then of X_new, and the positive and negative reuse scores.

    Stumps or hypotheses can be equally good, and rounding then decides. `favoured` holds, for each
    round and label, the stump and the sources that win if they are within `TIE` of the best.
    """
    n, n_labels = Y.shape
    y = np.where(Y, 1.0, -1.0)
    features, thresholds = all_stumps(X)
    votes = np.where(np.vstack([X, X_new])[:, features] > thresholds, 1.0, -1.0)
    weights = np.full((n, n_labels), 1 / n)
    H, alphas = np.zeros((len(votes), n_labels)), np.zeros(n_labels)
    positive, negative = np.zeros((2, n_labels, n_labels))
    for winners in favoured:
        Z = H / np.where(alphas > 0, alphas, 1)
        for label, winner in enumerate(winners):
            weight, target = weights[:, label], y[:, label]
            edges = (weight * target) @ votes[:n]
            wins = (features == winner["feature"]) & (thresholds == winner["threshold"])
            best = np.argmax(abs(edges) + TIE * wins)
            residual = target - edges[best] / 2 * votes[:n, best]
            matches = abs((weight * residual) @ Z[:n])
            matches[winner["sources"].astype(int)] += TIE
            others = [k for k in np.argsort(-matches, kind="stable") if reuse and k != label]
            sources = others[:REUSED]
            terms = np.column_stack([votes[:, best], Z[:, sources]])
            weighted = terms[:n].T * weight
            w = np.linalg.solve(weighted @ terms[:n] + np.eye(len(weighted)), weighted @ target)
            w /= abs(w).sum()
            h = terms @ w
            r = min(weight @ (target * h[:n]), MAX_EDGE)
            alpha = np.log((1 + r) / (1 - r)) / 2
            weight *= np.exp(-alpha * target * h[:n])
            weight /= weight.sum()
            H[:, label] += alpha * h
            alphas[label] += alpha
            positive[label, sources] += alpha * np.maximum(w[1:], 0)
            negative[label, sources] += alpha * np.maximum(-w[1:], 0)
    return H, positive, negative
