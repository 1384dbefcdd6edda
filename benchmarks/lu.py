"""Million systems a second through `rlx_mc.solve`, beside torch.linalg.solve and cuBLAS on the same GPU and data.

Usage: lu.py [--batch B] [--types float32 ...] [N...]

A time is the wall time a call in a run of calls that ends with a wait for the device, Python included, and the
median of five runs. Calls take turns over enough inputs to overflow the L2 cache. cuBLAS (getrfBatched, then
getrsBatched) is timed by device events, without the copy that saves its inputs or the making of its pointer
tables. The memory limit is the rate at which a device copy would move A, b and x.
"""

import argparse
import itertools
import math
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import cupy
import numpy as np
import torch
from cupy.cuda import cublas

import rlx_mc

RUNS = 5
RUN_SECONDS = 0.005
INPUT_BYTES = 2**28
LETTERS = {torch.float32: "s", torch.float64: "d", torch.complex64: "c", torch.complex128: "z"}


def seconds_a_call(function, inputs):
    turns = itertools.cycle(inputs)

    def run(calls):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            function(*next(turns))
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    run(1)
    calls = math.ceil(RUN_SECONDS / run(1))
    return statistics.median(run(calls) for _ in range(RUNS))


def cublas_seconds(A, b):
    """The time, and the solutions."""
    count, n = b.shape
    factors = torch.empty_like(A)
    x = torch.empty_like(b)
    tables = [a.data_ptr() + a[0].nbytes * torch.arange(count, device="cuda") for a in (factors, x)]
    pivots, infos = (torch.empty(size, dtype=torch.int32, device="cuda") for size in (count * n, count))
    matrices, sides = (table.data_ptr() for table in tables)
    getrf, getrs = (getattr(cublas, f"{LETTERS[A.dtype]}{name}Batched") for name in ("getrf", "getrs"))
    handle = cupy.cuda.device.get_cublas_handle()
    info = np.zeros(1, np.int32)
    times = []
    for _ in range(1 + RUNS):
        factors.copy_(A.mT)  # cuBLAS reads by columns
        x.copy_(b)
        start = torch.cuda.Event(enable_timing=True)
        end = torch.cuda.Event(enable_timing=True)
        start.record()
        getrf(handle, n, matrices, n, pivots.data_ptr(), infos.data_ptr(), count)
        getrs(handle, cublas.CUBLAS_OP_N, n, 1, matrices, n, pivots.data_ptr(), sides, n, info.ctypes.data, count)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000)
    return statistics.median(times[1:]), x


def worst_ratio(A, x, b):
    """LAPACK's residual ratio."""
    residuals = (b - (A @ x[:, :, None])[:, :, 0]).abs().sum(1)
    return (residuals / A.abs().sum(1).amax(1) / x.abs().sum(1)).max().item() / (torch.finfo(A.dtype).eps / 2)


def measure(count, n, dtype, bandwidth):
    """Prints a line, and returns the gain over the better rival."""
    system_bytes = n * (n + 2) * dtype.itemsize
    inputs = [
        (torch.randn(count, n, n, dtype=dtype, device="cuda"), torch.randn(count, n, dtype=dtype, device="cuda"))
        for _ in range(min(math.ceil(INPUT_BYTES / (count * system_bytes)), 64))
    ]
    A, b = inputs[0]
    ours = seconds_a_call(rlx_mc.solve, inputs)
    theirs = seconds_a_call(torch.linalg.solve, inputs)
    library, library_x = cublas_seconds(A, b)
    gain = min(theirs, library) / ours
    limit = count * system_bytes / bandwidth
    rates = "".join(f"{count / seconds / 1e6:10.1f}" for seconds in (ours, theirs, library))
    ratios = "".join(f"{worst_ratio(A, x, b):8.1f}" for x in (rlx_mc.solve(A, b)[0], library_x))
    print(f"{n:4}{rates}{gain:7.1f}{limit / ours:10.0%}{ratios}", flush=True)
    torch.cuda.empty_cache()
    return gain


def compile_ahead(sizes, dtypes):
    ones = [torch.ones(1, n, n, dtype=dtype, device="cuda") for n in sizes for dtype in dtypes]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda A: rlx_mc.solve(A, A[:, 0]), ones))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=range(10, 91))
    parser.add_argument("--batch", type=int, default=65_536)
    parser.add_argument("--types", nargs="+", default=["float32", "float64"])
    options = parser.parse_args()
    dtypes = [getattr(torch, name) for name in options.types]
    compile_ahead(options.sizes, dtypes)
    block = torch.randn(2**28, device="cuda")
    bandwidth = 2 * block.nbytes / seconds_a_call(torch.clone, [(block,)])
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, copies at {bandwidth / 1e12:.2f} TB/s")
    for dtype in dtypes:
        print(f"\n{dtype}\n   n     rlxmc     torch    cuBLAS   gain  of limit   ratio  cuBLAS's")
        gains = {n: measure(options.batch, n, dtype, bandwidth) for n in options.sizes}
        least = min(gains, key=gains.get)
        mean = statistics.geometric_mean(gains.values())
        print(f"least gain {gains[least]:.1f} at n = {least}, geometric mean {mean:.1f}")


if __name__ == "__main__":
    main()
