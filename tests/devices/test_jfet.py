import math

import pytest
from bias import (
    assert_admittances_agree,
    assert_currents_agree,
    assert_every_parameter_may_vary,
    assert_noise_agrees,
    grid,
    ngspice_constants,  # noqa: F401
)

MODELS = {
    "plain": "vto=-1.8 beta=1m lambda=0.02 rd=12 rs=9 is=30f cgs=3p cgd=1.5p pb=0.8 fc=0.6 tcv=2m bex=-1.2",
    "tailed": "vto=-2.5 beta=0.4m b=0.7 rd=5 rs=5 cgs=1p cgd=1p vtotc=-2m betatce=-0.5 xti=3 tnom=22",
}


@pytest.mark.parametrize("celsius", [27, 110])
@pytest.mark.parametrize(("kind", "sign"), [("njf", 1), ("pjf", -1)])
@pytest.mark.parametrize("name", MODELS)
def test_currents_and_capacitances(run, ngspice, name, kind, sign, celsius):
    points = grid(sign, d=[-3, -0.3, 0.1, 1, 9], g=[-4, -1.5, -0.5, 0, 0.6], s=[0])
    circuit = run, ngspice, "j jm 2 m=3", f".model jm {kind} {MODELS[name]}", points
    assert_currents_agree(*circuit, celsius)
    assert_admittances_agree(*circuit, "g", celsius)


def test_pspice_gate_currents(run):
    """ngspice has neither, so the PSpice reference's formulas stand in for it."""
    cards = "Vd d 0 20\nVg g 0 -1\nJ1 d g 0 j\n.model j njf vto=-2 beta=1m is=0 isr=1p alpha=1m vk=100\n.options gmin=0"
    recombination = sum(1e-12 * ((1 + volts) ** 2 + 0.005) ** 0.25 for volts in (1, 21))
    ionisation = 1e-3 * 1e-3 * 19 * math.exp(-100 / 19)
    assert run(cards, probes=["ig(J1)"])["ig(j1)"].nominal == pytest.approx(-ionisation - recombination, rel=1e-6)


def test_noise(run, ngspice):
    cards = "Vin g 0 -1 ac 1\nVd d 0 9\nRd d out 2k\nJ1 out g 0 j"
    assert_noise_agrees(run, ngspice, f"{cards}\n.model j njf {MODELS['plain']} kf=1e-16 af=1.2")


@pytest.mark.parametrize("name", MODELS)
def test_every_parameter_may_vary(run, ngspice, name):
    points = grid(d=[0.1, 5], g=[-1], s=[0])
    assert_every_parameter_may_vary(run, ngspice, "j jm", f".model jm njf {MODELS[name]}", points)
