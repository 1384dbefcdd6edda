"""How long a run has to go, by its progress so far."""

import time
from collections import deque

_LAPS, _LAP_S, _LONG_LAP_S = 8, 0.025, 0.15


class Pace:
    """It times laps of a round of chunks or more, and goes by the best of the last few: a hiccup only slows one.

    The first laps touch fresh memory, so the pace is known only after `watch_s`.
    """

    def __init__(self, draws: int, watch_s: float = 0.0) -> None:
        self._draws, self._watch_s, self._laps = draws, watch_s, deque[float](maxlen=_LAPS)  # seconds a draw
        self._lap_began = self._marked = self._watched_s = 0.0
        self.done = self._lap_from = self._under_way = 0

    def mark(self, done: int, under_way: int) -> None:
        """`under_way` are the draws that are being solved at a time."""
        now = time.perf_counter()
        lap_s, lap = now - self._lap_began, done - self._lap_from
        if not self.done or done < self.done:  # a failed trial starts the run again
            self._laps.clear()
            self._lap_began, self._lap_from, self._watched_s = now, done, 0.0
        elif lap >= under_way and lap_s >= _LAP_S:
            self._laps.append(lap_s / lap)
            self._lap_began, self._lap_from, self._watched_s = now, done, self._watched_s + lap_s
        self._under_way, self._marked, self.done = under_way, now, done

    def skip(self, seconds: float) -> None:
        self._lap_began += seconds
        self._marked += seconds

    @property
    def is_known(self) -> bool:
        return self._watched_s >= max(self._watch_s, 0.0 if len(self._laps) > 1 else _LONG_LAP_S)

    def seconds_left(self) -> float:
        """Until the pace is known, half of what it seems to be."""
        now, left, laps = time.perf_counter(), self._draws - self.done, self._laps.copy()
        if laps and (self.is_known or len(laps) > 1):
            return max(left * min(laps) - (now - self._marked), 0.0) / (1 if self.is_known else 2)
        if not self.done:
            return 0.0
        # As if all that is under way were done at this moment.
        lap_s, lap = max(now - self._lap_began - _LAP_S, 0.0), self.done + self._under_way - self._lap_from
        return max(left - self._under_way, 0) * lap_s / lap / 2
