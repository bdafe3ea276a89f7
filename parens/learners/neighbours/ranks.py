"""On a small table, the rank of every row from every other, so that no sample needs a search."""

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.neighbours.metric import nearest_first
from parens.learners.neighbours.search import Search

MOST_RANKED_ROWS = 640
ROW_BITS = MOST_RANKED_ROWS.bit_length()


def nearness(train: Train, queries: Array, k: int) -> Array:
    """(n_rows, n_queries) integers that are higher for a nearer row, and whose remainder by the
    number of classes is its class. There is room between them for k copies of a row."""
    step = k * train.n_classes
    places = (step * np.arange(train.n_rows)[::-1]).astype(np.min_scalar_type(step * train.n_rows))
    ranks = np.empty((len(queries), train.n_rows), places.dtype)
    for tile, distances in Search.of(train).all_distances(queries):
        starts = np.arange(tile.start, tile.stop)[:, None] * train.n_rows
        ranks.ravel()[starts + _ranking(distances, train.keys)] = places
    return (ranks + train.y.astype(ranks.dtype)).T.copy()


def nearest_classes(nearness: Array, k: int, n_classes: int) -> Array:
    """The classes, (k, n_queries), of the nearest copies, from their rows of `nearness`.

    A row's copies are adjacent, and at most k. The array is overwritten.
    """
    if len(nearness) <= max(k, 100):
        nearness.sort(axis=0)
        return nearness[: -k - 1 : -1] % n_classes
    nearness += (np.arange(len(nearness), dtype=nearness.dtype) % k * n_classes)[:, None]
    steps = [np.maximum.reduce(nearness)]
    for _ in range(k - 1):
        nearness -= steps[-1]  # the nearest drops to 0, and the others wrap round in their order
        steps.append(np.maximum.reduce(nearness))
    return np.cumsum(steps, axis=0, dtype=nearness.dtype) % n_classes


def _ranking(distances: Array, keys: Array) -> Array:
    """`nearest_first`, several times faster: a rounded distance and its row are sorted as one
    32-bit number, and only the rows that rounding could swap are sorted exactly."""
    step = (distances.max(axis=1, keepdims=True) + 1) / (2 ** (31 - ROW_BITS) - 1)
    packed = (distances * (1 / step)).astype(np.int32)
    packed <<= ROW_BITS
    packed |= np.arange(len(keys), dtype=np.int32)
    packed.sort()
    order = packed & (2**ROW_BITS - 1)
    close = np.zeros(packed.size + 1, bool)  # whether each is close to the one before
    np.less(np.diff(packed.ravel()), 2 << ROW_BITS, out=close[1:-1])
    close[:: len(keys)] = False
    cells = (close[:-1] | close[1:]).nonzero()[0]
    queries, rows = cells // len(keys), order.take(cells)
    order.put(cells, rows[nearest_first(distances[queries, rows], keys[rows], queries)])
    return order
