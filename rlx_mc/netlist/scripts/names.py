"""What a script's names mean: vectors in their plots, signals, parameters of parts, and $variables."""

import math
import re
from collections.abc import Hashable, Mapping

from rlx_mc.errors import InputError
from rlx_mc.netlist.directives import HIDDEN, SWEPT
from rlx_mc.netlist.expressions import syntax
from rlx_mc.netlist.expressions.terms import Variable
from rlx_mc.netlist.scope import GROUND, Owner, Scope
from rlx_mc.netlist.scripts.circuit import Contents, part_name
from rlx_mc.netlist.scripts.state import CONSTANTS, ScriptPlot, State
from rlx_mc.netlist.scripts.values import NO_VALUE, AlterTarget, ScriptValue, combined

SWEEPS = ("dc", "ac", "noise", "tran")
UNKNOWN = "unknown#"  # stands in a command for a $variable whose text is not known
_CONSTANTS = {"pi": math.pi, "e": math.e, "c": 299792458.0, "kelvin": -273.15, "echarge": 1.602176634e-19}
_CONSTANTS |= {"boltz": 1.380649e-23, "planck": 6.62607015e-34, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_AXES = {"tran": "time", "ac": "frequency", "noise": "frequency"}
_DC_AXES = ("v-sweep", "i-sweep", "res-sweep", "temp-sweep")
_FLOWS = {"i": "i", "current": "i", "p": "p"}
_TERMINALS = ("ic", "ib", "ie")


class Names:
    """Resolves names in `state`, and keeps what cards will need of them under the names that formulas use."""

    def __init__(self, scope: Scope, own_measures: set[str]) -> None:
        self.state = State()
        self.contents = Contents(scope)
        self.measures: dict[str, tuple[str, str]] = {}  # the analysis, and the card's text after the measure's name
        self.draws: dict[str, Variable] = {}
        self.parameters: dict[str, AlterTarget] = {}
        self.held: dict[str, ScriptValue] = {}  # what `$&` has put into a command's text, but for constants
        self.parameters_read: set[str] = set()  # of the netlist's .param cards
        self.note = scope.globals.note
        self._scope = scope
        self._own_measures = own_measures
        self._numbers: dict[Hashable, int] = {}

    def numbered(self, stem: str, key: Hashable) -> str:
        """A name that no netlist has, and that is the same whenever a loop comes back to `key`."""
        return f"{stem}{self._numbers.setdefault((stem, key), len(self._numbers))}"

    def number(self, text: str, bound: Mapping[str, float] | None = None) -> float | None:
        """The value of a formula, if it is the same in every draw."""
        try:
            term = self._scope.evaluate(syntax.parse(text), Owner("script"), bound)
        except InputError:
            return None
        return term if isinstance(term, float) and math.isfinite(term) else None

    def constant(self, value: ScriptValue) -> float | None:
        return self.number(value.text) if value.is_constant else None

    def measured(self, kind: str, text: str, operands: list[ScriptValue]) -> ScriptValue:
        """The scalar that a .meas card of this text gives."""
        value = combined(text, operands)
        name = self.numbered(HIDDEN, (kind, text, value.runs))
        self.measures[name] = kind, text
        return value._replace(text=name, axis="", is_at_bias=False)

    def beside(self, operands: list[ScriptValue]) -> list[ScriptValue]:
        """`operands`, such that one formula can read them all: it cannot read the operating point and a sweep."""
        if all(run.kind == "op" for operand in operands for run in operand.runs):
            return operands
        return [self.measured("op", f"param {{{x.text}}}", [x]) if x.is_at_bias else x for x in operands]

    def split(self, name: str) -> tuple[ScriptPlot, str]:
        """The plot and the vector of a name like tran1.out. Without a plot's name it is the current one."""
        plot, _, rest = name.partition(".")
        if rest and plot not in self.state.plots and re.fullmatch(r"(op|dc|ac|tran|noise|tf|unknown)(\d+|#\d*)", plot):
            raise InputError(f"reads the plot {plot.partition('#')[0]}, which is not known there")
        return (self.state.plots[plot], rest) if rest and plot in self.state.plots else (self.state.plot, name)

    def home(self, name: str) -> tuple[str, str]:
        """The key under which `let` puts a vector: that of one it can see, or else a new one in the current plot."""
        plot, own = self.split(name)
        is_constant = (CONSTANTS.key, own) in self.state.vectors or own in _CONSTANTS or own == "i"
        is_hidden = (plot.key, own) in self.state.vectors or (plot.run and self.contents.has_node(own))
        return CONSTANTS.key if is_constant and own == name and not is_hidden else plot.key, own

    def vector(self, name: str) -> ScriptValue:
        if name in self.held:
            return self.held[name]
        if UNKNOWN in name:
            return ScriptValue(
                NO_VALUE, fault="reads a $variable whose value is not known, or changes from pass to pass"
            )
        plot, own = self.split(name)
        vectors = self.state.vectors
        if found := vectors.get((plot.key, own)) or self._result(plot, own) or vectors.get((CONSTANTS.key, own)):
            return found
        if own in _CONSTANTS:
            return ScriptValue.of(_CONSTANTS[own])
        if own == "i":
            return ScriptValue("j(1)", is_complex=True)
        if own in self._scope.parameters:
            self.parameters_read.add(own)
            return ScriptValue(own)
        raise InputError(f"reads {own}, which is no vector there")

    def _result(self, plot: ScriptPlot, name: str) -> ScriptValue | None:
        """A vector that the plot's analysis makes."""
        if not plot.run:
            return None
        runs = frozenset([plot.run])
        if name in self._own_measures:
            return ScriptValue(name, runs=runs)
        if plot.kind in ("noise", "totals") and (text := self._noise(plot.kind, name)):
            text = f"({text}*{text})" if "sqrnoise" in self.state.variables else text
            return ScriptValue(text, "noise" if plot.kind == "noise" else "", runs=runs)
        if plot.kind == "tf" and name.endswith(("transfer_function", "#input_impedance")):
            return ScriptValue(name.rpartition("#")[2], runs=runs)
        if name == _AXES.get(plot.kind) or (plot.kind == "dc" and name in _DC_AXES):
            return ScriptValue(_AXES.get(plot.kind, SWEPT), plot.kind, runs=runs)
        if name.endswith("#branch"):
            return self._signal(plot, f"i({part_name(name.removesuffix('#branch'))})")
        return self._signal(plot, f"v({name})") if self.contents.has_node(name) else None

    def _noise(self, kind: str, name: str) -> str:
        if kind == "totals":
            return name if name in ("onoise_total", "inoise_total") else ""
        if name in ("onoise_spectrum", "inoise_spectrum"):
            return name
        part = part_name(name[len("onoise_") :])
        return f"v({part})" if name.startswith(("onoise_", "onoise.")) and self.contents.part(part) else ""

    def _signal(self, plot: ScriptPlot, text: str) -> ScriptValue:
        if not plot.run or plot.kind not in ("op", "dc", "ac", "tran"):
            raise InputError(f"reads {text} {f'after {plot.kind}' if plot.run else 'where no analysis is current'}")
        axis = plot.kind if plot.kind in SWEEPS else ""
        return ScriptValue(text, axis, is_complex=axis == "ac", is_at_bias=not axis, runs=frozenset([plot.run]))

    def voltage(self, plot: ScriptPlot, node: str) -> ScriptValue:
        """The value of v(`node`). As in ngspice, that is the vector of this name, be it a node's or not."""
        if node in (GROUND, "gnd"):
            return ScriptValue.of(0.0)
        if UNKNOWN in node:
            return combined(NO_VALUE, [self.vector(node), self._signal(plot, NO_VALUE)])
        return self.state.vectors.get((plot.key, node)) or self._result(plot, node) or self._signal(plot, f"v({node})")

    def current(self, plot: ScriptPlot, part: str) -> ScriptValue:
        return self.device(plot, part, "i") if UNKNOWN not in part else self.voltage(plot, part)

    def device(self, plot: ScriptPlot, name: str, key: str) -> ScriptValue:
        """`@name[key]`: a current, a power or a MOSFET's figure in the plot's analysis, or a parameter as it is now."""
        part = part_name(name)
        letter = part.rpartition(".")[2][:1]
        if self.contents.part(part) and (key in _FLOWS or (letter, key) == ("d", "id")):
            return self._signal(plot, f"{_FLOWS.get(key, 'i')}({part})")
        if self.contents.part(part) and letter == "q" and key in _TERMINALS:
            return self._signal(plot, f"{key}({part})")
        if self.contents.part(part) and letter == "m" and key not in ("w", "l"):
            return self._signal(plot, f"@{part}[{key}]")
        target = self.contents.target(name, key)
        change = self.state.changes.get(target, ScriptValue(""))
        self.parameters[text := self.numbered("value#", target)] = target
        return ScriptValue(
            text, parts=frozenset([(target, change.text)]), fault=change.fault, is_random=change.is_random
        )
