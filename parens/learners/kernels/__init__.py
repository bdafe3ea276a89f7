"""Classifiers from product-kernel density estimates, classical and adaptive.

Fitting: `learner` turns counts into `densities`, using `columns` and `bandwidths`. The adaptive
learner adds a `pilot`, and `tuning` chooses settings.

Answering: `members` takes scores from `exact`. For labels it first rules classes out with the
float32 bounds of a `screen`, whose kernels are in `envelopes`. On a tall table, `search` spares
the screen most rows, and a `tiny` one is boosted without it.
"""

from parens.learners.kernels.learner import AdaptiveKernelDensity, KernelDensity

__all__ = ["AdaptiveKernelDensity", "KernelDensity"]
