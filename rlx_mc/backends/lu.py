"""Shapes the dense LU of kernels/lu.h for a size and a type, and joins its source. CUDA and Metal both use it."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from rlx_mc.errors import InputError

WARP = 32
PACK_BYTES = 16
METAL_SHARED_BYTES = 32 * 1024
_MAX_ENTRIES = 2**30  # of a system, whose reals the kernels count in an int
_PLAIN_THREADS = 256
_PLAIN_GROUPS = 1024
_PLAIN_WORK_BYTES = 2**30


class Team(NamedTuple):
    """The threads that hold one system in their registers."""

    down: int
    across: int

    @property
    def size(self) -> int:
        return self.down * self.across


# The fastest team up to each n, on an H100 with one right-hand side. A system too large for its team takes a later one.
_TEAMS_FOR_FLOAT32 = {
    6: Team(2, 1),
    22: Team(4, 1),
    30: Team(8, 1),
    70: Team(16, 2),
    112: Team(16, 4),
    136: Team(32, 4),
    224: Team(32, 8),
}
_TEAMS_FOR_WIDER = {
    6: Team(2, 1),
    20: Team(4, 1),
    24: Team(8, 1),
    32: Team(16, 1),
    40: Team(8, 4),
    48: Team(16, 2),
    56: Team(8, 4),
    80: Team(16, 4),
    96: Team(32, 4),
    112: Team(16, 8),
    160: Team(32, 8),
}
# The warps that a multiprocessor should hold, up to each count of registers in a tile. A few spills cost less than
# a warp fewer, since each step is a chain of waits.
_RESIDENT_WARPS = {34: 32, 55: 24, 72: 20, 112: 16, 156: 12, 224: 8}


@dataclass(frozen=True)
class LuLayout:
    """The layout of one LU kernel: its teams, its registers, its shared memory and its launch."""

    n: int
    sides: int
    dtype: np.dtype[Any]
    team: Team | None  # None for the plain kernel, which works in device memory

    @cached_property
    def threads(self) -> int:
        """The number of threads in a group."""
        return max(self.team.size, WARP) if self.team else _PLAIN_THREADS

    @cached_property
    def systems(self) -> int:
        """The number of systems that a group solves at once."""
        return self.threads // self.team.size if self.team else 1

    @property
    def tile(self) -> tuple[int, int]:
        """The rows and columns that a thread keeps in registers."""
        assert self.team
        return _ceil(self.n, self.team.down), _ceil(self.n + self.sides, self.team.across)

    @property
    def resident(self) -> int:
        """How many groups a multiprocessor should hold, which bounds their registers; 0 if a tile is too large."""
        if not self.team:
            return 1
        rows, columns = self.tile
        registers = rows * (columns + 1) * self.dtype.itemsize // 4  # with the multipliers
        return next((warps for most, warps in _RESIDENT_WARPS.items() if registers <= most), 0) * WARP // self.threads

    @property
    def slab_stride(self) -> int:
        """The distance between rows of A on their way through shared memory, which gives each lane its own bank."""
        assert self.team
        across_warp = min(self.team.size, WARP) // self.team.down
        return (_ceil(self.n, across_warp) | 1) * across_warp

    @property
    def shared_bytes(self) -> int:
        """A group's shared memory, as lu_tiled.h lays it out."""
        if not self.team:
            return PACK_BYTES
        pack = PACK_BYTES // self.dtype.itemsize
        down, across = self.team
        column_packs, row_packs = (_ceil(length, pack) for length in self.tile)
        column_copies = 0 if across == 1 else 1 if self.team.size <= WARP else 2
        upper = sum((row_packs - i // (pack * across)) * across | 1 for i in range(self.n))
        packs = max(column_copies * column_packs * down + upper, _ceil(down * self.slab_stride, pack))
        return (packs | 1) * self.systems * PACK_BYTES  # an odd count spreads teams over banks

    def groups(self, count: int) -> int:
        """How many groups to launch for `count` systems."""
        if self.team:
            return _ceil(count, self.systems)
        each = self.n * (self.n + self.sides) * self.dtype.itemsize
        return min(count, _PLAIN_GROUPS, _ceil(_PLAIN_WORK_BYTES, each))

    def work(self, count: int) -> int:
        """How many reals of working memory `count` systems need."""
        parts = 2 if self.dtype.kind == "c" else 1
        return 0 if self.team else self.groups(count) * self.n * (self.n + self.sides) * parts

    def source(self, prelude: str) -> str:
        """The kernel's source, without its entry point. `prelude` is the name of a file in kernels/."""
        sizes = {
            "N": self.n,
            "SIDES": self.sides,
            "DOUBLE": np.finfo(self.dtype).bits == 64,
            "COMPLEX": self.dtype.kind == "c",
            "THREADS": self.threads,
            "RESIDENT": self.resident,
            "SHARED_PACKS": self.shared_bytes // PACK_BYTES,
        }
        if self.team:
            sizes |= {"DOWN": self.team.down, "ACROSS": self.team.across, "SLAB_STRIDE": self.slab_stride}
        defines = "".join(f"#define LU_{name} {int(size)}\n" for name, size in sizes.items())
        return "\n".join([defines, *map(text, [prelude, "lu.h", "lu_tiled.h" if self.team else "lu_plain.h"])])


def layout(n: int, sides: int, dtype: np.dtype[Any], shared_bytes: int) -> LuLayout:
    """The kernel for `n` unknowns and `sides` right-hand sides, both at least 1, within a group's `shared_bytes`."""
    if n * (n + sides) >= _MAX_ENTRIES:
        raise InputError(f"a system of {n} unknowns and {sides} right-hand sides is too large for the batched LU")
    for most, team in (_TEAMS_FOR_FLOAT32 if dtype == np.float32 else _TEAMS_FOR_WIDER).items():
        tiled = LuLayout(n, sides, dtype, team)
        if n <= most and tiled.resident and tiled.shared_bytes <= shared_bytes:
            return tiled
    return LuLayout(n, sides, dtype, None)


def text(name: str) -> str:
    """The text of a file in kernels/."""
    return files("rlx_mc.kernels").joinpath(name).read_text(encoding="utf-8")


def _ceil(size: int, step: int) -> int:
    return -(-size // step)
