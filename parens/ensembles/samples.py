"""Samples drawn with replacement, as a count per training row."""

import numpy as np

from parens.data.record import Array
from parens.data.streams import Stream, Use
from parens.data.tiles import blocks
from parens.data.train import Train

DRAWS_PER_TILE = 2**15


def bootstrap_counts(train: Train, stream: Stream, members: range) -> Array:
    """The bootstrap samples of these members, (n_members, n_rows), whatever block they are in."""
    stream, n_rows = stream.child(Use.SAMPLES), train.n_rows
    if (train.weights != 1).any():
        n_draws = round(train.weights.sum())
        generators = (stream.child(member).generator() for member in members)
        return np.stack([weighted_counts(n_draws, train.weights, each) for each in generators])
    # Each member owns a stretch of one stream, which is far cheaper than a stream of its own.
    generator = stream.generator(skip=members.start * n_rows)
    counts = np.empty((len(members), n_rows), np.uint8)  # a count of 256 has odds below 1e-500
    for block in blocks(len(members), DRAWS_PER_TILE // n_rows):
        draws = generator.random(counts[block].shape)
        draws *= n_rows
        cells = draws.astype(np.intp)
        cells += np.arange(0, cells.size, n_rows)[:, None]
        counts[block] = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
    return counts


def weighted_counts(n_draws: int, weights: Array, generator: np.random.Generator) -> Array:
    """One sample drawn in proportion to `weights`, (n_rows,)."""
    if n_draws > 2 * len(weights):  # its cost does not grow with the draws
        counts = generator.multinomial(n_draws, weights / weights.sum())
    else:
        draws, ends = generator.random(n_draws), np.add.accumulate(weights)
        draws.sort()  # so that the search runs through memory once
        counts = np.bincount((ends / ends[-1]).searchsorted(draws, "right"), None, len(weights))
    return counts.astype(np.min_scalar_type(counts[counts.argmax()]))
