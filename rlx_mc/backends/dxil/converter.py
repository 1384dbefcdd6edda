"""Apple's Metal shader converter, through its C interface (metal_irconverter.h): a container becomes a metallib."""

import ctypes
import os
from contextlib import ExitStack
from ctypes import byref, c_bool, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

from rlx_mc.backends.dxil import libraries
from rlx_mc.errors import InputError

VARIABLE = "RLXMC_METAL_CONVERTER"

_REMEDY = "install Apple's Metal shader converter, which developer.apple.com offers for macOS and Windows"
_COMPUTE_STAGE = 8
_COPY_BYTECODE = 1
_KINDS = {3: "SRV", 4: "UAV"}
# From version 4 on, the converter assumes that numbers are finite unless it is told otherwise.
_KEEP_NAN_AND_INFINITY = 1 << 9
_ERRORS = {7: "it has an instruction that Metal lacks", 14: "it is no DXIL container", 19: "Apple GPUs have no f64"}


class Location(NamedTuple):
    """A resource, and its bytes in the top-level argument buffer."""

    kind: str
    space: int
    slot: int
    offset: int
    size: int


class Converted(NamedTuple):
    """A metallib, and the locations of its resources."""

    metallib: bytes
    entry: str
    locations: list[Location]


class _ResourceLocation(ctypes.Structure):
    _fields_ = (
        *[(name, c_uint32) for name in ("type", "space", "slot", "offset")],
        ("size", c_uint64),
        ("name", c_char_p),
    )


def library() -> ctypes.CDLL:
    folders = [Path("/usr/local/lib")]
    if programs := os.environ.get("PROGRAMFILES"):
        folders.append(Path(programs, "Metal Shader Converter", "lib"))
    found = libraries.load("metalirconverter", VARIABLE, folders, _REMEDY)
    if not hasattr(found, "IRCompilerCreate"):
        raise InputError(f"{VARIABLE} names some other library than libmetalirconverter; {_REMEDY}")
    return found


def convert(container: bytes) -> Converted:
    """Converts a DXIL container. It has no root signature, so the converter lays the resources out by itself."""
    functions = library()
    objects = ExitStack()

    def call(name: str, *arguments: Any, result: Any = None) -> Any:
        function = functions[f"IR{name}"]
        function.restype = result
        return function(*arguments)

    def owned(kind: str, name: str, *arguments: Any) -> c_void_p:
        if made := c_void_p(call(name, *arguments, result=c_void_p)):
            objects.callback(call, f"{kind}Destroy", made)
        return made

    with objects:
        compiler = owned("Compiler", "CompilerCreate")
        error = c_void_p()
        call("CompilerSetCompatibilityFlags", compiler, _KEEP_NAN_AND_INFINITY)
        source = owned("Object", "ObjectCreateFromDXIL", container, c_size_t(len(container)), _COPY_BYTECODE)
        output = owned("Object", "CompilerAllocCompileAndLink", compiler, None, source, byref(error))
        if error:
            objects.callback(call, "ErrorDestroy", error)
        if not output:
            code = call("ErrorGetCode", error, result=c_uint32) if error else 0
            raise InputError(f"Apple's converter refuses the kernel: {_ERRORS.get(code, f'IRErrorCode {code}')}")
        binary, reflection = (owned(kind, f"{kind}Create") for kind in ("MetalLibBinary", "ShaderReflection"))
        for name, target in ("MetalLibBinary", binary), ("Reflection", reflection):
            if not call(f"ObjectGet{name}", output, _COMPUTE_STAGE, target, result=c_bool):
                raise InputError("Apple's converter finds no compute kernel in the container")
        metallib = ctypes.create_string_buffer(call("MetalLibGetBytecodeSize", binary, result=c_size_t))
        call("MetalLibGetBytecode", binary, metallib)
        rows = (_ResourceLocation * call("ShaderReflectionGetResourceCount", reflection, result=c_size_t))()
        call("ShaderReflectionGetResourceLocations", reflection, rows)
        entry = call("ShaderReflectionGetEntryPointFunctionName", reflection, result=c_char_p).decode()
    locations = [Location(_KINDS.get(x.type, f"type {x.type}"), x.space, x.slot, x.offset, x.size) for x in rows]
    return Converted(metallib.raw, entry, locations)
