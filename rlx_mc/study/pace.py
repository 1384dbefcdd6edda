"""How long a run has to go, by the laps of its threads."""

import threading
import time

_WATCH_S = 0.04  # the mean of fewer laps is too noisy
_HICCUP_S = 0.2  # touching fresh memory, or a busy host, may hold a lap up so long


class Pace:
    """A lap lasts from taking a chunk to taking the next. The merged progress comes in bursts, and would show later."""

    def __init__(self, chunks: int) -> None:
        self._chunks, self.threads = chunks, 1
        self._began: dict[int, float] = {}  # by thread
        self._timed_s = self._timed = self._least_lap_s = 0.0

    def mark(self, chunks: int = 1) -> None:
        """Ends this thread's lap, which was of so many `chunks`, and begins its next."""
        now, thread = time.perf_counter(), threading.get_ident()
        if thread in self._began:
            self._timed_s, self._timed = self._timed_s + now - self._began[thread], self._timed + chunks
        self._began[thread] = now

    def void(self) -> None:
        """The laps that are under way will include a wait, so they are not counted."""
        self._least_lap_s, self._began = max(self._least_lap_s, self._lap_s_at_least(self._ages())), {}

    def seconds_left(self, untaken: int, expected_s: float) -> float:
        """`expected_s` is for the whole run, and serves until the laps are known."""
        ages = self._ages()
        if self._timed >= self.threads and self._timed_s >= self.threads * _WATCH_S:
            lap_s = self._timed_s / self._timed
        else:
            lap_s = max(expected_s * self.threads / self._chunks, self._least_lap_s)
        lap_s = max(lap_s, self._lap_s_at_least(ages))
        return (untaken * lap_s + max(len(ages) * lap_s - sum(ages), 0.0)) / self.threads

    def _ages(self) -> list[float]:
        return [time.perf_counter() - began for began in self._began.copy().values()]

    def _lap_s_at_least(self, ages: list[float]) -> float:
        """As if all that is under way were done at this moment."""
        return (self._timed_s + sum(max(age - _HICCUP_S, 0.0) for age in ages)) / max(self._timed + len(ages), 1)
