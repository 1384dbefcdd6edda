"""The whole process with an empty kernel cache: its time at 10,000 draws, and its memory at a billion."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CIRCUITS = Path(__file__).parent / "circuits"
sys.path.insert(0, str(CIRCUITS))

import ngspice_mc  # noqa: E402

IMPORTS = [sys.executable, "-c", "import numpy, llvmlite.binding, click, rich.table, yaml"]


def rlxmc(name, draws="10000"):
    return [
        Path(sys.executable).with_name("rlxmc"),
        "run",
        CIRCUITS / f"{name}.cir",
        "--draws",
        draws,
        "--backend",
        "cpu",
    ]


def cold(command):
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"RLXMC_CACHE": cache})
        return time.perf_counter() - began


def main():
    pairs = [(cold(IMPORTS), cold(rlxmc("ladder"))) for _ in range(21)]
    imports, ladder = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"ladder, 10,000 draws: {ladder:.3f} s, {ladder / imports:.2f} times the imports ({imports:.3f} s)")
    if "--memory" in sys.argv:
        seconds = cold(rlxmc("ladder", "1e9"))
        kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"ladder, 1e9 draws: {seconds:.0f} s, {kilobytes / 1024:.0f} MB")
    grid = statistics.median(cold(rlxmc("grid")) for _ in range(3))
    baseline = 10_000 / max(ngspice_mc.rates("grid").values())
    print(f"grid, 10,000 draws: {grid:.2f} s, {baseline / grid:.0f} times faster than ngspice ({baseline:.0f} s)")


if __name__ == "__main__":
    main()
