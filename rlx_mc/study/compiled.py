"""A simulation with its pivot orders and kernels, which later runs reuse."""

from collections.abc import Sequence
from functools import cached_property

from rlx_mc import backends
from rlx_mc.backends import Backend, Effort
from rlx_mc.jit import Program
from rlx_mc.linalg.plan import Plan
from rlx_mc.study.engine import Draws, Engine
from rlx_mc.study.fused import fused_program
from rlx_mc.study.model import TRACING, Model
from rlx_mc.study.nominal import Nominal, plan_pivots
from rlx_mc.study.pivoting import PivotingSolver, Trail
from rlx_mc.study.trial import FEW_FAILURES
from rlx_mc.variation.sampler import BLOCK, Sampler

_STUDIED_FAILURES = 3


class Compiled:
    """The cache of one simulation's programs and engines. `first` are the corners that the pivots are ordered on."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.nominal_solver = PivotingSolver(model, backends.get("cpu"), is_nominal=True)
        self.first: Sequence[Nominal] = ()
        self.draws_run = 0  # in all runs so far, as a sign of more to come
        self._engines: dict[object, Engine] = {}
        self._programs: dict[object, Program] = {}

    @cached_property
    def plans(self) -> list[Plan]:
        return plan_pivots(self.model.network, self.nominal_solver.phases, [corner.trails for corner in self.first])

    def order_pivots_on(self, corner: Nominal) -> None:
        """Makes the next pivot order suit the matrices of `corner` too."""
        self.first = [corner, *[other for other in self.first if other is not corner]]
        vars(self).pop("plans", None)

    @property
    def program(self) -> Program:
        """The sparse solver's program, which all back ends share."""
        return self._program(self.plans, False)

    def engine(self, backend: Backend, solver: str, effort: Effort) -> Engine:
        if solver == "dense":
            return self._engine(backend, None, Effort.USUAL)
        return self._engine(backend, self.program, effort)

    def _program(self, plans: Sequence[Plan], persists: bool) -> Program:
        key = persists, *[(plan.pivot_rows.tobytes(), plan.pivot_columns.tobytes()) for plan in plans]
        with TRACING:
            if key not in self._programs:
                self._programs[key] = fused_program(self.model, plans, persists)
        return self._programs[key]

    def _engine(self, backend: Backend, program: Program | None, effort: Effort) -> Engine:
        if (key := (backend.name, id(program), effort)) not in self._engines:
            self._engines[key] = Engine(self.model, backend, program, effort)
        return self._engines[key]

    def improved(self, engine: Engine, corners: Sequence[Nominal], seed: int, draws: int, effort: Effort) -> Engine:
        """An engine for a run whose trial of `draws` has failed; `engine` itself if that does as well.

        Its pivots are also ordered on a few of the failed draws, and it has every method of continuation.
        """
        sampler = Sampler(engine.variables, engine.backend, draws)
        variates, results = sampler.buffer(draws), [engine.results(draws) for _ in corners]
        sampler.fill(variates, sampler.scratch(draws), seed, 0, draws)

        def failures(engine: Engine) -> list[Draws]:
            scratch, pairs = engine.scratch(tried), zip(corners, results, strict=True)
            return [engine.attempt(corner, tried, variates, own, scratch) for corner, own in pairs]

        tried = min(BLOCK, draws)
        while max(map(len, before := failures(engine))) <= FEW_FAILURES and tried < draws:
            tried = min(4 * tried, draws)
        worst = max(range(len(corners)), key=lambda corner: len(before[corner]))
        runs = [corner.trails for corner in self.first]
        for draw in before[worst][:_STUDIED_FAILURES, None]:
            trails = [Trail() for _ in self.nominal_solver.phases]
            if not len(engine.retry(corners[worst], draw, variates, results[worst], trails)):
                runs.append(trails)
        if len(runs) == len(self.first):
            return engine
        plans = plan_pivots(self.model.network, self.nominal_solver.phases, runs, on_the_way=True)
        other = self._engine(engine.backend, self._program(plans, persists=True), effort)
        return other if sum(map(len, failures(other))) < sum(map(len, before)) else engine
