"""Arithmetic on *columns*: numbers that are known while tracing, but differ between the rows of a loop.

It is done at once, for all rows, so a kernel loads the final values of a part's set-up and computes none of it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[Any]


def _pow2(k: Numbers) -> Numbers:
    powers = np.ldexp(1.0, np.clip(np.nan_to_num(k), -1100, 1100).astype(int))
    return np.where(k > -1023, powers, np.where(np.isnan(k), np.nan, 0.0))


# The operations of `ir.PURE` on reals and booleans.
_MEANINGS: dict[str, Callable[..., Numbers]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "div": np.divide,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "round": np.rint,
    "pow2": _pow2,
    "exponent": lambda x: np.frexp(x)[1] - 1.0,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "not": np.logical_not,
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.logical_xor,
    "select": np.where,
}


def folded(op: str, operands: list[Any]) -> Numbers | None:
    """The result of `op` in each row; None if it is not folded."""
    if op not in _MEANINGS or any(type(x) is int for x in operands):
        return None
    with np.errstate(all="ignore"):
        return _MEANINGS[op](*operands)
