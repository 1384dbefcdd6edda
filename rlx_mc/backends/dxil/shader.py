"""A compute kernel from MLIR to a validated container, and what that container says about itself."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from rlx_mc.backends.dxil import lowering, mlir_tools, reader
from rlx_mc.backends.dxil.dxcompiler import DxCompiler
from rlx_mc.errors import InputError, Place

_DEFAULT_GROUP = "64,1,1"
_MAX_THREADS = 1024  # of a group
_MAX_DEPTH = 64  # of a group
_KINDS = {4: "SRV", 7: "UAV"}  # the raw buffers among the resource types of the part PSV0
_GROUP_AT = 36  # bytes into that part's runtime information


class Resource(NamedTuple):
    """A buffer that a shader binds."""

    kind: str  # SRV if the kernel only reads it, and else UAV
    space: int
    slot: int  # its place among the kernel's buffer arguments


class Shader(NamedTuple):
    """A validated container, with its resources."""

    container: bytes
    group: tuple[int, int, int]  # threads
    resources: list[Resource]  # without the buffers that the kernel never touches


def compile_mlir(
    mlir: str, *, entry: str | None = None, group: Sequence[int] | None = None, origin: str = "the kernel"
) -> Shader:
    """Compiles a `func.func` whose arguments are memrefs of static size, and the thread id as `vector<3xi32>`.

    `entry` chooses among several kernels. `group` is the threads of a group; by default the function's attribute
    `passthrough = [["hlsl.numthreads", "8,8,1"]]`, or else 64,1,1. An `InputError` calls the text `origin`.
    """
    compiler = DxCompiler()
    require_mlir()
    try:
        kernel = reader.read(mlir_tools.to_llvm(mlir), entry)
        threads = _group(",".join(map(str, group)) if group else kernel.group or _DEFAULT_GROUP)
        return reflect(compiler.assemble(lowering.lower(kernel, threads)))
    except InputError as error:
        raise InputError(error.message, Place(origin)) from None


def require_mlir() -> None:
    for tool in "mlir-opt", "mlir-translate":
        mlir_tools.find(tool)


def _group(text: str) -> list[int]:
    sizes = [int(size) if size.strip().isdecimal() else 0 for size in text.split(",")]
    if len(sizes) != 3 or not 0 < math.prod(sizes) <= _MAX_THREADS or sizes[2] > _MAX_DEPTH:
        raise InputError(
            f"a group of {text} threads is invalid; give x,y,z: at most {_MAX_THREADS} in all, {_MAX_DEPTH} in z"
        )
    return sizes


def reflect(container: bytes) -> Shader:
    """Reads the part that Direct3D checks a pipeline against."""

    def words(at: int, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}I", container, at)

    (parts,) = words(28, 1)  # after the magic word, the hash, the version and the size
    (start,) = [at + 8 for at in words(32, parts) if container[at : at + 4] == b"PSV0"]
    (information_bytes,) = words(start, 1)
    x, y, z = words(start + 4 + _GROUP_AT, 3)
    table = start + 4 + information_bytes
    count, stride = words(table, 2)
    rows = [words(table + 8 + k * stride, 3) for k in range(count)]
    resources = [Resource(_KINDS[type], space, slot) for type, space, slot in rows]
    return Shader(container, (x, y, z), sorted(resources, key=lambda resource: resource.slot))
