"""Pickles an engine for a worker. Only its traced programs travel: no netlist, no files and no formulas.

So a worker cannot order the pivots differently, and compiles for whatever processor or GPU it has.
"""

import copy
import inspect
import io
import pickle
import threading
import zlib
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NoReturn

from rlx_mc import backends
from rlx_mc.analyses.phase import Phase
from rlx_mc.backends import Backend, DeviceArray, Effort, Kernel
from rlx_mc.jit.ir import Block, Program
from rlx_mc.study.engine import Engine
from rlx_mc.study.model import Model
from rlx_mc.study.pivoting import PivotingSolver

_compiling = threading.Lock()


class _Uncompiled(Kernel):
    """A kernel that compiles at its first use, since most workers never need the one that retries."""

    def __init__(self, backend: Backend, program: Program, effort: Effort) -> None:
        self._backend, self._program, self._effort = backend, program, effort
        self._kernel: Kernel | None = None

    def _compiled(self) -> Kernel:
        if not self._kernel:
            with _compiling:
                self._kernel = self._kernel or self._backend.compile(self._program, self._effort)
        return self._kernel

    def scratch(self, threads: int) -> DeviceArray:
        return self._compiled().scratch(threads)

    def __call__(self, threads: int, scratch: DeviceArray, **arguments: Any) -> None:
        self._compiled()(threads, scratch, **arguments)


class _Elsewhere(Backend):
    """A placeholder for a worker's back end: the one called `name`, or else the one that the worker chooses."""

    def __init__(self, name: str = "", is_gpu: bool = False) -> None:
        self.name, self.is_gpu = name, is_gpu

    def describe(self) -> str:
        return "a worker's back end"

    def compile(self, program: Program, effort: Effort = Effort.USUAL) -> Kernel:
        return _Uncompiled(self, program, effort)

    def _absent(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError("only a worker has this back end's arrays")

    empty = to_host = solve = _absent


class _Packer(pickle.Pickler):
    def persistent_id(self, obj: Any) -> str | None:
        return obj.name if isinstance(obj, _Elsewhere) else None

    def reducer_override(self, obj: Any) -> Any:
        """Leaves out what only tracing needs."""
        if isinstance(obj, Model):
            return type(None), ()
        if isinstance(obj, Phase):
            flags = {name: flag for name, flag in inspect.getmembers_static(obj) if isinstance(flag, bool)}
            return SimpleNamespace, (), flags | {"pattern": obj.pattern}
        if isinstance(obj, Block):
            kept = "body", "parent", "repeats", "depth", "stays"
            return Block, (), (None, {key: getattr(obj, key) for key in kept})
        return NotImplemented


def packed(engine: Engine, efforts: Mapping[str, Effort]) -> bytes:
    """`engine` as bytes. `optimisations` has an entry for each back end that a worker may choose."""
    retrier = PivotingSolver(engine.model, _Elsewhere("cpu"))
    engines = {name: engine.on(_Elsewhere(), effort, retrier) for name, effort in efforts.items()}
    _Packer(file := io.BytesIO()).dump(engines)
    return zlib.compress(file.getvalue(), 1)


def unpacked(data: bytes, backend: Backend) -> Engine:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: str) -> Backend:
            return backends.get(name) if name else backend

    engines: dict[str, Engine] = Unpacker(io.BytesIO(zlib.decompress(data))).load()
    return engines[backend.name]


def as_on_a_gpu(engine: Engine, effort: Effort) -> Engine:
    """A copy of `engine` that serves only to size a GPU's chunks, on a machine that may have none."""
    other = copy.copy(engine)
    other.backend, other.effort = _Elsewhere(is_gpu=True), effort
    return other
