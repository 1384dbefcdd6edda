"""The dxil back end: a program in double-float goes through MLIR and DXIL to an Apple GPU."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc.backends.base import Backend, DeviceArray
from rlx_mc.backends.double_float import DoubleFloatBackend, DoubleFloatKernel
from rlx_mc.backends.dxil import converter, mlir_source
from rlx_mc.backends.dxil.dispatch import Gpu, Pipeline
from rlx_mc.backends.dxil.dxcompiler import DxCompiler
from rlx_mc.backends.dxil.shader import compile_mlir
from rlx_mc.jit.ir import TILE, Program


class DxilKernel(DoubleFloatKernel):
    """A kernel that runs as a converted DXIL shader."""

    def __init__(self, program: Program, gpu: Gpu) -> None:
        super().__init__(program, fma=False)
        self._pipeline = Pipeline(compile_mlir(mlir_source.source(self.lowered)), gpu)

    def launch(self, count: int, inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
        *parameters, scratch, first_tile = inputs
        if not self.lowered.persistent:
            scratch = np.zeros((count, self.lowered.scratch, TILE), np.float32)
        self._pipeline((count, 1, 1), *parameters, scratch, first_tile)
        named = {memory.name: array for memory, array in zip(self.lowered.parameters, parameters, strict=True)}
        return [*[named[name] for name in self.written], scratch]


class Dxil(DoubleFloatBackend):
    """The back end for Apple GPUs, through DXIL."""

    name = "dxil"

    def __init__(self) -> None:
        self._gpu = Gpu()
        converter.library()
        super().__init__()

    def describe(self) -> str:
        return f"{self._gpu.device.name()}, double-float, libdxcompiler {'.'.join(map(str, DxCompiler().version))}"

    def kernel(self, program: Program) -> DoubleFloatKernel:
        return DxilKernel(program, self._gpu)

    def solve(self, matrices: DeviceArray, rhs: DeviceArray) -> DeviceArray:
        """Solves on the CPU, since the dense LU needs barriers and shared memory, which this route lacks."""
        return self.host.solve(matrices, rhs)


def create() -> Backend:
    return Dxil()
