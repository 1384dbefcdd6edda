"""Independent sources: their waveforms against ngspice, and their tolerances."""

import numpy as np
import pytest
from parts import SOLVERS, assert_forms_agree, curve

from rlx_mc import InputError

ZIGZAG = " ".join(f"{k / 10}m {k % 3}" for k in range(22))
WAVEFORMS = [
    "pulse(0 1 1m 0.2m 0.3m 1m 3m)",
    "sin(1 2 500 1m 100)",
    "exp(0 1 1m 0.5m 4m 1m)",
    "sffm(0 1 500 2 100)",
    "pwl(0 0 1m 1 2m 0.5 3m 1) r=1m",
    "pwl(0 0 1m 1 2m 0) r=0 td=1.5m",
    f"pwl({ZIGZAG}) r=0",
    "dc 3 ac 1 distof1 0.1 0 pwl(1m 1 2m 2) td=1m",
]


@pytest.mark.parametrize("solver", SOLVERS)
def test_waveforms_agree_with_ngspice(run, ngspice, solver):
    cards = "\n".join(f"V{k} n{k} 0 {waveform}\nR{k} n{k} 0 1" for k, waveform in enumerate(WAVEFORMS))
    want = ngspice(cards, "tran 0.2u 10m", "reltol=1e-6")
    result = run(cards + "\n.tran 37u 10m", solver=solver)
    for k, waveform in enumerate(WAVEFORMS):
        t, got = curve(result, f"v(n{k})")
        np.testing.assert_allclose(got, np.interp(t, want["time"], want[f"v(n{k})"]), atol=3e-3, err_msg=waveform)


def test_the_period_cuts_every_pulse_short(run):
    t, got = curve(run("V1 a 0 pulse(0 1 0.01 0.5 0.5 1 1 2)\n.tran 0.1 4"), "v(a)")
    np.testing.assert_allclose(got[1:], (np.minimum(2 * ((t - 0.01) % 1), 1) * (t < 2.01))[1:], atol=1e-9)


def test_relative_times(run):
    t, got = curve(run("V1 a 0 pwl(1m 0 +1m 1 +2m -1)\n.tran 0.1m 5m", dialect="ltspice"), "v(a)")
    np.testing.assert_allclose(got, np.interp(t, [1e-3, 2e-3, 4e-3], [0, 1, -1]), atol=1e-9)


def test_a_tolerance_moves_the_whole_waveform(run, monkeypatch):
    cards = [".tran 0.1 2"]
    for k in (1, 2, 3):
        cards += [f"V{k} n{k} 0 {'dc 0' * (k == 3)} pulse({k} {3 * k} 1 0.1)"]
        cards += [f".meas tran low{k} find v(n{k}) at=0.5", f".meas tran high{k} find v(n{k}) at=1.5"]
    got = assert_forms_agree(run, monkeypatch, "\n".join(cards), tolerances={"V*": "10%", "V2": "50m"})
    for k in (1, 3):
        np.testing.assert_allclose(got[f"high{k}"], 3 * got[f"low{k}"])
        assert 0.03 < np.abs(got[f"low{k}"] / k - 1).max() <= 0.1
    np.testing.assert_allclose(got["high2"], got["low2"] + 4)
    assert 0.015 < np.abs(got["low2"] - 2).max() <= 0.05


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("pwl(0 0 1 1) r=0.5", "one of the times"),
        ("pwl(0 0 1 1) r=1", "before the last"),
        ("pwl(1 0 0 1)", "must rise"),
        ("pwl(0 0 1)", "pairs"),
        ("pwl repeat forever (0 0 1 1)", "ENDREPEAT"),
        ("trnoise(1 1)", "`trnoise`"),
        ("sin(0 1 1k) td=1", "td is no parameter"),
    ],
)
def test_refusals(run, fields, words):
    with pytest.raises(InputError, match=words):
        run(f"V1 a 0 {fields}\nR1 a 0 1")
