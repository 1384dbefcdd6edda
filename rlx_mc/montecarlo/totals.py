"""Merges the totals of chunks in a fixed tree, so that the bits do not depend on who solved which."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from rlx_mc.montecarlo.chunks import Tally

if TYPE_CHECKING:
    from rlx_mc.stats.streaming import Moments


class Total(NamedTuple):
    """The counts and moments of some consecutive draws."""

    tally: Tally
    moments: list[Moments]  # for each corner; none if the samples are kept

    def merged(self, later: Total) -> Total:
        moments = [own.merged(more) for own, more in zip(self.moments, later.moments, strict=True)]
        return Total(self.tally.merged(later.tally), moments)


class Pairwise:
    """Pairwise summation: merges chunks in pairs, then the pairs in pairs, and so on.

    So 2**k chunks that start at a multiple of 2**k can be merged anywhere, and be added here as one.
    """

    def __init__(self) -> None:
        self._unpaired: list[tuple[int, Total]] = []
        self.chunks = self.draws = 0

    def add(self, total: Total, chunks: int = 1) -> None:
        self.chunks = self.chunks + chunks
        self.draws = self.draws + total.tally.draws
        while self._unpaired and self._unpaired[-1][0] == chunks:
            total = self._unpaired.pop()[1].merged(total)
            chunks = 2 * chunks
        self._unpaired.append((chunks, total))

    def total(self) -> Total:
        return reduce(lambda later, earlier: earlier.merged(later), [total for _, total in reversed(self._unpaired)])
