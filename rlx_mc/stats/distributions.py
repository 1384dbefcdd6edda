"""The distribution of every row of results, as the reports read it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlx_mc import settings
from rlx_mc.errors import InputError

Reals = NDArray[np.float64]
Counts = NDArray[np.int64]
_MAX_BINS = 10**7


class Distributions(ABC):
    """The statistics of each row of results, as arrays with one element a row.

    A draw whose value is not finite is left out. With no draw left, the figures are NaN.
    """

    count: Counts
    mean: Reals
    std: Reals
    min: Reals
    max: Reals
    min_draw: Counts
    max_draw: Counts

    @abstractmethod
    def quantiles(self, levels: Sequence[float]) -> Reals:
        """The quantiles of every row, as [rows, levels]."""

    @abstractmethod
    def quantiles_of(self, row: int, levels: Reals) -> Reals: ...

    @abstractmethod
    def below(self, row: int, edges: Reals) -> Reals:
        """How many values are at or below each of `edges`."""

    def _set_moments(self, shift: Reals, total: Reals, squares: Reals) -> None:
        """Sets the mean and σ from the sums of the values less `shift`, and of their squares."""
        with np.errstate(all="ignore"):
            self.mean = shift + total / self.count
            self.std = np.sqrt(np.maximum(squares - total**2 / self.count, 0) / (self.count - 1))
        self.std[self.count < 2] = np.nan

    def quantile(self, row: int, levels: ArrayLike) -> Any:
        """The quantiles of one row, in the shape of `levels`: a float for one level, and an array for several."""
        given = np.asarray(list(levels) if isinstance(levels, Iterator | Set) else levels, object)
        shares = np.array([settings.number(level) for level in given.flat], float)
        if not np.all((shares >= 0) & (shares <= 1)):
            raise InputError(f"a quantile's level lies from 0 to 1, like 0.99 or '99%'; not {shares.tolist()}")
        values = self.quantiles_of(row, shares) if self.count[row] else np.full(given.size, np.nan)
        return values.reshape(given.shape) if given.ndim else float(values[0])

    def histogram(self, row: int, bins: int) -> Reals:
        """Counts in equal bins from the least value to the greatest."""
        bins = settings.count("the number of bins", bins, 1, _MAX_BINS)
        if not self.count[row]:
            return np.zeros(bins)
        return np.diff(self.below(row, np.linspace(self.min[row], self.max[row], bins + 1)[1:]), prepend=0)


class Exact(Distributions):
    """Distributions from the samples themselves."""

    def __init__(self, samples: Reals) -> None:
        """`samples` is [rows, draws]."""
        is_there = np.isfinite(samples)
        self.count = is_there.sum(axis=1)
        high = np.where(is_there, samples, np.inf)
        self.min_draw = high.argmin(axis=1)
        self.max_draw = np.where(is_there, samples, -np.inf).argmax(axis=1)
        high.sort(axis=1)
        self._sorted = high
        self.min, median, self.max = self.quantiles([0, 0.5, 1]).T
        deviations = np.where(is_there, samples - median[:, None], 0)
        self._set_moments(median, deviations.sum(axis=1), np.square(deviations).sum(axis=1))

    def quantiles(self, levels: Sequence[float]) -> Reals:
        ranks = np.outer(np.maximum(self.count - 1, 0), levels)
        low, high = (
            np.take_along_axis(self._sorted, whole(ranks).astype(int), axis=1) for whole in (np.floor, np.ceil)
        )
        with np.errstate(invalid="ignore"):
            values: Reals = low + (high - low) * (ranks % 1)
        return values

    def quantiles_of(self, row: int, levels: Reals) -> Reals:
        return np.asarray(
            np.interp(levels * (self.count[row] - 1), np.arange(self.count[row]), self._sorted[row, : self.count[row]])
        )

    def below(self, row: int, edges: Reals) -> Reals:
        return np.searchsorted(self._sorted[row], edges, side="right").astype(float)
