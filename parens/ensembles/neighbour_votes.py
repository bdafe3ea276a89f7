"""What members say, given their nearest rows: (depth, ...), nearest first, or NOWHERE."""

from collections.abc import Sequence

import numpy as np

from parens.data.record import Array
from parens.data.train import Train
from parens.ensembles.voting import borda_points
from parens.learners.neighbours.votes import TIE_BONUS, class_worth, vote, vote_counts
from parens.learners.relevance import depth_for, first_copies, has_copies
from parens.learners.scores import TIE, best_class, class_totals, log_priors, posteriors
from parens.learners.weighted import NOWHERE


def member_shares(train: Train, rows: Array, k: int) -> Array:
    """Each class's share of the k nearest copies, (..., n_classes). A tie's winner has more."""
    totals = train.shared("class totals", lambda: class_totals(train, train.weights[None]))
    rows, copies = rows[: depth_for(train, k)], None
    if has_copies(train):
        copies = first_copies(train.weights[rows].T, k).T
    votes = vote_counts(train.y[rows], train.n_classes, class_worth(train, totals[0]), copies)
    if (rows[0] == NOWHERE).any():
        votes[rows[0] == NOWHERE] = posteriors(log_priors(train, totals))
    return votes / np.einsum("...j->...", votes)[..., None]


def member_labels(train: Train, rows: Array, k: int) -> Array:
    narrow = np.min_scalar_type(train.n_classes)
    if train.priors is not None or has_copies(train) or (rows[0] == NOWHERE).any():
        return best_class(member_shares(train, rows, k)).astype(narrow)
    return vote(train.y.astype(narrow).take(rows[:k]), train.n_classes).astype(narrow, copy=False)


def member_points(shares: Array, rule: str) -> Array:
    """Each member's one vote, spread over the classes, (..., n_classes), from its shares."""
    if rule == "simple":
        return (best_class(shares)[..., None] == np.arange(shares.shape[-1])) * 1.0
    # Shrunk so that a tie's winner is tied again, as tied classes share their Borda points.
    return shares if rule == "count" else borda_points(shares * (TIE / TIE_BONUS / 2))


def grid_points(train: Train, rows: Array, ks: Sequence[int], rules: Sequence[str]) -> Array:
    """The members' total points, (n_counts, n_ks, n_rules, n_queries, n_classes).

    rows : (depth, n_counts, n_members, n_queries). Searches that must vote alike are judged once.
    """
    from scipy.sparse import csr_array

    _, n_counts, n_members, n_queries = rows.shape
    searches = rows.mT.reshape(len(rows), -1)
    patterns, examples = _patterns(train, searches)
    starts = np.arange(0, len(patterns) + 1, n_members)
    times = csr_array((np.ones(len(patterns)), patterns, starts), (len(starts) - 1, len(examples)))
    points = np.empty((n_counts, len(ks), len(rules), n_queries, train.n_classes))
    examples = searches.take(examples, axis=1)
    for place, k in enumerate(ks):
        shares = member_shares(train, examples, k)
        totals = times @ np.hstack([member_points(shares, rule) for rule in rules])
        points[:, place] = totals.reshape(n_counts, n_queries, len(rules), -1).swapaxes(1, 2)
    return points


def _patterns(train: Train, rows: Array) -> tuple[Array, Array]:
    """A number that searches share if they must vote alike, and one search for each number."""
    each = np.arange(rows.shape[1])
    if has_copies(train):
        return each, each
    patterns, n_patterns = (rows[0] == NOWHERE).astype(np.intp), 2
    for rank, classes in enumerate(train.y.take(rows), 1):
        patterns, n_patterns = patterns * train.n_classes + classes, n_patterns * train.n_classes
        if rank == len(rows) or n_patterns * train.n_classes > len(each):  # drop unused numbers
            used = np.bincount(patterns).nonzero()[0]
            numbers = np.empty(n_patterns, np.intp)
            numbers[used] = each[: len(used)]
            patterns, n_patterns = numbers[patterns], len(used)
    examples = np.empty(n_patterns, np.intp)
    examples[patterns] = each
    return patterns, examples
