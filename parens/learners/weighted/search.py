"""The search under feature weights, by whichever way is cheapest. All give the same rows."""

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.data.train import Train
from parens.learners.neighbours.metric import Metric
from parens.learners.neighbours.search import Search
from parens.learners.weighted.differences import Differences
from parens.learners.weighted.ordering import first_in_order
from parens.learners.weighted.products import Products, n_terms
from parens.learners.weighted.pruning import pruned_shortlist, queries_per_block
from parens.learners.weighted.scanning import scan
from parens.learners.weighted.searches import NOWHERE, Searches, are_blank, exact_distances
from parens.learners.weighted.sharing import SharedProducts
from parens.learners.weighted.shortlist import settle

MOST_PAIRS_TO_SORT = 2**14
MOST_TERMS_PER_QUERY = 2**22
LEAST_FEATURES_TO_SHARE = 256
LEAST_ROWS_FOR_CROWDS = 1024


def nearest_rows(train: Train, queries: Array, depth: int) -> Array:
    """The nearest rows under equal weights, (depth, n_queries), nearest first."""
    rows = Search.of(train).nearest(queries, depth).T
    return np.where(Metric.of(train).is_blank(queries), NOWHERE, rows)


def nearest_weighted(
    train: Train, queries: Array, weights: Array, depth: int, dissent: int = -1
) -> Array:
    """The nearest rows, (depth, n_members, n_queries), nearest first.

    weights : (n_members, n_queries, n_features), or (n_members, 1, n_features) for all alike.
    dissent : if at most this many of the rows that could be among the nearest are outside one
        class, any row of that class may stand for them all. Below 0, the rows themselves count.
    """
    if weights.shape[1] == len(queries):
        return _among_distinct_rows(train, queries, weights, depth, dissent)
    originals, original = distinct_members(weights)
    found = _among_distinct_rows(train, queries, weights[originals], depth, dissent)
    return found.take(original, axis=1)


def distinct_members(weights: Array) -> tuple[Array, Array]:
    """The first member with each set of weights, and where each member's is among those."""
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(own.tobytes(), member) for member, own in enumerate(weights)]
    originals = np.array(list(seen.values()))
    return originals, originals.searchsorted(firsts)


def _among_distinct_rows(
    train: Train, queries: Array, weights: Array, depth: int, dissent: int
) -> Array:
    """Of many identical rows, only the first few can be anyone's neighbours."""
    if train.n_rows <= LEAST_ROWS_FOR_CROWDS:
        return _nearest(train, queries, weights, depth, dissent)
    if (repeats := Search.of(train).repeats).usual_copies <= 2 * depth:
        return _crowds_first(train, queries, weights, depth, dissent)
    kept = train.shared(("unrepeated rows", depth), lambda: repeats.thinned(depth))
    thinned = train.shared(("thinned", depth), lambda: train.take(kept))
    found = _crowds_first(thinned, queries, weights, depth, dissent)
    return np.where(found == NOWHERE, NOWHERE, kept[found])


def _crowds_first(train: Train, queries: Array, weights: Array, depth: int, dissent: int) -> Array:
    """In few and coarse features, many rows are at distance 0, and those of the lowest keys win.

    So such members search those rows first, and more rows only where too few of them matched.
    """
    log_chances = train.shared("log chances of a match", lambda: _log_chances_of_match(train))
    chances = np.exp((weights[:, :8] > 0) @ log_chances).mean(axis=1)
    crowded = chances * train.n_rows >= 8 * depth
    if not crowded.any():
        return _nearest(train, queries, weights, depth, dissent)
    found = np.empty((depth, len(weights), len(queries)), np.intp)
    if not crowded.all():
        found[:, ~crowded] = _nearest(train, queries, weights[~crowded], depth, dissent)
    size = round(2.5 * depth / chances[crowded].min())
    found[:, crowded] = _until_matched(train, queries, weights[crowded], depth, size)
    return found


def _until_matched(train: Train, queries: Array, weights: Array, depth: int, size: int) -> Array:
    if 3 * size > train.n_rows:
        return _nearest(train, queries, weights, depth, -1)
    first = np.sort(train.shared("rows by key", train.keys.argsort)[:size])
    found = _crowds_first(train.take(first), queries, weights, depth, -1)
    found = np.where(found == NOWHERE, NOWHERE, first[found])
    last = found[-1].ravel()
    apart = exact_distances(train, queries, weights, np.arange(len(last)), last) > 0
    members, asking = np.divmod(apart.nonzero()[0], len(queries))
    each = np.broadcast_to(weights, (len(weights), *queries.shape))
    for tile in blocks(len(members), 2**20 // train.n_features):
        own = each[None, members[tile], asking[tile]]
        more = _until_matched(train, queries[asking[tile]], own, depth, 6 * size)
        found[:, members[tile], asking[tile]] = more[:, 0]
    return found


def _log_chances_of_match(train: Train) -> Array:
    """(n_features,) about how often two rows have the same value."""
    sample = train.X[:: max(1, train.n_rows // 256)]
    return np.log((sample[1:] == sample[:-1]).sum(axis=0) / len(sample) + 1e-30)


def _nearest(train: Train, queries: Array, weights: Array, depth: int, dissent: int) -> Array:
    if len(queries) * train.n_rows * (len(weights) + train.n_features / 8) <= MOST_PAIRS_TO_SORT:
        return _by_sorting(train, queries, weights, depth)
    pieces, size = [], queries_per_block(train, len(weights), len(queries), depth)
    while size and len(queries):
        products = Products(train, queries[:size], weights[:, :size])
        if (shortlist := pruned_shortlist(products, depth)) is None:
            break
        found = np.full((depth, *products.numbers.shape), NOWHERE)
        settle(products, shortlist, dissent, found.reshape(depth, -1))
        pieces.append(found)
        queries, weights = queries[size:], weights[:, size:] if weights.shape[1] > 1 else weights
    if len(queries):
        searches = _cheapest(train, queries, weights)(train, queries, weights)
        pieces.append(scan(searches, depth, dissent))
    return np.concatenate(pieces, axis=2)


def _by_sorting(train: Train, queries: Array, weights: Array, depth: int) -> Array:
    by_key = train.keys.argsort()
    terms = Metric.of(train).feature_terms(queries[:, None], train.X.take(by_key, axis=0))
    found = by_key[first_in_order(weights.swapaxes(0, 1) @ terms.mT, depth).T]
    return np.where(are_blank(train, queries, weights), NOWHERE, found)


def _cheapest(train: Train, queries: Array, weights: Array) -> type[Searches]:
    """Compare the multiplications for one query and row, with constants for the other work."""
    n_members, width = len(weights), n_terms(train)
    is_plain = not (train.has_gaps or train.n_levels.any())
    differences = train.n_features * (n_members + (20 if is_plain else 300))
    products = n_members * width * (1 + 100 / train.n_rows)
    if weights.shape[1] < len(queries):
        n_used = np.count_nonzero(weights) / n_members
        if n_used >= LEAST_FEATURES_TO_SHARE and np.count_nonzero(weights) == (weights == 1).sum():
            return SharedProducts
        products = n_members * n_used * (1 if is_plain else width / train.n_features)
        products *= 1 + 10 / len(queries)
    products += 1e7 / (len(queries) * train.n_rows)
    if differences < products and train.X.size <= MOST_TERMS_PER_QUERY:
        return Differences
    return Products
