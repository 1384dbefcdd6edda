"""The lossless transmission line, against closed forms and ngspice."""

import numpy as np
import pytest
from parts import BARELY, SOLVERS, assert_forms_agree, curve, phasors

from rlx_mc import InputError
from rlx_mc.circuit import history

MISMATCHED = "R1 in a 25\nT1 a 0 b 0 Z0=50 TD=10n\nR2 b 0 200\n"


def far_end(source, t):
    """The sum of the reflections in `MISMATCHED`."""
    return sum(2 / 3 * 1.6 * (-0.2) ** k * source(t - (2 * k + 1) * 1e-8) for k in range(30))


@pytest.mark.parametrize("solver", SOLVERS)
def test_ac_agrees_with_ngspice(run, ngspice, solver):
    cards = "V1 in 0 1 ac 1\n" + MISMATCHED + "T2 b 0 c d Z0=75 F=30meg NL=0.3\nC1 c d 20p\nR3 d 0 1\n"
    names = ["v(a)", "v(b)", "v(c)"]
    want = ngspice(cards, "ac dec 10 1k 1g")
    _, *got = phasors(run, cards + ".ac dec 10 1k 1g", names, solver=solver, tolerances=BARELY)
    np.testing.assert_allclose(got, [want[name] for name in names], rtol=1e-8)
    assert run(cards, solver=solver)["v(c)"].mean == pytest.approx(200 / 225)


def test_a_matched_line_passes_noise(run):
    cards = "V1 in 0 ac 1\nR1 in a 50\nT1 a 0 b 0 Z0=50 TD=7n\nR2 b 0 50\n.noise v(b) V1 dec 3 1meg 1g"
    np.testing.assert_allclose(run(cards).sweeps[0].nominal ** 2, 4 * 1.380649e-23 * 300.15 * 25, rtol=1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("waveform", "source"),
    [
        ("pwl(0 1 3n 1 3.2n 2 3.7n 2 3.9n 1)", lambda t: np.interp(t, [3e-9, 3.2e-9, 3.7e-9, 3.9e-9], [1, 2, 2, 1])),
        ("sin(0 1 70meg)", lambda t: np.sin(2 * np.pi * 7e7 * np.maximum(t, 0))),
    ],
)
def test_reflections(run, solver, waveform, source):
    t, got = curve(run(f"V1 in 0 {waveform}\n{MISMATCHED}.tran 0.25n 100n", solver=solver, tolerances=BARELY), "v(b)")
    np.testing.assert_allclose(got, far_end(source, t), atol=2e-3)


def test_each_draw_has_its_own_delay(run, monkeypatch):
    cards = ["V1 in 0 pulse(0 2 1n 1n)", ".tran 1n 50n uic"]
    for k in (1, 2, 3):
        cards += [f"R{k} in a{k} {k}0\nT{k} a{k} 0 b{k} 0 Z0={k}0 TD={{unif({k}0n,0.2)}}\nRb{k} b{k} 0 {k}0"]
        cards += [f".meas tran t{k} when v(b{k})=0.5"]
    cards += [".param d={unif(5n,0.5)}\n.param shared=d\nT4 in 0 e 0 Z0=1 TD={shared}\nRe e 0 1\nVd d 0 {shared}"]
    cards += [".meas tran t4 when v(e)=1\n.meas tran delay find v(d) at=9n"]
    got = assert_forms_agree(run, monkeypatch, "\n".join(cards), rtol=1e-5, dialect="ngspice")
    np.testing.assert_allclose(got["t4"], got["delay"] + 1.5e-9, rtol=1e-4)
    assert 1e-9 < np.abs(got["t3"] - 31.5e-9).max() <= 6e-9


def test_a_full_history_fails_instead_of_forgetting(run, monkeypatch):
    monkeypatch.setattr(history, "CAPACITY", 64)
    assert run(f"V1 in 0 sin(0 1 10meg)\n{MISMATCHED}.tran 1n 500n").unsolved == 0
    with pytest.raises(InputError, match="transient"):
        run(f"V1 in 0 sin(0 1 2g)\n{MISMATCHED}.tran 1n 30n")


@pytest.mark.parametrize("fields", ["Z0=50", "TD=1n", "Z0=50 TD=0", "Z0=50 TD=1n F=1g"])
def test_refusals(run, fields):
    with pytest.raises(InputError, match="a line needs Z0"):
        run(f"V1 a 0 1\nT1 a 0 b 0 {fields}\nR1 b 0 1")
