"""BSIM3 against ngspice. The card is made up, and gives nearly every term of the equations some weight."""

import re

import numpy as np
import pytest
from bias import (
    TIGHT,
    assert_close,
    assert_figures_agree,
    assert_noise_agrees,
    assert_refused,
    copies,
    grid,
    ngspice_constants,  # noqa: F401
)

import rlx_mc

CARD = """level=49 tnom=22 tox=8n nch=2.2e17 k1=0.5 k2=-0.02 k3=20 k3b=-3 w0=3u nlx=0.2u dvt0=0.8 dvt1=0.43 dvt2=-0.3
+ dvt0w=0.2 dvt1w=5e4 u0=360 ua=-0.5n ub=2e-18 vsat=1.4e5 a0=1.3 ags=0.26 b0=1u b1=5u keta=-0.01 a1=0.02 a2=0.6
+ rdsw=700 prwg=0.07 prwb=-0.01 wint=0.1u lint=20n dwg=-10n dwb=10n voff=-0.09 nfactor=0.8 cdscd=1e-4 eta0=0.03
+ etab=-0.008 dsub=0.33 pclm=1.9 pdiblc1=0.01 pdiblc2=2m pdiblcb=0.1 drout=0.3 pscbe1=3e8 pscbe2=1u pvag=0.1 prt=100
+ kt1l=5n cgdo=0.25n cgso=0.2n cgbo=0.1n cgdl=0.1n cgsl=0.15n cj=1m pb=0.8 mj=0.35 cjsw=0.3n mjsw=0.15 cjswg=0.2n
+ kf=1e-27 af=1.1 ef=0.95 noic=1e-13 lketa=3m wk2=3m pvoff=2m"""
PART = "m mm l=0.5u w=5u ad=5p as=6p pd=12u ps=7u"
FIGURES = "id vgs vds vbs vth vdsat gm gds gmbs ibd ibs capbd capbs cgg cgd cgs cdg cdd cds cbg cbd cbs"
AMPLITUDES = {"d": 1, "g": -0.37, "b": 2.9}  # unlike, so that one solution shows every slope
IONISING = "alpha0=1u alpha1=1 beta0=15 jsw=1n"
VARIANTS = {
    "3.3": ("nmos", 27, f"capmod=2 vth0=0.45 ngate=1e20 rsh=30 {IONISING} xl=20n ll=2e-15 llc=1e-15 ww=1e-14"),
    "3.3, abrupt charges": ("pmos", -40, "capmod=0 xpart=1 mobmod=2 vth0=-0.5 a1=-0.05 ijth=1n"),
    "3.2.4": ("pmos", 125, f"version=3.2.4 vth0=-0.5 xpart=0.5 toxm=9n noff=1.5 voffcv=0.05 tcj=1m tpb=2m {IONISING}"),
    "3.2, HSPICE's areas": ("nmos", 125, "version=3.2 capmod=1 mobmod=3 vfb=-0.8 acm=3 hdif=1u rsh=30 rdc=7 xw=0.1u"),
    # ngspice's 3.1 breaks Kirchhoff's law at the source when a junction conducts.
    "3.1": ("nmos", -40, "version=3.1 vth0=0.45 ngate=1e20 dlc=30n rsh=30 js=0"),
}


def assert_admittances_agree(run, ngspice, card, model, points, celsius, driven):
    """Compares the terminals' currents, and their conductances and capacitances while `driven` is shaken."""
    parts, names = copies(card, points, driven)
    parts = re.sub(r"(?m)^v(.).* ac ", lambda found: f"{found[0]}{AMPLITUDES[found[1]]}", parts.replace("ac 1", "ac "))
    cards = f"{parts}\n{model}\n.temp {celsius}\n.options gmin=1e-18"
    sweep = "ac lin 1 1meg 1meg"
    probes = [f"i{part}{name[1:]}" for part in "ri" for name in names]
    result = run(f"{cards}\n.op\n.{sweep}", 1, probes=[*names, *probes])
    want = ngspice(cards, options=TIGHT)
    assert_close([result[name].nominal for name in names], [want[name][0] for name in names], points, 1e-5, 1e-14)
    got = {sweep.name: sweep.nominal[0] for sweep in result.sweeps}
    want = ngspice(cards, sweep, TIGHT)
    for part, taken in ("r", np.real), ("i", np.imag):
        ours = [got[f"i{part}{name[1:]}"] for name in names]
        assert_close(ours, [taken(want[name][0]) for name in names], points, 1e-4, 1e-13)


@pytest.mark.parametrize("name", VARIANTS)
def test_currents_and_admittances(run, ngspice, name):
    kind, celsius, more = VARIANTS[name]
    sign = 1 if kind == "nmos" else -1
    points = grid(sign, d=[-0.4, 1e-6, 0.1, 2.5], g=[-2.4, 0.3, 0.7, 2.5], s=[0], b=[-1.5, 0.15])
    card = "m mm l=0.5u w=5u" if "acm" in more else f"{PART} nrd=2 m=2"
    assert_admittances_agree(run, ngspice, card, f".model mm {kind} {CARD} {more}", points, celsius, "dgb")


@pytest.mark.parametrize("capmod", [0, 3])
def test_the_capacitances_are_continuous_where_the_voltages_tie(run, capmod):
    parts, names = copies(f"{PART} nrd=2", grid(d=[0, 1e-7], g=[0, 2.5], s=[0], b=[0]), "d")
    probes = [f"ii{name[1:]}" for name in names]
    model = f".model mm nmos {CARD} vth0=0.45 rsh=30 js=0 capmod={capmod} vfbcv=-0.5"
    got = {sweep.name: sweep.nominal[0] for sweep in run(f"{parts}\n{model}\n.ac lin 1 1g 1g", 1, probes=probes).sweeps}
    tied, apart = np.reshape([got[probe] for probe in probes], (2, -1))
    np.testing.assert_allclose(tied, apart, rtol=1e-4, atol=1e-10)


def test_charge_thickness_in_3_3(run, ngspice):
    """Not by the bulk's voltage, for which ngspice's slopes of these charges are approximate."""
    points = grid(d=[0.1, 2.5], g=[-2, 0.7, 2.5], s=[0], b=[-1, 0])
    model = f".model mm nmos {CARD} vth0=0.45 acde=0.6 moin=10"
    assert_admittances_agree(run, ngspice, f"{PART} delvto=0.03 mulu0=0.9", model, points, 60, "dg")


def test_the_defaults_follow_from_the_process(run, ngspice):
    points = grid(d=[0.1, 2.5], g=[0.5, 2.5], s=[0], b=[-1])
    model = ".model mm nmos level=8 tox=10n gamma1=0.4 vth0=0.5 dlc=10n acm=2 hdif=1u rsh=20 rd=900 ldif=0.1u"
    assert_admittances_agree(run, ngspice, "m mm l=1u w=5u ps=3u", model, points, 27, "dg")


@pytest.mark.parametrize(
    ("modes", "gate"),
    [("noimod=1", 1.2), ("noimod=2 em=1e6", 0.6), ("noimod=3 version=3.2.2", 0.5), ("noimod=2 version=3.1 js=0", 2.0)],
)
def test_noise(run, ngspice, modes, gate):
    cards = f"Vin g 0 {gate} ac 1\nVdd vdd 0 3\nR1 vdd out 2k noisy=0\nM1 out g 0 0 mm l=0.5u w=5u m=2\n.temp 85"
    assert_noise_agrees(run, ngspice, f"{cards}\n.model mm nmos {CARD} vth0=0.45 rsh=30 capmod=2 {modes}")


RING = "\n".join(
    [
        "Vdd vdd 0 2.5",
        *[f"Mn{k} n{(k + 1) % 3} n{k} 0 0 mn l=0.5u w=2u ad=2p pd=6u" for k in range(3)],
        *[f"Mp{k} n{(k + 1) % 3} n{k} vdd vdd mp l=0.5u w=4u ad=4p pd=10u" for k in range(3)],
        f".model mn nmos {CARD} version=3.2.4 vth0={{agauss(0.45,0.03,3)}}",
        f".model mp pmos {CARD} version=3.1 vth0=-0.5 u0=150 tox={{agauss(8n,0.3n,3)}}",
        ".ic v(n0)=0",
        ".tran 1p 2n",
        ".meas tran period trig v(n1) val=1.2 rise=2 targ v(n1) val=1.2 rise=3",
    ]
)


def test_a_replayed_ring_oscillator_has_its_draws_period(netlist, ngspice):
    study = rlx_mc.Study(netlist(RING), sweeps=False)
    result = study.run(16, seed=1, backend="cpu")
    assert result.unsolved == 0
    cards = [line for line in rlx_mc.replay(study, 5, 1).splitlines()[1:] if not line.startswith((".end", ".meas"))]
    want = ngspice("\n".join(cards), "tran 0.2p 2n", "reltol=1e-5")
    time, volts = want["time"], want["v(n1)"] - 1.2
    rises = np.flatnonzero((volts[:-1] < 0) & (volts[1:] >= 0))[1:3]
    first, second = (np.interp(0, volts[k : k + 2], time[k : k + 2]) for k in rises)
    assert result.samples["period"][5] == pytest.approx(second - first, rel=2e-3)
    assert np.std(result.samples["period"]) > 2e-3 * (second - first)


def test_xl_in_version_3_1_acts_only_in_hspice(run):
    def current(length, more, dialect):
        cards = f"V1 a 0 2\nM1 a a 0 0 mm l={length} w=5u\n.model mm nmos level=49 version=3.1 k1=0.5 tnom=27 {more}"
        result = run(f"{cards}\n.temp 27", 1, probes=["id(M1)"], dialect=dialect)
        return result["id(m1)"].nominal, any("xl ignored" in warning for warning in result.warnings)

    assert current("1u", "xl=0.25u", "hspice") == (pytest.approx(current("1.25u", "", "hspice")[0]), False)
    assert current("1u", "xl=0.25u", "ngspice") == (current("1u", "", "ngspice")[0], True)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("nqsmod=1", "nqsmod=1"),
        ("acm=1", "acm=1"),
        ("noimod=5", "noimod=5"),
        ("version=3.1 capmod=3", "capmod=3"),
        ("version=3.0", "version 3 of"),
        ("wmlt=0.9", "wmlt"),
        ("lint=0.5u", "leave no channel"),
        ("tox=0", "tox is 0"),
        ("moin=0", "moin is 0"),
        ("level=7 vth0=0.5 rd=10", "rd at level 7"),
    ],
)
def test_refusals(run, more, words):
    assert_refused(run, f"M1 a a 0 0 mm l=1u w=1u\n.model mm nmos level=49 {more}", words)


@pytest.mark.parametrize("drain", [-2.0, 0.3])
def test_the_operating_point_has_ngspices_figures(run, ngspice, drain):
    cards = f"Vd d 0 {drain}\nVg g 0 -1.2\nVb b 0 0.5\nM1 d g 0 b {PART[2:]}\n.model mm pmos {CARD} vth0=-0.5 capmod=2"
    assert_figures_agree(run, ngspice, cards, "m1", FIGURES)
