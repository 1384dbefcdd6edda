"""A circuit of 500 transistors: its compile time, and its draws a second beside tuned ngspice in the same run.

Usage: large.py [--copies N] [--backend B] [--threads N] [--draws N]

The circuit is a bank of the amplifier in circuits/opamp.cir, whose outputs are averaged by resistors. The
amplifiers' resistors all vary, and every transistor has its own saturation current and gain.
"""

import argparse
import math
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import rlx_mc

CIRCUITS = Path(__file__).parent / "circuits"
sys.path.insert(0, str(CIRCUITS))

import ngspice_mc  # noqa: E402


def bank(copies):
    _, cards, _, _ = ngspice_mc.split("opamp")
    lines = ["A bank of amplifiers", *[card for card in cards if card.startswith("v")]]
    for k in range(copies):
        shared = {f"{node}_{k}": node for node in ("vcc", "vee", "in")}
        renamed = [ngspice_mc.renamed(card, f"_{k}").split() for card in cards if not card.startswith("v")]
        lines += [" ".join(shared.get(word, word) for word in words) for words in renamed]
        lines.append(f"rmean_{k} out_{k} mean 10k")
    return "\n".join([*lines, ".op", ".end\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--copies", type=int, default=25, help="of the op-amp, which has 20 transistors")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--draws", type=int, default=20_000)
    options = parser.parse_args()
    text = bank(options.copies)
    output = "v(mean)"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RLXMC_CACHE"] = folder  # so that no kernel is compiled already
        (path := Path(folder, "large.cir")).write_text(text)
        start = time.perf_counter()
        result = rlx_mc.run(path, options.draws, backend=options.backend, threads=options.threads)
        ready = time.perf_counter() - start - result.solve_s
        ngspice_mc.HERE = Path(folder)
        ngspice_mc.JOBS["large"] = ([output], 40, 1)
        baseline = max(ngspice_mc.rates("large").values()) if shutil.which("ngspice") else math.nan
    rate = result.draws / result.solve_s
    print(f"{20 * options.copies} transistors: read, solved once and compiled in {ready:.1f} s")
    print(f"{rate:,.0f} draws/s; ngspice {baseline:,.0f}; ratio {rate / baseline:,.0f}")
    print(f"{result.retried} retried, {result.unsolved} unsolved; {output} = {result[output].mean:.4f} V")


if __name__ == "__main__":
    main()
