"""Fuses products into the sums that read them.

Each compiler would choose other products to fuse, and so round differently. With the choice made here and kept from
them, every back end with doubles gives the same bits.
"""

from collections import Counter
from typing import Any

from rlx_mc.jit.ir import BLOCKS, Block, Instruction, Type, walk


def contract(body: Block) -> None:
    """Fuses each product that has one use into its sum, in place. With more uses it would be computed twice."""
    every = list(walk(body))
    uses = Counter([x for instruction in every for x in instruction.operands])
    for block in [body, *[instruction.body for instruction in every if instruction.op in BLOCKS]]:
        kept: dict[Instruction, None] = {}
        for instruction in block.body:
            if instruction.op in ("add", "sub") and instruction.type is Type.REAL:
                for side in 1, 0:
                    x = instruction.operands[side]
                    if x in kept and x.op == "mul" and uses[x] == 1 and x.varying == instruction.varying:
                        _fuse(instruction, side, kept)
                        break
            kept[instruction] = None
        block.body = list(kept)


def _fuse(total: Instruction, side: int, before: dict[Instruction, None]) -> None:
    def negated(x: Any) -> Any:
        if not isinstance(x, Instruction):
            return -x
        before[opposite := Instruction("neg", Type.REAL, (x,), total.block)] = None
        return opposite

    product = total.operands[side]
    addend = total.operands[1 - side]
    del before[product]
    a, b = product.operands
    if total.op == "sub":
        b, addend = (negated(b), addend) if side else (b, negated(addend))
    total.op = "fma"
    total.operands = (a, b, addend)
