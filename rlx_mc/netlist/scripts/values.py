"""A script's vectors as formulas in the language of .meas cards, and the analyses and changes that they rest on."""

from collections.abc import Sequence
from typing import NamedTuple

from rlx_mc.errors import InputError

MAX_TEXT = 100_000
NO_VALUE = "none#"  # the text of a value that has no formula


class AlterTarget(NamedTuple):
    """A value that a script changes. A part or a model has the `key` of one parameter."""

    kind: str  # part, model, param or option; or, for what cannot be followed, change or source
    name: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.name}:{self.key}" if self.key else self.name


Changes = frozenset[tuple[AlterTarget, str]]  # each with the text of its value


class AnalysisRun(NamedTuple):
    """One analysis of one circuit. Each `reading` of the netlist draws its random values anew."""

    kind: str
    words: tuple[str, ...]
    changes: Changes
    reading: str
    obstacle: str = ""  # why rlxmc cannot make it

    @property
    def has_one_point(self) -> bool:
        """Whether it is a sweep like `ac lin 1 1k 1k` or `dc v1 5 5 1`, whose vectors are single numbers."""
        match self.kind, self.words[1:]:
            case "ac", ("lin", "1", *_):
                return True
            case "dc", (_, start, stop, _):
                return start == stop
        return False


class ScriptValue(NamedTuple):
    """A scalar, or a vector over the sweep of the analysis `axis`. One with a `fault` cannot be a result."""

    text: str
    axis: str = ""
    is_complex: bool = False
    is_at_bias: bool = False  # it reads the voltages or currents of the operating point
    is_random: bool = False
    runs: frozenset[AnalysisRun] = frozenset()
    parts: Changes = frozenset()  # the parameters that it reads, each with its change at the time, if any
    element: str = ""  # the index, if a loop puts the value into a vector with an element for each pass
    fault: str = ""  # completes a sentence that starts with "it"
    is_missed: bool = False  # its fault is worth a warning even if it reads no analysis

    @staticmethod
    def of(number: float) -> "ScriptValue":
        return ScriptValue(f"({number!r})" if number < 0 else repr(number))

    @staticmethod
    def failed(error: InputError) -> "ScriptValue":
        return ScriptValue(NO_VALUE, fault=error.message, is_missed=True)

    @property
    def is_constant(self) -> bool:
        return not (self.runs or self.parts or self.is_random or self.is_complex or self.fault)


def combined(text: str, operands: Sequence[ScriptValue], is_complex: bool = False) -> ScriptValue:
    """The value with the formula `text`, which reads `operands`."""
    axes = {operand.axis for operand in operands} - {""}
    indices = {operand.element for operand in operands if operand.element or operand.runs or operand.is_random}
    faults = [operand.fault for operand in operands if operand.fault]
    if len(axes) > 1:
        faults.append("mixes the points of two analyses")
    if len(indices) > 1:
        faults.append("mixes the values of all passes with those of one")
    if len(text) > MAX_TEXT:
        faults.append(f"is longer than the limit of {MAX_TEXT:,} characters when written out")
    return ScriptValue(
        text if len(text) <= MAX_TEXT else NO_VALUE,
        axis=min(axes, default=""),
        is_complex=is_complex,
        is_at_bias=any(operand.is_at_bias for operand in operands),
        is_random=any(operand.is_random for operand in operands),
        runs=frozenset().union(*(operand.runs for operand in operands)),
        parts=frozenset().union(*(operand.parts for operand in operands)),
        element=max(indices, default=""),
        fault=faults[0] if faults else "",
        is_missed=any(operand.is_missed for operand in operands),
    )
