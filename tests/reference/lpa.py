"""LPA and SLPA on dense matrices, one node at a time."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def without_loops(weights):
    return weights - np.diag(np.diag(weights))


def heaviest_labels(row, labels):
    """The labels that tie for the most weight in `row`, rising; none if it has no edge."""
    if not row.any():
        return np.array([], int)
    names, codes = np.unique(labels, return_inverse=True)
    sums = np.bincount(codes, row / row.max())
    return names[sums >= sums.max() * (1 - 1e-12)]


def unsettled(weights, labels):
    """Whether each node has neighbours, but holds none of their heaviest labels."""
    choices = (heaviest_labels(row, labels) for row in without_loops(weights))
    pairs = zip(labels, choices, strict=True)
    return np.array([len(best) > 0 and own not in best for own, best in pairs], bool)


def synchronous(weights, labels, rounds):
    """Graphalytics' rule: both directions count, and the smallest label wins a tie."""
    weights = without_loops(weights + weights.T)
    for _ in range(rounds):
        pairs = zip(labels, weights, strict=True)
        labels = np.array([min(heaviest_labels(row, labels), default=own) for own, row in pairs])
    return labels


def memories(weights, iterations, speaker, listener, rng):
    """Entry [i, j] is how often node i remembers label j after the rounds of SLPA."""
    weights, n = without_loops(weights), len(weights)
    lists = [[node] for node in range(n)]
    for done in range(iterations):
        for node in rng.permutation(n):
            speakers = np.flatnonzero(weights[node])
            row = weights[node, speakers]
            places = [-1 if speaker == "latest" else rng.integers(len(lists[s])) for s in speakers]
            said = [lists[s][place] for s, place in zip(speakers, places, strict=True)]
            if not said:
                lists[node].append(node)
            elif listener == "popular":
                tied = heaviest_labels(row, said)
                voices = [label for label in said if done < 10 or label != lists[node][-1]]
                lists[node].append(voices[0] if voices and voices[0] in tied else rng.choice(tied))
            else:
                lists[node].append(rng.choice(said, p=row / row.sum()))
    return np.array([np.bincount(labels, minlength=n) for labels in lists])


def cover(weights, counts, threshold):
    """The set of communities, each a frozenset of nodes, that the memories `counts` give."""
    kept = (counts > 0) & (counts / counts.sum(axis=1, keepdims=True) >= threshold)
    kept &= threshold < 0.5
    kept[np.arange(len(counts)), counts.argmax(axis=1)] = True
    parts = set()
    for nodes in map(np.flatnonzero, kept.T):
        n_parts, part = connected_components(weights[np.ix_(nodes, nodes)], directed=False)
        parts |= {frozenset(nodes[part == index].tolist()) for index in range(n_parts)}
    return {part for part in parts if not any(part < other for other in parts)}
