"""Draws the random variables. A value depends on the seed, the draw's number and the variable's name alone."""

import hashlib
from collections.abc import Sequence
from functools import cache

import numpy as np

from rlx_mc.backends import Backend, DeviceArray, Kernel, Optimisation
from rlx_mc.jit import TILE, Array, Buffer, Num, Table, Tracer, Type, argument, lane, span, tile, when
from rlx_mc.jit import functions as f
from rlx_mc.jit.normal import normal_quantile
from rlx_mc.jit.trace import apply
from rlx_mc.netlist.expressions.terms import Variable

WORDS = 4
BLOCK = WORDS * TILE  # draws come in blocks: a Philox call serves one lane of four tiles in a row
_MANY_VALUES = 2**23  # from here on a wider kernel repays its compilation
_LOW = 2**32 - 1


def blocks(draws: int) -> int:
    return -(-draws // BLOCK)


def philox(counter: Sequence[Num], key: Sequence[Num]) -> list[Num]:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Only the low 32 bits of each input count."""
    a, b, c, d = counter
    for turn in range(10):
        first = apply("mul32", a, 0xD2511F53)
        second = apply("mul32", c, 0xCD9E8D57)
        a = apply("shr", second, 32) ^ b ^ (key[0] + turn * 0x9E3779B9)
        b = second
        c = apply("shr", first, 32) ^ d ^ (key[1] + turn * 0xBB67AE85)
        d = first
    return [word & _LOW for word in (a, b, c, d)]


@cache
def _kernel(backend: Backend, optimisation: Optimisation) -> Kernel:
    """The sampling kernel, which is the same for every circuit. Each tile draws one variable for one block."""
    with Tracer() as tracer:
        count = argument("count")
        variates = Buffer("variates")
        identity = Table(name="identity", type=Type.INT)
        block = tile() // count
        variable = tile() - block * count
        index = (argument("first_block") + block) * TILE + lane()
        counter = index, index >> 32, identity[3 * variable], identity[3 * variable + 1]
        uniforms = Array(WORDS)
        for k, word in enumerate(philox(counter, (argument("seed_low"), argument("seed_high")))):
            uniforms[k] = f.to_real(word) * 2.0**-31 + (2.0**-32 - 1)
        is_normal = identity[3 * variable + 2] > 0
        for condition, transform in ((is_normal, normal_quantile), (f.not_(is_normal), lambda u: u)):
            with when(condition):
                for k in span(0, WORDS):
                    variates[(block * WORDS + k) * count + variable] = transform(uniforms[k])
    return backend.compile(tracer.program(), optimisation)


class Sampler:
    """Draws the values of `variables` on a back end."""

    def __init__(self, variables: Sequence[Variable], backend: Backend, draws: int) -> None:
        backend = backend.host
        self.count = len(variables)
        self._backend = backend
        digests = b"".join(hashlib.blake2b(variable.name.encode(), digest_size=8).digest() for variable in variables)
        is_normal = np.array([variable.kind == "normal" for variable in variables], np.int32)
        self._identity = backend.xp.asarray(np.column_stack([np.frombuffer(digests, "<i4").reshape(-1, 2), is_normal]))
        on_a_cpu = Optimisation.FOUR_VECTORS if draws * self.count > _MANY_VALUES else Optimisation.DEFAULT
        self._kernel = _kernel(backend, Optimisation.UNROLLED if backend.is_gpu else on_a_cpu) if variables else None

    def buffer(self, draws: int) -> DeviceArray:
        return self._backend.empty(blocks(draws) * WORDS, self.count, TILE)

    def scratch(self, draws: int) -> DeviceArray:
        return self._kernel.scratch(self._threads(draws)) if self._kernel else None

    def _threads(self, draws: int) -> int:
        return blocks(draws) * self.count * TILE

    def fill(self, variates: DeviceArray, scratch: DeviceArray, seed: int, first: int, draws: int) -> None:
        """Writes draws from `first`, which is a multiple of `BLOCK`, as [tiles, variables, TILE]."""
        if self._kernel:
            self._kernel(
                self._threads(draws),
                scratch,
                count=self.count,
                variates=variates,
                identity=self._identity,
                first_block=first // BLOCK,
                seed_low=seed & _LOW,
                seed_high=seed >> 32,
            )
