"""PSpice's DEV and LOT tolerances on model parameters, and the distributions that they name."""

import itertools
import re
from collections.abc import Callable
from functools import cache

from rlx_mc.errors import InputError
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f
from rlx_mc.jit.normal import normal_quantile
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.cursor import Cursor
from rlx_mc.netlist.expressions import syntax
from rlx_mc.netlist.expressions.terms import DEFAULT_SIGMAS, Term, Variable, call, nominal
from rlx_mc.netlist.numbers import engineering, number
from rlx_mc.netlist.scope import Owner, Scope, located

_SYNTAX = re.compile(
    r"(?i)(dev|lot)(?:\s*/\s*(\d+)(?![\w.]))?(?:\s*/\s*([\w.]+))?[\s=]+(\{[^{}]*\}|[^\s%,()=]+)\s*(%)?"
)


class Deviation:
    """One tolerance, such as `LOT/2/GAUSS 5%`. The figure of GAUSS is one standard deviation."""

    def __init__(self, cursor: Cursor, home: Scope) -> None:
        found = cursor.match(_SYNTAX)
        if not found:
            raise InputError(f"cannot read the tolerance `{cursor.rest[:24]}`; write one like DEV 5% or LOT/GAUSS 1%")
        shared = home.globals
        self._tracks = shared.tracks
        self._is_lot = found[1].lower() == "lot"
        self._track = found[2]
        self._is_relative = bool(found[5])
        self._name = (found[3] or str(shared.options.get("distribution", "uniform"))).lower()
        width = home.evaluate(syntax.parse(found[4]), Owner(f"{cursor.card.place}:{found.start()}"))
        self._width = width / 100 if self._is_relative else width
        size = f"{nominal(width):.4g} %" if self._is_relative else engineering(nominal(width))
        self._quantile: Callable[[Num], Num] | None = None
        if self._name in shared.distributions:
            self._quantile = _table_quantile(shared.distributions[self._name])
        elif self._name == "gauss":
            self._quantile = normal_quantile
        elif self._name != "uniform":
            raise shared.undefined("distribution", self._name, ["uniform", "gauss", *shared.distributions])
        self._description = f"normal, σ = {size}" if self._quantile is normal_quantile else f"{self._name} ±{size}"

    def of(self, value: Term, key: str, part: str, model: str) -> Term:
        """The deviation that this tolerance adds to `value`, which is the parameter `key` of `part`.

        A LOT number is shared by the whole circuit, and a DEV number by the parameters of one part.
        """
        variate: Term
        if self._width == 0:
            return 0.0
        if self._track:
            name = f"lot {int(self._track)}" if self._is_lot else f"{part} dev {int(self._track)}"
            # Uniform whatever its users make of it, so that different distributions track too.
            described = Variable(name, "uniform", f"tracking; its first use is {self._description}")
            variate = self._tracks.setdefault(name, described)
        else:
            name = f"{model}:{key} lot" if self._is_lot else f"{part}:{key} dev"
            variate = Variable(name, "normal" if self._quantile is normal_quantile else "uniform", self._description)
        if self._quantile is normal_quantile:
            variate.end_at(DEFAULT_SIGMAS)
        if self._quantile and variate.kind == "uniform":
            variate = call(self._quantile, variate)
        return (value * self._width if self._is_relative else self._width) * variate


@cache
def _table_quantile(card: Card) -> Callable[[Num], Num]:
    """Maps uniform on (-1, 1) to the density that a .distribution card draws with straight lines."""
    with located(card.place, card.keyword):
        values = [number(word) for word in card.words[2:]]
        points = list(zip(values[::2], values[1::2], strict=False))
        if len(values) % 2 or any(abs(x) > 1 or density < 0 for x, density in points):
            raise InputError("expected pairs of a deviation from -1 to 1 and a probability that is not negative")
        pieces = []
        total = 0.0
        for (left, low), (right, high) in itertools.pairwise(points):
            if right < left:
                raise InputError("the deviations must rise")
            if area := (right - left) * (low + high) / 2:
                pieces.append((total, left, low, (high - low) / (right - left)))
                total += area
        if not pieces:
            raise InputError("there is no area under this curve; give at least two pairs")

    def quantile(uniform: Num) -> Num:
        wanted = (uniform + 1) * (total / 2)
        piece: tuple[Num, ...] = pieces[0]
        for later in pieces[1:]:
            piece = tuple(f.where(wanted > later[0], new, old) for new, old in zip(later, piece, strict=True))
        before, left, low, slope = piece
        area = wanted - before
        deviation = left + f.divide(2 * area, low + f.sqrt(f.maximum(low * low + 2 * slope * area, 1e-300)))
        # Only the nominal circuit has exactly 0 here, and it keeps its value even if the curve is lopsided.
        return f.where(f.equal(uniform, 0.0), 0.0, deviation)

    return quantile
