"""Kernel discriminant analysis: a kernel on every row, with row weights fitted by least squares.

`ridge` fits it, with `cholesky` as its solver, and `evidence` chooses its bandwidths and noise.
"""

from parens.learners.discriminant.evidence import tune
from parens.learners.discriminant.ridge import KernelDiscriminant

__all__ = ["KernelDiscriminant", "tune"]
