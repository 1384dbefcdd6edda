"""The transient phase. Each pass is one Newton iteration; each draw has its own time and its own step."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from rlx_mc.analyses.integration import Charges, Differences, Formula, Trajectory
from rlx_mc.analyses.newton import Newton, add_pins, reach
from rlx_mc.analyses.phase import Draw, Phase, System
from rlx_mc.analyses.probes import unknowns_read
from rlx_mc.analyses.recorder import Recorder
from rlx_mc.analyses.solution import Solution
from rlx_mc.circuit.equations import Loaded
from rlx_mc.devices.port import Conditions, Flow
from rlx_mc.jit import Array, Cell, Num, Table, each, is_zero, plain, span, when
from rlx_mc.jit import functions as f

MAX_SOLVES = 20_000_000  # a draw
_SHORTEST = 1e-10  # of the whole time. A step this short is taken whatever its error: it crosses a jump.
_AFTER_CORNER = 0.01  # of the step before it, or of the time to the next corner
_GROWTH, _SAFETY = 3.0, 0.75
# Newton's last step may be this many tolerances, which a sound prediction is within, if it is also small against a
# junction's bend. What it leaves is then about its square over 50 mV.
_NEWTON_SLACK, _NEWTON_VOLTS = 16.0, 2e-3
# The trapezoidal rule rings if an error of this many tolerances reverses so often in a row. A Gear step damps that.
_AUDIBLE, _RINGING = 0.02, 2
_NOISY, _MOST_NOISE = 30.0, 1e4  # an error of more tolerances is no rounding; how far the floor may rise
_UNWATCHED = 12.0  # times the tolerance, for an unknown that no result reads


class Settings(NamedTuple):
    stop: float
    longest: float
    is_gear: bool
    relative: float  # a step's error, against how far the unknown has swung
    volts: float
    amperes: float


class _Companion:
    """G + gain·C, by slot."""

    def __init__(self, conductance: Array, capacitance: Array, gain: Num) -> None:
        self._conductance, self._capacitance, self._gain = conductance, capacitance, gain

    def __getitem__(self, slot: Num) -> Num:
        return self._conductance[slot] + self._gain * self._capacitance[slot]


class Moment(Solution):
    """Reads signals at a time point. A part whose current is asked for has its own charge integrated."""

    def __init__(
        self, draw: Draw, x: Array, conditions: Conditions, own: dict[object, Charges], formula: Formula | None
    ) -> None:
        super().__init__(draw.equations, x, conditions)
        self._own, self._formula, self._rates = own, formula, dict[object, Num]()

    def current(self, part: Loaded, flow: Flow, key: object) -> Num:
        if not is_zero(flow.charge) and key not in self._rates:
            charge = Array(1, plain(flow.charge))
            if self._formula is None:
                self._own[key], self._rates[key] = Charges(charge, [0]), 0.0
            else:
                self._rates[key] = self._own[key].rate(self._formula, 0, charge[0])
                self._own[key].accept(self._formula, charge, charge)
        return plain(flow.current) + self._rates.get(key, 0.0)


class Stepping(Phase):
    """Integrates from `x`. With `conditions.is_initial`, that is only a guess, and the parts' own `ic=` count."""

    title = "transient"
    advice = (
        "look for an ideal switch or comparator that drives itself, a node with no capacitance that must jump, "
        "a line that is very many steps long, or a run that needs millions of steps"
    )
    is_sweep = is_open_ended = True

    def __init__(self, draw: Draw, x: Array, conditions: Conditions, settings: Settings, recorder: Recorder) -> None:
        self._draw, self._x, self._settings, self._recorder = draw, x, settings, recorder
        self._conditions = conditions._replace(is_initial=False)
        equations = self._equations = draw.equations
        network = self._network = equations.network
        self.pattern = network.pattern(network.in_time | network.reactive | {pin.unknown for pin in network.ac.pins})
        self._reactive = network.pattern(network.reactive)
        # A source's current is no state: it follows from the rest, and may jump.
        self._judged = {*np.flatnonzero(~network.is_current).tolist(), *self._reactive.columns.tolist()}
        watched = set(unknowns_read(recorder.terms, network))
        self._ease = np.array([1.0 if k in watched else _UNWATCHED for k in range(network.size)])

        charges = equations.vector()
        at_start = conditions._replace(limits=False)
        corner, longest = self._limits(equations.load(x, at_start), lambda part: part.add_charges(charges))
        self._charges, self._trajectory = Charges(charges, network.charged), Trajectory(x)
        self._own_charges: dict[object, Charges] = {}
        recorder.begin(Moment(draw, x, at_start, self._own_charges, None), is_known=not conditions.is_initial)
        self._origin, self._swing = x.copy(), Array(network.size, 0.0)
        equations.restart(x)

        self._time, self._corner, self._target = Cell(0.0), Cell(corner), Cell(0.0)
        self._age, self._reversals = Cell(0), Cell(0)  # age: the points accepted since a corner
        self._iterations, self._solves, self._noise = Cell(0), Cell(0), Cell(1.0)
        self._aim(_AFTER_CORNER * f.minimum(corner, longest / 100))
        self.running = Cell(f.not_(draw.failed.value))

    def _limits(self, parts: Iterable[Loaded], add: Any) -> tuple[Num, Num]:
        """Calls `add` on each part. Returns the next corner, and the longest step that the parts allow."""
        corner, longest = Cell(self._settings.stop, transient=True), Cell(self._settings.longest, transient=True)
        for part in parts:
            add(part)
            for cell, limits in (corner, part.port.breakpoints), (longest, part.port.step_limits):
                for limit in limits:
                    cell.value = f.minimum(cell.value, limit)
        return corner.value, longest.value

    def _aim(self, step: Num) -> None:
        """Sets the next point `step` on, or nearer, so that the last steps to a corner are even and end on it."""
        time, shortest = self._time.value, _SHORTEST * self._settings.stop
        step, room = f.maximum(step, shortest), self._corner.value - time
        target = f.where(step * 1.05 >= room, self._corner.value, time + f.minimum(step, room / 2))
        self._target.value = f.maximum(target, time + shortest / 2)
        self._trajectory.predict(self._x, self._target.value - time)
        self._iterations.value = 0

    def _tolerance(self, k: Num) -> Num:
        settings = self._settings
        floors = Table(np.where(self._network.is_current, settings.amperes, settings.volts))
        swing = f.maximum(self._swing[k], abs(self._x[k] - self._origin[k]))
        return (
            Table(settings.relative * self._ease)[k] * (swing + 1e-3 * abs(self._x[k])) + floors[k] * self._noise.value
        )

    def _newton_tolerance(self, k: Num) -> Num:
        slack = Table([_NEWTON_SLACK * (1 if j in self._judged else 100) for j in range(self._network.size)])
        cap = Table(np.where(self._network.is_current, 1e30, _NEWTON_VOLTS))
        return f.minimum(slack[k] * self._allowed[k], self._allowed[k] + cap[k])

    def load(self) -> System:
        equations, x = self._equations, self._x
        self._step = self._target.value - self._time.value
        is_gear = self._settings.is_gear | (self._reversals.value >= _RINGING)
        self._formula = Formula.chosen(self._step, self._trajectory.steps[0].value, self._age.value < 2, is_gear)
        self._allowed = Array(self._network.size)
        for k in span(0, self._network.size):
            self._allowed[k] = self._tolerance(k)
        self._newton = Newton(equations, x)
        currents, conductance = equations.vector(), equations.matrix()
        self._new_charges, self._capacitance = equations.vector(), equations.matrix()

        def add(part: Loaded) -> None:
            part.add_currents(currents)
            part.add_charges(self._new_charges)
            part.add_conductances(conductance)
            part.add_capacitances(self._capacitance)

        self._now = self._conditions._replace(time=self._target.value)
        self._next_corner, self._longest = self._limits(self._newton.load(self._now), add)
        add_pins(equations, self._network.ac, conductance, currents, x)
        self._charges.add_rates(self._formula, self._new_charges, currents)
        matrix = _Companion(conductance, self._capacitance, self._formula.gain)
        self._newton.check_residual(currents, reach(self.pattern, matrix, self._newton_tolerance).__getitem__)
        return System(matrix, currents)

    def advance(self, solution: Any, is_sound: Num) -> None:
        converged, is_lost = self._newton.step(solution, self._newton_tolerance)
        is_shortest = self._step <= 1.1 * _SHORTEST * self._settings.stop
        self._iterations.value += 1
        self._solves.value += 1
        patience = f.where(is_shortest | (self._time.value <= 0), 100, 10)
        is_stuck = f.not_(converged) & (is_lost | (self._iterations.value >= patience))
        self._draw.is_endless.value = self._solves.value > MAX_SOLVES
        failed = (is_stuck & is_shortest) | self._draw.is_endless.value
        with when(converged | is_stuck):
            differences = self._trajectory.differences(self._x, self._step)
            error, reverses = self._error(differences)
            is_fine = (error <= 1) | (self._age.value < 2)  # the first two steps, which are tiny, have no past
            # The error grows as the cube of the step.
            factor = f.clamp(_SAFETY * f.exp_within_range(f.log_within_range(error + 1e-9) / -3), 0.15, _GROWTH)
            step = Cell(self._step * f.where(is_stuck, 0.125, factor), transient=True)
            self._follow_noise(is_stuck | f.not_(is_fine), is_stuck | (error < _NOISY))
            with when(converged & (is_fine | is_shortest)):
                step.value = self._accept(solution, differences, reverses, f.not_(is_fine), step.value)
            self._aim(step.value)
            self._equations.restart(self._trajectory.last)
        self._draw.failed.value |= failed
        is_cut = False
        if allowance := self._draw.allowance:
            is_cut = self._solves.value >= allowance.most_solves
            allowance.progress[0] = self._time.value / self._settings.stop
        self.running.value = f.not_(failed | is_cut) & (self._time.value < self._settings.stop)

    def _follow_noise(self, is_rejected: Num, is_slight: Num) -> None:
        """A nearly floating node is noisy with rounding. So where a shorter step fails too, the floor rises a while."""
        is_futile = is_rejected & is_slight & (self._step < self._trajectory.steps[0].value)
        factor = f.where(is_futile, 8.0, f.where(is_rejected, 1.0, 0.85))
        self._noise.value = f.clamp(self._noise.value * factor, 1.0, _MOST_NOISE)

    def _error(self, differences: Differences) -> tuple[Num, Num]:
        """The step's worst error in tolerances, and whether some error points against the last step's."""
        worst, reverses = Cell(0.0, transient=True), Cell(False, transient=True)
        is_judged = Table([int(k in self._judged) for k in range(self._network.size)])
        for k in span(0, self._network.size):
            third = differences.of(k)[2]
            error = abs(third) * self._formula.error_weight / self._allowed[k]
            reverses.value |= (third * differences.last_third(k) < 0) & (error > _AUDIBLE)
            worst.value = f.maximum(worst.value, f.where(is_judged[k] > 0, error, 0.0))
        return worst.value, reverses.value

    def _accept(self, dx: Any, differences: Differences, reverses: Num, has_jumped: Num, step: Num) -> Num:
        """Takes the point, and returns the step to go on with."""
        x, age, time = self._x, self._age.value, self._target.value
        # The charges move with Newton's last step too, so that they are the ones that the currents balance.
        moved = self._equations.vector()
        for slot, row, column in each(*self._reactive[1:]):
            moved[row] -= self._capacitance[slot] * dx[column]
        for (row,) in each(self._network.charged):
            self._new_charges[row] += moved[row]
        self._charges.accept(self._formula, self._new_charges, moved)
        self._trajectory.accept(differences, f.where(has_jumped, 0, age))
        for k in span(0, self._network.size):
            self._swing[k] = f.maximum(self._swing[k], abs(x[k] - self._origin[k]))
        self._equations.accept()
        self._recorder.add(
            time, Moment(self._draw, x, self._now, self._own_charges, self._formula), f.not_(has_jumped) & (age > 1)
        )

        at_corner = time >= self._corner.value
        step = f.minimum(f.where((age < 2) | has_jumped, self._step * f.where(age < 1, 1.0, 2.0), step), self._longest)
        self._age.value = f.where(at_corner, 0, f.where(has_jumped, 1, age + 1))
        self._reversals.value = f.where(reverses & (self._reversals.value < _RINGING), self._reversals.value + 1, 0)
        step = f.where(self._reversals.value >= _RINGING, _SAFETY * step, step)  # a Gear step errs more
        self._time.value, self._corner.value = time, self._next_corner
        return f.where(at_corner, _AFTER_CORNER * f.minimum(step, self._next_corner - time), step)
