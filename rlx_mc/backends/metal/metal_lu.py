"""The dense LU on Metal, which is in single precision, and the refinement that brings it to a double's accuracy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc.backends import lu
from rlx_mc.backends.base import DeviceArray
from rlx_mc.backends.cross_checks import distrust

_ENTRY = """\
threadgroup LuPack shared[LU_SHARED_PACKS];
lu_solve(A, b, x, ok, work, count, threadgroup_position_in_grid.x, threadgroups_per_grid.x,
         thread_index_in_threadgroup, shared);"""
_MAX_REFINEMENTS = 8
_EPSILON = np.finfo(float).eps

HostArray = NDArray[Any]


class MetalLuKernel:
    """The dense LU for one shape and type. It must solve a few known systems before it is given others."""

    def __init__(self, mx: Any, n: int, sides: int, is_complex: bool) -> None:
        self._mx = mx
        self._layout = layout = lu.layout(n, sides, np.dtype("c8" if is_complex else "f4"), lu.METAL_SHARED_BYTES)
        self._function = mx.fast.metal_kernel(
            "lu", ["A", "b", "count"], ["x", "ok", "work"], _ENTRY, header=layout.source("prelude_metal.h") + "\n"
        )
        self._try_out()

    def __call__(self, matrices: DeviceArray, rhs: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        mx = self._mx
        layout = self._layout
        count = len(rhs)
        reals = [mx.view(array, mx.float32) for array in (matrices, rhs)]
        solutions, ok, _ = self._function(
            inputs=[*reals, mx.array(count, mx.uint32)],
            output_shapes=[reals[1].shape, (count,), (max(layout.work(count), 1),)],
            output_dtypes=[mx.float32, mx.bool_, mx.float32],
            grid=(layout.groups(count) * layout.threads, 1, 1),  # MLX counts threads, not groups
            threadgroup=(layout.threads, 1, 1),
        )
        return mx.view(solutions, rhs.dtype), ok

    def _try_out(self) -> None:
        layout = self._layout
        random = np.random.default_rng(0)
        real, imaginary = random.uniform(-1, 1, (2, layout.systems + 1, layout.n, layout.n + layout.sides))
        entries = real + 1j * imaginary if layout.dtype.kind == "c" else real
        # Well conditioned, and with every pivot off the diagonal.
        matrices = entries[..., : layout.n] + 2 * layout.n * np.eye(layout.n)[::-1]
        known = entries[..., layout.n :]
        solutions, _ = self(*[self._mx.array(array.astype(layout.dtype)) for array in (matrices, matrices @ known)])
        if not np.allclose(np.array(solutions), known, rtol=0, atol=1e-4):
            raise distrust(f"its LU kernel for {layout.n} unknowns gives wrong solutions")


def refined(
    matrices: HostArray, rhs: HostArray, rough: Callable[[HostArray, HostArray], HostArray]
) -> tuple[HostArray, NDArray[np.bool_]]:
    """Iterative refinement of `rough`, a solver in singles. Returns the solutions, and which are as good as doubles."""
    single = np.complex64 if np.iscomplexobj(matrices) or np.iscomplexobj(rhs) else np.float32
    solutions = np.zeros(rhs.shape, np.result_type(matrices, rhs))
    is_accurate = np.zeros(len(rhs), bool)
    with np.errstate(all="ignore"):
        rows = _scale(matrices, axis=2)
        columns = _scale(matrices * rows, axis=1)
        matrices = matrices * rows * columns
        rhs = rhs * rows
        pending = np.arange(len(rhs))
        residual = rhs
        for _ in range(_MAX_REFINEMENTS):
            if not len(pending):
                break
            a = matrices[pending]
            b = rhs[pending]
            scale = _scale(residual, axis=1)
            solutions[pending] += rough(a.astype(single), (residual * scale).astype(single)) / scale
            x = solutions[pending]
            residual = b - a @ x
            # Each row is held to its own terms, so a small unknown is as good as a large one.
            terms = abs(a) @ abs(x) + abs(b) + _EPSILON * abs(x).max(axis=1, keepdims=True)
            is_finite = np.isfinite(terms).all(axis=(1, 2))
            is_accurate[pending] = is_finite & (abs(residual) <= 4 * _EPSILON * terms).all(axis=(1, 2))
            goes_on = is_finite & ~is_accurate[pending]
            pending = pending[goes_on]
            residual = residual[goes_on]
        return solutions * columns.transpose(0, 2, 1), is_accurate


def _scale(array: HostArray, axis: int) -> HostArray:
    """The powers of two that bring the largest entries along `axis` near 1, and so within a single's range."""
    scale: HostArray = np.ldexp(1.0, -np.frexp(abs(array).max(axis, keepdims=True))[1])
    return scale
