"""The metal back end: a program is lowered to double-float, and MLX compiles and launches it on an Apple GPU.

Its arrays are NumPy's doubles, converted at each launch: the GPU has none, and MLX kernels write only new arrays.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc.backends.base import Backend, DeviceArray
from rlx_mc.backends.double_float import DoubleFloatBackend, DoubleFloatKernel
from rlx_mc.backends.metal import metal_source
from rlx_mc.backends.metal.metal_lu import MetalLuKernel, refined
from rlx_mc.errors import InputError
from rlx_mc.jit.ir import TILE, Program

_GROUP = 2 * TILE  # threads


class MetalKernel(DoubleFloatKernel):
    """A kernel that MLX launches."""

    def __init__(self, program: Program, mx: Any) -> None:
        super().__init__(program, fma=True)
        self._mx = mx
        self._source = (source := metal_source.source(self.lowered))
        self._function = mx.fast.metal_kernel("draws", source.inputs, source.outputs, source.body, header=source.header)

    def launch(self, count: int, inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
        mx = self._mx
        rows = [*[memory.size for memory in self._source.written], max(self.lowered.scratch, 1)]
        outputs: list[NDArray[Any]] = self._function(
            inputs=[mx.array(array if array.size else np.zeros(1, array.dtype)) for array in inputs],
            output_shapes=[(count, size, TILE) for size in rows],
            output_dtypes=[mx.float32] * len(rows),
            grid=(count * TILE, 1, 1),
            threadgroup=(_GROUP, 1, 1),
        )
        return outputs


class Metal(DoubleFloatBackend):
    """The back end for Apple GPUs, through MLX."""

    name = "metal"

    def __init__(self, mx: Any) -> None:
        self._mx = mx
        self._lu_kernels: dict[tuple[int, int, bool], MetalLuKernel] = {}
        super().__init__()

    def describe(self) -> str:
        return f"{self._mx.device_info(self._mx.gpu)['device_name']}, double-float, MLX {self._mx.__version__}"

    def kernel(self, program: Program) -> DoubleFloatKernel:
        return MetalKernel(program, self._mx)

    def solve(self, matrices: NDArray[Any], rhs: NDArray[Any]) -> NDArray[Any]:
        """Solves with iterative refinement. The CPU takes what is too ill-conditioned for single precision."""

        def rough(*system: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(self.solve_checked(*map(self._mx.array, system))[0])

        solutions, is_accurate = refined(matrices, rhs, rough)
        solutions[~is_accurate] = self.host.solve(matrices[~is_accurate], rhs[~is_accurate])
        return solutions

    def solve_checked(self, matrices: DeviceArray, rhs: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        """Solves MLX arrays in single precision, and says which systems it solved. `rhs` is [B,n,k] or [B,n]."""
        mx = self._mx
        if matrices.dtype not in (mx.float32, mx.complex64):
            raise TypeError(f"Metal solves in float32 or complex64, not in {matrices.dtype}")
        if not rhs.size:
            return mx.zeros(rhs.shape, matrices.dtype), mx.ones(rhs.shape[:1], mx.bool_)
        key = rhs.shape[1], rhs.shape[2] if rhs.ndim == 3 else 1, matrices.dtype == mx.complex64
        if key not in self._lu_kernels:
            self._lu_kernels[key] = MetalLuKernel(mx, *key)
        return self._lu_kernels[key](matrices, rhs.astype(matrices.dtype))


def create() -> Backend:
    need = "the metal back end needs Apple silicon, macOS 14 or later, and MLX, which is installed with rlxmc there"
    try:
        import mlx.core as mx
    except ImportError:
        raise InputError(need) from None
    if not mx.metal.is_available():
        raise InputError(need)
    return Metal(mx)
