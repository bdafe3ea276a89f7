"""The order of many short lists of exact distances, from one sort of integers."""

import numpy as np

from parens.data.record import Array
from parens.learners.neighbours.metric import nearest_first

GRAIN = 2**22
"""Floats that differ only below this bit are tied. Those 8 grains apart are not."""


def first_in_order(distances: Array, count: int) -> Array:
    """Where the `count` least are along the last axis, least first, and tied ones as they stand."""
    places = np.arange(distances.shape[-1])
    # Positive floats sort as their bits do, and their last bits can carry their places.
    keys = distances.view(np.int64).copy()
    keys &= -GRAIN
    keys |= places
    keys.sort()
    order = keys[..., :count] & (GRAIN - 1)
    steps = np.diff(keys.ravel())
    steps -= len(places)
    near_ties = (steps.view(np.uint64) < 8 * GRAIN).nonzero()[0]
    if len(near_ties):
        lists = np.unravel_index(np.unique(near_ties // len(places)), distances.shape[:-1])
        order[lists] = nearest_first(distances[lists], places)[:, :count]
    return order
