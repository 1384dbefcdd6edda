"""Seeded random transient circuits, solved by rlxmc and compared with ngspice.

    python tests/support/random_circuits.py FIRST COUNT [--jobs J] [--timeout S] [--references DIR] [--references-only]
    python tests/support/random_circuits.py --show SEED [--ngspice]

A circuit is a source and a chain of up to three stages, one of which is of the seed's kind. ngspice solves it at two
tight settings, and the measures are taken here from its waveforms. A measure has no reference if ngspice fails, if the
two runs differ on it, or if a nudge of its level or time moves it.
"""

import argparse
import hashlib
import json
import math
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlx_mc

TOLERANCE = 0.005  # of a measure, beside its floor
DRAWS = 4
# ngspice's options, and the fewest steps that it may take. The first two runs that end are used.
SETTINGS = (
    ("reltol=1e-7 vntol=1e-8 abstol=1e-13 trtol=3", 25_000),
    ("reltol=1e-6 vntol=1e-8 abstol=1e-13", 9_001),
    ("reltol=1e-5 abstol=1e-10 itl4=100 trtol=1", 30_000),
    ("reltol=1e-4 abstol=1e-9 itl4=100 trtol=1 method=gear", 20_001),
)
NGSPICE_CPU_SECONDS = 2
STATISTICS = ("max", "min", "pp", "avg", "rms", "integ")
FORMS = (*STATISTICS, "find", "when", "trig")


class Signal(NamedTuple):
    """A node, and about the range that it covers."""

    node: str
    low: float
    high: float


class Measure(NamedTuple):
    """A statistic from `start` to `end`, the value at `end`, the first `edge` through `level` after `start`, or the
    time from that to the first opposite edge."""

    form: str
    signal: str
    start: float
    end: float
    level: float
    edge: str

    def card(self, name):
        crossing = f"{self.signal} val={self.level} td={self.start}"
        text = {
            "find": f"find {self.signal} at={self.end}",
            "when": f"when {self.signal}={self.level} td={self.start} {self.edge}=1",
            "trig": f"trig {crossing} {self.edge}=1 targ {crossing} {'fall' if self.edge == 'rise' else 'rise'}=1",
        }.get(self.form, f"{self.form} {self.signal} from={self.start} to={self.end}")
        return f".meas tran {name} {text}"


def rounded(x):
    return float(f"{x:.4g}")


class Circuit:
    """The circuit of one seed. Stages draw their values from it and add their cards to it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.kind = list(KINDS)[seed % len(KINDS)]
        self.cards = []
        self.ngspice_cards = []
        self.stages = []
        self.measures = {}
        self.stop = self.log(1, 3600) if self.kind == "long" else self.log(2e-5, 0.2)
        self.period = self.stop / self.between(1.5, 6)  # stages scale their time constants to this
        self.uic = self.kind == "uic" or (self.kind != "long" and self.chance(0.15))
        self.start = rounded(0.01 * self.stop) * self.uic  # ngspice does not resolve the first jump of a `uic` run
        self.step = rounded(self.stop / self.pick(500, 1000, 2000, 10_000))
        main = self.pick(*KINDS[self.kind])
        chain = [main]
        if main not in SELF_DRIVEN:
            chain = [self.pick(sine, pulses, ramps), *[self.pick(*DRIVEN)] * self.chance(0.4), main]
        if main not in LAST and self.chance(0.5):
            chain.append(self.pick(*DRIVEN))
        signal = None
        for stage in chain:
            self.stages.append(stage.__name__)
            signal = stage(self, signal)
        self.title = f"Seed {seed}, {self.kind}: {' > '.join(self.stages)}" + ", uic" * self.uic

    def between(self, low, high):
        return rounded(self.random.uniform(low, high))

    def log(self, low, high):
        return rounded(low * (high / low) ** self.random.random())

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def tau(self, low, high):
        return self.period * self.log(low, high)

    def numbered(self, text):
        return text.replace("#", str(len(self.stages)))

    def add(self, cards, ngspice=None):
        """Cards parted by `;`, with `#` for the stage's number. `ngspice` is their spelling there, if it differs."""
        for deck, text in (self.cards, cards), (self.ngspice_cards, cards if ngspice is None else ngspice):
            deck += [card.strip() for card in self.numbered(text).split(";") if card]

    def drive(self, x, low, high, node="in#"):
        """Buffers `x` onto `node`, scaled to the range from `low` to `high`."""
        gain = rounded((high - low) / (x.high - x.low))
        self.add(f"B{node} {node} 0 V={gain}*v({x.node}){rounded(low - gain * x.low):+}")

    def load(self, node, tau):
        """An RC from `node` to the stage's output, or a bare resistor for a `tau` of 0. Vi# carries its current."""
        r = self.log(100, 1e5)
        self.add(f"Vi# {node} j# 0; Ro# j# out# {r}")
        self.add(f"Co# out# 0 {tau / r:.4g}{self.initial(0, 1)}" if tau else f"Rl# out# 0 {1000 * r:.4g}")

    def slow_ngspice_near(self, level, width):
        """Keeps ngspice from stepping over a narrow range of in#, with a capacitor that feels it from afar."""
        self.add("", f"Bw# 0 w# I=atan((v(in#)-{level})/{width}); Rw# w# 0 1; Cw# w# 0 {self.period * 1e-4:.4g}")

    def initial(self, low, high):
        return f" ic={self.between(low, high)}" if self.uic and self.chance(0.5) else ""

    def measure(self, signal, forms, level=0.0, window=None):
        start = self.start if self.chance(0.5) else self.between(0.02 * self.stop, 0.7 * self.stop)
        end = self.stop if self.chance(0.5) else self.between(start + 0.2 * self.stop, 0.99 * self.stop)
        form = self.pick(*forms)
        if form == "find":
            end = self.between(0.1 * self.stop, 0.99 * self.stop)
        elif form in ("when", "trig"):
            start = rounded(self.start + 0.3 * start)
        name = self.numbered(f"{form}#_{len(self.measures)}")
        edge = self.pick("rise", "fall")
        self.measures[name] = Measure(form, self.numbered(signal), *(window or (start, end)), rounded(level), edge)

    def output(self, low, high, forms=FORMS, current=True):
        """Measures the stage's node out#, and perhaps its current, and returns the node."""
        for _ in range(2):
            self.measure("v(out#)", forms, low + (high - low) * self.between(0.3, 0.7))
        if current and self.chance(0.6):
            self.measure("i(vi#)", [form for form in forms if form not in ("when", "trig")])
        return Signal(self.numbered("out#"), low, high)

    def netlist(self):
        measures = [measure.card(name) for name, measure in self.measures.items()]
        analysis = f".tran {self.step} {self.stop}" + " uic" * self.uic
        return "\n".join([self.title, *self.cards, analysis, *measures, ".end\n"])

    def ngspice_deck(self, options, steps):
        signals = " ".join(sorted({measure.signal for measure in self.measures.values()}))
        longest = self.stop / steps
        first = min(longest, self.period / 1000)  # ngspice derives its first step from this
        cards = [
            f".options {options} minbreak={first * 1e-5:.4g}",
            f".tran {first:.6g} {self.stop} 0 {longest:.6g}" + " uic" * self.uic,
            f".save {signals}",
        ]
        return "\n".join([self.title, *self.ngspice_cards, *cards, ".end\n"])


# Sources. Every stage takes the circuit and the signal before it, and returns its own.


def sine(c, _):
    offset = c.between(-2, 2)
    amplitude = c.log(0.1, 10)
    c.add(f"V# out# 0 SIN({offset} {amplitude} {1 / c.period:.4g} {c.pick(0, c.tau(0.01, 0.3)):.4g})")
    return Signal(c.numbered("out#"), offset - amplitude, offset + amplitude)


def pulses(c, _):
    high = c.log(1, 24)
    times = c.tau(0.02, 0.3), c.tau(1e-4, 0.2), c.tau(1e-4, 0.2), c.tau(0.1, 0.5), c.period
    c.add(f"V# out# 0 PULSE(0 {high} {' '.join(f'{t:.4g}' for t in times)})")
    return Signal(c.numbered("out#"), 0, high)


def ramps(c, _):
    count = c.pick(2, 3, 5, 8)
    high = c.log(1, 10)
    times = [rounded(c.stop * (k + c.between(-0.3, 0)) / count) for k in range(1, count + 1)]
    points = " ".join(f"{t} {high * abs(k % 2 - c.between(0, 0.15)):.4g}" for k, t in enumerate(times, 1))
    c.add(f"V# out# 0 PWL(0 0 {points})")
    return Signal(c.numbered("out#"), 0, high)


# Thresholds


def comparator(c, x):
    level = c.between(0.2, 0.8)
    high = c.log(1, 12)
    c.drive(x, 0, 1)
    test = f"v(in#)>{level}"
    spellings = f"{high}*({test})", f"{high}*u(v(in#)-{level})", f"({test}) ? {high} : 0", f"if({test},{high},0)"
    c.add(f"B# a# 0 V={c.pick(*spellings)}", f"B# a# 0 V={spellings[1]}")
    c.load("a#", c.tau(1e-4, 0.1) * c.chance(0.8))
    return c.output(0, high)


def window(c, x):
    low = c.between(0.2, 0.7)
    width = c.log(0.005, 0.1)
    high = rounded(low + width)
    c.drive(x, 0, 1)
    c.slow_ngspice_near(low, width)
    product = f"B# a# 0 V=5*u(v(in#)-{low})*u({high}-v(in#))"
    c.add(c.pick(product, f"B# a# 0 V=if(v(in#)>{low} && v(in#)<{high},5,0)"), product)
    c.load("a#", c.tau(0.003, 0.3) * width)
    return c.output(0, 4)


def crest(c, _):
    """Short pulses from an expression of time, each at least two `.tran` steps wide."""
    width = max(c.tau(0.01, 0.1), 2 * c.step)
    c.add(f"B# a# 0 V=5*(sin({2 * math.pi / c.period:.5g}*time)>{math.cos(math.pi * width / c.period):.6f})")
    c.load("a#", width * c.log(0.01, 0.5))
    return c.output(0, 4.5)


def limiter(c, x):
    gain = c.log(3, 1e5)
    low = c.between(-5, 0)
    high = c.between(1, 5)
    c.drive(x, -c.between(0.3, 1), c.between(0.3, 1))
    c.add(f"B# a# 0 V=limit({gain}*v(in#),{low},{high})", f"B# a# 0 V=min(max({gain}*v(in#),{low}),{high})")
    c.load("a#", c.tau(1e-4, 0.1) * c.chance(0.7))
    return c.output(low, high)


def table(c, x):
    """A staircase, or a narrow spike."""
    at = c.between(0.2, 0.6)
    width = c.log(0.003, 0.1)
    corners = [(0, 0), (at, c.between(0, 1)), (at + width, 5), (at + 2 * width, c.pick(0.5, 4.5)), (1, 1)]
    pairs = [f"{a:.4g},{b}" for a, b in corners]
    c.drive(x, -0.1, 1.1)
    c.slow_ngspice_near(at, width)
    spellings = f"E# a# 0 TABLE {{v(in#)}} = ({') ('.join(pairs)})", f"B# a# 0 V=table(v(in#),{','.join(pairs)})"
    c.add(c.pick(*spellings), f"B# a# 0 V=pwl(v(in#),-1000,0,{','.join(pairs)},1000,1)")
    c.load("a#", c.tau(0.003, 0.3) * width * c.chance(0.7))
    return c.output(0, 4.5)


def switch(c, x):
    """Its control starts at 0 V, outside the hysteresis."""
    supply = c.log(3, 24)
    r = c.log(10, 1e4)
    c.drive(x, 0, 5)
    c.add(f"Ve# e# 0 PWL(0 0 {c.tau(0.01, 0.05):.4g} 1); Bg# g# 0 V=v(in#)*v(e#)")
    c.add(f"Vs# s# 0 {supply}; Vi# s# j# 0; S# j# out# g# 0 sw#; Rl# out# 0 {r}")
    c.add(
        f".model sw# sw(vt={c.between(1.5, 3.5)} vh={c.pick(0, c.log(0.01, 1))} ron={r / c.log(5, 100):.4g} roff=1e8)"
    )
    if c.chance(0.7):
        c.add(f"C# out# 0 {c.tau(0.003, 0.1) / r:.4g}{c.initial(0, 1)}")
    return c.output(0, 0.9 * supply)


# Feedback


def ntype(c, node, taus):
    """Buffered RC poles from `node` to out#."""
    for k, tau in enumerate(taus):
        last = "out#" if k == len(taus) - 1 else f"p#{k}"
        c.add(f"Ep#{k} q#{k} 0 {node} 0 1; Rp#{k} q#{k} {last} 1k; Cp#{k} {last} 0 {tau / 1000:.4g}")
        node = last


def amplifier(c, x):
    """An op-amp with a slew limit and a second pole, in a stable loop."""
    gain = c.log(1, 10)
    tau = c.tau(0.002, 0.03)
    slew = c.log(10, 300) / c.period
    c.drive(x, -2 / gain, 2 / gain)
    c.add(f"Bg# 0 a# I=1m*tanh({gain / tau / slew:.4g}*(v(in#)-v(out#)/{gain})); Ra# a# 0 100Meg")
    c.add(f"Ca# a# 0 {1e-3 / slew:.4g}{c.initial(-1, 1)}")
    ntype(c, "a#", [tau * c.log(0.05, 2)])
    return c.output(-2, 2, current=False)


def unstable_loop(c, _):
    """Three poles under too much gain. From its operating point the phase is arbitrary, and ngspice needs a push."""
    tau = c.stop / c.between(100, 200)
    level = c.pick(0, c.between(-1, 1))
    c.add(f"V# in# 0 {level}; B# a# 0 V=12*tanh({c.log(25, 200)}*(v(in#)-v(out#))/12)")
    ntype(c, "a#", [tau * c.between(0.8, 1.25) for _ in range(3)])
    c.add(".ic v(out#)=2" * c.uic, ".ic v(out#)=2")
    for form in STATISTICS[:3]:
        c.measure("v(out#)", [form], window=(rounded(0.85 * c.stop), c.stop))


def schmitt(c, x):
    """An inverting comparator with resistive hysteresis, and a stated first state."""
    gain = c.log(100, 1e4)
    c.drive(x, -3, 3)
    smooth = f"5*tanh({gain}*v(p#,in#))"
    hard = f"min(max({gain}*v(p#,in#),-5),5)"
    c.add(f"B# a# 0 V={c.pick(smooth, hard, '10*u(v(p#,in#))-5')}; Vi# a# j# 0; Ro# j# out# 100")
    c.add(f"Co# out# 0 {c.tau(1e-5, 1e-2) / 100:.4g}; Rf# out# p# {c.log(3e4, 1e6)}; Rg# p# 0 10k; .ic v(out#)=4.9")
    return c.output(-5, 5)


def relaxation(c, _):
    """A comparator that charges its own input."""
    c.add(f"B# a# 0 V=5*tanh({c.log(30, 3000)}*v(p#,m#)); Ro# a# out# 100; Co# out# 0 {c.tau(1e-4, 3e-3) / 100:.4g}")
    c.add(f"Rf# out# p# {c.log(1e4, 5e4)}; Rg# p# 0 10k; Vi# out# j# 0; Rt# j# m# 10k")
    c.add(f"Ct# m# 0 {c.tau(0.15, 0.5) / 1e4:.4g}; .ic v(out#)=4.9 v(m#)={c.between(-0.5, 0.5)}")
    return c.output(-5, 5)


def sawtooth(c, _):
    """A switch with hysteresis that empties the capacitor which controls it."""
    c.add(f"Vs# s# 0 10; Vi# s# j# 0; Rt# j# out# 10k; Ct# out# 0 {c.tau(0.4, 1.5) / 1e4:.4g}; .ic v(out#)=0")
    c.add(f"S# out# 0 out# 0 sw#; .model sw# sw(vt=3 vh={c.between(1, 2)} ron={c.log(30, 1000)} roff=1e9)")
    return c.output(2, 4)


def negative_resistance(c, _):
    """An LC oscillator that grows from a small initial voltage."""
    omega = 2 * math.pi * c.between(10, 25) / c.stop
    z = c.log(30, 1000)
    c.add(f"Vi# out# j# 0; L# j# 0 {z / omega:.4g}; C# out# 0 {1 / (z * omega):.4g}; R# out# 0 {100 * z:.4g}")
    c.add(f"B# 0 out# I={c.log(0.2, 1) / z:.4g}*v(out#)*(1-v(out#)*v(out#)); .ic v(out#)={c.log(1e-3, 0.1)}")
    c.start = rounded(0.01 * c.stop)
    c.uic = True
    return c.output(-1, 1)


# Ringing


def series_rlc(c, node, omega, q, z):
    c.add(f"Vi# {node} j# 0; R# j# a# {z / q:.4g}; L# a# out# {z / omega:.4g}{c.initial(-0.5 / z, 0.5 / z)}")
    c.add(f"C# out# 0 {1 / (z * omega):.4g}{c.initial(-1, 1)}")


def rlc(c, x):
    c.drive(x, 0, 5)
    series_rlc(c, "in#", 2 * math.pi / c.tau(0.1, 0.5), c.log(0.3, 300), c.log(1, 1000))
    return c.output(0, 5)


def resonance(c, _):
    frequency = rounded(c.log(10, 60) / c.stop)
    q = c.log(10, 2000)
    amplitude = c.log(1e-3, 1)
    c.add(f"V# in# 0 SIN(0 {amplitude} {frequency})")
    series_rlc(c, "in#", 2 * math.pi * frequency, q, c.log(10, 1000))
    peak = amplitude * q * -math.expm1(-math.pi * frequency * c.stop / q)
    return c.output(-peak, peak)


def transformer(c, x):
    r = c.log(1, 100)
    ratio = c.log(0.3, 3)
    inductance = c.tau(0.3, 3)
    k = 1 - c.log(0.005, 0.5)
    capacitance = (c.tau(0.08, 0.3) / (2 * math.pi)) ** 2 / (inductance * r * ratio**2 * (1 - k * k))
    c.drive(x, -5, 5)
    c.add(f"Vi# in# j# 0; R# j# a# {r}; La# a# 0 {inductance * r:.4g}; Lb# out# 0 {inductance * r * ratio**2:.4g}")
    c.add(f"K# La# Lb# {k:.4g}; C# out# 0 {capacitance:.4g}{c.initial(-1, 1)}")
    c.add(f"Rl# out# 0 {r * ratio**2 * c.log(5, 1000):.4g}")
    return c.output(-3 * ratio, 3 * ratio)


def ripple(c, _):
    """A square wave into an LC filter: a small ripple after a large start-up."""
    period = rounded(c.stop / c.between(40, 100))
    high = c.log(5, 48)
    omega = c.between(20, 40) / c.stop
    z = c.log(0.5, 10)
    c.add(
        f"V# in# 0 PULSE(0 {high} 0 {period / 200:.4g} {period / 200:.4g} {period * c.between(0.2, 0.8):.4g} {period})"
    )
    series_rlc(c, "in#", omega, 30, z)
    c.add(f"Rl# out# 0 {z * c.between(0.6, 1):.4g}")
    c.measure("v(out#)", ["pp"], window=(rounded(0.95 * c.stop), c.stop))
    return c.output(0, 0.4 * high)


# Semiconductors


def parasitics(c, r, resistances, capacitances, transit=""):
    """Model parameters, each group there or not. The capacitances are fast against a resistance of `r`."""
    values = [f"{name}={r * c.log(1e-4, 1e-2):.3g}" for name in resistances.split() * c.chance(0.75)]
    if c.kind != "algebraic" and c.chance(0.85):
        values += [f"{name}={c.tau(1e-6, 3e-3) / r:.3g}" for name in capacitances.split()]
        values += [f"{name}={c.tau(1e-6, 1e-3):.3g}" for name in transit.split() * c.chance(0.5)]
    return " ".join(values)


def rectifier(c, x):
    peak = c.log(3, 30)
    r = c.log(100, 1e4)
    c.drive(x, -peak, peak)
    c.add(f"Rs# in# a# {r / c.log(10, 100):.4g}; Vi# a# j# 0; D# j# out# d#; Rl# out# 0 {r}")
    c.add(f".model d# d(is={c.log(1e-15, 1e-8)} n={c.between(1, 1.8)} {parasitics(c, r, 'rs', 'cjo', 'tt')})")
    if c.kind != "algebraic":
        c.add(f"C# out# 0 {c.tau(0.05, 3) / r:.4g}{c.initial(0, 2)}")
    return c.output(0, 0.9 * peak - 0.6)


def clipper(c, x):
    """A Zener diode against two more in series."""
    r = c.log(300, 1e4)
    breakdown = c.between(2.5, 4)
    c.drive(x, -10, 10)
    c.add(f"Vi# in# j# 0; R# j# out# {r}; Dz# z# out# d#; Da# z# m# d#; Db# m# 0 d#; Rm# z# 0 {100 * r:.4g}")
    c.add(f".model d# d(bv={breakdown} ibv=1m {parasitics(c, r, 'rs', 'cjo', 'tt')})")
    return c.output(-2 * breakdown, breakdown + 1)


def bipolar(c, x):
    """A common-emitter stage that runs from cut-off into saturation."""
    r = c.log(300, 1e4)
    polarity, sign = c.pick(("npn", 1), ("pnp", -1))
    c.drive(x, 0, sign * c.between(2, 5))
    c.add(f"Vs# s# 0 {sign * 9}; Vi# s# j# 0; Rc# j# out# {r}; Rb# in# b# {r * c.log(1, 10):.4g}; Q# out# b# e# q#")
    c.add(f"Re# e# 0 {r * c.log(0.003, 0.1):.4g}")
    c.add(f".model q# {polarity}(bf={c.log(50, 300)} vaf=80 {parasitics(c, r, 'rb rc re', 'cje cjc', 'tf tr')})")
    return c.output(*sorted((sign, sign * 9)))


def differential_pair(c, x):
    r = c.log(1e3, 1e4)
    c.drive(x, -c.log(0.05, 1), c.log(0.05, 1))
    c.add(f"Vs# s# 0 10; Vi# s# j# 0; Ra# s# a# {r}; Rb# j# out# {r}; Qa# a# in# t# q#; Qb# out# 0 t# q#")
    c.add(f"Vn# n# 0 -5; Rt# t# n# {r}; .model q# npn(bf=150 {parasitics(c, r, 'rb rc re', 'cje cjc', 'tf')})")
    return c.output(6, 10)


def mos_model(c, name, polarity, r):
    threshold = c.between(0.6, 1.2) * (1 if polarity == "nmos" else -1)
    rest = parasitics(c, r, "rd rs", "cbd cbs cgso cgdo")  # a width of 1 m makes the overlaps farads
    c.add(f".model {name} {polarity}(vto={threshold} kp={c.log(1, 10) / r:.4g} lambda=0.02 {rest})")


def inverter(c, x):
    r = c.log(1e3, 1e5)
    c.drive(x, 0, 5)
    c.add(f"Vs# s# 0 5; Vi# s# j# 0; Rg# in# g# {r / 10:.4g}; Rl# out# 0 {50 * r:.4g}")
    c.add("Mp# out# g# j# j# mp# w=1 l=1; Mn# out# g# 0 0 mn# w=1 l=1")
    mos_model(c, "mp#", "pmos", r)
    mos_model(c, "mn#", "nmos", r)
    return c.output(0, 5)


def idle_pair(c, x):
    """A source follower over a tail transistor that is off for part of the run, or all of it."""
    r = c.log(1e3, 3e4)
    c.drive(x, 1, 4)
    c.drive(x, 0, c.pick(0.3, 2), "g#")
    c.add(f"Vs# s# 0 5; Vi# s# j# 0; Rd# j# out# {r}; Ma# out# in# a# a# mn# w=1 l=1; Rs# a# t# 2")
    c.add("Mb# t# g# 0 0 mn# w=1 l=1")
    mos_model(c, "mn#", "nmos", r)
    return c.output(3, 5, (*STATISTICS, "find"))


def jfet(c, x):
    r = c.log(1e3, 1e4)
    pinch = c.between(1, 3)
    c.drive(x, -1.3 * pinch, c.between(0, 1))
    c.add(f"Vs# s# 0 12; Vi# s# j# 0; Rd# j# out# {r}; Rg# in# g# {r}; J# out# g# 0 jf#")
    c.add(
        f".model jf# njf(vto={-pinch} beta={15 / r / pinch**2:.4g} lambda=0.01 {parasitics(c, r, 'rd rs', 'cgs cgd')})"
    )
    return c.output(2, 12)


def precision_rectifier(c, x):
    """An amplifier without a pole, whose loop opens as its diodes hand over."""
    c.drive(x, -2, 2)
    c.add(f"Vi# in# j# 0; Ra# j# m# 10k; Rb# m# out# 10k; B# a# 0 V=-12*tanh({c.log(10, 1e4)}*v(m#)); Ro# a# b# 100")
    c.add(f"Da# m# b# d#; Db# b# out# d#; Rl# out# 0 10k; .model d# d({parasitics(c, 1e4, 'rs', 'cjo')} is=1e-13)")
    c.add("", f"Cb# b# 0 {c.period * 1e-10:.4g}")  # ngspice needs it to converge
    return c.output(0, 2)


# Events that are short against the run


def hot_plug(c, _):
    supply = c.log(5, 48)
    c.period = c.stop * c.log(1e-6, 1e-2)
    c.start = 0.0
    c.uic = True
    c.add(f"V# in# 0 {supply}")
    series_rlc(c, "in#", 2 * math.pi / c.period, c.log(1, 20), c.log(0.3, 30))
    c.measure("v(out#)", ["max"], window=(0.0, c.stop))
    c.measure("i(vi#)", ["max", "min", "integ"], window=(0.0, c.stop))
    c.measure("v(out#)", ["when", "trig"], supply * c.between(0.9, 1.1), window=(0.0, c.stop))


def rare_pulses(c):
    """Up to 20 pulses of 5 V on in#, each of 1e-9 to 1e-4 of the run. Returns their area."""
    count = c.pick(1, 3, 8, 20)
    c.period = rounded(c.stop * c.log(1e-9, 1e-4))
    spacing = rounded(c.stop / count)
    edge = rounded(c.period * c.log(0.05, 0.5))
    delay = rounded(spacing * c.between(0.1, 0.8))
    corners = (0, 0), (edge, 5), (edge + c.period, 5), (2 * edge + c.period, 0)
    points = " ".join(f"{delay + k * spacing + t:.15e} {v}" for k in range(count) for t, v in corners)
    # ngspice loses the corners of a PULSE that is this short.
    pwl = f"V# in# 0 PWL(0 0 {points})"
    c.add(f"V# in# 0 PULSE(0 5 {delay} {edge} {edge} {c.period} {spacing})" if c.chance(0.8) else pwl, pwl)
    return 5 * count * (c.period + edge)


def charge_counter(c, _):
    area = rare_pulses(c)
    capacitance = c.log(1e-9, 1e-5)
    c.add(f"G# 0 out# in# 0 {4 * capacitance / area:.4g}; C# out# 0 {capacitance}")
    c.add(f"R# out# 0 {c.stop * c.log(0.3, 100) / capacitance:.4g}")
    return c.output(0, 2, current=False)


def peak_detector(c, _):
    rare_pulses(c)
    capacitance = c.log(1e-7, 1e-5)
    c.add(f"Rs# in# a# {c.tau(0.3, 5) / capacitance:.4g}; D# a# out# d#; .model d# d; C# out# 0 {capacitance}")
    c.add(f"Rl# out# 0 {c.stop * c.log(0.1, 3) / capacitance:.4g}")
    return c.output(0, 1.5, current=False)


def rare_ringing(c, _):
    rare_pulses(c)
    series_rlc(c, "in#", 2 * math.pi / c.tau(0.5, 3), c.log(0.5, 5), c.log(1, 1000))
    for signal, forms in ("v(out#)", ["max", "pp"]), ("v(out#)", ["trig", "rms", "integ"]), ("i(vi#)", ["max", "min"]):
        c.measure(signal, forms, 2.0, window=(0.0, c.stop))


SEMICONDUCTORS = rectifier, clipper, bipolar, differential_pair, inverter, jfet
KINDS = {
    "threshold": (comparator, window, crest, limiter, table, switch),
    "feedback": (amplifier, unstable_loop, schmitt, relaxation, sawtooth, negative_resistance),
    "ringing": (rlc, resonance, transformer, ripple),
    "semiconductor": (*SEMICONDUCTORS, idle_pair, precision_rectifier),
    "algebraic": (*SEMICONDUCTORS, idle_pair, precision_rectifier),
    "uic": (*SEMICONDUCTORS, hot_plug, rlc, transformer, amplifier, switch),
    "long": (charge_counter, peak_detector, rare_ringing),
}
DRIVEN = (comparator, window, limiter, table, switch, amplifier, schmitt, rlc, transformer, *SEMICONDUCTORS)
LAST = (unstable_loop, hot_plug, *KINDS["long"])
SELF_DRIVEN = (crest, relaxation, sawtooth, negative_resistance, resonance, ripple, *LAST)


def netlist(seed):
    return Circuit(seed).netlist()


# The reference


def ngspice_waveforms(deck):
    """The saved vectors by name, or None if ngspice fails or runs out of time."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "deck.cir").write_text(deck)
        Path(folder, ".spiceinit").write_text("set num_threads=1\n")
        command = f"ulimit -c 0; ulimit -t {NGSPICE_CPU_SECONDS}; exec ngspice -b -r out.raw deck.cir"
        done = subprocess.run(["sh", "-c", command], cwd=folder, capture_output=True)
        if done.returncode == 127:
            raise FileNotFoundError("ngspice is not installed")
        if done.returncode or b"aborted" in done.stdout + done.stderr:
            return None
        header, data = Path(folder, "out.raw").read_bytes().split(b"Binary:\n", 1)
    names = [line.split()[1] for line in header.decode().split("Variables:\n")[-1].splitlines()]
    return dict(zip(names, np.frombuffer(data).reshape(-1, len(names)).T, strict=True))


def crossing(t, y, start, rising):
    """The first time after `start` at which `y` passes through zero, or NaN."""
    y = y if rising else -y
    k = np.flatnonzero((y[:-1] < 0) & (y[1:] >= 0))
    times = t[k] + (t[k + 1] - t[k]) * y[k] / (y[k] - y[k + 1])
    return next(iter(times[times > start]), math.nan)


def mean(t, y):
    return np.trapezoid(y, t) / (t[-1] - t[0])


def evaluate(m, waveforms, nudge=0):
    """A measure's value, and the floor of its allowed error. `nudge` moves its level and its times a little."""
    t = waveforms["time"]
    y = waveforms[m.signal]
    seen = y[t >= min(m.start, 0.01 * t[-1])]
    tiny = 1e-7 if m.signal[0] == "v" else 1e-11
    shift = nudge * 1e-5 * t[-1]
    if m.form in ("when", "trig"):
        offset = y - m.level - nudge * 3e-4 * np.ptp(seen)
        first, second = (crossing(t, offset, m.start, m.edge == edge) for edge in ("rise", "fall"))
        return (first, 0) if m.form == "when" else (second - first, min(1e-5 * t[-1], TOLERANCE * abs(second - first)))
    if m.form == "find":
        return np.interp(m.end + shift, t, y), 1e-3 * np.ptp(seen) + tiny
    start = m.start + shift * (m.start > 0)
    end = min(m.end + shift * (m.end < 0.999 * t[-1]), t[-1])
    inside = np.concatenate([[start], t[(t > start) & (t < end)], [end]])
    values = np.interp(inside, t, y)
    if m.form == "rms":
        return math.sqrt(mean(inside, values**2)), 2e-4 * math.sqrt(mean(t, y**2)) + tiny
    if m.form in ("avg", "integ"):
        length = m.end - m.start if m.form == "integ" else 1
        return mean(inside, values) * length, (1e-3 * mean(t, abs(y)) + tiny) * length
    value = {"max": np.max, "min": np.min, "pp": np.ptp}[m.form](values)
    return value, 1e-3 * np.ptp(values) + 1e-5 * abs(seen).max() + tiny


def distance(a, b):
    """A missing value agrees only with another."""
    if math.isnan(a) or math.isnan(b):
        return 0.0 if math.isnan(a) and math.isnan(b) else math.inf
    return abs(a - b)


def solve_in_ngspice(circuit):
    """For each measure: its value, its floor, and how far the second run and the nudges move it."""
    attempts = (ngspice_waveforms(circuit.ngspice_deck(*setting)) for setting in SETTINGS)
    runs = list(islice(filter(None, attempts), 2))
    if len(runs) < 2:
        return {}
    answers = {}
    for name, measure in circuit.measures.items():
        value, floor = evaluate(measure, runs[0])
        others = evaluate(measure, runs[1]), evaluate(measure, runs[0], 1), evaluate(measure, runs[0], -1)
        answers[name] = float(value), float(floor), float(max(distance(value, other) for other, _ in others))
    return answers


def reference(circuit, cache=None):
    """The value and the allowed error of each measure that has a reference. `cache` is a folder of answers."""
    text = circuit.netlist() + "".join(circuit.ngspice_deck(*setting) for setting in SETTINGS)
    path = cache and Path(cache, hashlib.sha256(text.encode()).hexdigest()[:24] + ".json")
    if path and path.exists():
        answers = json.loads(path.read_text())
    else:
        answers = solve_in_ngspice(circuit)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(answers))
            draft.replace(path)
    trusted = {}
    for name, (value, floor, doubt) in answers.items():
        allowed = 0.0 if math.isnan(value) else TOLERANCE * abs(value) + floor
        if doubt <= allowed / 3:
            trusted[name] = value, allowed
    return trusted


# The comparison


def compare(circuit, expected):
    """Solves the circuit in rlxmc. Returns a line for an error, for unsolved draws, and for each wrong measure."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", rlx_mc.InputWarning)
        path = Path(folder, "random.cir")
        path.write_text(circuit.netlist())
        try:
            result = rlx_mc.run(path, DRAWS, tolerances={"R*": "1e-7%"}, backend="cpu", threads=1)
        except Exception as error:
            return [f"error: {type(error).__name__}: {' '.join(str(error).split())}"]
    lines = [f"unsolved: {result.unsolved} of {DRAWS} draws"] * bool(result.unsolved)
    for name, (value, allowed) in expected.items():
        row = result[name]
        found = [row.nominal, *[row.mean] * (result.unsolved < DRAWS), *[math.nan] * (row.missing > result.unsolved)]
        if max(distance(value, each) for each in found) > allowed:
            values = f"nominal {row.nominal:.6g}, draws {row.mean:.6g}, ngspice {value:.6g} ± {allowed:.2g}"
            lines.append(f"off: {name} of {circuit.measures[name].signal}: {values}")
    return lines


def disagreements(seed, references=None):
    """Where rlxmc fails on the circuit of `seed`, or differs from ngspice. There is no limit on rlxmc's time."""
    circuit = Circuit(seed)
    return [f"{circuit.title}: {line}" for line in compare(circuit, reference(circuit, references))]


def _send_comparison(pipe, seed, expected):
    pipe.send(compare(Circuit(seed), expected))


def compare_in_process(seed, expected, seconds):
    """`compare` in a process of its own, which may hang or crash."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["rlx_mc.study.study"])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send_comparison, args=(sender, seed, expected), daemon=True)
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else [f"timeout: no end in {seconds:g} s"]
    except EOFError:
        return ["error: the process died"]
    finally:
        process.kill()
        process.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=30, help="seconds that rlxmc may take for a seed")
    parser.add_argument("--references", metavar="DIR", help="keep ngspice's answers here")
    parser.add_argument("--references-only", action="store_true", help="do not run rlxmc")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a seed's netlist")
    parser.add_argument("--ngspice", action="store_true", help="with --show: print ngspice's deck instead")
    args = parser.parse_args()
    if args.show is not None:
        print(Circuit(args.show).ngspice_deck(*SETTINGS[0]) if args.ngspice else netlist(args.show), end="")
        return 0

    def trial(seed):
        circuit = Circuit(seed)
        expected = reference(circuit, args.references)
        return circuit, expected, [] if args.references_only else compare_in_process(seed, expected, args.timeout)

    tally = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as kernels, ThreadPoolExecutor(args.jobs) as pool:
        os.environ.setdefault("RLXMC_CACHE", kernels)
        for circuit, expected, lines in pool.map(trial, range(args.first, args.first + args.count)):
            for line in lines:
                print(f"{circuit.title}: {line}", flush=True)
            counts = Counter(line.split(":")[0] for line in lines)
            counts.update(seeds=1, failed=int(bool(lines)), measures=len(circuit.measures))
            counts["no reference"] = len(circuit.measures) - len(expected)
            tally[circuit.kind].update(counts)
    tally["all"] = sum(tally.values(), Counter())
    columns = "seeds", "failed", "error", "timeout", "unsolved", "measures", "no reference", "off"
    print(f"{'':14}", *(f"{column:>8}" for column in columns))
    for kind, counts in tally.items():
        print(f"{kind:14}", *(f"{counts[column]:{max(8, len(column))}}" for column in columns))
    return int(tally["all"]["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
