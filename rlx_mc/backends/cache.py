"""Compiled kernels on disk. The cache only saves time: a fault in it costs a compilation and nothing else."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_dir

from rlx_mc.backends.base import Optimisation
from rlx_mc.jit import Program

_DIGEST = hashlib.sha256().digest_size
# Any change to the code that makes a kernel from a program outdates the cache.
_SOURCES = sorted(file for part in ("jit", "backends") for file in (Path(__file__).parents[1] / part).rglob("*.py"))
_COMPILER = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()


def folder() -> Path:
    return Path(os.environ.get("RLXMC_CACHE") or user_cache_dir("rlxmc"))


def kernel_key(source: str, program: Program, optimisation: Optimisation) -> str:
    """The cache key of a kernel. `source` is that of the program as traced, so a hit needs no unrolling."""
    tables = [table.tobytes().hex() for table in program.constants.values() if Optimisation.UNROLLED in optimisation]
    return " ".join([_COMPILER, str(optimisation.value), source, *tables])


def cached(key: str, build: Callable[[], bytes]) -> bytes:
    """What `build` returns, from disk if it was built for this `key` before."""
    path = folder() / hashlib.sha256(key.encode()).hexdigest()

    def checksum(code: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + code).digest()

    # The checksum also exposes a file that another process is still writing.
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_DIGEST] == checksum(stored[_DIGEST:]):
            return stored[_DIGEST:]
    code = build()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        path.write_bytes(checksum(code) + code)
    return code
