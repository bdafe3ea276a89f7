"""Matching cells that have gaps, 64 entries at a time."""

from collections.abc import Iterator

import numpy as np

from parens.data.record import Array
from parens.data.tiles import blocks

GAP = -1
WORDS_PER_TILE = 2**16


class BitSets:
    """For each feature and bin, a bit for each of some entries: whether it is there or has a gap.

    A feature with many bins counts as several, one for each hexadecimal digit of the bin.

    cells : (n_entries, n_features) of the whole grid; n_codes : (n_features,) bins, edges included.
    """

    def __init__(self, cells: Array, entries: Array, n_codes: Array) -> None:
        self._entries = entries
        self._features, places = (n_codes[:, None] >= 16 ** np.arange(8)).nonzero()
        self._shifts = 4 * places[:, None].astype(cells.dtype)
        own = self._digits(cells.take(entries, axis=0))
        n_sets, n_words = min(n_codes.max(), 16) + 1, -(-len(entries) // 64)
        bits = np.zeros((len(own), n_sets, 8 * n_words), np.uint8)
        for digit in range(n_sets):
            fits = np.packbits((own == digit) | (own == 0) | (digit == 0), axis=1)
            bits[:, digit, : fits.shape[1]] = fits
        self._words = bits.view(np.uint64).reshape(len(own) * n_sets, n_words)
        self._starts = np.arange(len(own))[:, None] * n_sets

    def _digits(self, cells: Array) -> Array:
        """(n_digits, n_cells) from 1 to 16, and 0 for a gap."""
        bins = cells.T[self._features]
        return ((bins >> self._shifts & 15) + 1) * (bins != GAP)

    def pairs(self, cells: Array, asked: Array) -> Iterator[tuple[Array, Array]]:
        """These queries, each beside every entry that agrees wherever neither has a gap."""
        if not len(asked) * len(self._entries):
            return
        digits, n_words = self._digits(cells.take(asked, axis=0)), self._words.shape[1]
        agree = np.empty((len(asked), n_words), np.uint64)
        for tile in blocks(len(asked), WORDS_PER_TILE // (len(digits) * n_words)):
            words = self._words.take(digits[:, tile] + self._starts, axis=0)
            np.bitwise_and.reduce(words, out=agree[tile])
        filled = np.flatnonzero(agree != 0)
        bits = np.unpackbits(agree.take(filled).view(np.uint8)).view(bool).nonzero()[0]
        queries, places = np.divmod(filled[bits >> 6] << 6 | bits & 63, 64 * n_words)
        yield asked[queries], self._entries[places]
