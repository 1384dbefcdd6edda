"""The dense LU on Metal, which is in single precision, and the refinement that brings it to a double's accuracy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc.backends import lu
from rlx_mc.backends.base import DeviceArray
from rlx_mc.backends.metal_checks import distrust

_ENTRY = """\
threadgroup LuPack shared[LU_SHARED_PACKS];
lu_solve(A, b, x, ok, work, count, threadgroup_position_in_grid.x, threadgroups_per_grid.x,
         thread_index_in_threadgroup, shared);"""
_MOST_REFINEMENTS = 8
_EPSILON = np.finfo(float).eps

Array = NDArray[Any]


class LuKernel:
    """The dense LU for one shape and type. It must solve a few known systems before it is given others."""

    def __init__(self, mx: Any, n: int, sides: int, is_complex: bool) -> None:
        self._mx = mx
        self._plan = plan = lu.plan(n, sides, np.dtype("c8" if is_complex else "f4"), lu.METAL_SHARED_BYTES)
        self._function = mx.fast.metal_kernel(
            "lu", ["A", "b", "count"], ["x", "ok", "work"], _ENTRY, header=plan.source("prelude_metal.h") + "\n"
        )
        self._try_out()

    def __call__(self, matrices: DeviceArray, rhs: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        mx, plan, count = self._mx, self._plan, len(rhs)
        reals = [mx.view(array, mx.float32) for array in (matrices, rhs)]
        solutions, ok, _ = self._function(
            inputs=[*reals, mx.array(count, mx.uint32)],
            output_shapes=[reals[1].shape, (count,), (max(plan.work(count), 1),)],
            output_dtypes=[mx.float32, mx.bool_, mx.float32],
            grid=(plan.groups(count) * plan.threads, 1, 1),  # MLX counts threads, not groups
            threadgroup=(plan.threads, 1, 1),
        )
        return mx.view(solutions, rhs.dtype), ok

    def _try_out(self) -> None:
        plan, random = self._plan, np.random.default_rng(0)
        real, imaginary = random.uniform(-1, 1, (2, plan.systems + 1, plan.n, plan.n + plan.sides))
        entries = real + 1j * imaginary if plan.dtype.kind == "c" else real
        # Well conditioned, and with every pivot off the diagonal.
        matrices, known = entries[..., : plan.n] + 2 * plan.n * np.eye(plan.n)[::-1], entries[..., plan.n :]
        solutions, _ = self(*[self._mx.array(array.astype(plan.dtype)) for array in (matrices, matrices @ known)])
        if not np.allclose(np.array(solutions), known, rtol=0, atol=1e-4):
            raise distrust(f"its LU kernel for {plan.n} unknowns gives wrong solutions")


def refined(matrices: Array, rhs: Array, rough: Callable[[Array, Array], Array]) -> tuple[Array, NDArray[np.bool_]]:
    """Iterative refinement of `rough`, a solver in singles. Returns the solutions, and which are as good as doubles."""
    single = np.complex64 if np.iscomplexobj(matrices) or np.iscomplexobj(rhs) else np.float32
    solutions, is_accurate = np.zeros(rhs.shape, np.result_type(matrices, rhs)), np.zeros(len(rhs), bool)
    with np.errstate(all="ignore"):
        rows = _scale(matrices, axis=2)
        columns = _scale(matrices * rows, axis=1)
        matrices, rhs = matrices * rows * columns, rhs * rows
        pending, residual = np.arange(len(rhs)), rhs
        for _ in range(_MOST_REFINEMENTS):
            if not len(pending):
                break
            a, b, scale = matrices[pending], rhs[pending], _scale(residual, axis=1)
            solutions[pending] += rough(a.astype(single), (residual * scale).astype(single)) / scale
            x = solutions[pending]
            residual = b - a @ x
            # Each row is held to its own terms, so a small unknown is as good as a large one.
            terms = abs(a) @ abs(x) + abs(b) + _EPSILON * abs(x).max(axis=1, keepdims=True)
            is_finite = np.isfinite(terms).all(axis=(1, 2))
            is_accurate[pending] = is_finite & (abs(residual) <= 4 * _EPSILON * terms).all(axis=(1, 2))
            goes_on = is_finite & ~is_accurate[pending]
            pending, residual = pending[goes_on], residual[goes_on]
        return solutions * columns.transpose(0, 2, 1), is_accurate


def _scale(array: Array, axis: int) -> Array:
    """The powers of two that bring the largest entries along `axis` near 1, and so within a single's range."""
    scale: Array = np.ldexp(1.0, -np.frexp(abs(array).max(axis, keepdims=True))[1])
    return scale
