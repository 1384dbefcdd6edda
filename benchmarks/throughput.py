"""Steady-state draws a second, beside tuned ngspice on the same machine in the same run.

Usage: throughput.py [--backend B] [--threads N] [--seconds S] [CIRCUIT...]

A rate is draws over `solve_s`, with full statistics of every node, and the best of three runs.
Means and σ are compared with circuits/expected.json, in standard errors of that reference.
"""

import argparse
import json
import math
import shutil
import sys
from pathlib import Path

import rlx_mc
from rlx_mc import backends

CIRCUITS = Path(__file__).parent / "circuits"
sys.path.insert(0, str(CIRCUITS))

import ngspice_mc  # noqa: E402


def best_run(study, backend, threads, seconds):
    draws = 1024 if backend == "cpu" else 2**16  # fewer would not fill a GPU
    while True:
        first = study.run(draws, backend=backend, threads=threads)
        if first.solve_s > seconds / 2:
            runs = [first, *[study.run(draws, backend=backend, threads=threads) for _ in range(2)]]
            return min(runs, key=lambda result: result.solve_s)
        draws = int(draws * min(seconds / first.solve_s, 50))


def deviations(name, result):
    for quantity, want in json.loads((CIRCUITS / "expected.json").read_text())[name].items():
        error = want["std"] * math.sqrt(1 / want["draws"] + 1 / result.draws)
        got = result[quantity]
        mean = (got.mean - want["mean"]) / error
        std = (got.std - want["std"]) / error * 2**0.5
        yield f"{quantity}: mean {mean:+.1f}, σ {std:+.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("circuits", nargs="*", default=list(ngspice_mc.JOBS))
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1.0)
    options = parser.parse_args()
    print(backends.get(options.backend).describe())
    print("circuit            draws         draws/s  ngspice    ratio  retried unsolved  standard errors")
    for name in options.circuits:
        baseline = max(ngspice_mc.rates(name).values()) if shutil.which("ngspice") else math.nan
        result = best_run(rlx_mc.Study(CIRCUITS / f"{name}.cir"), options.backend, options.threads, options.seconds)
        rate = result.draws / result.solve_s
        figures = f"{result.draws:16,}{rate:16,.0f}{baseline:9,.0f}{rate / baseline:9,.0f}"
        figures += f"{result.retried:9}{result.unsolved:9}"
        print(f"{name:8}{figures}  {'; '.join(deviations(name, result))}", flush=True)


if __name__ == "__main__":
    main()
