"""Nearest-neighbour ensembles whose members sample features (Domeniconi and Yan 2005).

`method` holds the settings and chooses those left open, `draws` turns members' random numbers into
feature weights, and `jury` searches under those weights and counts the votes.
"""

from parens.ensembles.subspace.draws import SAMPLINGS
from parens.ensembles.subspace.method import Subspace, baselines

__all__ = ["SAMPLINGS", "Subspace", "baselines"]
