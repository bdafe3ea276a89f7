"""Exact searches in which every member, and maybe every query, weighs the features its own way.

`search.py` chooses the way. A batch of `searches.py` has its distances estimated in float32, from
`differences.py` or `products.py`, or only in the leaves that `pruning.py` cannot rule out.
`shortlist.py` picks the nearest rows, and measures again those that rounding could have swapped.
"""

from parens.learners.weighted.ordering import first_in_order
from parens.learners.weighted.products import n_terms
from parens.learners.weighted.search import distinct_members, nearest_rows, nearest_weighted
from parens.learners.weighted.searches import NOWHERE, known_features

__all__ = [
    "NOWHERE",
    "distinct_members",
    "first_in_order",
    "known_features",
    "n_terms",
    "nearest_rows",
    "nearest_weighted",
]
