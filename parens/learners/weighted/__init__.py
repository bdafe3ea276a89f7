"""Exact searches in which every member, and maybe every query, weighs the features its own way.

Float32 estimates propose the rows, and float64 decides. Each file builds on those above it.

    searches   what is asked, and its exact distances
    estimates  rounded distances and their bound; those from each query's differences
    products   those from one matrix product
    sharing    a product whose partial sums serve several members, for wide tables
    shortlist  from a few candidates to the nearest rows
    scanning   candidates among all rows
    pruning    candidates among the leaves of a tall table that are near enough
    trees      the nearest rows at once, where members keep a few features of a tall table
    nearest    the cheapest of these ways, after setting aside rows that coincide
"""

from parens.learners.weighted.nearest import distinct, nearest_rows, nearest_weighted
from parens.learners.weighted.searches import NOWHERE, Searches

__all__ = ["NOWHERE", "Searches", "distinct", "nearest_rows", "nearest_weighted"]
