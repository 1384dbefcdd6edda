"""Follows a script's branches and loops.

A loop is followed for one pass that stands for them all. Whatever differs from pass to pass, such as a counter or a
running sum, has no value in that pass. So an analysis that can still be followed is the same in each pass, but for its
random values: each pass is a draw.
"""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.expressions.syntax import Apply
from rlx_mc.netlist.scripts.blocks import LOOPS, Statement
from rlx_mc.netlist.scripts.commands import KINDS, RESETS, Commands
from rlx_mc.netlist.scripts.counters import COMPARISONS, VARYING, Counters, Trend, varying_name
from rlx_mc.netlist.scripts.state import State
from rlx_mc.netlist.scripts.syntax import parse
from rlx_mc.netlist.scripts.values import NO_VALUE, ScriptValue, combined

MAX_COMMANDS = 20_000  # with each loop's body counted as often as it is followed
_CONDITIONAL = "is conditional"
_JUMPS = ("break", "continue", "goto")


class ControlFlow:
    """An abstract interpreter of a script's branches and loops."""

    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self._names = commands.names
        self._followed = 0
        self._may_leave = False  # the loop that is being followed, before its count is up
        self._counters: Counters | None = None  # of that loop

    def follow(self, statements: Sequence[Statement]) -> None:
        for statement in statements:
            command = statement.command
            self._followed += 1
            if self._followed > MAX_COMMANDS:
                raise command.error(f"the script has more than the limit of {MAX_COMMANDS:,} commands; simplify it")
            if command.keyword == "if":
                self._branch(statement)
            elif command.keyword in LOOPS:
                self._loop(statement)
            elif command.keyword in _JUMPS:
                self._jump(command)
            else:
                self._commands.follow(command)

    def _jump(self, command: Card) -> None:
        """Follows a jump. A `break` that depends on the pass only ends the loop; any other may skip commands."""
        state = self._names.state
        self._may_leave |= command.keyword != "continue"
        if command.keyword != "break" or not state.doubt:
            state.doubt = f"follows the {command.keyword} at line {command.place.line}"

    def _condition(self, command: Card) -> ScriptValue:
        return self._commands.formulas(command).of(self._commands.expanded(command))

    def _branch(self, statement: Statement) -> None:
        condition = self._condition(statement.command)
        truth = self._names.constant(condition)
        if truth is None and (trend := self._trend(statement.command)):
            truth = trend.after_first()  # scripts often keep their first pass for the nominal circuit
        if truth is not None:
            self.follow(statement.body if truth else statement.otherwise)
            return
        before = self._names.state
        ends = []
        for body in statement.body, statement.otherwise:
            self._names.state = before.copy()
            self._names.state.doubt = before.doubt or _CONDITIONAL
            self.follow(body)
            ends.append(self._names.state)
        after = self._names.state = ends[0].joined(ends[1], partial(self._chosen, statement.command, condition))
        after.solves += ends[1].solves[len(before.solves) :]
        after.doubt = next((end.doubt for end in ends if end.doubt != _CONDITIONAL), before.doubt)

    def _chosen(self, command: Card, condition: ScriptValue, key: Hashable, *values: ScriptValue | None) -> ScriptValue:
        """The value of a vector that both branches set, as a choice between the two."""
        there = [value._replace(fault="") if value.fault == _CONDITIONAL else value for value in values if value]
        is_plain = (
            not any(value.is_complex or value.element or NO_VALUE in value.text for value in [condition, *there])
            and not condition.axis
        )
        if len(there) == 2 and is_plain and type(key) is tuple:
            return self._commands.formulas(command).apply("?", condition, *there)
        return combined(NO_VALUE, [*there, condition])._replace(fault=_CONDITIONAL)

    def _varying(self, key: Hashable, *values: ScriptValue | None) -> ScriptValue:
        runs = frozenset(run for value in values if value for run in value.runs)
        return ScriptValue(varying_name(self._names, key), runs=runs, fault="changes from pass to pass")

    def _loop(self, loop: Statement) -> None:
        command = loop.command
        entry = self._names.state
        is_tested_first = command.keyword in ("repeat", "while") and command.rest
        if is_tested_first and self._names.constant(self._condition(command)) == 0:
            return
        outer = self._may_leave, self._counters
        self._counters = None
        start, end = self._any_pass(loop, entry)
        self._counters = Counters(self._names, entry, end)
        if "if" in loop.keywords():  # again, now that it is known which way its counters go
            start, end = self._any_pass(loop, entry)
        count = self._count(command, entry, start, end)
        self._may_leave, self._counters = outer
        self._names.state = end
        # Only the very first pass, in which the counter was still known, made vectors like out0.
        end.vectors = {
            key: value
            for key, value in end.vectors.items()
            if key in entry.vectors or not VARYING.fullmatch(value.text)
        }
        end.doubt = end.doubt if "goto" in end.doubt else entry.doubt
        is_redrawn = bool(set(RESETS).intersection(loop.keywords()))
        for k, solve in enumerate(end.solves[len(entry.solves) :], len(entry.solves)):
            times = count * solve.times if count and solve.times else None
            end.solves[k] = solve._replace(times=times, is_redrawn=solve.is_redrawn or is_redrawn)

    def _any_pass(self, loop: Statement, entry: State) -> tuple[State, State]:
        """What is known at the start and at the end of a pass, whichever it is."""
        start = entry.copy()
        if loop.command.keyword == "foreach":
            start.variables.pop("".join(loop.command.words[1:2]), None)
        if {"run", *KINDS}.intersection(loop.keywords()):
            for table in start.vectors, start.changes, start.parameters:
                _hold_draws(table)
        while True:
            self._names.state = start.copy()
            self._may_leave = False
            self.follow(loop.body)
            joined = start.joined(self._names.state, self._varying)
            if joined.facts() == start.facts():
                return start, self._names.state
            start = joined

    def _count(self, command: Card, entry: State, start: State, end: State) -> int | None:
        """The draws that a loop makes, if a number or a counter decides them."""
        if command.keyword == "foreach":
            return 1
        if self._may_leave:
            return None
        self._names.state = {"repeat": entry, "while": start, "dowhile": end}[command.keyword]
        if command.keyword == "repeat":
            times = self._names.constant(self._condition(command))
            return int(times) if times and times > 0 and times % 1 == 0 else None
        trend = self._trend(command)
        first_false = trend.first_false() if trend else None
        return None if first_false is None else first_false + (command.keyword == "dowhile")

    def _trend(self, command: Card) -> Trend | None:
        """How the command's condition goes from pass to pass, if it compares a counter."""
        if not self._counters or self._condition(command).is_missed:
            return None
        tree = parse(self._commands.expanded(command))
        if not isinstance(tree, Apply) or tree.function not in COMPARISONS:
            return None
        difference = self._commands.formulas(command).of(Apply("-", tree.arguments))
        return self._counters.trend(tree.function, difference.text)


def _hold_draws(table: dict[Any, ScriptValue]) -> None:
    """Marks the random values that were drawn before a loop: they are the same in all passes, unlike a draw's."""
    for key, value in table.items():
        if value.is_random and not value.element:
            table[key] = value._replace(fault="is drawn once before the loop, for all its passes")
