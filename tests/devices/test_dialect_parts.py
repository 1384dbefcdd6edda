"""Each dialect's defaults, fields and equations for parts, against closed forms."""

import math

import numpy as np
import pytest
from parts import assert_forms_agree, curve
from scipy.optimize import brentq

import rlx_mc
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.devices.physics import thermal_noise, thermal_voltage
from rlx_mc.netlist.expressions import formulas

THERMAL = thermal_voltage(27.0)


@pytest.fixture
def level(run):
    """The nominal value of one result."""
    return lambda cards, dialect=None, name="v(a)": run(cards, dialect=dialect)[name].nominal


@pytest.mark.parametrize(("dialect", "amperes"), [("ltspice", 1e-10), ("pspice", 1e-10), ("xyce", 1e-3), (None, 1e-3)])
def test_the_current_at_breakdown(level, dialect, amperes):
    volts = level("I1 0 a 10m\nD1 0 a d\n.model d d(bv=5.1)", dialect)
    assert volts == pytest.approx(5.1 + THERMAL * math.log(10e-3 / amperes), abs=1e-3)


def test_a_default_that_may_be_meant_otherwise_is_named(run):
    cards = "I1 0 a {mc(1m,0.1)}\nD1 0 a d\n.model d d(bv=5.1)"
    result = run(cards)
    assert result["v(a)"].nominal == pytest.approx(5.1, abs=1e-3)
    assert "circuit.cir:4: a diode's bv without ibv" in result.warnings[0]
    assert not run(cards, dialect="ltspice").warnings


def test_area_scales_the_current_at_breakdown(level):
    assert level("I1 0 a 4m\nD1 0 a d 4\n.model d d(bv=5 ibv=1m level=2)", "xyce") == pytest.approx(5, abs=1e-4)


@pytest.mark.parametrize("dialect", ["xyce", "pspice", "ltspice"])
def test_the_knee_of_pspice(level, dialect):
    diffusion = brentq(lambda i: i * math.sqrt(0.044 / (0.044 + i)) - 0.1, 0, 10)
    volts = level("I1 0 a 0.1\nD1 a 0 d\n.model d d(is=2n n=1.8 ikf=44m)", dialect)
    assert volts == pytest.approx(1.8 * THERMAL * math.log(diffusion / 2e-9), rel=1e-6)


@pytest.mark.parametrize("model", ["is=1n rs=2 bv=3 ibv=1u cjo=1n tt=1u", "ron=3 roff=1meg vfwd=0.6 vrev=3 cjo=1n"])
def test_diodes_in_series(run, model):
    cards = "V1 in 0 sin(0 12 100k)\nR1 in a 1k\nD1 a 0 d n=3\nR2 in b 1k\nD2 b c d\nD3 c e d\nD4 e 0 d\n.tran 0.2u 20u"
    result = run(f"{cards}\n.model d d({model})", probes=["v(a)", "v(b)"])
    np.testing.assert_allclose(curve(result, "v(a)")[1], curve(result, "v(b)")[1], atol=1e-3)


def test_soft_recovery(run):
    """Once the junction blocks, the stored charge decays with vp·tt, and the current is its (1/vp - 1)/tt."""
    cards = """
        V1 in 0 pulse(10 -10 1u 1n)
        R1 in a 1k
        D1 a 0 d
        .model d d(tt=1u vp=0.25 cjo=0.1p)
        .tran 10n 4u
        .meas tran early find i(V1) at=2.4u
        .meas tran late find i(V1) at=2.65u
    """
    result = run(cards)
    assert result["late"].nominal / result["early"].nominal == pytest.approx(1 / math.e, rel=5e-3)
    assert any("no equation for vp" in note for note in result.warnings)


@pytest.mark.parametrize("sign", [1, -1])
def test_bipolar_breakdown(run, monkeypatch, sign):
    cards = f"""
        I1 0 a {{{sign}*mc(1m,0.01)}}
        Q1 0 0 a q
        I2 0 b {sign}m
        Q2 b 0 open q
        R2 open 0 1T
        V3 c 0 {sign * 30}
        I3 e 0 {sign}m
        Q3 c 0 e q
        .model q {"npn" if sign > 0 else "pnp"}(bf=1e9 bvbe=7 ibvbe=1m bvcbo=60 nbvcbo=3)
    """
    found = assert_forms_agree(run, monkeypatch, cards, 1e-6, probes=["v(a)", "v(b)", "i(v3)"], dialect="ltspice")
    assert found["v(a)"] == pytest.approx(sign * 7, abs=1e-3)
    assert found["v(b)"] == pytest.approx(sign * (60 + THERMAL * math.log(1e7)), abs=0.01)
    assert found["i(v3)"] == pytest.approx(-sign * 1e-3 / (1 - 0.5**3), rel=1e-5)


VDMOS = "V1 d 0 10\nV2 g 0 {}\nM1 d g 0 m\n.model m vdmos(vto=2 kp=3 {})\nH1 a 0 V1 -1"


@pytest.mark.parametrize(
    ("gate", "more", "amperes"),
    [(2, "", 0), (2.2, "", 0.06), (2.2, "subthres=0.3", 0.06), (2, "subthres=0.3", 0.015 / math.e**2)],
)
def test_the_threshold_of_ltspices_vdmos(level, gate, more, amperes):
    assert level(VDMOS.format(gate, more), "ltspice") == pytest.approx(amperes, abs=1e-9)


def test_ltspices_own_example_of_flicker_noise(run):
    cards = """
        V1 in 0 AC 1
        Vin gate 0 DC 2
        M1 out gate 0 0 NMOS W=10u L=1u
        Rd vdd out 10k
        Vdd vdd 0 DC 5
        .model NMOS NMOS (KP=200u VTO=0.7 LAMBDA=0.01 KF=1e-25 AF=1)
        .noise V(out) V1 dec 10 1 100Meg
        .meas NOISE low FIND V(onoise) AT 1Hz
        .meas NOISE floor FIND V(onoise) AT 100Meg
        .meas NOISE corner PARAM square({low/floor})
    """
    result = run(cards)
    found = [result[name].nominal for name in ("low", "floor", "corner")]
    assert found == pytest.approx([9.31752538e-7, 1.07126585e-9, 756496], rel=1e-3)


@pytest.mark.parametrize(
    ("nlev", "flicker", "conductance"),
    [(0, 1e-3**2 / 2, 2e-3), (1, 1e-3**2 / 20, 2e-3), (2, 2e-3**2 / 20 / 10, 2e-3), (3, 2e-3**2 / 20 / 10, 4e-3)],
)
def test_noise_levels_of_a_mosfet(level, nlev, flicker, conductance):
    """At 10 Hz in saturation, with 1 mA and 2 mS."""
    cards = f"""
        V1 g 0 2 ac 1
        V2 d 0 5
        M1 d g 0 0 m w=10u l=1u
        H1 a 0 V2 1
        .model m nmos(kp=200u vto=1 tox=10n kf=1e-25 af=2 nlev={nlev} gdsnoi=2)
        .noise v(a) V1 dec 1 10 100
        .meas noise x find onoise at=10
    """
    density = 1e-25 * flicker / 5 / (3.453e-3 * 1e-12) + thermal_noise(conductance * 2 / 3, 27.0)
    assert level(cards, name="x") ** 2 == pytest.approx(density, rel=1e-3)


def test_a_jfets_noise_in_the_triode_region(level):
    cards = "V1 g 0 0 ac 1\nV2 d 0 1\nJ1 d g 0 j\nH1 a 0 V2 1\n.model j njf(beta=1m nlev=3 gdsnoi=2)"
    found = level(f"{cards}\n.noise v(a) V1 dec 1 10 100\n.meas noise x find onoise at=10", name="x")
    assert found**2 == pytest.approx(thermal_noise(2 / 3 * 1e-3 * 2 * 1.75 / 1.5 * 2, 27.0), rel=1e-4)


def test_a_mosfet_with_three_nodes(level):
    cards = "V1 d 0 5\nM1 d d a m\nI1 a 0 1m\n.model m nmos(vto=1 kp=2m gamma=1 nsub=1e9)"
    assert level(cards, "ltspice") == pytest.approx(3)
    with pytest.raises(rlx_mc.InputError, match="add the bulk"):
        level(cards)


@pytest.mark.parametrize(
    "part",
    [
        "R1 a 0 1k noiseless",
        "R1 a 0 1k noiseless=1",
        "C1 a 0 1p noiseless Rpar=1k",
        "L1 a 0 1n Rser=1k noiseless",
        "S1 a 0 0 0 s\n.model s sw(roff=1k vt=1 noiseless)",
        "D1 a 0 d\n.model d d(is=1 rs=1k noiseless)",
    ],
)
def test_noiseless_parts(level, part):
    cards = "I1 0 a 0 ac 1\n{}\n.noise v(a) I1 dec 1 1 10\n.meas noise x find onoise at=1"
    assert level(cards.format(part), name="x") == 0
    noisy = part.replace("noiseless=1", "noiseless").replace("noiseless", "noiseless=0")
    assert level(cards.format(noisy), name="x") == pytest.approx(math.sqrt(thermal_noise(1e3, 27.0)), rel=1e-3)


@pytest.mark.parametrize(
    ("fields", "ohms"),
    [("TC 2m 3u", 1.1075), ("tc=2m,3u,4n", 1.108), ("tc1 2m", 1.1), ("tol=1% pwr=0.1", 1), ("pwr=1 tol=5 %", 1)],
)
def test_fields_of_a_resistor(level, fields, ohms):
    assert level(f"I1 0 a 1\nR1 a 0 1 {fields}\n.temp 77") == pytest.approx(ohms)


@pytest.mark.parametrize("value", ["1 tol=1%", "{mc(1,0.01)} tol=5"])
def test_tol_yields_to_a_random_value(run, value):
    assert run(f"I1 0 a 1\nR1 a 0 {value}", 4000)["v(a)"].std == pytest.approx(0.01 / math.sqrt(3), rel=0.03)


def test_xyces_film_resistor(level):
    assert level("I1 0 a 1\nR1 a 0 m l=10u w=3u\n.model m r(rsh=2 narrow=1u)", "xyce") == pytest.approx(9)


def test_two_couplings_of_one_name(netlist):
    coils = "L1 a 0 1\nL2 b 0 1\nL3 c 0 1\nK1 L1 L2 0.5\n"
    assert [*Circuit(netlist(f"{coils}K1 L2 L3 0.5\nK1 L1 L3 0.1")).parts][3:] == ["k1", "k1#2", "k1#3"]
    with pytest.raises(rlx_mc.InputError, match="already defined"):
        Circuit(netlist(f"{coils}K1 L2 L1 0.5"))


@pytest.mark.parametrize(
    ("part", "volts"),
    [
        ("I1 a 0 1m load", 4),
        ("I1 a 0 1m load=0", 4),
        ("I1 a 0 6.25m load", brentq(lambda v: 5 - v - 6.25 * (1 - (1 - 2 * v) ** 2), 0, 0.5)),
        ("I1 a 0 1m load\nI2 a 0 10m", -1),
        ("I1 a 0 R=1k", 2.5),
        ("I1 a 0 tbl=(0,0, 1,2m, 9,2m)", 3),
        ("B1 a 0 P=4m", 4),
        ("B1 a 0 P=36m vprx=6", 2.5),
    ],
)
def test_loads(level, part, volts):
    assert level(f"V1 in 0 5\nR1 in a 1k\n{part}") == pytest.approx(volts)


HELD = """
    V1 in 0 1
    R1 in a 500
    C1 a b 1u ic=0.5
    R2 b 0 500
    R3 in c 100
    L1 c 0 0.1 ic=2m Rser=0
    R4 in d 1k
    C2 d e 2u ic=0.25
    C3 e 0 2u ic=0.5
    .meas tran x find v(b) at=1m
    .meas tran y find v(c) at=1m
    .meas tran z find v(d) at=1m
"""


@pytest.mark.parametrize("dialect", ["pspice", "xyce", "ltspice"])
@pytest.mark.parametrize("uic", ["", " uic"])
def test_initial_conditions_act_without_uic(run, dialect, uic):
    result = run(f"{HELD}    .tran 10u 1m{uic}", dialect=dialect)
    assert [result[name].nominal for name in "xyz"] == pytest.approx(
        [0.25 / math.e, 0.8 / math.e, 1 - 0.25 / math.e], 1e-3
    )


def test_in_plain_spice_initial_conditions_need_uic(run):
    result = run("V1 in 0 1\nR1 in a 1k\nC1 a 0 1u ic=0\n.tran 10u 1m\n.meas tran x min v(a)")
    assert result["x"].nominal == pytest.approx(1)
    assert "without uic" in result.warnings[0]


def test_in_pspice_initial_conditions_hold_the_bias_point_and_no_sweep(run):
    cards = "V1 in 0 1 ac 1\nR1 in a 1k\nC1 a 0 1u ic=0.25\n"
    result = run(f"{cards}.op\n.ac lin 3 100 300\n.meas ac x find vm(a) at=200", dialect="pspice", probes=["v(a)"])
    assert result["v(a)"].nominal == pytest.approx(0.25, abs=1e-5)
    assert result["x"].nominal == pytest.approx(1 / math.hypot(1, 0.4 * math.pi))
    assert run(f"{cards}.dc V1 0 2 1\n.meas dc x max v(a)", dialect="pspice")["x"].nominal == pytest.approx(2)


@pytest.mark.parametrize(("dialect", "volts"), [("pspice", 0.25), ("xyce", 0.25), ("ngspice", 1)])
def test_an_ic_card_at_the_bias_point(level, dialect, volts):
    cards = "V1 in 0 1\nR1 in a 1k\nR2 in b 1k\n.ic v(b)=0 v(a) = {1/4}\n.op"
    assert level(cards, dialect) == pytest.approx(volts, abs=1e-5)


@pytest.mark.parametrize(
    ("dialect", "times", "mean"),
    [
        ("ltspice", "0 0 0 4m 10m", 0.44),
        ("ltspice", "0 0 1m 4m 10m", 0.47),
        ("ltspice", "0 0 0 {mc(8m,0.01)} 10m", 0.82),
        ("xyce", "0 0 0 4m 10m", 0.4),
        ("xyce", "2m 0 0", 0.8),
        ("pspice", "0 0 0 4m 10m", 0.45),
    ],
)
def test_edges_of_zero(level, dialect, times, mean):
    cards = f"V1 a 0 pulse(0 1 {times})\nR1 a 0 1\n.tran 0.5m 10m\n.meas tran x avg v(a)"
    assert level(cards, dialect, "x") == pytest.approx(mean, rel=1e-5)


def test_startup_ramps_the_sources_outside_subcircuits(run):
    cards = """
        V1 a 0 5
        I1 0 b pulse(1 3 30u 1n)
        R1 b 0 1
        X1 c reference
        .subckt reference p
        V1 p 0 2
        .ends
        .tran 10u 40u startup
    """
    result = run(cards)
    assert curve(result, "v(a)")[1] == pytest.approx([0, 2.5, 5, 5, 5])
    assert curve(result, "v(b)")[1] == pytest.approx([0, 0.5, 1, 1, 3])
    assert curve(result, "v(c)")[1] == pytest.approx([2] * 5)


@pytest.mark.parametrize(
    ("card", "volts"),
    [
        (".tran 10u 1m NOOP", 1 - 1 / math.e),
        (".tran 0 1m 0 10u startup uic", 1 - 50 * math.expm1(0.02) / math.e),
        (".TRAN/OP 10u 1m", 1),
        (".tran 10u 1m -1m", 1),
        (".tran 10u 1m\n.dcvolt v(a)=0", 1 - 1 / math.e),
    ],
)
def test_starts_of_a_transient(level, card, volts):
    cards = f"V1 in 0 1\nR1 in a 1k\nC1 a 0 1u\n{card}\n.meas tran x find v(a) at=1m"
    assert level(cards, name="x") == pytest.approx(volts, rel=5e-4)


def test_delays(run, monkeypatch):
    cards = """
        .param late={mc(1m,0.2)}
        V1 a 0 pwl(0 1 10m 11) ac 1
        V2 t 0 {late}
        B1 b 0 V=delay(v(a), late) + 10*absdelay(delay(2*v(a), 1m), 2m, 5m)
        B2 c 0 V=delay(v(a), late)
        .op
        .tran 0.1m 5m
        .meas tran early find v(b) at=0.5m
        .meas tran x find v(b) at=4m
        .ac lin 3 50 150
        .meas ac degrees find vp(c) at=100
    """
    found = assert_forms_agree(run, monkeypatch, cards, 1e-6, dialect="ltspice")
    np.testing.assert_allclose(found["early"], 21, rtol=1e-6)
    np.testing.assert_allclose(found["x"], 5 - 1e3 * found["v(t)"] + 40, rtol=1e-6)
    np.testing.assert_allclose(found["degrees"], -360 * 100 * found["v(t)"], rtol=1e-6)


@pytest.mark.parametrize(("time", "message"), [("1p", "time steps"), ("v(a)", "must be fixed"), ("-1", "negative")])
def test_bad_delays(run, time, message):
    with pytest.raises(rlx_mc.InputError, match=message):
        run(f"V1 a 0 1\nB1 b 0 V=delay(v(a), {time})\n.tran 1")


def test_noise_in_time(run):
    cards = "B1 a 0 V=rand(time*1k)\nB2 b 0 V=white(time*1k)\n.tran 20m\n.meas tran x avg v(a)\n.meas tran y avg v(b)"
    result = run(cards)
    levels = [formulas.evaluate("rand(x)", float(k)) for k in range(21)]
    assert result["x"].nominal == pytest.approx(np.mean(levels[:-1]), rel=1e-4)
    assert result["y"].nominal == pytest.approx(np.mean(levels[:-1] + levels[1:]) - 0.5, abs=1e-4)


TRIANGLES = [0, 2, 0, 2, 0, 2, 0]
PWL = {
    "file=points.txt": [0, 2, 0, 0, 0, 0, 0],
    'FILE "Points.TXT" r=0': TRIANGLES,
    "(file = points.txt) td=1m": [0, 0, 2, 0, 0, 0, 0],
    "repeat for 2 (0 0 1m 2 2m 0) endrepeat": [0, 2, 0, 2, 0, 0, 0],
    "repeat forever file points.txt endrepeat": TRIANGLES,
    "(0 5 1m 5 repeat forever +1m 1 +1m 3 endrepeat)": [5, 5, 1, 3, 1, 3, 1],
    "time_scale_factor=1m value_scale_factor=2 repeat forever repeat 2 0 0 1 1 2 0 endrepeat endrepeat": TRIANGLES,
    "repeat for 2 (1m,1) (2m,0) endrepeat +1m 4": [1, 1, 0, 1, 0, 4, 4],
}


@pytest.mark.parametrize(("text", "levels"), PWL.items())
def test_pwl_from_files_and_repeats(run, tmp_path, text, levels):
    (tmp_path / "points.txt").write_text("* time, volts\n0, 0\n1m\t2\n\n+1m 0 ; relative\n")
    result = run(f"V1 a 0 pwl {text}\nR1 a 0 1\n.tran 1m 6m", dialect="ltspice")
    np.testing.assert_allclose(curve(result, "v(a)")[1], levels, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file=absent.txt", "cannot find the file absent.txt"),
        ("file=points.txt", r"points.txt:2: .*volts"),
        ("repeat for 1e9 0 0 1 1 endrepeat", "limit"),
        ("repeat for 1.5 0 0 1 1 endrepeat", "whole number"),
    ],
)
def test_bad_pwl(netlist, tmp_path, text, message):
    (tmp_path / "points.txt").write_text("0 0\n1 volts\n")
    with pytest.raises(rlx_mc.InputError, match=message):
        Circuit(netlist(f"V1 a 0 pwl {text}"))


def test_a_file_of_points_is_one_of_the_studys_files(netlist, tmp_path):
    (tmp_path / "points.txt").write_text("0 1\n")
    assert tmp_path / "points.txt" in rlx_mc.Study(netlist("V1 a 0 pwl file=points.txt\nR1 a 0 {mc(1,0.1)}")).files
