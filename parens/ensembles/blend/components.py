"""What goes into the blend: each component is a view of the columns and a rule that works in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

import numpy as np

from parens.data.record import Array, Record
from parens.data.streams import Stream, Use
from parens.data.train import Train
from parens.ensembles.blend.rules import MixtureRule, SubspaceRule
from parens.ensembles.blend.views import Coding, View
from parens.learners.discriminant import KernelDiscriminant, tune
from parens.learners.discriminant.ridge import indicators
from parens.learners.mixture import GaussianMixture
from parens.learners.scores import TIE

N_SUBSPACES = 32
WIDEST_COVARIANCE = 256


@dataclass(frozen=True, eq=False)
class Component(Record):
    name: str
    view: View
    rule: KernelDiscriminant | MixtureRule | SubspaceRule


def by_view(components: Sequence[Component]) -> list[tuple[View, list[Component]]]:
    """The components in order, in runs that see the same coordinates."""
    return [(view, list(run)) for view, run in groupby(components, attrgetter("view"))]


def tuned_components(coding: Coding, sample: Train, stream: Stream) -> list[Component]:
    """Every component, with its settings chosen from these rows. The first weighs the columns."""
    generator = stream.child(Use.TUNING).generator()

    def kernel(name: str, view: View, seen: Train, per_column: bool = False) -> Component:
        rule, factors = tune(seen, generator, per_column)
        return Component(
            f"{name} kernel discriminant", replace(view, factors=view.factors * factors), rule
        )

    def gaussians(name: str, view: View, covariance: str, shrinkage: float = 0.0) -> Component:
        learner = GaussianMixture(1, covariance=covariance, shrinkage=shrinkage)
        return Component(f"{name} Gaussians", view, MixtureRule(learner, stream.child(Use.FOLDS)))

    weighed = kernel("column-weighted", *View.of("steps", coding, sample), per_column=True)
    vote = SubspaceRule(_subspaces(weighed.view.columns, generator))
    components = [weighed, Component("subspace neighbours", weighed.view, vote)]
    normal = View.of("normal", coding, sample)[0]
    values, seen = View.of("values", coding, sample)
    if seen.n_features > WIDEST_COVARIANCE:
        components.append(kernel("standardised", values, seen))
        return [*components, gaussians("diagonal", normal, "diagonal")]
    axes = _sphering(seen)
    return [
        *components,
        kernel("sphered", replace(values, axes=axes), replace(seen, X=seen.X @ axes)),
        gaussians("shared-covariance", normal, "shared", shrinkage=0.05),
        gaussians("class-covariance", values, "class", shrinkage=0.2),
    ]


def _subspaces(columns: Array, generator: np.random.Generator) -> Array:
    """Distinct random sets of columns, as masks on their coordinates, (n_members, width)."""
    distinct, column = np.unique(columns, return_inverse=True)
    size = max(3, round(1.5 * len(distinct) ** 0.5))
    drawn = generator.random((N_SUBSPACES, len(distinct))).argsort(axis=1) < size
    return np.unique(drawn, axis=0)[:, column]


def _sphering(train: Train) -> Array:
    """Axes, (width, width), that even out the spread within classes and keep the total spread."""
    counts = indicators(train) * train.weights[:, None]
    means = counts.T @ train.X / np.maximum(counts.sum(axis=0), TIE)[:, None]
    residuals = train.X - means[train.y]
    within = residuals.T * train.weights @ residuals
    # Axes fitted to few rows would bring those rows closer together than new ones.
    shrinkage = 0.1 + (10 * train.n_features / train.n_rows) ** 2
    within += (shrinkage * within.diagonal().mean() + TIE) * np.eye(train.n_features)
    axes = np.linalg.inv(np.linalg.cholesky(within)).T
    return axes * (np.linalg.norm(train.X) + TIE) / (np.linalg.norm(train.X @ axes) + TIE)
