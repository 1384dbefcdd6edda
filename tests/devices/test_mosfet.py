import re

import numpy as np
import pytest
from bias import (
    assert_admittances_agree,
    assert_currents_agree,
    assert_every_parameter_may_vary,
    assert_noise_agrees,
    assert_refused,
    grid,
    ngspice_constants,  # noqa: F401
)

SHARED = "cj=0.3m cjsw=0.4n mj=0.45 mjsw=0.3 pb=0.85 cgso=0.2n cgdo=0.3n cgbo=0.1n ld=0.1u js=10u"
MODELS = {
    "1": "level=1 vto={0.7} kp=90u gamma=0.5 phi=0.7 lambda=0.03 tox=20n rd=20 rs=30",
    "1 from the process": "level=1 tox=30n nsub=2e16 nss=1e10 uo=500 rsh=15 tnom=20",
    "2": "level=2 vto={0.8} tox=30n nsub=1e16 xj=0.3u uo=550 uexp=0.15 ucrit=4e4 delta=1.2 rsh=20",
    "2 with vmax": "level=2 vto={0.8} tox=30n nsub=1e16 xj=0.3u uexp=0.1 vmax=6e4 neff=3 nfs=4e11 delta=0.6 rd=5 rs=5",
    "2 with lambda": "level=2 tox=40n nsub=4e15 tpg=0 lambda=0.04 nfs=1e11 cbd=20f cbs=30f rd=5 rs=5",
    "3": "level=3 vto={0.7} tox=20n nsub=4e16 xj=0.2u theta=0.08 eta=0.1 kappa=0.4 delta=0.8 rd=5 rs=5",
    "3 with vmax": "level=3 tox=20n nsub=6e16 xj=0.3u theta=0.1 eta=0.3 vmax=1.4e5 nfs=8e11 wd=0.1u xl=0.05u rsh=9",
}
POWER = (
    "vto={3.5} kp=6 lambda=4m theta=0.03 ksubthres=0.2 mtriode=0.8 rd=60m rs=20m rg=3 rds=1e7 rb=15m is=60p n=1.1 "
    "cgs=1n cgdmax=2n cgdmin=30p a=0.3 cjo=1n vj=0.7 m=0.4 tt=50n bv=55 ibv=1m tcvth={-0.005} mu=-1.3 texp0=1.5"
)


def without_resistors(model):
    """So that the capacitances are seen alone."""
    return " ".join(word for word in model.split() if not word.startswith("r"))


def signed(model, sign):
    return model.replace("{", f"{{{sign}*")


@pytest.mark.parametrize("celsius", [27, 110])
@pytest.mark.parametrize(("kind", "sign"), [("nmos", 1), ("pmos", -1)])
@pytest.mark.parametrize("name", MODELS)
def test_currents_and_capacitances(run, ngspice, name, kind, sign, celsius):
    # ngspice 39 takes `m` parts of level 2 for one wide part, which has less of the narrow-width effect.
    card = f"m mm l=1.5u w=12u ad=30p as=40p pd=20u ps=25u nrd=2 m={1 if name[0] == '2' else 2}"
    model = f".model mm {kind} {signed(MODELS[name], sign)} {SHARED}"
    points = grid(sign, d=[-0.3, 0.01, 0.6, 5], g=[-1, 0.5, 0.9, 1.6, 4], s=[0], b=[-2, 0, 0.2])
    assert_currents_agree(run, ngspice, card, model, points, celsius, atol=5e-14)
    model = without_resistors(model)
    assert_admittances_agree(run, ngspice, card, model, points[::2], "gd" if sign > 0 else "gb", celsius)


@pytest.mark.parametrize("celsius", [27, 110])
@pytest.mark.parametrize(("kind", "sign"), [("nchan", 1), ("pchan", -1)])
def test_vdmos(run, ngspice, kind, sign, celsius):
    points = grid(sign, d=[-0.9, -0.3, 0.05, 2, 30, 55.3], g=[0, 2.5, 3.6, 5, 10], s=[0])
    model = f".model mm vdmos {kind} {signed(POWER, sign)}"
    assert_currents_agree(run, ngspice, "m mm", model, points, celsius, atol=1e-11)
    assert_admittances_agree(run, ngspice, "m mm", without_resistors(model), points, "d", celsius)


def test_scale_and_default_sizes(run):
    cards = "V1 a 0 2\nM1 a a 0 0 n w=30 l=2\nM2 a a 0 0 n\n.model n nmos vto=1 kp=20u ld=0.5u"
    result = run(f"{cards}\n.option scale=1u defl=3u defw=8u", probes=["id(M1)", "id(M2)"])
    assert [result[f"id(m{k})"].nominal for k in (1, 2)] == pytest.approx([3e-4, 4e-5], rel=1e-6)


@pytest.mark.parametrize(
    "model",
    ["vto={0.7} kp=90u gamma=0.5", MODELS["1"], MODELS["3 with vmax"]],
    ids=["no oxide", "1", "3"],
)
def test_an_inverter_chain_has_ngspices_delay(run, ngspice, model):
    """Here the gates are most of the load, so the integration of Meyer's capacitances shows most."""
    cards = ["Vdd vdd 0 5", "Vin n0 0 pulse(0 5 0 1n)", "Cl n3 0 50f"]
    for kind, sign, rail in ("nmos", 1, "0"), ("pmos", -1, "vdd"):
        cards += [f"M{kind}{k} n{k + 1} n{k} {rail} {rail} {kind} l=2u w=8u ad=30p as=30p" for k in range(3)]
        cards.append(f".model {kind} {kind} {signed(model, sign)} {SHARED}")

    def delay(times, volts):
        falling = (volts > 1) & (volts < 4)
        return np.interp(-2.5, -volts[falling], times[falling]) - 0.5e-9

    (got,) = run("\n".join([*cards, ".tran 5p 2n"]), probes=["v(n3)"]).sweeps
    want = ngspice("\n".join(cards), "tran 2p 2n", "reltol=1e-5")
    assert delay(got.points, got.nominal) == pytest.approx(delay(want["time"], want["v(n3)"]), rel=3e-3)


@pytest.mark.parametrize(
    ("cards", "words"),
    [
        *[(f"M1 a a 0 0 n nf=2\n.model n nmos level={level} vth0=0.4", "BSIM") for level in (4, 53, 72)],
        ("M1 a a 0 0 n\n.model n nmos level=17", "level 17"),
        ("M1 a a 0 0 n\n.model n nmos level=1 k1=0.5", "k1"),
        ("M1 a a 0 n\n.model n nmos", "four nodes"),
        ("M1 a a 0 0 n l=1u\n.model n nmos ld=0.5u", "no channel"),
        ("M1 a a 0 j c n thermal\n.model n vdmos", "self-heating"),
    ],
)
def test_refusals(run, cards, words):
    assert_refused(run, cards, words)


@pytest.mark.parametrize(
    ("part", "model"),
    [
        ("0 mm l=2u w=30u", f"nmos {MODELS['1']} kf=1e-27"),
        ("0 mm l=2u w=30u", f"nmos {MODELS['2 with lambda']} kf=1e-27"),
        ("mm", "vdmos vto=1.4 kp=0.1 rg=5 rs=1 kf=1e-14"),
    ],
    ids=["1", "2", "vdmos"],
)
def test_noise(run, ngspice, part, model):
    cards = f"Vin g 0 1.5 ac 1\nVd d 0 9\nRd d out 2k\nM1 out g 0 {part}"
    assert_noise_agrees(run, ngspice, f"{cards}\n.model mm {model} af=1.2")


@pytest.mark.parametrize("name", MODELS)
def test_every_parameter_may_vary(run, ngspice, name):
    points = grid(d=[0.1, 5], g=[2], s=[0], b=[-1])
    model = re.sub("[{}]", "", MODELS[name])
    assert_every_parameter_may_vary(run, ngspice, "m mm l=2u w=9u", f".model mm nmos {model}", points)


@pytest.mark.parametrize("model", ["nmos vto=0.7", "pmos vto=-0.7", "nmos level=54 vth0=1.5"])
def test_what_a_floating_gate_controls_is_undefined_though_the_transistor_is_off_at_zero(run, model):
    supply = -3 if "pmos" in model else 3
    cards = f"V1 s 0 {supply}\nC1 s g 10f\nM1 d g 0 0 m\nR1 s d 10k\nR2 s a 1k\nR3 a 0 1k\n.model m {model}"
    result = run(cards)
    assert np.isnan(result["v(d)"].nominal)
    assert result["v(a)"].nominal == pytest.approx(supply / 2)
