"""The metal back end: a program is lowered to double-float, and MLX compiles and launches it on an Apple GPU.

Its arrays are NumPy's doubles, converted at each launch: the GPU has none, and MLX kernels write only new arrays.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc import backends
from rlx_mc.backends import metal_checks, metal_source
from rlx_mc.backends.base import Backend, DeviceArray, Effort, Kernel, tiles
from rlx_mc.backends.metal_lu import LuKernel, refined
from rlx_mc.errors import InputError
from rlx_mc.jit import double_float
from rlx_mc.jit.ir import TILE, Instruction, Memory, Program, Space, Type, walk

_GROUP = 2 * TILE  # threads
# One dispatch stays short and small, because the same GPU and memory serve the screen.
_MOST_TILES, _MOST_WORDS = 2**11, 2**26


class PairKernel(Kernel):
    """A program in double-float, with the conversions on the way to the GPU and back."""

    def __init__(self, program: Program, fma: bool) -> None:
        self._parameters = program.parameters
        self.lowered = lowered = double_float.lower(program, fma)
        self.written = [memory.name for memory in metal_source.written_buffers(lowered)]
        words = lowered.scratch + sum(memory.size for memory in lowered.parameters if memory.space is Space.BUFFER)
        self._most_tiles = min(max(_MOST_WORDS // (TILE * max(words, 1)), 1), _MOST_TILES)

    @abstractmethod
    def launch(self, count: int, inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """Runs `count` tiles on the parameters, the scratch and the first tile's number.

        Returns the `written` buffers, then the scratch.
        """

    def scratch(self, threads: int) -> NDArray[np.float32]:
        """The scratch that outlasts a launch, which is all that comes back from the GPU."""
        return np.zeros((tiles(threads), self.lowered.scratch * self.lowered.persistent, TILE), np.float32)

    def __call__(self, threads: int, scratch: NDArray[np.float32], **arguments: Any) -> None:
        for first in range(0, tiles(threads), self._most_tiles):
            self._dispatch(slice(first, min(first + self._most_tiles, tiles(threads))), scratch, arguments)

    def _dispatch(self, part: slice, scratch: NDArray[np.float32], arguments: dict[str, Any]) -> None:
        inputs = [array for memory in self._parameters for array in self._inputs(memory, part, arguments)]
        inputs += [scratch[part], np.array(part.start, np.int64)]
        *buffers, memory = self.launch(part.stop - part.start, inputs)
        for name, words in zip(self.written, buffers, strict=True):
            arguments[name][part] = double_float.decode(np.asarray(words), axis=1)
        if scratch.size:
            scratch[part] = np.asarray(memory)

    def _inputs(self, memory: Memory, part: slice, arguments: dict[str, Any]) -> list[NDArray[Any]]:
        if memory.name in self.lowered.constants:
            return [self.lowered.constants[memory.name]]
        given, is_real = arguments[memory.name], memory.type is Type.REAL
        match memory.space:
            case Space.BUFFER:
                return [double_float.encode(given[part], axis=1)]
            case Space.TABLE:
                return [double_float.encode(np.ravel(given)) if is_real else np.ravel(given)]
        return list(map(np.array, double_float.encode(given))) if is_real else [np.array(given, np.int64)]


class MetalKernel(PairKernel):
    """A kernel that MLX launches."""

    def __init__(self, program: Program, mx: Any) -> None:
        super().__init__(program, fma=True)
        self._mx, self._source = mx, (source := metal_source.source(self.lowered))
        self._function = mx.fast.metal_kernel("draws", source.inputs, source.outputs, source.body, header=source.header)

    def launch(self, count: int, inputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
        mx, rows = self._mx, [*[memory.size for memory in self._source.written], max(self.lowered.scratch, 1)]
        outputs: list[NDArray[Any]] = self._function(
            inputs=[mx.array(array if array.size else np.zeros(1, array.dtype)) for array in inputs],
            output_shapes=[(count, size, TILE) for size in rows],
            output_dtypes=[mx.float32] * len(rows),
            grid=(count * TILE, 1, 1),
            threadgroup=(_GROUP, 1, 1),
        )
        return outputs


class CheckedKernel(Kernel):
    """A GPU kernel whose first tile is run on the CPU too, at each launch.

    If a circuit needs more digits than pairs have, all its draws do. So when the `results` of that tile are off, the
    whole launch fails and is left to the caller's retry. A persistent kernel has no retry, and is checked at its first
    launch only, after which the two would each have a state of their own.
    """

    def __init__(self, program: Program, kernel: PairKernel, twin: Kernel) -> None:
        self._kernel, self._twin, self._is_persistent, self._is_checked = kernel, twin, program.persistent, True

    def scratch(self, threads: int) -> NDArray[np.float32]:
        return self._kernel.scratch(threads)

    def __call__(self, threads: int, scratch: NDArray[np.float32], **arguments: Any) -> None:
        draws, wanted = min(threads, TILE), {}
        if self._is_checked and draws:
            wanted = {name: arguments[name][:1].copy() for name in self._kernel.written}
            self._twin(draws, self._twin.scratch(draws), **arguments | wanted)
            self._is_checked = not self._is_persistent
        self._kernel(threads, scratch, **arguments)
        for name, rows in wanted.items():
            buffer, can_fail = arguments[name], name == "results" and not self._is_persistent
            if not metal_checks.check_draws(buffer[0, :, :draws], rows[0, :, :draws], can_fail):
                metal_checks.fail(buffer[: tiles(threads)])


class PairBackend(Backend):
    """The base class of GPUs without doubles. The CPU keeps their arrays, and checks their work."""

    xp = np
    team = 1
    is_gpu = True

    def __init__(self) -> None:
        metal_checks.check_arithmetic(self.kernel(metal_checks.arithmetic_program()), self.host)

    @property
    def host(self) -> Backend:
        return backends.get("cpu")

    @abstractmethod
    def kernel(self, program: Program) -> PairKernel: ...

    def compile(self, program: Program, effort: Effort = Effort.USUAL) -> Kernel:
        if any(map(_needs_host, walk(program.body))):
            return self.host.compile(program, effort)
        return CheckedKernel(program, self.kernel(effort.shaped(program)), self.host.compile(program))

    def empty(self, *shape: int) -> DeviceArray:
        return self.host.empty(*shape)

    def to_host(self, array: NDArray[Any]) -> NDArray[Any]:
        return array


class Metal(PairBackend):
    """The back end for Apple GPUs, through MLX."""

    name = "metal"

    def __init__(self, mx: Any) -> None:
        self._mx = mx
        self._lu_kernels: dict[tuple[int, int, bool], LuKernel] = {}
        super().__init__()

    def describe(self) -> str:
        return f"{self._mx.device_info(self._mx.gpu)['device_name']}, double-float, MLX {self._mx.__version__}"

    def kernel(self, program: Program) -> PairKernel:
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
            self._lu_kernels[key] = LuKernel(mx, *key)
        return self._lu_kernels[key](matrices, rhs.astype(matrices.dtype))


def _needs_host(instruction: Instruction) -> bool:
    """Whether it reads a double's bits, or memory that is not its own tile's, as sampling and statistics do."""
    if instruction.op in ("load", "store"):
        return instruction.memory.space is Space.BUFFER and not instruction.memory.size
    return instruction.op in ("bits", "tally")


def create() -> Backend:
    need = "the metal back end needs Apple silicon, macOS 14 or later, and MLX, which is installed with rlxmc there"
    try:
        import mlx.core as mx
    except ImportError:
        raise InputError(need) from None
    if not mx.metal.is_available():
        raise InputError(need)
    return Metal(mx)
