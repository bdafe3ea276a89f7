"""Cholesky's method in half of LAPACK's memory: only what lies right of the diagonal is kept.

A triangular matrix is a list of bands. BLAS works on them in place, so they are in Fortran order.
"""

from typing import NamedTuple

from parens.data.record import Array


class Band(NamedTuple):
    """Some `rows` of an upper triangle: their `square` on the diagonal, and all to its `right`."""

    rows: slice
    square: Array
    right: Array

    def under(self, rows: slice) -> tuple[Array, Array]:
        """Views of the columns that have the numbers of these later rows, and of those beyond."""
        start, stop = rows.start - self.rows.stop, rows.stop - self.rows.stop
        return self.right[:, start:stop], self.right[:, stop:]


def factorise(bands: list[Band]) -> list[Band]:
    """Overwrite the upper triangle of C with that of U, for C = U' U."""
    from scipy.linalg.blas import dgemm, dsyrk, dtrsm
    from scipy.linalg.lapack import dpotrf

    for index, (rows, square, right) in enumerate(bands):
        for earlier in bands[:index]:
            above, beyond = earlier.under(rows)
            dsyrk(-1.0, above, 1.0, square, trans=True, overwrite_c=True)
            if right.size:
                dgemm(-1.0, above, beyond, 1.0, right, trans_a=True, overwrite_c=True)
        dpotrf(square, overwrite_a=True)
        dtrsm(1.0, square, right, trans_a=True, overwrite_b=True)
    return bands


def solve(factor: list[Band], x: Array) -> Array:
    """Overwrite x, (n_rows, n_targets), with inv(C) @ x."""
    from scipy.linalg.blas import dtrsm

    for rows, square, right in factor:
        x[rows] = dtrsm(1.0, square, x[rows], trans_a=True)
        x[rows.stop :] -= right.T @ x[rows]
    for rows, square, right in reversed(factor):
        x[rows] = dtrsm(1.0, square, x[rows] - right @ x[rows.stop :])
    return x


def invert(factor: list[Band]) -> list[Band]:
    """Overwrite U's last bands with those of its inverse, which depend on no earlier ones."""
    from scipy.linalg.blas import dgemm, dtrmm
    from scipy.linalg.lapack import dtrtri

    for index, band in reversed(list(enumerate(factor))):
        dtrtri(band.square, overwrite_c=True)
        dtrmm(-1.0, band.square, band.right, overwrite_b=True)
        for later in reversed(factor[index + 1 :]):
            above, beyond = band.under(later.rows)
            if beyond.size:
                dgemm(1.0, above, later.right, 1.0, beyond, overwrite_c=True)
            dtrmm(1.0, later.square, above, side=1, overwrite_b=True)
    return factor
