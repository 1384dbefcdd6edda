"""Finds a group's structure by tracing its device once, so that no device has to declare it."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from rlx_mc.circuit.groups import Group, Inputs, refusing_zeros
from rlx_mc.devices.port import Conditions, NodePair, Port
from rlx_mc.jit import Num, Rows, Tracer, Type, Value, argument, is_zero
from rlx_mc.jit.dual import derivatives
from rlx_mc.jit.ir import Space
from rlx_mc.netlist.scope import located


class Survey(NamedTuple):
    """The structure of a group's device: its flows, whether it is linear, and its size."""

    port: Port
    is_linear: bool  # its derivatives do not depend on the iterate
    size: int  # instructions for one part
    call_size: int  # those in its subroutines


def pairs(x: Num) -> Iterator[NodePair]:
    """The voltages by which `x` has a derivative."""
    return (key for key, slope in derivatives(x).items() if isinstance(key, NodePair) and not is_zero(slope))


def survey(group: Group, variables: dict[str, int], in_time: bool) -> Survey:
    iterate: set[Value] = set()

    def symbol(_: object = None) -> Num:
        return argument("", Type.REAL)

    @cache
    def unknown(_: object) -> Num:
        iterate.add(value := symbol())
        return value

    with Tracer() as tracer, located(group.parts[0].place, group.parts[0].name):
        port = Port(unknown, unknown, Conditions(symbol(), 1.0, 1.0) if in_time else Conditions())
        for row in Rows(len(group.parts)):
            device = group.device(row, Inputs(variables, symbol, symbol))
            with refusing_zeros(group.parts[0]):
                device.load(port)
            traced = [instruction for block in tracer.stack for instruction in block.body]
    every = [slope for flow in port.flows for x in (flow.current, flow.charge) for slope in derivatives(x).values()]
    call_size = sum(instruction.callee.size for instruction in traced if instruction.op == "call")
    return Survey(port, not port.offsets and not _reaches(every, iterate), len(traced) + 6 * len(every), call_size)


def _reaches(values: Iterable[Num], targets: set[Value]) -> bool:
    pending = list(values)
    seen = set()
    while pending:
        value = pending.pop()
        if isinstance(value, Value) and value not in seen:
            seen.add(value)
            if value.op == "load" and value.memory.space is Space.CELL:  # the result of a branch, which may hide one
                return True
            pending += value.operands
    return not seen.isdisjoint(targets)
