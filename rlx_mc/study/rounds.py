"""Runs a study once, or again with more and more draws until its yield is known well enough."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rlx_mc.errors import InputWarning
from rlx_mc.montecarlo.auto import BackendChoice
from rlx_mc.montecarlo.run import Run
from rlx_mc.montecarlo.scheduler import Progress
from rlx_mc.montecarlo.specs import Spec
from rlx_mc.study.result import Result
from rlx_mc.study.setup import Setup
from rlx_mc.study.summary import result_of

_FIRST_DRAWS = 1024


class Rounds:
    """Sequential sampling: each round repeats the run with more draws.

    `about` are the fields of `Result` that say what was asked for.
    """

    def __init__(
        self,
        setup: Setup,
        run: Run,
        specs: Sequence[Spec],
        setting_up_s: float,
        progress: Progress | None,
        about: Mapping[str, Any],
    ) -> None:
        self._setup = setup
        self._run = run
        self._specs = specs
        self._progress = progress
        self._about = about
        self._began = time.perf_counter() - setting_up_s
        self._compile_s = setting_up_s
        self._latest: Result | None = None
        self._choice: BackendChoice | None = None

    def until(self, most: int, precision: float | None) -> Result:
        """Runs until the yield's limits are within `precision`, or `most` draws are done."""
        result = self._round(min(most, _FIRST_DRAWS) if precision else most)
        while precision and result.yield_ and result.yield_.precision > precision:
            if result.draws == most:
                result.warnings.append(f"{most:,} draws are too few for the precision that was asked for")
                warnings.warn(result.warnings[-1], InputWarning, stacklevel=3)
                break
            # The limits close in as the root of the draws, or as the draws themselves while none fails.
            growth = (result.yield_.precision / precision) ** (2 if result.yield_.failed else 1)
            result = self._round(min(most, int(1.1 * result.draws * growth)))
        return result

    def partial(self) -> Result | None:
        """The result after Ctrl-C: the round that was under way, or the one before if that had more draws."""
        for run in self._choice.started if self._choice else ():
            outcome = run.conclude()
            if outcome and (self._latest is None or outcome.tally.draws > self._latest.draws):
                self._latest = self._result(run)
        return None if self._latest is None else replace(self._latest, partial=True)

    def _round(self, draws: int) -> Result:
        self._choice = BackendChoice(self._run, self._specs, draws, self._progress)
        self._round_began = time.perf_counter()
        run = self._choice.solve()
        self._latest = self._result(run)
        self._compile_s = self._latest.compile_s
        run.compiled.draws_run += draws
        return self._latest

    def _result(self, run: Run) -> Result:
        outcome = run.conclude()
        compile_s = self._compile_s + run.prepared_at - self._round_began
        assert outcome
        more = {"partial": False, "warnings": list(self._setup.notes), "compile_s": compile_s, **self._about}
        return result_of(self._setup, run, self._specs, outcome, self._began + compile_s, **more)
