"""Checks a double-float back end's numbers against the CPU's, before they are used."""

import math

import numpy as np
from numpy.typing import NDArray

from rlx_mc.backends.base import Backend, Kernel
from rlx_mc.errors import InputError
from rlx_mc.jit import TILE, Buffer, Program, Tracer
from rlx_mc.jit import functions as f

_ARITHMETIC = 1e-12
# Relative and absolute. A result that is truly zero is rounding noise, and time steps alone can move one by millivolts.
_CLOSE = (1e-4, 1e-12)
_FAR = (0.1, 1e-2)

ResultRows = NDArray[np.float64]  # [rows, draws]


def distrust(reason: str) -> InputError:
    return InputError(f"the GPU cannot be trusted here: {reason}; use --backend cpu")


def arithmetic_program() -> Program:
    """A program that goes wrong if the compiler fuses or reorders operations, or assumes that numbers are finite."""
    with Tracer() as tracer:
        data = Buffer("data", 1)
        x = data[0]
        values = [x * x + 0.1, 1 / x, f.sqrt(x), f.floor(x), f.exp(x), f.log(x)]
        results = Buffer("results", len(values))
        for row, value in enumerate(values):
            results[row] = value
    return tracer.program()


def check_arithmetic(kernel: Kernel, cpu: Backend) -> None:
    """Raises unless `kernel`, which is that of `arithmetic_program`, agrees with the CPU."""
    program = arithmetic_program()
    edges = [0.0, -1.0, 1e-100, 1e100, math.inf, math.nan]
    data = np.concatenate([edges, np.geomspace(1.1e-3, 3.3, TILE - len(edges))])[None, None]
    got, wanted = np.zeros((2, 1, program.parameters[1].size, TILE))
    for each, results in (kernel, got), (cpu.compile(program), wanted):
        each(TILE, each.scratch(TILE), data=data, results=results)
    if not np.allclose(got, wanted, rtol=_ARITHMETIC, atol=0, equal_nan=True):
        raise distrust("this Mac's GPU compiler does not keep double-float arithmetic exact")


def check_draws(got: ResultRows, wanted: ResultRows, can_fail: bool) -> bool:
    """Whether the draws are as good as the CPU's. If they are far from it, or cannot fail, a difference is an error.

    Draws that can fail do so with NaN in all rows but the last, which is 1.
    """
    if can_fail:
        is_solved = (got[-1] != 1) & (wanted[-1] != 1)
        got = got[:, is_solved]
        wanted = wanted[:, is_solved]
    differs = _differences(got, wanted, *_CLOSE)
    far = _differences(got, wanted, *_FAR)
    is_broken = 2 * far.any(axis=1).sum() >= len(got)  # one result may well be far off: a sample beside a jump
    if differs.any() and (is_broken or not can_fail):
        raise distrust(f"it gives {got[differs][0]:.7g} where the CPU gives {wanted[differs][0]:.7g}")
    return not differs.any()


def fail(buffer: NDArray[np.float64]) -> None:
    """Marks all draws of [tiles, rows, TILE] as failed."""
    buffer[:, :-1] = math.nan
    buffer[:, -1] = 1.0


def _differences(got: ResultRows, wanted: ResultRows, relative: float, absolute: float) -> NDArray[np.bool_]:
    """The values that differ, in the rows where most do. Rounding can send a few draws along other time steps."""
    differs = ~np.isclose(got, wanted, relative, absolute, equal_nan=True)
    in_bad_rows: NDArray[np.bool_] = differs & (2 * differs.sum(axis=1, keepdims=True) > differs.shape[1])
    return in_bad_rows
