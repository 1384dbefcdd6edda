"""Reads the points of a PWL source: lists, files, and the REPEAT blocks and scale factors of LTspice and PSpice."""

import itertools
import re
from typing import Any

from rlx_mc.errors import InputError
from rlx_mc.netlist.dialects import rules
from rlx_mc.netlist.expressions.terms import Term, nominal
from rlx_mc.netlist.fields import Fields
from rlx_mc.netlist.points import read_points

MAX_POINTS = 1_000_000  # with every repetition written out

Point = tuple[Term, Term]

_FILE = re.compile(r"(?i)file\b\s*=?\s*(?:\"([^\"]+)\"|'([^']+)'|([^\s()]+))")
_ENTRY = re.compile(r"(?:\{[^}]*\}|'[^']*'|[^\s,(){}'=])+")
_FACTORS = ("time_scale_factor", "value_scale_factor")


def read_pwl(fields: Fields) -> dict[str, Any]:
    """Reads a PWL source's `arguments`, and `r`, the time from which they repeat if they do so for ever."""
    reader = _PwlReader(fields)
    points = reader.block()
    if not points:
        raise InputError("pwl needs pairs of time and value")
    if any(nominal(a[0]) > nominal(b[0]) for a, b in itertools.pairwise(points)):
        raise InputError("the times of pwl must rise")
    seconds, gain = (reader.factors.get(key, 1.0) for key in _FACTORS)
    if nominal(seconds) <= 0:
        raise InputError("time_scale_factor must be above zero")
    if reader.factors:
        points = [(time * seconds, value * gain) for time, value in points]
    repeat = {} if reader.period is None else {"r": points[-reader.period - 1][0]}
    return {"arguments": tuple(itertools.chain.from_iterable(points)), **repeat}


class _PwlReader:
    """Reads the points of one source. `period` counts the last points, which repeat for ever."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self.factors: dict[str, Term] = {}
        self.period: int | None = None

    def block(self) -> list[Point]:
        """Reads the points up to ENDREPEAT or the next field. A file or a REPEAT counts time from the point before."""
        fields = self._fields
        points = list[Point]()
        while True:
            if key := fields.accept(*_FACTORS):
                self.factors[key] = fields.value(key)
            elif self.period is not None:
                return points
            elif found := fields.match(_FILE):
                entries = read_points(fields.scope.globals.files, found[1] or found[2] or found[3], fields.card.place)
                _append(points, self._paired(entries, 0.0))
            elif fields.accept("repeat"):
                self._repeat(points)
            elif entries := self._listed():
                points += self._paired(entries, points[-1][0] if points else 0.0)
            else:
                return points

    def _listed(self) -> list[tuple[str, Any]]:
        fields = self._fields
        start = self._fields.position
        values = fields.values("pwl")
        words = _ENTRY.findall(fields.card.text, start, fields.position)
        return list(zip(itertools.chain(words, itertools.repeat("")), values, strict=False))

    def _paired(self, entries: list[tuple[str, Any]], before: Term) -> list[Point]:
        """Pairs times with values. In LTspice and PSpice, a time with a plus sign counts from the one before."""
        if len(entries) % 2:
            raise InputError("pwl needs pairs of time and value")
        points: list[Point] = []
        for (text, time), (_, value) in zip(entries[::2], entries[1::2], strict=True):
            may_be_relative = text.startswith("+") and before != 0
            if may_be_relative and self._fields.dialect.ask(rules.PLUS_TIME_IS_RELATIVE, f"the time {text}"):
                time = before + time
            points.append((time, value))
            before = time
        return points

    def _repeat(self, points: list[Point]) -> None:
        fields = self._fields
        is_endless = bool(fields.accept("forever"))
        fields.accept("for")
        count = 1 if is_endless else fields.number("the number of repetitions")
        if count < 1 or count % 1:
            raise InputError("write REPEAT FOR with a whole number from 1, or REPEAT FOREVER")
        inner = self.block()
        if not fields.accept("endrepeat") or not inner or nominal(inner[-1][0]) <= 0:
            raise InputError("REPEAT needs pairs of time and value that last some time, and then ENDREPEAT")
        if len(points) + count * len(inner) > MAX_POINTS:
            raise InputError(f"this repeats to more than the limit of {MAX_POINTS:,} points; use REPEAT FOREVER")
        for _ in range(int(count) if self.period is None else 1):
            _append(points, inner)
        if is_endless and self.period is None:
            # The first pass comes from what went before, and every later one from the block's own end.
            first_pass = len(points)
            _append(points, inner)
            self.period = len(points) - first_pass


def _append(points: list[Point], block: list[Point]) -> None:
    if not points:
        points += block
        return
    start, level = points[-1]
    points += [(start + time, value) for time, value in block[block[0] == (0.0, level) :]]
