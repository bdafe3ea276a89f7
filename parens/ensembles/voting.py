"""Turning members' labels or scores into points, and points into probabilities."""

import numpy as np

from parens.data.record import Array
from parens.learners.scores import TIE, class_sum

VOTES = ("simple", "count", "borda")


def tally(labels: Array, n_classes: int, votes: Array | None = None) -> Array:
    """Votes per class, (n_queries, n_classes), from labels (n_members, n_queries)."""
    n_queries = labels.shape[1]
    cells = labels + np.arange(0, n_queries * n_classes, n_classes)
    weights = None if votes is None else np.repeat(votes, n_queries)
    points = np.bincount(cells.ravel(), weights, n_queries * n_classes)
    return points.reshape(n_queries, n_classes).astype(float, copy=False)


def borda_points(scores: Array) -> Array:
    """Borda points along the last axis, scaled to sum to one vote. Tied classes share equally."""
    n_classes = scores.shape[-1]
    if n_classes == 1:
        return np.ones(scores.shape)
    half_points = np.full(scores.shape, -1.0)
    for rival in range(n_classes):
        half_points += scores > scores[..., rival, None] + TIE
        half_points += scores >= scores[..., rival, None] - TIE
    return half_points / (n_classes * (n_classes - 1))


def vote_shares(points: Array) -> Array:
    """Shares of the vote, smoothed by one pseudo-vote spread evenly over the classes."""
    return (points + 1 / points.shape[1]) / (class_sum(points) + 1)


def mean_posterior(points: Array) -> Array:
    """Probabilities from points that are sums of posteriors."""
    return points / class_sum(points)


def favour_winner(probabilities: Array, winners: Array) -> Array:
    """Give a tie's winner a little more, in place, so that the argmax is always the prediction."""
    rivals = probabilities >= probabilities[np.arange(len(winners)), winners, None] - TIE / 2
    if np.count_nonzero(rivals) > len(winners):
        tied = np.flatnonzero(rivals.sum(axis=1) > 1)
        probabilities[tied, winners[tied]] = probabilities[tied].max(axis=1) + TIE
        probabilities[tied] /= probabilities[tied].sum(axis=1, keepdims=True)
    return probabilities
