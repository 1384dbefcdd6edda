"""What the back ends for GPUs without doubles share: conversions at each launch, and checks against the CPU."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx_mc import backends
from rlx_mc.backends import cross_checks
from rlx_mc.backends.base import Backend, DeviceArray, Kernel, Optimisation, tiles
from rlx_mc.jit import double_float
from rlx_mc.jit.ir import TILE, Instruction, Memory, Program, Space, Type, walk, written_buffers

# One dispatch stays short and small, because the same GPU and memory serve the screen.
_MAX_TILES = 2**11
_MAX_WORDS = 2**26


class DoubleFloatKernel(Kernel):
    """A program in double-float, with the conversions on the way to the GPU and back."""

    def __init__(self, program: Program, fma: bool) -> None:
        self._parameters = program.parameters
        self.lowered = lowered = double_float.lower(program, fma)
        self.written = [memory.name for memory in written_buffers(lowered)]
        words = lowered.scratch + sum(memory.size for memory in lowered.parameters if memory.space is Space.BUFFER)
        self._most_tiles = min(max(_MAX_WORDS // (TILE * max(words, 1)), 1), _MAX_TILES)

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
        given = arguments[memory.name]
        is_real = memory.type is Type.REAL
        match memory.space:
            case Space.BUFFER:
                return [double_float.encode(given[part], axis=1)]
            case Space.TABLE:
                return [double_float.encode(np.ravel(given)) if is_real else np.ravel(given)]
        return list(map(np.array, double_float.encode(given))) if is_real else [np.array(given, np.int64)]


class CheckedKernel(Kernel):
    """A GPU kernel whose first tile is run on the CPU too, at each launch.

    If a circuit needs more digits than pairs have, all its draws do. So when the `results` of that tile are off, the
    whole launch fails and is left to the caller's retry. A persistent kernel has no retry, and is checked at its first
    launch only, after which the two would each have a state of their own.
    """

    def __init__(self, program: Program, kernel: DoubleFloatKernel, twin: Kernel) -> None:
        self._kernel = kernel
        self._twin = twin
        self._is_persistent = program.persistent
        self._is_checked = True

    def scratch(self, threads: int) -> NDArray[np.float32]:
        return self._kernel.scratch(threads)

    def __call__(self, threads: int, scratch: NDArray[np.float32], **arguments: Any) -> None:
        draws = min(threads, TILE)
        wanted = {}
        if self._is_checked and draws:
            wanted = {name: arguments[name][:1].copy() for name in self._kernel.written}
            self._twin(draws, self._twin.scratch(draws), **arguments | wanted)
            self._is_checked = not self._is_persistent
        self._kernel(threads, scratch, **arguments)
        for name, rows in wanted.items():
            buffer = arguments[name]
            can_fail = name == "results" and not self._is_persistent
            if not cross_checks.check_draws(buffer[0, :, :draws], rows[0, :, :draws], can_fail):
                cross_checks.fail(buffer[: tiles(threads)])


class DoubleFloatBackend(Backend):
    """The base class of GPUs without doubles. The CPU keeps their arrays, and checks their work."""

    xp = np
    team = 1
    is_gpu = True

    def __init__(self) -> None:
        cross_checks.check_arithmetic(self.kernel(cross_checks.arithmetic_program()), self.host)

    @property
    def host(self) -> Backend:
        return backends.get("cpu")

    @abstractmethod
    def kernel(self, program: Program) -> DoubleFloatKernel: ...

    def compile(self, program: Program, optimisation: Optimisation = Optimisation.DEFAULT) -> Kernel:
        if any(map(_needs_host, walk(program.body))):
            return self.host.compile(program, optimisation)
        shaped = program if program.functions else optimisation.apply_to(program)  # each call will be written out
        return CheckedKernel(program, self.kernel(shaped), self.host.compile(program))

    def empty(self, *shape: int) -> DeviceArray:
        return self.host.empty(*shape)

    def to_host(self, array: NDArray[Any]) -> NDArray[Any]:
        return array


def _needs_host(instruction: Instruction) -> bool:
    """Whether it reads a double's bits, or memory that is not its own tile's, as sampling and statistics do."""
    if instruction.op in ("load", "store"):
        return instruction.memory.space is Space.BUFFER and not instruction.memory.size
    return instruction.op in ("bits", "tally")
