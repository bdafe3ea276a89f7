"""The winner among neighbours. A tie goes to the tied class with the nearest one."""

from math import prod

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.learners.scores import TIE

TIE_BONUS = 100 * TIE
"""Lifts a tied vote's winner clear of the tolerance without visibly moving a probability."""

_NEARNESS = np.arange(15, 0, -1, dtype=np.uint8)


def class_worth(train: Train, totals: Array) -> Array | None:
    """What one neighbour of each class counts for, from class totals, (..., n_classes)."""
    return None if train.priors is None else train.priors / np.where(totals > 0, totals, np.inf)


def vote_counts(
    classes: Array, n_classes: int, worth: Array | None = None, copies: Array | None = None
) -> Array:
    """Votes per class, (..., n_classes), in which a tie's winner has TIE_BONUS more, relatively.

    classes : (k, ...) the neighbours' classes, nearest first.
    worth : from `class_worth`; it broadcasts to the result.
    copies : (k, ...) how much of each neighbour takes part, if not one.
    """
    shape, size = classes.shape[1:], prod(classes.shape[1:])
    cells = classes.reshape(len(classes), size) + np.arange(0, size * n_classes, n_classes)
    copies = np.ones(cells.shape) if copies is None else copies.reshape(cells.shape)
    votes = np.bincount(cells.ravel(), copies.ravel(), size * n_classes).astype(float, copy=False)
    by_class = votes.reshape(*shape, n_classes)
    if worth is not None:
        by_class *= worth
    support = votes[cells]
    leads = (support >= support.max(axis=0) * (1 - TIE)) & (copies > 0)
    winners = cells[leads.argmax(axis=0), np.arange(size)]
    votes[winners[(leads & (cells != winners)).any(axis=0)]] *= 1 + TIE_BONUS
    return by_class


def vote(classes: Array, n_classes: int, worth: Array | None = None) -> Array:
    """The winner, (...), among neighbours' classes (k, ...), nearest first."""
    k = len(classes)
    if worth is not None or k > len(_NEARNESS):
        return vote_counts(classes, n_classes, worth).argmax(axis=-1)
    if k <= 2:
        return classes[0]
    if n_classes == 2 and k % 2:
        return (np.add.reduce(classes, 0, np.uint8) > k // 2).view(np.uint8)
    # Each neighbour scores 16 for every neighbour of its class, and less than 16 for being near.
    score = np.add.reduce((classes[:, None] == classes).view(np.uint8), 0, np.uint8)
    score *= np.uint8(16)
    score += _NEARNESS[:k].reshape(k, *[1] * (classes.ndim - 1))
    return np.maximum.reduce(classes * (score == np.maximum.reduce(score)).view(np.uint8))
