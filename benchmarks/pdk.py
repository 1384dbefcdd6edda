"""Draws a second on PDK circuits, beside ngspice's tuned loop in the same run.

Usage: pdk.py DIR [--backend B] [--seconds S] [--only TEXT...]

DIR has a folder for each circuit, and the ngspice_mc.py that times its `alter` loop. A rate is that of one CPU thread,
or of the GPU, and the best of three runs. A GPU's first draws are also compared with the CPU's, bit for bit.
"""

import argparse
import math
import runpy
import shutil
from pathlib import Path

import numpy as np
from throughput import best_run

import rlx_mc
from rlx_mc import backends


def ngspice_rate(folder, seconds):
    if not shutil.which("ngspice"):
        return math.nan
    rate = runpy.run_path(str(folder.parent / "ngspice_mc.py"))["rate"]
    return rate(folder, "alter", max(int(seconds * rate(folder, "alter", 50)[0]), 20))[0]


def has_the_bits_of_the_cpu(study, backend):
    ours, theirs = (study.run(256, backend=name).samples for name in (backend, "cpu"))
    return all(np.array_equal(ours[name], theirs[name], equal_nan=True) for name in theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT")
    options = parser.parse_args()
    print(backends.get(options.backend).describe())
    print("circuit                       draws        draws/s  ngspice      ratio  retried unsolved")
    for path in sorted(options.cases.glob("*/*.cir")):
        if any(text in path.stem for text in options.only):
            baseline = ngspice_rate(path.parent, options.seconds)
            study = rlx_mc.Study(path)
            result = best_run(study, options.backend, 1, options.seconds)
            rate = result.draws / result.solve_s
            line = f"{path.stem:21}{result.draws:14,}{rate:15,.0f}{baseline:9,.0f}{rate / baseline:11,.1f}"
            line += f"{result.retried:9}{result.unsolved:9}"
            if options.backend != "cpu":
                line += "  the CPU's bits" if has_the_bits_of_the_cpu(study, options.backend) else "  other bits"
            print(line, flush=True)


if __name__ == "__main__":
    main()
