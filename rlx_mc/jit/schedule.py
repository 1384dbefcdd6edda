"""Orders arithmetic so that few values are alive at a time.

Traced order computes a whole matrix and then eliminates it. Compilers reorder only locally, and would spill all
that. Computing each value when it is first needed builds the matrix as the elimination comes to it.
"""

from collections import Counter
from collections.abc import Sequence

from rlx_mc.jit.ir import BLOCKS, PURE, Block, Instruction, Program

_ARITHMETIC = {*PURE, "fma"}

# Instructions. A shorter program or block gains more from overlapping its work than it loses to spills.
_LONG = 900
_LONG_BLOCK = 200

Orders = dict[Block, list[Instruction]]


def schedule(program: Program) -> Orders:
    """A new order for each block that gains from one. The program stays as it is, since other back ends share it."""
    orders: Orders = {}
    if program.size > _LONG:
        _reorder(program.body, orders)
    for function in program.functions:
        _reorder(function.body, orders, function.results)
    return orders


def _reorder(block: Block, orders: Orders, results: Sequence[Instruction] = ()) -> list[Instruction]:
    """Adds the new orders of `block` and of those within it. Returns what it reads from the blocks around it."""
    needs: dict[Instruction, list[Instruction]] = {}
    outer: dict[Instruction, None] = {}
    for instruction in block.body:
        read = [x for x in instruction.operands if isinstance(x, Instruction)]
        if instruction.op in BLOCKS:
            read += _reorder(instruction.body, orders)
        needs[instruction] = [x for x in dict.fromkeys(read) if x in needs]
        outer.update({x: None for x in read if x not in needs})
    if len(needs) >= _LONG_BLOCK:
        orders[block] = _frugal_order(needs, set(results))
    return list(outer)


def _frugal_order(needs: dict[Instruction, list[Instruction]], results: set[Instruction]) -> list[Instruction]:
    users: dict[Instruction, list[Instruction]] = {instruction: [] for instruction in needs}
    for instruction, operands in needs.items():
        for operand in operands:
            users[operand].append(instruction)
    uses_left = Counter({instruction: len(found) for instruction, found in users.items()})
    done: dict[Instruction, None] = {}

    def emit(first: Instruction) -> None:
        """Emits `first`, and whatever has become ready and ends an operand's life, which costs no register."""
        pending = [first]
        while pending:
            instruction = pending.pop()
            if instruction in done:
                continue
            done[instruction] = None
            uses_left.subtract(needs[instruction])
            for value in (*[x for x in needs[instruction] if uses_left[x] == 1], instruction):
                for user in users[value]:
                    operands = needs[user]
                    is_ready = user.op in _ARITHMETIC and user not in done and all(x in done for x in operands)
                    if is_ready and any(uses_left[x] == 1 for x in operands):
                        pending.append(user)

    # Anything but arithmetic keeps its order, and so do a function's results.
    for root in (x for x in needs if x.op not in _ARITHMETIC or x in results):
        stack = [root]
        while stack:
            if missing := [x for x in needs[stack[-1]] if x not in done]:
                stack.append(missing[0])
            else:
                emit(stack.pop())
    return list(done)
