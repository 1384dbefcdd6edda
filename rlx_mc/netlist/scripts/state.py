"""What a script has done up to some command, and what is still known where two ways through it meet."""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, field, fields
from typing import NamedTuple, TypeVar

from rlx_mc.errors import Place
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.expressions.syntax import Tree
from rlx_mc.netlist.scripts.values import AlterTarget, AnalysisRun, Changes, ScriptValue

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Either = Callable[
    [Hashable, ScriptValue | None, ScriptValue | None], ScriptValue
]  # one value for two that differ, or of which one lacks


class ScriptPlot(NamedTuple):
    """A group of vectors, which ngspice calls a plot. `key` identifies it, and `kind` names its analysis."""

    key: str
    kind: str = ""
    run: AnalysisRun | None = None


CONSTANTS = ScriptPlot("const")
UNKNOWN_PLOT = ScriptPlot("unknown#")


class Solve(NamedTuple):
    """An analysis that the script runs so many `times`; None if a loop's count cannot be told."""

    run: AnalysisRun
    card: Card
    changes: dict[AlterTarget, ScriptValue]
    times: int | None = 1
    is_redrawn: bool = False  # a loop around it reads the netlist anew


@dataclass
class State:
    """A script's vectors, variables, plots and changes at one command."""

    vectors: dict[tuple[str, str], ScriptValue] = field(default_factory=dict)  # by plot's key and name
    variables: dict[str, str] = field(default_factory=lambda: {"sim_status": "0"})
    functions: dict[tuple[str, int], tuple[tuple[str, ...], Tree]] = field(default_factory=dict)  # by name and arity
    changes: dict[AlterTarget, ScriptValue] = field(default_factory=dict)
    parameters: dict[AlterTarget, ScriptValue] = field(default_factory=dict)  # changes that wait for the next reset
    plots: dict[str, ScriptPlot] = field(default_factory=lambda: {"const": CONSTANTS})  # by each name that they go by
    plot: ScriptPlot = CONSTANTS
    plot_number: int | None = 1  # as in tran1; None once a loop has left plots behind
    reading: str = ""
    doubt: str = ""  # why the commands that follow may not be reached
    solves: list[Solve] = field(default_factory=list)
    places: dict[tuple[str, str], Place] = field(default_factory=dict)  # where each vector was last set

    def copy(self) -> "State":
        return State(**{item.name: copy(getattr(self, item.name)) for item in fields(self)})

    def circuit(self) -> Changes:
        return frozenset((target, value.text) for target, value in self.changes.items())

    def facts(self) -> tuple[object, ...]:
        """The parts of the state that later commands depend on."""
        texts = [{key: value.text for key, value in values.items()} for values in (self.vectors, self.parameters)]
        plots = self.plots, self.plot, self.plot_number
        return *texts, *plots, self.circuit(), self.variables, self.functions, self.reading

    def joined(self, other: "State", either: Either) -> "State":
        """The state after either of two branches. The solves and the doubt are this one's."""
        is_numbered = self.plots.keys() == other.plots.keys() and self.plot_number == other.plot_number
        return State(
            vectors=_joined(self.vectors, other.vectors, either),
            variables=_shared(self.variables, other.variables),
            functions=_shared(self.functions, other.functions),
            changes=_joined(self.changes, other.changes, either),
            parameters=_joined(self.parameters, other.parameters, either),
            plots=_shared(self.plots, other.plots),
            plot=self.plot if self.plot == other.plot else UNKNOWN_PLOT,
            plot_number=self.plot_number if is_numbered else None,
            reading=self.reading if self.reading == other.reading else "unknown",
            doubt=self.doubt,
            solves=[*self.solves],
            places=self.places | other.places,
        )

    def open_plot(self, plot: ScriptPlot, stem: str) -> None:
        """Makes `plot` the current one. As in ngspice, all kinds share a number, which rises when a name is taken."""
        self.vectors = {key: value for key, value in self.vectors.items() if key[0] != plot.key}
        self.plot = self.plots[plot.key] = plot
        while f"{stem}{self.plot_number}" in self.plots and self.plot_number:
            self.plot_number += 1
        if self.plot_number:
            self.plots[f"{stem}{self.plot_number}"] = plot


def _shared(one: dict[Key, Item], other: dict[Key, Item]) -> dict[Key, Item]:
    return {key: item for key, item in one.items() if other.get(key) == item}


def _joined(one: dict[Key, ScriptValue], other: dict[Key, ScriptValue], either: Either) -> dict[Key, ScriptValue]:
    return {
        key: value if one.get(key) == other.get(key) else either(key, one.get(key), other.get(key))
        for key, value in (one | other).items()
    }
