"""Runs a shader on an Apple GPU, through PyObjC."""

import struct
import tempfile
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc.backends.dxil.converter import Location, convert
from rlx_mc.backends.dxil.shader import Shader
from rlx_mc.errors import InputError

_BIND_POINT = 2  # kIRArgumentBufferBindPoint
_ENTRY = struct.Struct("<3Q")  # IRDescriptorTableEntry: the address, a texture's id, and the length in the low half


def argument_buffer(locations: Sequence[Location], buffers: Mapping[int, tuple[int, int]]) -> bytes:
    """The top-level argument buffer. `buffers` has the GPU address and the length in bytes for each slot."""
    table = bytearray(max((location.offset + location.size for location in locations), default=0))
    for kind, space, slot, offset, size in locations:
        if kind not in ("SRV", "UAV") or space or size != _ENTRY.size:
            raise InputError(f"cannot bind slot {slot} of space {space}: {kind}, in {size} bytes, is no plain buffer")
        address, length = buffers[slot]
        if length >= 2**32:
            raise InputError(f"buffer {slot} has {length:,} bytes; a shader addresses less than 4 GiB")
        _ENTRY.pack_into(table, offset, address, 0, length)
    return bytes(table)


class Gpu:
    """The Metal device and its command queue."""

    def __init__(self) -> None:
        need = "the dxil back end needs a Mac with Apple silicon and PyObjC; install rlxmc with its [dxil] extra"
        try:
            self.metal, self.foundation, self.objc = map(import_module, ("Metal", "Foundation", "objc"))
        except ImportError:
            raise InputError(need) from None
        self.device = self.metal.MTLCreateSystemDefaultDevice()
        if self.device is None or not self.device.supportsFamily_(self.metal.MTLGPUFamilyMetal3):
            raise InputError(need)
        self.queue = self.device.newCommandQueue()

    def buffer(self, data: bytes) -> Any:
        data = data or bytes(4)  # Metal has no empty buffers
        made = self.device.newBufferWithBytes_length_options_(data, len(data), self.metal.MTLResourceStorageModeShared)
        return _required(made, f"it has no room for {len(data):,} bytes")


class Pipeline:
    """A shader that is ready to run on the GPU."""

    def __init__(self, shader: Shader, gpu: Gpu | None = None) -> None:
        self._gpu = gpu = gpu or Gpu()
        converted = convert(shader.container)
        self._group = shader.group
        self._locations = converted.locations
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kernel.metallib")
            path.write_bytes(converted.metallib)
            url = gpu.foundation.NSURL.fileURLWithPath_(str(path))
            library = _required(*gpu.device.newLibraryWithURL_error_(url, None))
            function = _required(library.newFunctionWithName_(converted.entry), f"it finds no {converted.entry}")
            self._state = _required(*gpu.device.newComputePipelineStateWithFunction_error_(function, None))

    def __call__(self, groups: tuple[int, int, int], *arrays: NDArray[Any]) -> None:
        """Runs so many groups of threads on an array for each buffer argument, and updates those that are stored to."""
        gpu = self._gpu
        metal = self._gpu.metal
        if len(arrays) < (needed := max((location.slot + 1 for location in self._locations), default=0)):
            raise TypeError(f"the kernel uses {needed} buffers, not {len(arrays)}")
        with gpu.objc.autorelease_pool():
            buffers = {location.slot: gpu.buffer(arrays[location.slot].tobytes()) for location in self._locations}
            table = argument_buffer(self._locations, {k: (x.gpuAddress(), x.length()) for k, x in buffers.items()})
            written = [location.slot for location in self._locations if location.kind == "UAV"]
            commands = gpu.queue.commandBuffer()
            encoder = commands.computeCommandEncoder()
            encoder.setComputePipelineState_(self._state)
            encoder.setBuffer_offset_atIndex_(gpu.buffer(table), 0, _BIND_POINT)
            for slot, buffer in buffers.items():  # Metal cannot see what is reached through an address
                usage = metal.MTLResourceUsageRead | metal.MTLResourceUsageWrite * (slot in written)
                encoder.useResource_usage_(buffer, usage)
            sizes = metal.MTLSizeMake(*groups), metal.MTLSizeMake(*self._group)
            encoder.dispatchThreadgroups_threadsPerThreadgroup_(*sizes)
            encoder.endEncoding()
            commands.commit()
            commands.waitUntilCompleted()
            if commands.error() is not None:
                raise _failure(commands.error())
            for slot in written:
                array = arrays[slot]
                memory = buffers[slot].contents().as_buffer(buffers[slot].length())
                array[...] = np.frombuffer(memory, array.dtype, array.size).reshape(array.shape)


def _failure(reason: object) -> InputError:
    return InputError(f"Metal cannot run the kernel: {reason}")


def _required(made: Any, reason: object) -> Any:
    if made is None:
        raise _failure(reason)
    return made
