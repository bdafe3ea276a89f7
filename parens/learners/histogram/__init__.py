"""The histogram classifier. Each file builds on those above it.

bits     which cells agree, where either has gaps
grid     the occupied cells, and what lies in each query's
learner  the setting, and the members' tallies and scores
"""

from parens.learners.histogram.learner import Histogram

__all__ = ["Histogram"]
