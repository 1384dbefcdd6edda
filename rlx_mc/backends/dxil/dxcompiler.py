"""Microsoft's libdxcompiler, through its COM interfaces: it assembles, validates and disassembles containers."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any
from uuid import UUID

from rlx_mc.backends.dxil import libraries
from rlx_mc.errors import InputError

VARIABLE = "RLXMC_DXCOMPILER"

_REMEDY = "install the Vulkan SDK, the Windows SDK or a release of Microsoft's DirectXShaderCompiler"
# A class and one of its interfaces, from dxcapi.h
_LIBRARY = "6245d6af-66e0-48fd-80b4-4d271796748c", "e5204dc7-d18c-4c3c-bdfb-851673980fe7"
_ASSEMBLER = "d728db68-f903-4f80-94cd-dccf76ec7151", "091f7a26-1c1f-4948-904b-e6e3a8a771d5"
_VALIDATOR = "8ca3e215-f728-4cf3-8cdd-88af917587a1", "a6e82bd2-1fd7-4826-9811-2857e797f49a"
_VERSION_INFO = _VALIDATOR[0], "b04f5b50-2059-4f12-a8ff-a1e0cde1cc7e"
_COMPILER = "73e22d93-e6ce-47f3-b5bf-f0664f39c1b0", "8c210bf3-011f-4422-8d70-6f9acb8db617"
# Where each method is in the table of its interface
_RELEASE = 2
_GET_VERSION = 3
_ASSEMBLE = 3
_VALIDATE = 3
_DISASSEMBLE = 5
_COPY_TO_BLOB = 7
_GET_STATUS = 3
_GET_RESULT = 4
_GET_ERRORS = 5
_GET_POINTER = 3
_GET_SIZE = 4
_IN_PLACE = 1  # lets a validator that can sign the container do so
_MAX_LINES = 6


def _folders() -> Iterator[Path]:
    if vulkan := os.environ.get("VULKAN_SDK"):
        yield from (Path(vulkan, "lib"), Path(vulkan, "Bin"))
    if programs := os.environ.get("PROGRAMFILES(X86)"):
        machine = "arm64" if platform.machine() == "ARM64" else "x64"
        yield from sorted(Path(programs, "Windows Kits", "10", "bin").glob(f"10.*/{machine}"), reverse=True)
    yield Path("/usr/local/lib")


def _call(this: c_void_p, method: int, *arguments: Any, result: Any = c_int32) -> Any:
    table = ctypes.cast(this, ctypes.POINTER(ctypes.POINTER(c_void_p)))[0]
    return ctypes.CFUNCTYPE(result)(table[method])(this, *arguments)


def _content(blob: c_void_p) -> bytes:
    return ctypes.string_at(_call(blob, _GET_POINTER, result=c_void_p), _call(blob, _GET_SIZE, result=c_size_t))


class DxCompiler:
    """The loaded library."""

    def __init__(self) -> None:
        self._library = libraries.load("dxcompiler", VARIABLE, _folders(), _REMEDY)
        if not hasattr(self._library, "DxcCreateInstance"):
            raise InputError(f"{VARIABLE} names some other library than libdxcompiler; {_REMEDY}")
        major = c_uint32()
        minor = c_uint32()
        # Old builds for Unix have a destructor in this place, which leaves 0.0. So the object is not released.
        _call(self._create(*_VERSION_INFO), _GET_VERSION, byref(major), byref(minor))
        self.version = major.value, minor.value
        if self.version < (1, 6):
            raise InputError(f"this libdxcompiler is too old; {_REMEDY}")

    def assemble(self, text: str) -> bytes:
        """Assembles `text` into a container, which the validator must accept."""
        with self._session(_ASSEMBLER, text.encode()) as (objects, assembler, source):
            outcome = _checked(objects, _made(objects, assembler, _ASSEMBLE, source), "assembler")
            return self.validate(_content(_made(objects, outcome, _GET_RESULT)))

    def validate(self, container: bytes) -> bytes:
        with self._session(_VALIDATOR, container) as (objects, validator, blob):
            _checked(objects, _made(objects, validator, _VALIDATE, blob, c_uint32(_IN_PLACE)), "validator")
            return _content(blob)

    def disassemble(self, container: bytes) -> str:
        with self._session(_COMPILER, container) as (objects, compiler, blob):
            return _content(_made(objects, compiler, _DISASSEMBLE, blob)).rstrip(b"\0").decode()

    def _create(self, *identifiers: str) -> c_void_p:
        made = c_void_p()
        if self._library.DxcCreateInstance(*[UUID(text).bytes_le for text in identifiers], byref(made)) < 0:
            raise InputError(f"this libdxcompiler lacks the assembler or the validator; {_REMEDY}")
        return made

    @contextmanager
    def _session(self, tool: tuple[str, str], data: bytes) -> Iterator[tuple[ExitStack, c_void_p, c_void_p]]:
        """Yields what releases the objects afterwards, the tool, and a copy of `data` as a blob."""
        with ExitStack() as objects:
            library, instance = (_owned(objects, self._create(*each)) for each in (_LIBRARY, tool))
            blob = _made(objects, library, _COPY_TO_BLOB, c_char_p(data), c_uint32(len(data)), c_uint32(0))
            yield objects, instance, blob


def _owned(objects: ExitStack, this: c_void_p) -> c_void_p:
    objects.callback(_call, this, _RELEASE)
    return this


def _made(objects: ExitStack, this: c_void_p, method: int, *arguments: Any) -> c_void_p:
    """The object that a method returns through its last argument."""
    made = c_void_p()
    if (status := _call(this, method, *arguments, byref(made))) < 0 or not made:
        raise InputError(f"libdxcompiler failed with status {status % 2**32:#x}")
    return _owned(objects, made)


def _checked(objects: ExitStack, outcome: c_void_p, tool: str) -> c_void_p:
    status = c_int32()
    _call(outcome, _GET_STATUS, byref(status))
    if status.value < 0:
        lines = _content(_made(objects, outcome, _GET_ERRORS)).strip(b"\0\n").decode(errors="replace").splitlines()
        raise InputError("\n".join([f"Microsoft's {tool} refuses the kernel:", *lines[:_MAX_LINES]]))
    return outcome
