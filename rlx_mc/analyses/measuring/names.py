"""What the names in a netlist's measures stand for: other measures, the phasors behind them, and parts' values."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from rlx_mc.analyses.measuring import phasors
from rlx_mc.analyses.measuring.records import AXIS_UNIT, Measure, measure_behind, signal_of
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.errors import InputError
from rlx_mc.netlist.dialects.rules import AC_MEASURES_ARE_COMPLEX
from rlx_mc.netlist.directives import HIDDEN
from rlx_mc.netlist.expressions.terms import Call, Signal, Term, call, leaves


class MeasureNames:
    """The names that measures can read.

    The result of an AC measure is a magnitude. If another measure reads its phase, a hidden measure finds that too.
    """

    def __init__(self, circuit: Circuit, names: Iterable[str]) -> None:
        self._bound: dict[str, Term] = {name: signal_of(name) for name in names}
        self._keeps_phasors = circuit.deck.scope.globals.dialect[AC_MEASURES_ARE_COMPLEX]
        for text, (part, key) in circuit.deck.part_values.items():
            if part in circuit.parts and circuit.parts[part].parameters.get(key) is not None:
                self._bound[text] = circuit.parts[part].parameters[key]
        self._phasors: dict[str, Term] = {}  # by the function of a measure's signal
        self._phases: dict[str, Measure] = {}  # likewise, those that nothing has read yet

    def visible_to(self, name: str) -> Mapping[str, Term]:
        """The names that the measure `name` can read. Its own is left out, since it may be that of a parameter."""
        return {key: term for key, term in self._bound.items() if key != name}

    def with_phase(self, term: Term) -> Term:
        """`term`, with the phasor of each measure that it adds, multiplies or divides in the place of its magnitude."""
        if isinstance(term, Call) and term.function in phasors.ARITHMETIC:
            return call(term.function, *map(self.with_phase, term.arguments))
        if not isinstance(term, Signal) or not measure_behind(term):
            return term
        if term.function not in self._phasors:
            name = measure_behind(term)
            raise InputError(f"the phase of {name} is not known here; measure it with FIND, on an earlier card")
        return self._phasors[term.function]

    def learn(self, measure: Measure) -> None:
        """Records a measure that has been read, so that later ones can read its phasor."""
        signal = signal_of(measure.name)
        term = measure.probes[0].term if measure.probes else signal
        if measure.phase:
            name = f"{HIDDEN}phase of {measure.name}"
            self._phases[signal_of(name).function] = measure._replace(name=name, form=measure.phase, shown=[])
            self._phasors[signal.function] = call(phasors.polar, signal, signal_of(name))
        elif not measure.form and not measure.shown:
            with suppress(InputError):  # then its own phase is not known either
                formula = self.with_phase(term)
                self._phasors[signal.function] = formula if phasors.is_phasor(formula) else signal
        elif measure.analysis != "ac" or not phasors.is_phasor(term) or measure.unit == AXIS_UNIT:
            self._phasors[signal.function] = signal
        if self._keeps_phasors:
            self._bound[measure.name] = self._phasors.get(signal.function, signal)

    def phases_read_by(self, measure: Measure) -> Iterator[Measure]:
        """The measures of phases that `measure` is the first to need."""
        for leaf in leaves(probe.term for probe in measure.probes):
            if isinstance(leaf, Signal) and leaf.function in self._phases:
                yield self._phases.pop(leaf.function)
