"""95% intervals for an error rate and for the difference between two."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np

from parens.data.record import Array
from parens.experiments.splits import Splits

Z = 1.959963984540054
ROUNDING = 1e-24


@dataclass(frozen=True)
class Difference:
    """The second error rate less the first, as shares of the rows, and how it was tested."""

    estimate: float
    low: float
    high: float
    p_value: float
    test: str


def wilson(rate: float, n_rows: float) -> tuple[float, float]:
    centre = rate + Z**2 / (2 * n_rows)
    reach = Z * sqrt(rate * (1 - rate) / n_rows + Z**2 / (4 * n_rows**2))
    low, high = (centre - reach) / (1 + Z**2 / n_rows), (centre + reach) / (1 + Z**2 / n_rows)
    return max(low, 0.0), min(high, 1.0)


def error_interval(wrong: Array, groups: Array | None) -> tuple[float, float]:
    """Wilson's interval from `wrong` (n_repeats, n_rows). Repeats add no rows, and rows that err
    together in groups count for fewer."""
    rate, n_rows = float(wrong.mean()), float(wrong.shape[1])
    if groups is not None:
        variance, n_groups = _variance_of_mean(wrong.mean(axis=0), groups)
        n_rows = (
            min(max(rate * (1 - rate) / variance, n_groups), n_rows) if variance > 0 else n_groups
        )
    return wilson(rate, n_rows)


def paired_difference(
    first: Array, second: Array, splits: Splits, groups: Array | None
) -> Difference:
    """Compare two methods' mistakes, each (n_repeats, n_tested), on the same splits."""
    change = second.astype(np.int8) - first
    units = np.arange(change.shape[1]) if groups is None else groups
    variance, n_units = _variance_of_mean(change.mean(axis=0), units)
    if splits.kind == "folds":
        corrected, n_units = _corrected_variance(change, splits)
        # A few folds can all differ alike by luck, which would make the difference look certain.
        variance = corrected if corrected > ROUNDING else variance
        test = "corrected resampled t"
    else:
        test = f"paired t over {'rows' if groups is None else 'groups'}"
        test += ", approximate" if splits.kind == "loo" else ""
    return _t_test(float(change.mean()), variance, n_units - 1, test)


def _corrected_variance(change: Array, splits: Splits) -> tuple[float, int]:
    """Nadeau and Bengio (2003): folds share training rows, so their differences are not
    independent."""
    per_fold = [
        np.bincount(folds, row) / np.bincount(folds)
        for folds, row in zip(splits.folds, change, strict=True)
    ]
    correction = 1 / len(splits) + 1 / (splits.n_folds - 1)
    return correction * float(np.var(per_fold, ddof=1)), len(splits)


def _variance_of_mean(values: Array, units: Array) -> tuple[float, int]:
    """Of the mean of `values`, when only whole units are independent; and the number of units."""
    _, units = np.unique(units, return_inverse=True)
    residuals = np.bincount(units, values - values.mean())
    n_units = len(residuals)
    if n_units < 2:
        return nan, n_units
    return float(residuals @ residuals) * n_units / (n_units - 1) / len(values) ** 2, n_units


def t_tails(t: float, freedom: int) -> float:
    """P(|T| > t) for Student's T. Importing SciPy's would take a third of a small command's time.

    The density is integrated over t + exp(u), where equal steps in u are exact to rounding.
    """
    steps = np.exp(np.arange(-400, 600) / 10)
    squares = (np.array([[t], [0.0]]) + steps) ** 2
    tail, half = np.exp(-(freedom + 1) / 2 * np.log1p(squares / freedom)) @ steps
    return float(tail / half)


def t_quantile(freedom: int) -> float:
    """The t with P(|T| > t) = 5%."""
    low, high = Z, 13.0
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (middle, high) if t_tails(middle, freedom) > 0.05 else (low, middle)
    return high


def _t_test(estimate: float, variance: float, freedom: int, test: str) -> Difference:
    if freedom < 1 or (variance <= ROUNDING and estimate != 0):
        return Difference(estimate, nan, nan, nan, test)
    if variance <= ROUNDING:
        return Difference(0.0, 0.0, 0.0, 1.0, test)
    reach = t_quantile(freedom) * sqrt(variance)
    p_value = t_tails(abs(estimate) / sqrt(variance), freedom)
    return Difference(estimate, estimate - reach, estimate + reach, p_value, test)
