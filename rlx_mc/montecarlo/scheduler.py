"""Solves a run's chunks on threads or in an executor, and merges their results in order."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rlx_mc.montecarlo.chunks import Chunk, Chunks, Tally
from rlx_mc.montecarlo.collectors import Collecting, Histograms, Samples
from rlx_mc.montecarlo.totals import Pairwise, Total
from rlx_mc.stats.distributions import Distributions, Reals
from rlx_mc.threads import Cancelled, interruptibly

if TYPE_CHECKING:
    from rlx_mc.montecarlo.workers import Workers

SAMPLE_BUDGET = 2**21  # values; up to here the samples are kept, and quantiles are exact
_AHEAD = 4  # chunks a thread that may be under way, or waiting for an earlier one

# Takes the draws that are done, and how many there are. It is called on the solving threads, one at a time.
Progress = Callable[[int, int], None]


class Outcome(NamedTuple):
    """The merged results of the draws that have finished."""

    distributions: list[Distributions]  # for each corner
    tally: Tally
    samples: Reals | None  # [corners, rows, draws]
    backends: list[str]


class Scheduler:
    """The scheduler of one run's chunks.

    It keeps the samples of `rows`. By default it keeps all rows if they fit, and else histograms. A chunk is collected
    only once all before it are solved, so a run that is stopped has exactly its first so many draws.
    """

    def __init__(
        self, chunks: Chunks, grain: int, progress: Progress | None = None, rows: Sequence[int] | None = None
    ) -> None:
        self._chunks = chunks
        self._grain = grain
        self._progress = progress
        self._rows = rows
        self._backend = chunks.engine.backend
        self._count = chunks.covering(chunks.draws)
        self._merged = Pairwise()
        self._backends = {self._backend.name}

        # A chunk is taken, solved, admitted to the collector, collected and merged. This guards each step.
        self._changed = threading.Condition()
        self._taken = self._admitted = 0
        self._solved: dict[int, Chunk] = {}
        self._unmerged: dict[int, Total] = {}
        self._collecting_threads = 0
        self._has_collector = self._is_stopped = False

    def run(self, threads: int, workers: Workers | None = None) -> None:
        """Solves every chunk. With `workers`, only the trial and what they leave undone are solved in this process."""
        if workers:
            self._solve_here(self._chunks.covering(self._chunks.trial.draws) if self._chunks.trial else 1, threads)
            if self._taken < self._count:
                interruptibly(partial(self._gather, workers), stop=self.stop)
        self._solve_here(self._count, threads)

    def _solve_here(self, until: int, threads: int) -> None:
        if (left := until - self._taken) > 0:
            threads = 1 if self._backend.is_gpu else min(threads, left)
            interruptibly(partial(self._work, until, _AHEAD * threads), threads, self.stop)

    @property
    def done(self) -> int:
        return self._merged.draws

    def outcome(self) -> Outcome:
        tally, moments = self._merged.total()
        samples = self.collector.contents()[:, :, : tally.draws] if isinstance(self.collector, Samples) else None
        return Outcome(self.collector.distributions(tally.draws, moments), tally, samples, sorted(self._backends))

    def _collected(self, chunk: Chunk) -> Total:
        total = Total(chunk.tally, self.collector.add(chunk))
        chunk.recycle()
        return total

    def stop(self) -> None:
        """Stops the run, from any thread. `outcome` does not change afterwards."""
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._collecting_threads)

    def _report(self) -> None:
        if self._progress and not self._is_stopped:
            self._progress(self._merged.draws, self._chunks.draws)

    def _work(self, until: int, most_ahead: int) -> None:
        while (number := self._take(until, most_ahead)) is not None:
            if admitted := self._admit(number, self._solve(number)):
                self._collect(admitted)

    def _solve(self, number: int) -> Chunk:
        if number:  # retries are slow, and in vain if the first chunk fails the trial
            chunk = self._chunks.solve(number * self._chunks.size, self._wait_for_the_first)
            self._wait_for_the_first()
        else:
            self._make_collector(chunk := self._chunks.solve(0))
        return chunk

    def _make_collector(self, first: Chunk) -> None:
        """Chooses between samples and histograms. The first chunk decides the bins."""
        chunks = self._chunks
        rows = self._rows
        corners = len(chunks.corners)
        every_row = range(chunks.engine.outputs.rows)
        self._collecting: Collecting = partial(Samples, corners, every_row if rows is None else rows)
        if rows is None and chunks.draws * corners * len(every_row) > SAMPLE_BUDGET:
            self._collecting = Histograms.fitted(self._backend, first, self._grain)
        self.collector = self._collecting(self._backend, range(chunks.draws))
        with self._changed:
            self._has_collector = True
            self._changed.notify_all()

    def _wait_for_the_first(self) -> None:
        if not self._has_collector:
            with self._changed:
                self._changed.wait_for(lambda: self._has_collector or self._is_stopped)
        if self._is_stopped:
            raise Cancelled

    def _take(self, until: int, most_ahead: int) -> int | None:
        with self._changed:
            while not self._is_stopped and self._taken < until:
                if self._taken - self._merged.chunks < most_ahead:
                    self._taken += 1
                    return self._taken - 1
                self._changed.wait()
        return None

    def _admit(self, number: int, chunk: Chunk) -> dict[int, Chunk]:
        """Returns the chunks that are now next in order. An early one waits for the thread that fills the gap."""
        with self._changed:
            self._solved[number] = chunk
            admitted = {}
            while self._admitted in self._solved and not self._is_stopped:
                admitted[self._admitted] = self._solved.pop(self._admitted)
                self._admitted += 1
            self._collecting_threads += bool(admitted)
        return admitted

    def _collect(self, admitted: dict[int, Chunk]) -> None:
        totals = {}
        try:
            totals = {number: self._collected(chunk) for number, chunk in admitted.items()}
        finally:
            with self._changed:
                self._unmerged |= totals
                self._collecting_threads -= 1
                self._changed.notify_all()
                if self._merged.chunks in self._unmerged:
                    while self._merged.chunks in self._unmerged:
                        self._merged.add(self._unmerged.pop(self._merged.chunks))
                    self._report()

    def _gather(self, workers: Workers) -> None:
        """Merges the workers' answers as they come."""
        with closing(workers.answers(self._chunks, self._taken, self._collecting)) as answers:
            for count, answer in answers:
                contents = answer.contents()
                with self._changed:
                    if self._is_stopped:
                        return
                    self.collector.absorb(self._merged.draws, contents)
                    self._merged.add(answer.total, count)
                    self._backends.add(answer.backend)
                    self._taken = self._admitted = min(self._merged.chunks, self._count)
                    self._report()
