"""How long a run has to go, by its progress so far."""

import time
from collections import deque

_LAPS, _LAP_S, _LONG_LAP_S = 3, 0.025, 0.15


class Pace:
    """It times laps of a round of chunks or more, and goes by the best of the last few: a hiccup only slows one."""

    def __init__(self, draws: int) -> None:
        self._draws, self._laps = draws, deque[float](maxlen=_LAPS)  # seconds a draw
        self._lap_began, self._marked = 0.0, 0.0
        self.done = self._lap_from = self._under_way = 0
        self.is_known = False

    def mark(self, done: int, under_way: int) -> None:
        """`under_way` are the draws that are being solved at a time."""
        now = time.perf_counter()
        lap_s, lap = now - self._lap_began, done - self._lap_from
        if not self.done or done < self.done:  # a failed trial starts the run again
            self._lap_began, self._lap_from, self.is_known = now, done, False
            self._laps.clear()
        elif lap >= under_way and lap_s >= _LAP_S:
            self._laps.append(lap_s / lap)
            self._lap_began, self._lap_from, self.is_known = now, done, len(self._laps) > 1 or lap_s > _LONG_LAP_S
        self._under_way, self._marked, self.done = under_way, now, done

    def skip(self, seconds: float) -> None:
        self._lap_began += seconds
        self._marked += seconds

    def seconds_left(self) -> float:
        """Until the pace is known, half of what would be left if all that is under way were done at this moment."""
        now, left = time.perf_counter(), self._draws - self.done
        if self.is_known:
            return max(left * min(self._laps) - (now - self._marked), 0.0)
        if not self.done:
            return 0.0
        lap_s, lap = max(now - self._lap_began - _LAP_S, 0.0), self.done + self._under_way - self._lap_from
        return max(left - self._under_way, 0) * lap_s / lap / 2
