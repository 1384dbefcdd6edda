"""Compute kernels from MLIR through LLVM IR to a DXIL container, and on to Metal.

shader = dxil.compile_mlir(text)
dxil.Pipeline(shader)((4, 4, 1), a, b, c)
"""

from rlx_mc.backends.dxil.converter import Converted, Location, convert
from rlx_mc.backends.dxil.dispatch import Pipeline, argument_buffer
from rlx_mc.backends.dxil.shader import Resource, Shader, compile_mlir

__all__ = [
    "Converted",
    "Location",
    "Pipeline",
    "Resource",
    "Shader",
    "argument_buffer",
    "compile_mlir",
    "convert",
]
