"""Nearest-neighbour classifiers: the vote in one ball, and the density from a ball per class.

Each file builds on those above it.

    metric      the distance, and the order of tied rows
    votes       the winner among neighbours
    screen      rounded distances from a matrix product, which rule out most rows
    pruning     a screen that skips far leaves of a tall table
    search      each query's exact list of nearest rows
    walk        members go down those lists until they have k copies
    queries     new rows, and training rows, whose lists are kept from round to round
    validation  leave-one-out, for choosing k and features
    base        what the two learners share
    majority    the vote
    density     the density
"""

from parens.learners.neighbours.density import NeighbourDensity
from parens.learners.neighbours.majority import NearestNeighbours

__all__ = ["NearestNeighbours", "NeighbourDensity"]
