"""The tools of the DXIL route as fixtures. Off a Mac, Apple's converter and PyObjC's Metal have stand-ins."""

import os
import shutil
import struct
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from dxil_executor import Executable
from folders import ROOT

from rlx_mc.backends.dxil import converter, dispatch, dxcompiler, shader
from rlx_mc.errors import InputError

IS_MAC = sys.platform == "darwin"
MATMUL = Path(__file__).with_name("dxil_matmul.mlir")

PACKAGED = ROOT / "build" / "dxil-tools" / "libdxcompiler.so"
_READ = 1
_WRITE = 2
_UAV = 4


def _skip_unless(*checks):
    try:
        for check in checks:
            check()
    except InputError as error:
        pytest.skip(f"{error}; on Debian, run .ci/install-dxil-tools")


@pytest.fixture
def mlir():
    _skip_unless(shader.require_mlir)


@pytest.fixture
def tools(mlir, monkeypatch):
    if PACKAGED.exists() and dxcompiler.VARIABLE not in os.environ:
        monkeypatch.setenv(dxcompiler.VARIABLE, str(PACKAGED))
    _skip_unless(dxcompiler.DxCompiler)


@pytest.fixture
def gpu(tools, monkeypatch, tmp_path_factory):
    if IS_MAC:
        return _skip_unless(dispatch.Gpu, converter.library)
    if not shutil.which("gcc"):
        pytest.skip("the stand-in for Apple's converter needs gcc")
    library = tmp_path_factory.getbasetemp() / "libmetalirconverter.so"
    if not library.exists():
        subprocess.run(["gcc", "-shared", "-fPIC", MATMUL.with_name("dxil_converter.c"), "-o", library], check=True)
    monkeypatch.setenv(converter.VARIABLE, str(library))
    for name, module in _PYOBJC.items():
        monkeypatch.setitem(sys.modules, name, module)
    return None


class _Buffer:
    def __init__(self, data):
        self.bytes = np.frombuffer(data, np.uint8).copy()

    def gpuAddress(self):
        return self.bytes.ctypes.data

    def length(self):
        return len(self.bytes)

    def contents(self):
        return SimpleNamespace(as_buffer=lambda length: self.bytes.data[:length])


class _Function:
    """What dxil_converter.c wrote."""

    def __init__(self, metallib):
        start = len(metallib) - 1 - 32 * metallib[-1]
        self.locations = list(struct.iter_unpack("<4I16x", metallib[start:-1]))
        self.executable = Executable(metallib[:start], {slot: offset for _, _, slot, offset in self.locations})


class _Commands:
    """A command buffer, and its encoder."""

    def __init__(self):
        self._bound = {}
        self._resident = {}
        self._is_encoding = False
        self._error = "it has not completed"

    def computeCommandEncoder(self):
        self._is_encoding = True
        return self

    def setComputePipelineState_(self, function):
        self._function = function

    def setBuffer_offset_atIndex_(self, buffer, offset, index):
        self._bound[index] = buffer.bytes[offset:]

    def useResource_usage_(self, buffer, usage):
        self._resident[buffer.gpuAddress()] = usage

    def dispatchThreadgroups_threadsPerThreadgroup_(self, groups, group):
        assert group == self._function.executable.group
        self._groups = groups

    def endEncoding(self):
        self._is_encoding = False

    def commit(self):
        assert not self._is_encoding
        for type, _, _, offset in self._function.locations:
            (address,) = struct.unpack_from("<Q", self._bound[2], offset)
            assert self._resident[address] == (_READ | _WRITE if type == _UAV else _READ)

    def waitUntilCompleted(self):
        self._error = None if self._function.executable(self._groups, self._bound[2].ctypes.data) else "page fault"

    def error(self):
        return self._error


def _library(url, _):
    return SimpleNamespace(newFunctionWithName_={"converted": _Function(url.read_bytes())}.get), None


_DEVICE = SimpleNamespace(
    name=lambda: "stand-in",
    supportsFamily_=lambda family: True,
    newCommandQueue=lambda: SimpleNamespace(commandBuffer=_Commands),
    newBufferWithBytes_length_options_=lambda data, length, options: _Buffer(data[:length]) if length else None,
    newLibraryWithURL_error_=_library,
    newComputePipelineStateWithFunction_error_=lambda function, _: (function, None),
)
_PYOBJC = {
    "Metal": SimpleNamespace(
        MTLCreateSystemDefaultDevice=lambda: _DEVICE,
        MTLSizeMake=lambda *sizes: sizes,
        MTLGPUFamilyMetal3=5001,
        MTLResourceStorageModeShared=0,
        MTLResourceUsageRead=_READ,
        MTLResourceUsageWrite=_WRITE,
    ),
    "Foundation": SimpleNamespace(NSURL=SimpleNamespace(fileURLWithPath_=Path)),
    "objc": SimpleNamespace(autorelease_pool=nullcontext),
}
