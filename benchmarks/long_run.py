"""A very long run of ladder.cir: its time, a far tail against its closed form, and draws past 2³².

Usage: long_run.py [DRAWS] [BACKEND]

v(n0)/i(Rt) is the resistor Rt itself, so it is exactly normal.
"""

import math
import sys
import time
from pathlib import Path

import rlx_mc

SIGMA = 20e3 * 0.001 / 3
REACH = 5


def main(draws="1e11", backend="cuda"):
    began = time.perf_counter()
    limits = 20e3 - REACH * SIGMA, 20e3 + REACH * SIGMA
    result = rlx_mc.run(
        Path(__file__).parent / "circuits" / "ladder.cir", draws, specs={"v(n0)/i(Rt)": limits}, backend=backend
    )
    seconds = time.perf_counter() - began
    expected = result.draws * math.erfc(REACH / math.sqrt(2))
    print(f"{result.draws:,} draws on {result.backend}: {seconds:.1f} s in all, {result.unsolved} unsolved")
    errors = (result.yield_.failed - expected) / math.sqrt(expected)
    print(f"beyond {REACH}σ: {result.yield_.failed:,}, against {expected:,.0f} ({errors:+.1f} standard errors)")
    print(f"v(out) is least in draw {result['v(out)'].min_draw:,} and greatest in draw {result['v(out)'].max_draw:,}")
    first = result.run.variates(0, 4096)
    for power in (32, 33, 34, 36):
        repeats = (result.run.variates(2**power, 4096) == first).sum()
        print(f"values of draws from 2^{power} on that repeat those from 0: {repeats}")


if __name__ == "__main__":
    main(*sys.argv[1:])
