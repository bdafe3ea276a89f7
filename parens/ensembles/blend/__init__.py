"""Kernel, mixture and neighbour classifiers, pooled with weights learnt from held-out rows.

`method` tells the whole fit, and `fitted` answers queries. Each of the `components` is one of the
`views` of the columns and one of the `rules`, and `pooling` weighs them. `repeats` deals with
identical rows, and `regions` with long tables.
"""

from parens.ensembles.blend.method import Blend

__all__ = ["Blend"]
