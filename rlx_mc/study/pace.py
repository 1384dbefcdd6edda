"""How long a run has to go, by the clock."""

import math
import time
import timeit
from functools import cache

_HICCUP_S = 0.03


@cache
def slowness() -> float:
    """Of this processor, against the one that the estimates of time are for: an AMD Zen 5."""
    return min(timeit.repeat(lambda: sum(range(10_000)), number=1)) / 9e-5


class Pace:
    """It errs toward too little time. The first round of chunks does not count, for that compiles and allocates."""

    def __init__(self, draws: int) -> None:
        self._draws, self._first, self._began = draws, 0, 0.0
        self.done = self._under_way = 0

    def mark(self, done: int, under_way: int) -> None:
        """`under_way` are the draws that are being solved at a time."""
        if self._first < under_way or done < self.done:  # a failed trial starts the run again
            self._first, self._began = done, time.perf_counter()
        self.done, self._under_way = done, under_way

    def skip(self, seconds: float) -> None:
        self._began += seconds

    @property
    def is_warm(self) -> bool:
        return self._first >= self._under_way or self.done == self._draws

    def seconds_left(self) -> float:
        """If the draws that are under way were all to be done at this moment."""
        reached, taken = self.done + self._under_way, time.perf_counter() - self._began - _HICCUP_S
        return max(self._draws - reached, 0) * max(taken, 0.0) / (reached - self._first) if self.done else math.inf
