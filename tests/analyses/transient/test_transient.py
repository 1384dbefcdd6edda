"""The transient: closed forms, orders of convergence, and real circuits beside ngspice draw by draw."""

import re
import subprocess

import numpy as np
import pytest
from folders import ROOT

from rlx_mc.analyses.transient import stepping
from rlx_mc.solver import engine

NETLISTS = ROOT / "netlists"
SOLVERS = ["sparse", "dense"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("method", ["trap", "gear"])
def test_rlc_step(run, backend, solver, method):
    cards = f"V1 in 0 1\nR1 in a 10\nL1 a b 1m\nC1 b 0 1u\n.tran 5u 1m uic\n.options method={method}"
    voltage, current = run(cards, backend=backend.name, solver=solver, probes=["v(b)", "i(C1)"]).sweeps
    t = voltage.points
    decay = 5e3
    omega = np.sqrt(1e9 - 25e6)
    want = 1 - np.exp(-decay * t) * (np.cos(omega * t) + decay / omega * np.sin(omega * t))
    np.testing.assert_allclose(voltage.mean, want, atol=1.5e-3 if method == "trap" else 4e-3)
    np.testing.assert_allclose(current.mean, np.exp(-decay * t) * np.sin(omega * t) / (omega * 1e-3), atol=1.5e-4)


def test_an_lc_tank_keeps_its_energy_for_a_thousand_cycles(run):
    energy = "par('v(a)*v(a) + i(L1)*i(L1)')"
    cards = f"L1 a 0 1\nC1 a 0 1 ic={{unif(1,0.5)}}\n.tran 1 {2000 * np.pi} uic\n.meas tran first find {energy} at=0"
    samples = run(f"{cards}\n.meas tran last find {energy} at={2000 * np.pi}").samples
    np.testing.assert_allclose(samples["last"], samples["first"], rtol=3e-4)


@pytest.mark.parametrize("method", ["trap", "gear"])
def test_order_of_convergence(run, method):
    """Steps so short that the error control has nothing to say."""
    cards = f"R1 a 0 1\nC1 a 0 1 ic=1\n.meas tran end find v(a) at=2\n.options method={method}"
    errors = [abs(run(f"{cards}\n.tran 0.1 2 0 {step} uic")["end"].mean - np.exp(-2)) for step in (0.01, 0.005, 0.0025)]
    assert -np.diff(np.log2(errors)) == pytest.approx([2, 2], abs=0.1)


def test_charge_is_conserved_on_a_junction(run):
    """Each cycle pumps charge in and out of a node that only capacitances hold."""
    cards = """
        V1 in 0 pulse(0 5 1n 1n 3n 2n 10n)
        C1 in x {unif(1p,0.5)}
        D1 0 x d
        .model d d is=1e-30 cjo=2p m=0.5
        .options gmin=0
        .ic v(x)=1
        .tran 1n 2u
        .meas tran end find v(x) at=2u
        .meas tran top max v(x)
    """
    samples = run(cards).samples
    assert (samples["top"] > 2).all()
    np.testing.assert_allclose(samples["end"], 1, atol=1e-5)


def test_the_trapezoidal_rules_ringing_is_damped(run):
    """When the diode opens, the inductor's voltage must settle at zero, not flip its sign at every step."""
    cards = """
        V1 in 0 sin(0 10 1k)
        D1 in a d
        L1 a b 10m
        R1 b 0 100
        .model d d is=1p
        .tran 1u 2m
        .meas tran ringing pp v(a) from=1.65m to=1.95m
    """
    assert run(cards, tolerances={"R1": "10%"})["ringing"].max < 1e-4


@pytest.mark.parametrize(
    "waveform",
    [
        "pulse(1 3 0.1m 0.05m 0.1m 0.2m 0.5m)",
        "sin(1 2 3k 0.2m 500 30)",
        "exp(0 2 0.1m 0.1m 0.6m 0.2m)",
        "sffm(0 1 5k 2 1k)",
        "pwl(0 1 0.2m 3 0.25m -1 0.9m 0)",
        "pwl(" + " ".join(f"{k * 25}u {k * k % 7}" for k in range(1, 40)) + ")",
    ],
    ids=lambda text: text[:12],
)
def test_waveforms_match_ngspice(run, ngspice, waveform):
    cards = f"V1 in 0 {waveform}\nR1 in out 1k\nC1 out 0 30n"
    want = ngspice(cards, "tran 0.1u 1.2m", options="reltol=1e-6")
    for sweep in run(cards + "\n.tran 7u 1.2m").sweeps:
        np.testing.assert_allclose(sweep.mean, np.interp(sweep.points, want["time"], want[sweep.name]), atol=2e-3)


def test_each_draw_meets_its_own_breakpoints(run):
    cards = """
        .param width={mc(1n,0.5)}
        I1 0 a pulse(0 1 {mc(0.5m,0.5)} 1p 1p {width} 1)
        C1 a 0 1n
        Vw w 0 {width}
        .tran 1m uic
        .meas tran level find v(a) at=1m
        .meas tran seconds find v(w) at=1m
    """
    samples = run(cards, 30).samples
    np.testing.assert_allclose(samples["level"], (samples["seconds"] + 1e-12) / 1e-9, rtol=1e-4)


def test_ic_holds_the_operating_point_and_then_lets_go(run):
    result = run(
        "V1 in 0 5\nR1 in a 1k\nC1 a 0 1u\n.ic v(a)={unif(2,0.5)}\n.tran 1m 1m\n.meas tran end find v(a) at=1m"
    )
    np.testing.assert_allclose(result.samples["end"], 5 - (5 - result.samples["v(a)"]) / np.e, rtol=2e-4)
    assert result["v(a)"].nominal == pytest.approx(2)


def test_the_times_may_follow_a_step(run, backend):
    cards = """
        .step param f list 1 1meg
        V1 in 0 sin(0 1 {f})
        R1 in a 1k
        C1 a 0 {1m/(2*pi*f)}
        B1 b 0 v=ddt(v(a))/(2*pi*f)
        .tran {0.02/f} {5/f} {4/f}
        .meas tran top max v(b)
        .meas tran late when v(in)=0.5 rise=1
    """
    result = run(cards, backend=backend.name)
    for hertz in 1, 1e6:
        assert result.at(f=hertz)["top"].mean == pytest.approx(0.5**0.5, rel=1e-3)
        assert result.at(f=hertz)["late"].mean == pytest.approx((4 + 1 / 12) / hertz, rel=1e-4)
    for sweep in [sweep for sweep in result.sweeps if sweep.name == "v(in)"]:
        np.testing.assert_allclose(sweep.points * sweep.corner["f"], np.linspace(4, 5, 51))
        np.testing.assert_allclose(sweep.mean, np.sin(2 * np.pi * np.linspace(4, 5, 51)), atol=1e-4)


def test_a_draw_that_would_never_end_is_stopped_and_counted(run, monkeypatch):
    monkeypatch.setattr(stepping, "MAX_SOLVES", 1000)
    monkeypatch.setattr(engine, "DenseSolver", lambda *_: pytest.fail("a retry would only run as long again"))
    result = run("V1 a 0 sin(0 1 {flat(1) > 0.5 ? 1G : 1})\nR1 a 0 1\n.tran 1", 16)
    assert 0 < result.unsolved < 16


def exposed(text):
    """`text` with a 5 % tolerance on each top-level R, C and L, and a measure of each one's value."""
    lines = []
    depth = 0
    for line in text.splitlines()[1:-1]:
        depth += line.startswith(".subckt") - line.startswith(".ends")
        if not depth and (found := re.fullmatch(r"([RCL]\w*)( \S+ \S+ )(\S+)", line)):
            name = found[1].lower()
            lines += [f".param u_{name}={{unif({found[3]},0.05)}} p_{name}={{u_{name}}}"]
            lines += [f".meas tran is_{name} param p_{name}", f"{name}{found[2]}{{p_{name}}}"]
        else:
            lines.append(line)
    return lines


@pytest.mark.parametrize("name", ["buck", "oscillator", "inverters", "sallen_key"])
def test_twenty_draws_agree_with_a_tight_ngspice(run, ngspice, tmp_path, name):
    lines = exposed((NETLISTS / f"{name}.cir").read_text())
    samples = run("\n".join(lines), 20).samples
    measures = [line[1:] for line in lines if line.startswith(".meas") and " param " not in line]
    analyses = [line[1:] for line in lines if line.startswith((".ac", ".tran"))]
    commands = [
        step
        for analysis in analyses
        for step in (analysis, *[m for m in measures if m.split()[1] == analysis.split()[0]])
    ]
    circuit = [line for line in lines if not line.startswith((".meas", ".param", ".ac", ".tran"))]
    for draw in range(20):
        values = [
            f".param p_{key[3:]}={float(column[draw])!r}" for key, column in samples.items() if key.startswith("is_")
        ]
        deck = [
            "draw",
            *values,
            *circuit,
            ".options reltol=1e-6 trtol=1",
            ".control",
            *commands,
            "quit",
            ".endc",
            ".end",
        ]
        printed = subprocess.run(
            ["ngspice", "-b"], input="\n".join(deck), capture_output=True, text=True, cwd=tmp_path
        ).stdout
        for key in (measure.split()[2] for measure in measures):
            want = float(re.search(rf"^{key} += +(\S+)", printed, re.MULTILINE)[1])
            assert samples[key][draw] == pytest.approx(want, rel=5e-3), (key, draw)
