"""Summaries that merge, so that memory does not grow with the number of draws.

A histogram's bins widen with the distance from its centre, as floating-point numbers do. With
u = 1 + |x - centre| / scale, each octave of u has the same number of equal bins. So a bin at x is at most
(|x - centre| + scale) / `resolution` wide. The centre has a bin of no width, for a result that is mostly one exact
value. The rare values beyond the last octave are counted in `outliers.py`.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rlx_mc.backends import Backend, DeviceArray, Kernel, Optimisation, tiles
from rlx_mc.jit import TILE, Array, Buffer, Cell, Histogram, Table, Tracer, Type, argument, lane, span, tile
from rlx_mc.jit import functions as f
from rlx_mc.jit.trace import apply
from rlx_mc.stats.distributions import Counts, Distributions, Exact, Reals
from rlx_mc.stats.outliers import Outliers

OCTAVES = 16  # on each side; the last bin also takes the outliers
RESOLUTION = 128
_MAX_BINS = 2**22  # of all rows together; many rows get a lower resolution
_RANGE_IN_SCALES = 1024  # of first draws that are mostly equal, and so have no spread to go by
_FIELDS = 7  # of `Moments`
_SUMS = 3  # the first fields, which are sums


class Binning(NamedTuple):
    """The bins of each row's histogram."""

    centre: Reals
    scale: Reals
    resolution: int

    @staticmethod
    def fitted(samples: Reals, all_rows: int) -> "Binning":
        """Bins that suit the first draws, `samples` [rows, draws]. `all_rows` share the memory for histograms."""
        first = Exact(samples)
        low, centre, high = np.nan_to_num(first.quantiles([0.16, 0.5, 0.84])).T
        scale = np.where(high > low, (high - low) / 2, np.nan_to_num(first.max - first.min) / _RANGE_IN_SCALES)
        resolution = 2 ** int(math.log2(max(_MAX_BINS / (2 * OCTAVES * all_rows), 8)))
        return Binning(centre, np.maximum(scale, 1e-14 * abs(centre) + 1e-100), min(resolution, RESOLUTION))

    @property
    def bins(self) -> int:
        """The number of bins, with one for the centre and a last one for missing values."""
        return 2 * OCTAVES * self.resolution + 2

    @property
    def reach(self) -> Reals:
        """The distance from the centre at which the last bin ends."""
        return self.scale * (2.0**OCTAVES - 1)

    def edges(self) -> Reals:
        """The bins' edges, in units of `scale` from `centre`."""
        octave, part = np.divmod(np.arange(OCTAVES * self.resolution + 1), self.resolution)
        side = 2.0**octave * (1 + part / self.resolution) - 1
        return np.concatenate([-side[::-1], side])


class Moments(NamedTuple):
    """The count, sums and extremes of each row. The sums are of the values less the binning's centre."""

    number: Reals
    total: Reals
    squares: Reals
    min: Reals
    min_draw: Reals
    max: Reals
    max_draw: Reals
    outliers: Outliers

    def merged(self, later: "Moments") -> "Moments":
        """The moments of these draws and `later` ones together. A tie between extremes goes to the earlier draw."""
        lower = later.min < self.min
        higher = later.max > self.max
        return Moments(
            self.number + later.number,
            self.total + later.total,
            self.squares + later.squares,
            np.where(lower, later.min, self.min),
            np.where(lower, later.min_draw, self.min_draw),
            np.where(higher, later.max, self.max),
            np.where(higher, later.max_draw, self.max_draw),
            self.outliers.merged(later.outliers),
        )


@cache
def _kernel(backend: Backend, resolution: int) -> Kernel:
    """The summing kernel, which is the same for every circuit. Each tile sums one grain of one row."""
    half = OCTAVES * resolution
    with Tracer() as tracer:
        results = Buffer("results")
        partial = Buffer("partial")
        counts = Histogram("counts", 2 * half + 2)
        rows = argument("rows")
        grains = argument("grains")
        pitch = argument("pitch")
        binning = Table(name="binning")
        row = tile() // grains
        grain = tile() - row * grains
        length = argument("length")
        centre = binning[2 * row]
        inverse_scale = binning[2 * row + 1]
        sums = number, total, squares = Cell(0.0), Cell(0.0), Cell(0.0)
        extremes = low, low_tile, high, high_tile = Cell(math.inf), Cell(0), Cell(-math.inf), Cell(0)
        for k in span(grain * length, f.minimum((grain + 1) * length, argument("count"))):
            x = results[k * pitch + row]
            is_there = f.is_finite(x)
            deviation = f.where(is_there, x - centre, 0.0)
            number.value += is_there
            total.value += deviation
            squares.value += deviation * deviation
            for extreme, at, is_beyond in (low, low_tile, x < low.value), (high, high_tile, x > high.value):
                at.value = f.where(is_beyond & is_there, k, at.value)
                extreme.value = f.where(is_beyond & is_there, x, extreme.value)
            # The leading bits of u are its octave and its bin there.
            u = f.minimum(abs(deviation) * inverse_scale + 1, 2.0**OCTAVES - 1)
            distance = apply("bits", u) >> (53 - resolution.bit_length())
            first = 1023 * resolution
            upward = f.where(deviation > 0, distance + (half + 1 - first), half)
            position = f.where(deviation < 0, (half - 1 + first) - distance, upward)
            counts.tally(row, f.where(is_there, position, 2 * half + 1))
        first_draw = argument("first", Type.REAL) + lane()
        for field, cell in enumerate((*sums, *extremes)):
            partial[(field * rows + row) * grains + grain] = (
                cell.value * TILE + first_draw if cell in (low_tile, high_tile) else cell.value
            )
    return backend.compile(tracer.program(), Optimisation.FOUR_VECTORS)


@cache
def _folder(backend: Backend) -> Kernel:
    """A kernel in which each thread merges the moments of `fan` neighbours, a power of two up to `TILE`, in pairs."""
    with Tracer() as tracer:
        given = Table(name="given")
        folded = Buffer("folded")
        pitch = argument("pitch")
        count = argument("count")
        fan = argument("fan")
        first = f.minimum(tile() * TILE + lane(), count - 1) * fan
        all_tiles = (count + (TILE - 1)) // TILE
        sums = Array(TILE)
        for field in span(0, _SUMS):
            for k in span(0, fan):
                sums[k] = given[first + (field * pitch + k)]
            for level in span(1, TILE.bit_length()):
                for k in span(0, fan >> level):
                    sums[k] = sums[2 * k] + sums[2 * k + 1]
            folded[field * all_tiles + tile()] = sums[0]
        for field, sign in (_SUMS, 1.0), (_SUMS + 2, -1.0):
            least = Cell(math.inf)
            at = Cell(math.inf)
            for k in span(0, fan):
                x = sign * given[first + (field * pitch + k)]
                draw = given[first + ((field + 1) * pitch + k)]
                is_better = (x < least.value) | (f.equal(x, least.value) & (draw < at.value))
                least.value = f.where(is_better, x, least.value)
                at.value = f.where(is_better, draw, at.value)
            folded[field * all_tiles + tile()] = sign * least.value
            folded[(field + 1) * all_tiles + tile()] = at.value
    return backend.compile(tracer.program())


class Summariser:
    """Turns one thread's chunks into moments, and adds them to its own histograms.

    Counts add in any order, but reals do not. Each lane sums its draws of one `grain`, and those sums are added
    pairwise. So 2**k grains give the same bits in one call as in many, if the moments of those are merged pairwise too.
    """

    def __init__(self, backend: Backend, binning: Binning, grain: int) -> None:
        self._backend = backend
        self._rows = len(binning.centre)
        self._grain = grain
        self._kernel = _kernel(backend, binning.resolution)
        self._folder = _folder(backend)
        self._binning = binning
        self._reach = binning.reach
        self._table = backend.xp.asarray(np.column_stack([binning.centre, 1 / binning.scale]))
        self._no_scratch = self._kernel.scratch(TILE)
        self.counts = backend.xp.zeros((self._rows, binning.bins), np.int64)

    def add(self, results: DeviceArray, first: int, draws: int) -> Moments:
        """Takes in [tiles, rows or more, TILE], whose draws are numbered from `first`."""
        backend = self._backend
        grains = max(1 << ((draws - 1) // self._grain).bit_length(), backend.team)
        partial = backend.empty(_FIELDS, self._rows, grains * TILE)
        if draws % TILE:
            results[draws // TILE, :, draws % TILE :] = np.nan
        self._kernel(
            self._rows * grains * TILE,
            self._no_scratch,
            results=results,
            partial=partial,
            counts=self.counts,
            binning=self._table,
            rows=self._rows,
            grains=grains,
            length=tiles(self._grain),
            pitch=results.shape[1],
            count=tiles(draws),
            first=first,
        )
        left = grains * TILE
        pitch = self._rows * grains * TILE
        while left > 1:
            fan = min(left, TILE)
            left //= fan
            given = partial
            partial = backend.empty(_FIELDS, tiles(count := self._rows * left) * TILE)
            scratch = self._folder.scratch(count)
            self._folder(count, scratch, given=given, folded=partial, count=count, fan=fan, pitch=pitch)
            pitch = partial.shape[1]
        number, total, squares, low, low_draw, high, high_draw = backend.to_host(partial)[:, : self._rows]
        outliers = self._outliers(results[: tiles(draws)], low, high)
        return Moments(number, total, squares, low, low_draw, high, high_draw, outliers)

    def _outliers(self, results: DeviceArray, low: Reals, high: Reals) -> Outliers:
        """Counts the values beyond the bins, in the rows whose extremes show that there are any."""
        centre = self._binning.centre
        found = Outliers()
        for row in np.flatnonzero(np.maximum(high - centre, centre - low) > self._reach).tolist():
            deviations = results[:, row] - centre[row]
            beyond = self._backend.to_host(deviations[abs(deviations) > self._reach[row]])
            found = found.merged(Outliers.of(row, beyond, self._binning.resolution))
        return found


class Binned(Distributions):
    """Distributions from moments and histograms."""

    def __init__(self, binning: Binning, moments: Moments, counts: Counts) -> None:
        self._binning = binning
        self._edges = binning.edges()
        self.count = moments.number.astype(np.int64)
        self.min, self.max = (np.where(self.count > 0, values, np.nan) for values in (moments.min, moments.max))
        self.min_draw = moments.min_draw.astype(np.int64)
        self.max_draw = moments.max_draw.astype(np.int64)
        self._set_moments(binning.centre, moments.total, moments.squares)
        self._counts = counts
        self._outliers = moments.outliers

    def _curve(self, row: int) -> tuple[Reals, Reals]:
        """Bin edges from the least value to the greatest, and how many values lie below each."""
        deviations = self._binning.scale[row] * self._edges
        counts = self._counts[row, :-1]
        deviations, counts = self._outliers.extended(row, deviations, counts, self._binning.resolution)
        edges = self._binning.centre[row] + deviations
        used = np.flatnonzero(counts)
        first = used[0]
        last = used[-1] + 1
        below = np.concatenate([[0], np.cumsum(counts[first:last])])
        edges[first] = self.min[row]
        edges[last] = self.max[row]
        return np.clip(edges[first : last + 1], self.min[row], self.max[row]), below.astype(float)

    def quantiles(self, levels: Sequence[float]) -> Reals:
        values = np.full((len(self.count), len(levels)), np.nan)
        for row in np.flatnonzero(self.count):
            values[row] = self.quantiles_of(int(row), np.array(levels))
        return values

    def quantiles_of(self, row: int, levels: Reals) -> Reals:
        edges, below = self._curve(row)
        values = np.interp(levels * (self.count[row] - 1) + 0.5, below, edges)
        return np.asarray(np.select([levels == 0, levels == 1], [edges[0], edges[-1]], values))

    def below(self, row: int, edges: Reals) -> Reals:
        return np.interp(edges, *self._curve(row))
