"""Cuts each subroutine down to the results that a program uses. An operating point then computes no charges."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rlx_mc.jit.contraction import contract
from rlx_mc.jit.ir import BLOCKS, Block, Function, Instruction, Memory, Space, Type, assemble, walk


def specialise_calls(body: Block) -> None:
    """Points each call in `body` at a version of its subroutine, and drops the arguments which that does not read.

    A call in an iteration gets just its own results. The others share versions, which saves compiling.
    """
    readers: dict[Instruction, list[Instruction]] = {}
    for instruction in walk(body):
        if instruction.op == "result":
            readers.setdefault(instruction.operands[0], []).append(instruction)
    used = {call: frozenset(result.operands[1] for result in results) for call, results in readers.items()}
    loops = {instruction.body for instruction in walk(body) if instruction.op == "while"}
    iterated = {call for call in used if not loops.isdisjoint(_outward(call.block))}
    used |= {call: _shared_results(call, used, iterated) for call in used if call not in iterated}
    versions = {call: _version(call.callee, used[call]) for call in used}
    for call, (function, kept_arguments) in versions.items():
        call.callee = function
        call.operands = tuple(call.operands[k] for k in kept_arguments)
        places = {k: place for place, k in enumerate(sorted(used[call]))}
        for result in readers[call]:
            result.operands = call, places[result.operands[1]]


def _outward(block: Block | None) -> Iterator[Block]:
    while block:
        yield block
        block = block.parent


def _shared_results(
    call: Instruction, used: dict[Instruction, frozenset[int]], iterated: set[Instruction]
) -> frozenset[int]:
    """The results of an iterated call that has all of this one's, or else those of all calls that are not iterated."""
    alike = [other for other in used if other.callee is call.callee]
    covering = [used[other] for other in alike if other in iterated and used[call] <= used[other]]
    return min(covering, key=len) if covering else frozenset().union(*[used[x] for x in alike if x not in iterated])


@lru_cache(128)
def _version(function: Function, wanted: frozenset[int]) -> tuple[Function, list[int]]:
    """A copy of `function` with only the `wanted` results, and the numbers of the parameters that it keeps."""
    body = Block()
    copies: dict[Any, Any] = {None: None}
    for parameter in function.parameters:
        copies[parameter] = Instruction("parameter", parameter.type, (), body)
        copies[parameter].varying = True
    _copy(function.body, body, copies)
    sink = Memory(Space.BUFFER, Type.REAL)
    for k in sorted(wanted):
        body.body.append(store := Instruction("store", Type.REAL, (0, copies[function.results[k]]), body))
        store.memory = sink
    program = assemble(body, [sink], {}, persistent=False)
    assert not program.scratch, "a subroutine can have no arrays"
    contract(body)
    read = {x for instruction in walk(body) for x in instruction.operands if isinstance(x, Instruction)}
    results = tuple(store.operands[1] for store in body.body[-len(wanted) :])
    del body.body[-len(wanted) :]
    kept = [k for k, parameter in enumerate(function.parameters) if copies[parameter] in read]
    parameters = tuple(copies[function.parameters[k]] for k in kept)
    return Function(function.name, parameters, body, results, program.cells, program.size), kept


def _copy(source: Block, target: Block, copies: dict[Any, Any]) -> None:
    copies[source] = target
    for old in source.body:
        operands = tuple([copies[x] if isinstance(x, Instruction) else x for x in old.operands])
        new = copies[old] = Instruction(old.op, old.type, operands, target)
        new.varying = old.varying
        assert old.op != "call", "a subroutine can call no other"
        if old.op in ("load", "store", "while"):
            if old.memory not in copies:
                memory = old.memory
                copies[memory] = Memory(memory.space, memory.type, memory.size, owner=copies[memory.owner])
            new.memory = copies[old.memory]
        if old.op in BLOCKS:
            new.body = Block(target, old.body.repeats)
            _copy(old.body, new.body, copies)
        target.body.append(new)
