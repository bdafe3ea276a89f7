"""The search under feature weights, by whichever way is cheapest. All give the same rows."""

from collections.abc import Callable
from functools import partial

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.neighbours.search import Search
from parens.learners.weighted.estimates import Differences, Estimates
from parens.learners.weighted.products import Products, n_terms
from parens.learners.weighted.pruning import pruned, query_blocks
from parens.learners.weighted.scanning import scan
from parens.learners.weighted.searches import NOWHERE, Searches, first_in_order
from parens.learners.weighted.sharing import SharedProducts
from parens.learners.weighted.trees import by_trees

MOST_PAIRS_TO_SORT = 2**14
MOST_TERMS_PER_QUERY = 2**22
LEAST_FEATURES_TO_SHARE = 256
LEAST_ROWS_FOR_CROWDS = 1024


def nearest_rows(train: Train, queries: Array, depth: int, weights: Array | None = None) -> Array:
    """One member's nearest rows, (depth, n_queries), under weights (n_queries or 1, n_features)."""
    if weights is not None:
        return nearest_weighted(Searches(train, queries, weights[None], depth))[:, 0]
    rows = Search.of(train).nearest(queries, depth).T
    return np.where(Metric.of(train).is_blank(queries), NOWHERE, rows)


def nearest_weighted(searches: Searches) -> Array:
    """The nearest rows, (depth, n_members, n_queries), nearest first."""
    if searches.is_fixed:
        originals, original = distinct(searches.weights)
        return _thinned(searches._replace(weights=searches.weights[originals])).take(original, 1)
    return _thinned(searches)


def distinct(items: Array) -> tuple[Array, Array]:
    """The first of each kind of item along axis 0, and where each item's is among those."""
    seen: dict[bytes, int] = {}
    as_bytes = items.ravel().view(f"V{items[0].nbytes}").tolist()
    firsts = [seen.setdefault(item, place) for place, item in enumerate(as_bytes)]
    originals = np.array(list(seen.values()))
    return originals, originals.searchsorted(firsts)


def _thinned(searches: Searches) -> Array:
    """Of many identical rows, only the first few can be anyone's neighbours."""
    train, depth = searches.train, searches.depth
    if train.n_rows <= LEAST_ROWS_FOR_CROWDS:
        return _nearest(searches)
    if (repeats := Search.of(train).repeats).usual_copies <= 2 * depth:
        return _crowds_first(searches)
    kept = train.shared(("unrepeated rows", depth), lambda: repeats.thinned(depth))
    thinned = train.shared(("thinned", depth), lambda: train.take(kept))
    if not searches.is_fixed:
        return _among(searches, kept, thinned)
    originals, original = distinct(searches.queries)  # where rows repeat, so do queries
    return _among(searches.of_queries(originals), kept, thinned).take(original, 2)


def _among(searches: Searches, rows: Array, their_train: Train) -> Array:
    found = _crowds_first(searches._replace(train=their_train))
    return np.where(found == NOWHERE, NOWHERE, rows[found])


def _crowds_first(searches: Searches) -> Array:
    """In few and coarse features, many rows are at distance 0, and those of the lowest keys win."""
    train, queries, weights, depth, _ = searches
    sample = train.X[:: max(1, train.n_rows // 256)]
    matches = (sample[1:] == sample[:-1]).sum(axis=0) / len(sample)
    chances = np.exp((weights[:, :8] > 0) @ np.log(matches + 1e-30)).mean(axis=1)
    if not (crowded := chances * train.n_rows >= 8 * depth).any():
        return _nearest(searches)
    found = np.empty((depth, len(weights), len(queries)), np.intp)
    if not crowded.all():
        found[:, ~crowded] = _nearest(searches._replace(weights=weights[~crowded]))
    size = round(2.5 * depth / chances[crowded].min())
    found[:, crowded] = _until_matched(Searches(train, queries, weights[crowded], depth), size)
    return found


def _until_matched(searches: Searches, size: int) -> Array:
    """Search so many rows of the lowest keys, and more wherever too few were at distance 0."""
    train = searches.train
    if 3 * size > train.n_rows:
        return _nearest(searches)
    first = np.sort(train.shared("rows by key", train.keys.argsort)[:size])
    found = _among(searches, first, train.take(first))
    apart = searches.distances(np.arange(found[-1].size), found[-1].ravel()).nonzero()[0]
    return _redone(searches, found, apart, partial(_until_matched, size=6 * size))


def _redone(
    searches: Searches, found: Array, numbers: Array, search: Callable[[Searches], Array]
) -> Array:
    """What was found, with the searches of these numbers made again by another `search`."""
    train, queries, weights, depth, _ = searches
    weights = np.broadcast_to(weights, (len(weights), *queries.shape))
    for tile in blocks(len(numbers), 2**20 // train.n_features):
        members, asking = np.divmod(numbers[tile], len(queries))
        again = Searches(train, queries[asking], weights[None, members, asking], depth)
        found[:, members, asking] = search(again)[:, 0]
    return found


def _nearest(searches: Searches) -> Array:
    train, queries, weights, depth, _ = searches
    if len(queries) * train.n_rows * (len(weights) + train.n_features / 8) <= MOST_PAIRS_TO_SORT:
        return _by_sorting(searches)
    if answer := by_trees(searches):
        return _redone(searches, *answer, _nearest)
    pieces, done = [], 0
    for block in query_blocks(searches):
        if (found := pruned(Products(searches.of_queries(block)))) is None:
            break
        pieces.append(found)
        done = block.stop
    if done < len(queries):
        rest = searches.of_queries(slice(done, None))
        pieces.append(scan(_cheapest(rest)(rest)))
    return np.concatenate([each.reshape(depth, len(weights), -1) for each in pieces], axis=2)


def _by_sorting(searches: Searches) -> Array:
    train, queries, weights, depth, _ = searches
    by_key = train.keys.argsort()
    terms = Metric.of(train).feature_terms(queries[:, None], train.X.take(by_key, axis=0))
    found = by_key[first_in_order(weights.swapaxes(0, 1) @ terms.mT, depth).T]
    return np.where(searches.blank(), NOWHERE, found)


def _cheapest(searches: Searches) -> Callable[[Searches], Estimates]:
    """Compare the multiplications for one query and row, with constants for the other work."""
    train, queries, weights = searches[:3]
    is_plain = not (train.has_gaps or train.n_levels.any())
    differences = train.n_features * (len(weights) + (20 if is_plain else 300))
    products = len(weights) * n_terms(train) * (1 + 100 / train.n_rows)
    if searches.is_fixed:
        n_used = np.count_nonzero(weights)
        if LEAST_FEATURES_TO_SHARE * len(weights) <= n_used == np.count_nonzero(weights == 1):
            return SharedProducts
        per_feature = 1 if is_plain else n_terms(train) / train.n_features
        products = n_used * per_feature * (1 + 10 / len(queries))
    is_cheaper = differences < products + 1e7 / (len(queries) * train.n_rows)
    return Differences if is_cheaper and train.X.size <= MOST_TERMS_PER_QUERY else Products
