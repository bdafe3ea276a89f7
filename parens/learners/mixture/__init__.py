"""Mixture discriminant analysis (Hastie and Tibshirani 1996), by EM for all members at once.

`learner` runs EM from the k-means `start`. Its sums over rows come from `samples`, in the
coordinates of `encoding`, and its formulas from `gaussians`. The fitted `members` answer queries,
with `marginals` for their gaps. `tuning` chooses the automatic settings.
"""

from parens.learners.mixture.learner import GaussianMixture

__all__ = ["GaussianMixture"]
