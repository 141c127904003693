"""Label spreading read off at a few nodes, for several alphas at once.

This is the Chebyshev series of the local kernel, with its rule for stopping, so that both weigh
the candidates alike. The blocks carry its terms, each row divided by the root of its degree, and
the client sums what they read at the probes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._breadth_first import own_rows
from suffuse.distributed._cluster import Sized
from suffuse.distributed._graph import BlockGraph
from suffuse.labelling import PROBE_TOLERANCE

_WINDOW = 8
_MAX_WINDOWS = 128
_STRAGGLERS = 0.05
# Problems share a pass over the graph while a block's term has at most this many numbers.
_CELLS_PER_BLOCK = 2**19


@dataclass(frozen=True)
class Terms(Sized):
    """One block's last two terms, and its readings of the last `_WINDOW` terms."""

    offer: Floats
    older: Floats | None
    degrees: Floats
    probes: NDArray[np.intp]
    readings: tuple[Floats, ...]


def probe(
    graph: BlockGraph,
    given: sparse.coo_array,
    n_classes: int,
    probes: NDArray[np.intp],
    watched: NDArray[np.bool_],
    alphas: list[float],
    runtime: Runtime,
) -> Floats:
    """The local readings. The `watched` ones must settle."""
    width = n_classes * max(1, _CELLS_PER_BLOCK // (int(np.diff(graph.bounds).max()) * n_classes))
    n_windows, parts = None, []
    for first in range(0, given.shape[1], width):
        part, before = given.tocsc()[:, first : first + width].tocoo(), np.zeros(1)
        windows = islice(_means(graph, part, probes, alphas), n_windows or _MAX_WINDOWS)
        for number, means in enumerate(windows, 1):
            if runtime.bar is not None:
                runtime.bar.show("cross-validating", number * _WINDOW, 0)
            # The first problem, at the largest alpha, shows how many steps all need.
            now = means[watched, -1, :n_classes]
            moving = np.abs(now - before).sum(axis=1) >= PROBE_TOLERANCE * now.sum(axis=1)
            if n_windows is None and moving.sum() <= _STRAGGLERS * len(moving):
                break
            before = now
        n_windows = number
        parts.append(means)
    return np.concatenate(parts, axis=2)


def _means(
    graph: BlockGraph, given: sparse.coo_array, probes: NDArray[np.intp], alphas: list[float]
) -> Iterator[Floats]:
    """The mean of the partial sums in each window, by probe, alpha and column."""
    roots = np.sqrt(1 - np.square(alphas))
    ratios = alphas / (1 + roots)
    rising, order = np.unique(probes, return_inverse=True)
    series = graph.map(_begin, graph.blocks, given=given, probes=rising)
    total = np.zeros((len(probes), len(alphas), given.shape[1]))
    for first in count(0, _WINDOW):
        steps, mean = range(first, first + _WINDOW), np.zeros_like(total)
        for step in filter(None, steps):
            series = graph.checkpoint(series, step)
            series = graph.map(_advance, graph.blocks, series, graph.exchange(series))
        terms = np.concatenate(graph.read(series, "readings"), axis=1)[:, order]
        for step, term in zip(steps, terms, strict=True):
            total += (ratios**step * (2 if step else 1) / roots)[:, None] * term[:, None]
            mean += total / _WINDOW
        yield mean


def _begin(block: Block, given: sparse.coo_array, probes: NDArray[np.intp]) -> Terms:
    degrees = block.row_sums() + block.loops
    degrees = np.where(degrees > 0, degrees, 1)[:, None]
    own, term = own_rows(block, given.row), np.zeros((len(degrees), given.shape[1]))
    term[given.row[own] - block.first, given.col[own]] = given.data[own]
    term /= np.sqrt(degrees)
    probes = probes[own_rows(block, probes)] - block.first
    return Terms(term, None, degrees, probes, (term[probes],))


def _advance(block: Block, old: Terms, halo: list[Floats]) -> Terms:
    term = block.multiply(block.assemble(old.offer, halo))
    term += block.loops[:, None] * old.offer
    term /= old.degrees
    if old.older is not None:
        term *= 2
        term -= old.older
    readings = (*old.readings, term[old.probes])[-_WINDOW:]
    return Terms(term, old.offer, old.degrees, old.probes, readings)
