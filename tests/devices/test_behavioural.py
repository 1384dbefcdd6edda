"""B sources and the nonlinear controlled sources, against closed forms and ngspice."""

import numpy as np
import pytest
from parts import BARELY, SOLVERS, assert_forms_agree, curve, phasors
from scipy import optimize

from rlx_mc import InputError

FORMS = """
    V1 a 0 0.7 ac 1
    R1 a b 1k
    R2 b 0 2k
    Vs a s 0
    Rs s 0 100
    B1 o1 0 v=v(a)**3 + pow(v(b),2.5) + pwr(v(a,b),3)
    B2 o2 0 v=tanh(v(a))*exp(v(b))/(2+sin(v(a))) + ln(4+v(a)) + sqrt(4-v(a))
    B3 0 o3 i=max(v(a),0.3)*1m + (v(b)>0.1 ? i(Vs) : 0) tc1=0.01 temp=50
    R3 o3 0 1k
    E4 o4 0 POLY(2) (a,0) (b,0) 1 2 3 4 5 6 7 8 9
    G5 0 o5 POLY(1) a b 1m 2m 3m
    R5 o5 0 1k
    H6 o6 0 POLY(2) Vs V1 0 10 20 300 400
    F7 0 o7 POLY(1) Vs 0 1 50
    R7 o7 0 100
    E8 o8 0 TABLE {v(a)} = (-2,-1) (-0.2,0) (0.73,4) (2.5,5)
    E9 o9 0 vol='v(a)*v(b)'
    G10 0 o10 cur='v(a)*v(a)*1m'
    R10 o10 0 1k
    E11 o11 0 VALUE={v(a)-2*v(b)}
    E12 o12 0 vcvs a b 3
"""
OUTPUTS = [f"v(o{k})" for k in range(1, 13)]


def test_every_form_agrees_with_ngspice_at_dc(run, ngspice):
    want = ngspice(FORMS, "dc V1 -2.99 3 0.04")
    result = run(FORMS + ".dc V1 -2.99 3 0.04", dialect="ngspice", tolerances=BARELY)
    for name in OUTPUTS:
        np.testing.assert_allclose(curve(result, name)[1], want[name], rtol=1e-7, atol=1e-9, err_msg=name)


def test_every_form_agrees_with_ngspice_in_ac(run, ngspice):
    want = ngspice(FORMS, "ac lin 1 1k 1k")
    _, *got = phasors(run, FORMS + ".ac lin 1 1k 1k", OUTPUTS, dialect="ngspice")
    np.testing.assert_allclose(got, [want[name] for name in OUTPUTS], rtol=1e-7)


@pytest.mark.parametrize(
    ("card", "dialect", "want"),
    [
        ("B1 o 0 v=v(a)**3", None, -8),
        ("B1 o 0 v=v(a)**3 + v(a)**1.5", "ltspice", -8),
        ("B1 o 0 v=pwr(v(a),3)", "pspice", 8),
        ("B1 o 0 v=if(-v(a)/5, 1, 2)", "ltspice", 2),
        ("B1 o 0 v=if(v(a)>0, sqrt(v(a)) + ln(v(a)), 7)", None, 7),
        ("B1 o 0 v=min(1/v(0), 10) + v(0)/v(0)", None, 10),
        ("B1 o 0 v=1/(1+exp(-5000*v(a))) + temp", None, 27),
        ("B1 o 0 v=1k*i(Ra)", None, -2),
        ("H1 o 0 Ra 1k", None, -2),
        ("E1 o 0 POLY(1) a 0 3", None, -6),
        ("E1 o 0 a 0 1 2 3", None, 9),
        ("E1 o 0 a 0 table=(-4,0,0,8)", None, 4),
        ("E1 o 0 TABLE {V(a)} ((-3,1)((-2,5)(0,0))", None, 5),
        ("G1 0 o vccs a 0 4m max=1m min=-3m\nRo o 0 1k", None, -3),
        ("B1 0 o I=v(a) Rpar=3", None, -6),
        ("B1 a o R=500*v(a)*v(a)\nRo o 0 2k", None, -1),
    ],
)
def test_spellings(run, card, dialect, want):
    assert run(f"V1 a 0 -2\nRa a 0 1k\n{card}", dialect=dialect)["v(o)"].mean == pytest.approx(want, abs=1e-9)


@pytest.mark.parametrize(
    ("cards", "want"),
    [
        ("I1 0 o 2m\nB1 o 0 i=1m*sqrt(v(o))", 4),
        ("I1 0 o 1m\nB1 o 0 i=1m*ln(v(o))", np.e),
        ("I1 0 o -5m\nB1 o 0 i=1m*ln(v(o))", np.exp(-5)),
        ("I1 0 o 8m\nB1 o 0 i=1m*v(o)**1.5", 4),
        ("V1 a 0 10\nR1 a o 1\nB1 o 0 i=9/v(o)", 9),
        ("V1 a 0 1p\nR1 a o 1k\nB1 0 o i=4m/v(o)", 2),
        ("V1 a 0 50\nR1 a o 1\nB1 o 0 i=1e-14*exp(v(o)/0.025)", None),
    ],
)
def test_poles_and_exponentials_survive_a_cold_start(run, cards, want):
    want = want or optimize.brentq(lambda v: 50 - v - 1e-14 * np.exp(v / 0.025), 0, 2)
    assert abs(run(cards)["v(o)"].mean) == pytest.approx(want, rel=1e-6)


CLAMPS = [
    "B1 o 0 v=limit(1e6*v(p,m), -5, 5)",
    "B1 o 0 v=limit(-5, 1e6*v(p,m), 5)",
    "B1 o 0 v=max(-5, min(5, 1e6*v(p,m)))",
    "B1 o 0 v=if(v(p,m)>5u, 5, if(v(p,m)<-5u, -5, 1e6*v(p,m)))",
    "B1 o 0 v=5*tanh(1e6*v(p,m))",
    "E1 o 0 TABLE {v(p,m)} = (-9,-5) (-5u,-5) (5u,5) (9,5)",
]


@pytest.mark.parametrize("clamp", CLAMPS)
def test_high_gain_clamps_converge_without_a_retry(run, clamp):
    cards = f"V1 p 0 {{aunif(0.6,1)}}\n{clamp}\nR1 o m 9k\nR2 m 0 1k"
    result = run(cards, 200)
    assert result.retried == result.unsolved == 0
    np.testing.assert_allclose(result.samples["v(o)"], np.clip(10 * result.samples["v(p)"], -5, 5), atol=1e-4)


@pytest.mark.parametrize("clamp", CLAMPS)
def test_a_comparator_with_positive_feedback_snaps_over(run, clamp):
    cards = f"{clamp}\nR1 o p 1k\nR2 p 0 1k\nR3 o m 1k\nC1 m 0 1u ic=1\n.tran 10u 10m uic"
    result = run(cards + "\n.meas tran period trig v(m) val=0 rise=1 targ v(m) val=0 rise=2", tolerances=BARELY)
    assert result.unsolved == 0
    assert result["period"].mean == pytest.approx(2e-3 * np.log(3), rel=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_ddt_idt_and_time(run, solver):
    cards = """
        V1 a 0 sin(0 1 1k) ac 1
        R1 a 0 1
        B1 d 0 v=ddt(v(a))/(2*pi*1k)
        B2 i 0 v=idt(v(a)*2*pi*1k, -1)
        B3 r 0 v=sdt(1k, 0, time<1m)
        B4 n 0 v=idt(1meg*(time>1.5m && time<1.501m))
    """
    result = run(cards + ".tran 10u 2m", solver=solver, tolerances=BARELY)
    t, slope = curve(result, "v(d)")
    np.testing.assert_allclose(slope[1:], np.cos(2e3 * np.pi * t[1:]), atol=2e-3)
    np.testing.assert_allclose(curve(result, "v(i)")[1], -np.cos(2e3 * np.pi * t), atol=2e-3)
    np.testing.assert_allclose(curve(result, "v(r)")[1], np.maximum(1e3 * t - 1, 0), atol=1e-3)
    assert curve(result, "v(n)")[1][-1] == pytest.approx(1, rel=1e-3)
    hertz, rate, area = phasors(run, cards + ".ac dec 1 1m 1g", ["v(d)", "v(i)"], solver=solver)
    np.testing.assert_allclose([rate, area], [1j * hertz / 1e3, 1e3 / (1j * hertz)], rtol=1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
def test_laplace_in_ac(run, solver):
    cards = """
        V1 a 0 2 ac 1
        E1 o1 0 a 0 Laplace=1e5*(1+s/3k)/((1+s/10)*(1+s/1e9)^2)
        G2 0 o2 LAPLACE {2*V(a)} = {s/(s*s + 100*s + 1e8)}
        R2 o2 0 1k
        B3 o3 0 V=v(a)*v(a) laplace=exp(-s*1u)/(1+sqrt(s))
        E4 o4 0 LAPLACE {V(a)} {1+s*1m}
        .ac dec 2 1m 1g
    """
    hertz, *got = phasors(run, cards, [f"v(o{k})" for k in range(1, 5)], solver=solver, tolerances=BARELY)
    s = 2j * np.pi * hertz
    ntype = 1e5 * (1 + s / 3e3) / ((1 + s / 10) * (1 + s / 1e9) ** 2)
    want = [ntype, 2e3 * s / (s * s + 100 * s + 1e8), 4 * np.exp(-s * 1e-6) / (1 + np.sqrt(s)), 1 + s * 1e-3]
    np.testing.assert_allclose(got, want, rtol=1e-8)


def test_laplace_in_a_transient_and_in_noise(run):
    cards = "V1 in 0 pulse(1 2 0 1n) ac 1\nR1 in a 1k\nE1 o 0 a 0 laplace=3/(1+s*1m)**2\n"
    t, got = curve(run(cards + ".tran 0.1m 8m"), "v(o)")
    np.testing.assert_allclose(got, 6 - 3 * (1 + 1e3 * t) * np.exp(-1e3 * t), atol=2e-3)
    for extra in ("", "*exp(-s*1m)"):
        sweep = run(cards.strip() + extra + "\n.noise v(o) V1 dec 1 1 10k").sweeps[0]
        want = np.sqrt(4 * 1.380649e-23 * 300.15 * 1e3) * 3 / (1 + (2e-3 * np.pi * sweep.points) ** 2)
        np.testing.assert_allclose(sweep.nominal, want, rtol=1e-9)


def test_like_parts_with_different_values(run, monkeypatch):
    cards = ["V1 a 0 {unif(1,0.5)}"]
    for k in (1, 2, 3):
        cards += [
            f"B{k} b{k} 0 v=limit({k}*v(a), 0, {1 + k / 2}) + {k}*sqrt(v(a)) + ddt(v(a))",
            f"E{k} e{k} 0 b{k} 0 laplace={k + 1}/(1+s*{k}m)",
            f"Et{k} t{k} 0 TABLE {{v(a)}} (0,0) ({k},{k * k + 1})",
        ]
    got = assert_forms_agree(run, monkeypatch, "\n".join(cards), tolerances={"B3": "10%"})
    a = got["v(a)"]
    np.testing.assert_allclose(got["v(e2)"], 3 * (np.minimum(2 * a, 2) + 2 * np.sqrt(a)))
    np.testing.assert_allclose(got["v(t2)"], 2.5 * a)
    assert 0.02 < np.abs(got["v(b3)"] / (np.minimum(3 * a, 2.5) + 3 * np.sqrt(a)) - 1).max() <= 0.1


@pytest.mark.parametrize(
    ("card", "words"),
    [
        ("B1 o 0 v=v(inn)", r"cir:4: b1: there is no node inn. Did you mean in\?"),
        ("B1 o 0 v=i(V2)", "there is no part v2"),
        ("B1 o 0 v=i(R2)\nR2 in 0 1 m=2", "r2 has m="),
        ("B1 o 0 v=i(I1)\nI1 in 0 1", "put a 0 V source in series"),
        ("B1 o 0 v=hertz", "use Laplace="),
        ("B1 o 0 v=1 i=1", "one of V=, I= or R="),
        ("B1 o 0 v=ln(-v(in))", "does not converge"),
        ("B1 o 0 v=1/(v(in)-1)", "does not converge"),
        ("E1 o 0 TABLE {v(in)} (1,1) (0,0)", "must rise"),
        ("E1 o 0 TABLE {v(in)} (1,1) (2)", "pairs"),
        ("E1 o 0 FREQ {v(in)} (1,0,0)", "FREQ"),
        ("E1 o 0 LAPLACE in 0 1 / 1 2", "LAPLACE form"),
        ("E1 o 0 in 0 laplace=floor(s)", "may apply"),
        ("E1 o 0 in 0 laplace=1/sqrt(s)", "no finite value"),
        ("E1 o 0 in 0 laplace=exp(-s)\n.tran 1", "cir:4: e1: a transient needs a Laplace"),
    ],
)
def test_refusals(run, card, words):
    with pytest.raises(InputError, match=words):
        run(f"V1 in 0 1\nR1 in 0 1\n{card}")
