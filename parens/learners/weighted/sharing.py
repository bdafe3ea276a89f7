"""Estimates for members that each keep hundreds of features, at a weight of 1.

In a party of five members, each term is used by one of their 32 subsets. One sum for each subset
takes every term once, and a member's distance is the total of the sums of its subsets.
"""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.weighted.estimates import multiply, n_additions
from parens.learners.weighted.products import Products

PARTY = 5


class SharedProducts(Products):
    def most_additions(self) -> int:
        return n_additions(self.asked.shape[1]) + 2**PARTY + 2

    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        rows, tiles = self.all_rows(n_lanes), blocks(len(self.queries), self.per_tile // 4)
        asked = self.asked.T.copy()  # terms are gathered faster as rows
        for block in blocks(len(self.numbers), 10 * PARTY):
            constant = self.constant_sums(block, rows)
            uses = (self.term_weights[block, 0] != 0) & ~self.is_constant
            for party, tile in product(blocks(len(uses), PARTY), tiles):
                numbers = self.numbers[block][party, tile]
                rest = constant[:, party, None] + self.squares[numbers][..., None]
                yield numbers, _shared_sums(asked[:, tile], rows, uses[party]) + rest


def _shared_sums(asked: Array, rows: Array, uses: Array) -> Array:
    """(n_slabs, n_members, n_queries, n_lanes), over the terms that each member `uses`."""
    bits = 1 << np.arange(len(uses), dtype=np.uint8)
    subsets = np.einsum("m,mt->t", bits, uses)
    terms, ends = subsets.argsort(kind="stable"), np.bincount(subsets, minlength=2).cumsum()
    sums = np.empty((len(rows), len(ends) - 1, asked.shape[1], rows.shape[2]), np.float32)
    for place, (start, end) in enumerate(pairwise(ends)):  # without the empty subset
        own = terms[start:end]
        sums[:, place] = multiply(asked[own].T, rows.take(own, axis=1))
    belongs = (np.arange(1, len(ends)) & bits[:, None]) > 0
    totals = belongs.astype(np.float32) @ sums.reshape(*sums.shape[:2], -1)
    return totals.reshape(len(rows), len(uses), *sums.shape[2:])
