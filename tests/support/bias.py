"""Bias sweeps for the semiconductor tests: many copies of a device in one netlist, solved by rlxmc and by ngspice."""

import itertools
import re

import numpy as np
import pytest

from rlx_mc import InputError
from rlx_mc.devices import physics

TIGHT = "reltol=1e-8 vntol=1e-10 abstol=1e-14"


@pytest.fixture(autouse=True)
def ngspice_constants(monkeypatch):
    """ngspice 39 has k and q from 2014. Their ratio is 3e-7 off today's, which a junction makes 1e-5."""
    monkeypatch.setattr(physics, "BOLTZMANN", 1.38064852e-23)
    monkeypatch.setattr(physics, "CHARGE", 1.6021766208e-19)


def grid(sign=1, **volts):
    """Every combination of the terminals' voltages."""
    return [
        dict(zip(volts, (sign * np.array(point, float)).tolist(), strict=True))
        for point in itertools.product(*volts.values())
    ]


def copies(card, points, driven=""):
    """`card` is a part's letter and what follows its nodes. Each terminal of each copy has its own source."""
    letter, rest = card.split(maxsplit=1)
    cards = []
    for k, point in enumerate(points):
        cards.append(f"{letter}{k} {' '.join(f'{terminal}{k}' for terminal in point)} {rest}")
        for terminal, volts in point.items():
            cards.append(f"v{terminal}{k} {terminal}{k} 0 {volts:.12g}{' ac 1' * (terminal in driven)}")
    return "\n".join(cards), [f"i(v{terminal}{k})" for k, point in enumerate(points) for terminal in point]


def assert_close(got, want, points, rtol, atol):
    got, want = (np.reshape(values, (len(points), -1)) for values in (got, want))
    # A terminal's current may be the small difference of the device's large ones.
    allowed = rtol * abs(want) + atol + 1e-9 * abs(want).max(axis=1, keepdims=True)
    worst = np.argmax((abs(got - want) / allowed).max(axis=1))
    print(f"worst: {(abs(got - want) / allowed).max():.2g} of what is allowed")
    assert (abs(got - want) <= allowed).all(), f"at {points[worst]}: {got[worst]}, not {want[worst]}"


def assert_currents_agree(run, ngspice, card, model, points, celsius=27, atol=2e-14):
    parts, names = copies(card, points)
    cards = f"{parts}\n{model}\n.temp {celsius}"
    result = run(cards, 1, probes=names)
    want = ngspice(cards, options=TIGHT)
    assert_close([result[name].nominal for name in names], [want[name][0] for name in names], points, 1e-5, atol)


def assert_admittances_agree(run, ngspice, card, model, points, driven, celsius=27, hertz=1e6, rtol=1e-5):
    """Compares the imaginary parts of the currents, which are the capacitances, while `driven` is shaken."""
    parts, names = copies(card, points, driven)
    cards = f"{parts}\n{model}\n.temp {celsius}"
    sweep = f"ac lin 1 {hertz} {hertz}"
    result = run(f"{cards}\n.{sweep}", 1, probes=[f"ii{name[1:]}" for name in names])
    got = {sweep.name: sweep.nominal[0] for sweep in result.sweeps}
    want = ngspice(cards, sweep, TIGHT)
    got = [got[f"ii{name[1:]}"] for name in names]
    want = [want[name][0].imag for name in names]
    assert_close(got, want, points, rtol, 1e-20 * hertz)


def assert_refused(run, cards, words):
    with pytest.raises(InputError, match=words):
        run(f"V1 a 0 0.5\n{cards}")


def assert_noise_agrees(run, ngspice, cards):
    """The density at node `out`, from the flicker region to the white one. `cards` has a source Vin."""
    sweep = "noise v(out) Vin dec 1 1 1meg"
    got = next(found for found in run(f"{cards}\n.{sweep}", 1).sweeps if "onoise" in found.name)
    want = ngspice(cards, f"{sweep}\nsetplot noise1", TIGHT)["onoise_spectrum"]
    np.testing.assert_allclose(got.nominal, want, rtol=1e-4)


def assert_every_parameter_may_vary(run, ngspice, card, model, points):
    """A vanishing tolerance on every value sends the device's once-a-draw work through the kernel."""
    parts, names = copies(f"{card} temp=70", points)
    cards = f"{parts}\n{model}"
    varied = re.sub(r"\b(?!level|tpg|tlev|ibc)(\w+)=(\S+)", r"\1={mc(\2,1e-12)}", cards)
    result = run(varied, 3, probes=names)
    want = ngspice(cards, options=TIGHT)
    assert_close([result[name].mean for name in names], [want[name][0] for name in names], points, 1e-5, 1e-12)


def assert_figures_agree(run, ngspice, cards, part, figures):
    """Compares the `figures` of a part's operating point, such as "gm gds"."""
    names = [f"@{part}[{name}]" for name in figures.split()]
    result = run(cards, 1, probes=names)
    want = ngspice(cards, f"save all {' '.join(names)}\nop")
    for name in names:
        [theirs] = [values[0] for key, values in want.items() if name in key]
        assert result[name].nominal == pytest.approx(theirs, rel=1e-5, abs=0), name
