"""Whether one method's lead over another is more than chance.

`scores` is (method, sample), signed so that higher is better. Each pair of methods is compared on the
samples that both have.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from saliflow.core.video import Bools, Floats

LEVEL = 0.05
RESAMPLES = 2000


class Comparison(NamedTuple):
    """Matrices (method, other method)."""

    lead: Floats
    """The mean of the row's scores less the column's."""
    p: Floats

    @property
    def better(self) -> Bools:
        return (self.lead > 0) & (self.p < LEVEL)


def differences(scores: Floats, row: int, column: int) -> Floats:
    gaps = scores[row] - scores[column]
    return gaps[~np.isnan(gaps)]


def paired_t_tests(scores: Floats) -> Comparison:
    """Two-sided p-values, uncorrected. NaN with fewer than two samples."""
    lead, p = np.full((2, len(scores), len(scores)), np.nan)
    for row, column in combinations(range(len(scores)), 2):
        gaps = differences(scores, row, column)
        if len(gaps):
            lead[row, column], lead[column, row] = gaps.mean(), -gaps.mean()
        if len(gaps) > 1:
            error = gaps.std(ddof=1) / np.sqrt(len(gaps))
            chance = 2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / error) if error else float(not gaps.any())
            p[row, column] = p[column, row] = chance
    return Comparison(lead, p)


def holm(p: Floats) -> Floats:
    """A symmetric matrix of p-values, corrected for the number of pairs tested (Holm 1979)."""
    rows, columns = np.nonzero(np.triu(~np.isnan(p), 1))
    order = np.argsort(p[rows, columns])
    rows, columns = rows[order], columns[order]
    corrected = np.full(p.shape, np.nan)
    steps = np.minimum(np.maximum.accumulate(p[rows, columns] * np.arange(len(order), 0, -1)), 1)
    corrected[rows, columns] = corrected[columns, rows] = steps
    return corrected


@lru_cache(maxsize=2)
def resamples(count: int) -> Floats:
    """(resample, sample): the share that each sample has in each draw with replacement."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES) / count


def bootstrap_intervals(scores: Floats) -> Floats:
    """(2, method, other): the 95% percentile interval of each lead, from seeded resamples."""
    bounds = np.full((2, len(scores), len(scores)), np.nan)
    for row, column in combinations(range(len(scores)), 2):
        gaps = differences(scores, row, column)
        if len(gaps) > 1:
            bounds[:, row, column] = np.quantile(resamples(len(gaps)) @ gaps, [LEVEL / 2, 1 - LEVEL / 2])
            bounds[:, column, row] = -bounds[::-1, row, column]
    return bounds
