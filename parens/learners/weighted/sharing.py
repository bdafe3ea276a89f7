"""Estimates for members that each keep hundreds of features, at a weight of 1.

In a party of five members, each term is used by one of their 32 subsets. One sum for each subset
takes every term once, and a member's distance is the total of the sums of its subsets.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks
from parens.learners.weighted.products import Products
from parens.learners.weighted.searches import Room, multiply, n_additions

PARTY = 5
MEMBERS_PER_BLOCK = 10 * PARTY


class SharedProducts(Products):
    def _most_additions(self) -> int:
        return n_additions(self.asked.shape[1]) + 2**PARTY + 2

    def tiles(self, n_lanes: int) -> Iterator[tuple[Array, Array]]:
        rows, room = self.encoded_rows(n_lanes), Room()
        for block in blocks(len(self.weights), MEMBERS_PER_BLOCK):
            constant = self.constant_sums(block, rows)
            uses = (self.term_weights[block, 0] != 0) & ~self.is_constant
            for party in blocks(len(uses), PARTY):
                for tile in blocks(len(self.queries), self.per_tile // 4):
                    numbers = self.numbers[block][party, tile]
                    estimates = _shared_sums(self.asked[tile], rows, uses[party], room)
                    estimates += constant[:, party, None] + self.squares[numbers][..., None]
                    yield numbers, estimates


def _shared_sums(asked: Array, rows: Array, uses: Array, room: Room) -> Array:
    """(n_slabs, n_members, n_queries, n_lanes), over the terms that each member `uses`."""
    bits = 1 << np.arange(len(uses), dtype=np.uint8)
    subsets = np.einsum("m,mt->t", bits, uses)
    terms, ends = subsets.argsort(kind="stable"), np.bincount(subsets, minlength=2).cumsum()
    sums = room.shaped(len(rows), len(ends) - 1, len(asked), rows.shape[2])
    for place, (start, stop) in enumerate(pairwise(ends.tolist())):  # without the empty subset
        own = terms[start:stop]
        multiply(asked.take(own, axis=1), rows.take(own, axis=1), sums[:, place])
    belongs = (np.arange(1, len(ends)) & bits[:, None]) > 0
    totals = belongs.astype(np.float32) @ sums.reshape(*sums.shape[:2], -1)
    return totals.reshape(len(rows), len(uses), *sums.shape[2:])
