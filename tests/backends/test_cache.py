"""The kernel cache finds a kernel by the program as it was traced, and never gives another's."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rlx_mc import backends
from rlx_mc.backends import Optimisation, base, cache
from rlx_mc.backends.cache import cached
from rlx_mc.backends.cpu import backend as cpu
from rlx_mc.jit import TILE, Array, Buffer, Table, Tracer, span


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RLXMC_CACHE", str(tmp_path))


def doubling(numbers):
    """Its text is the same for any three numbers. Unrolling folds them in, and leaves it no scratch."""
    with Tracer() as tracer:
        table = Table(np.array(numbers, float))
        doubled = Array(3)
        out = Buffer("out", 3)
        for k in span(0, 3):
            doubled[k] = 2 * table[k]
        for k in span(0, 3):
            out[k] = doubled[k]
    return tracer.program()


def results(program, optimisation):
    kernel = backends.get("cpu").compile(program, optimisation)
    out = np.empty((1, 3, TILE))
    kernel(TILE, scratch := kernel.scratch(TILE), out=out)
    return out[0, :, 0].tolist(), scratch.size


@pytest.mark.parametrize(
    "optimisation",
    [
        Optimisation.DEFAULT,
        Optimisation.MINIMAL,
        Optimisation.UNROLLED,
        Optimisation.UNROLLED | Optimisation.FOUR_VECTORS,
    ],
)
def test_a_cached_kernel_is_neither_unrolled_nor_scheduled_again(optimisation, monkeypatch):
    first = results(doubling([1, 2, 3]), optimisation)
    monkeypatch.setattr(base, "unrolled", lambda _: pytest.fail("unrolled"))
    monkeypatch.setattr(cpu, "schedule", lambda _: pytest.fail("scheduled"))
    assert results(doubling([1, 2, 3]), optimisation) == first and first[0] == [2, 4, 6]
    assert bool(first[1]) == (Optimisation.UNROLLED not in optimisation)


@pytest.mark.parametrize("optimisation", [Optimisation.DEFAULT, Optimisation.UNROLLED])
def test_other_tables_give_other_results(optimisation):
    assert [results(doubling([1, 2, x]), optimisation)[0] for x in (3, 4)] == [[2, 4, 6], [2, 4, 8]]


def test_another_release_compiles_anew(monkeypatch, tmp_path):
    results(doubling([1, 2, 3]), Optimisation.DEFAULT)
    monkeypatch.setattr(cache, "_COMPILER", "another release")
    results(doubling([1, 2, 3]), Optimisation.DEFAULT)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_corrupt_cache_is_rebuilt(tmp_path, damage):
    cached("key", lambda: b"code")
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cached("key", lambda: b"code") == b"code"
    assert cached("key", lambda: b"built a third time") == b"code"


def test_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RLXMC_CACHE", str(tmp_path / "file" / "cache"))
    assert cached("key", lambda: b"code") == b"code"


def test_a_shared_cache():
    code = bytes(range(256)) * 4096
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda k: cached(str(k // 8), lambda: code), range(64))) == {code}
