"""DC, AC and noise sweeps: swept tolerances, ends that follow a step, phases, and the noise of one part."""

import math

import numpy as np
import pytest

import rlx_mc
from rlx_mc import InputError

LOW_PASS = "V1 a 0 AC 1\nR1 a b 1k\nC1 b 0 159.154943n\n"
FOUR_KT = 4 * 1.380649e-23 * 300.15


@pytest.mark.parametrize(
    ("cards", "tolerances", "limits"),
    [
        ("I1 0 a 1m\nR1 a 0 5k\n.dc R1 1k 3k 1k", {"R1": "1%"}, [0.01, 0.02, 0.03]),
        ("I1 0 a 1m\nR1 a 0 {mc(5k,0.01)}\n.dc R1 1k 3k 1k", {}, [0.01, 0.02, 0.03]),
        ("V1 a 0 0\n.dc V1 1 3 1", {"V1": "1%"}, [0.01, 0.02, 0.03]),
        ("V1 a 0 5\n.dc V1 1 3 1", {"V1": "50m"}, [0.05, 0.05, 0.05]),
        ("V1 a 0 {flat(50m)}\n.dc V1 1 3 1", {}, [0.05, 0.05, 0.05]),
        ("V1 a 0 sin(0 1 1k)\n.dc V1 1 3 1", {"V1": "1%"}, [0.01, 0.02, 0.03]),
    ],
)
def test_a_swept_part_keeps_its_tolerance(run, cards, tolerances, limits):
    (sweep,) = run(cards, 2000, tolerances=tolerances).sweeps
    assert sweep.nominal == pytest.approx([1, 2, 3])
    assert sweep.max - sweep.nominal == pytest.approx(limits, rel=0.01)


@pytest.mark.parametrize(("volts", "tolerance", "limit"), [(5, "50m", 0.05), (0, "1%", 0.02)])
def test_a_part_that_is_set_keeps_its_tolerance(run, volts, tolerance, limit):
    row = run(f"V1 a 0 {volts}", 2000, tolerances={"V1": tolerance}, values={"V1": 2})["v(a)"]
    assert row.max - 2 == pytest.approx(limit, rel=0.01)


def test_a_swept_parameter_is_said_to_lose_its_random_value(run):
    result = run(".param x={mc(1,0.1)}\nV1 a 0 {x}\n.dc param x 1 2 1")
    assert "x is set, stepped or swept, and so is no longer random" in result.warnings[0]


def test_a_replay_does_not_drop_a_swept_tolerance(netlist):
    study = rlx_mc.Study(netlist("I1 0 a 1m\nR1 a 0 5k\n.dc R1 1k 3k 1k"), tolerances={"R1": "1%"})
    with pytest.warns(rlx_mc.InputWarning, match="keeps its tolerance"):
        rlx_mc.replay(study, 0)


def test_a_sweep_without_a_step(run):
    result = run("V1 a 0 0\n.dc V1 5 -5\n.meas dc half when v(a)=2.5")
    assert result.sweeps[0].points == pytest.approx(np.linspace(5, -5, 101))
    assert result["half"].nominal == pytest.approx(2.5)
    assert "has no step" in result.warnings[0]


def test_three_nested_sweeps(run):
    cards = "V1 a 0 0\nV2 b a 0\nV3 c b 0\n.dc V1 0 1 1 V2 10 20 10 V3 list 100 200\n.print dc v(c)"
    curves = {sweep.name: sweep.nominal.tolist() for sweep in run(cards).sweeps}
    assert curves == {f"v(c) at v3={z}, v2={y}": [y + z, y + z + 1] for z in (100, 200) for y in (10, 20)}


@pytest.mark.parametrize("solver", ["sparse", "dense"])
def test_a_dc_sweep_whose_ends_are_stepped(run, backend, solver):
    cards = "V1 a 0 0\n.step param top list 2 1 3\n.dc V1 {-top} {top} 0.5\n.meas dc rms rms v(a)"
    result = run(cards, backend=backend.name, solver=solver)
    for top, sweep in zip((2, 1, 3), result.sweeps, strict=True):
        assert sweep.points == pytest.approx(np.arange(-top, top + 0.1, 0.5))
        assert sweep.mean == pytest.approx(sweep.points)
        assert result.at(top=top)["rms"].mean == pytest.approx(top / math.sqrt(3))


def test_frequencies_that_follow_a_corner(run):
    cards = LOW_PASS + ".param top=1\n.ac dec 50 1 {top}\n.noise v(b) V1\n.meas ac least min vm(b)"
    result = run(cards, corners={"top": [1e3, 1e2], "temp": [27, 50]})
    for top in (1e2, 1e3):
        found = result.at(top=top, temp=27)
        assert found["least"].mean == pytest.approx(1 / math.hypot(1, top / 1e3))
        power = FOUR_KT * 1e6 * (math.atan(top / 1e3) - math.atan(1e-3))
        assert found["onoise_total"].mean == pytest.approx(math.sqrt(power), rel=1e-4)


def test_each_run_of_a_study_gets_the_points_of_its_own_values(netlist):
    cards = ".param top=1\nV1 a 0 0\nR1 a 0 {mc(1,0.1)}\n.dc V1 0 {top} 1\n.meas dc peak max v(a)"
    study = rlx_mc.Study(netlist(cards))
    assert [study.run(4, values={"top": top})["peak"].mean for top in (2, 5, 2)] == [2, 5, 2]
    assert ".dc v1 0 3 1" in rlx_mc.replay(rlx_mc.Study(netlist(cards), corners={"top": [2, 3]}), 0, corner={"top": 3})


def test_three_steps_of_eleven_values(run):
    steps = "".join(f".step param {name} 0 10 1\n" for name in "xyz")
    result = run(steps + "V1 a 0 {100*x+10*y+z}", 2)
    assert len(result.corners) == 1331
    assert result.at(x=7, y=10, z=3)["v(a)"].mean == 803


def test_the_noise_of_one_part(run, backend):
    cards = """
        V1 in 0 AC 1
        R1 in mid 1k
        X1 mid out pair
        .subckt pair a b
        Ra a m 4k
        Rb m b 5k
        .ends
        .noise v(out) V1 dec 2 1 101
        .meas noise one find v(R1) at 1
        .meas noise inner find v(X1:Ra) at 1
        .meas noise instance find v(X1) at 1
        .meas noise silent find v(V1) at 1
        .meas noise band integ v(R1) from 1 to 101
    """
    result = run(cards, backend=backend.name)
    ohms = {"one": 1e3, "inner": 4e3, "instance": 9e3, "silent": 0, "band": 1e3 * 100}
    assert {name: result[name].mean ** 2 / FOUR_KT for name in ohms} == pytest.approx(ohms, rel=1e-5)


def test_the_shares_of_a_transistor_stage_add_up(run):
    cards = (
        "V1 b 0 0.65 AC 1\nVc p 0 9\nR1 p c 2k\nQ1 c b 0 n\n.model n npn(rb=100 kf=1e-14)\n.noise v(c) V1 dec 1 1 1k"
    )
    measures = "".join(f"\n.meas noise {name}_at find v({name}) at 10" for name in ("r1", "q1", "onoise"))
    result = run(cards + measures)
    assert math.hypot(result["r1_at"].mean, result["q1_at"].mean) == pytest.approx(result["onoise_at"].mean, rel=1e-12)


@pytest.mark.parametrize(
    ("transfer", "lag"),
    [
        ("6283/s/(1+s/2e4)", 90),
        ("6283**2/s**2/(1+s/2e4)", 180),
        ("6283**2/(s+1m)**2/(1+s/2e4)", 180),
        ("6283**3/s**3/(1+s/2e4)", 270),
        ("-2/(1+s/2e4)", -180),
        ("-6283/s/(1+s/2e4)", -90),
        ("(s/6283)**2/(1+s/2e4)", -180),
    ],
)
@pytest.mark.parametrize("solver", ["sparse", "dense"])
def test_a_continuous_phase_counts_the_integrators(run, backend, solver, transfer, lag):
    cards = f"V1 a 0 AC 1\nE1 out 0 a 0 laplace={transfer}\n.ac dec 10 10 100k\n.meas ac angle find cph(v(out)) at 1k"
    result = run(cards, backend=backend.name, solver=solver)
    (sweep,) = result.sweeps
    assert sweep.mean == pytest.approx(-lag - np.degrees(np.arctan(2 * math.pi * sweep.points / 2e4)), abs=0.01)
    assert result["angle"].mean == pytest.approx(sweep.mean[20])


@pytest.mark.parametrize(("zero", "sign"), [("1", -1), ("(1+s/2e4)**2", 1)])
def test_the_margin_of_a_loop_with_two_integrators(run, zero, sign):
    cards = f"V1 a 0 AC 1\nE1 out 0 a 0 laplace=1e8*{zero}/s**2/(1+s/2e4)\n.ac dec 200 10 1meg\n"
    result = run(cards + ".meas ac margin find 180+cph(v(out)) when vdb(out)=0\n.meas ac unity when vdb(out)=0")
    angle = math.degrees(math.atan(2 * math.pi * result["unity"].mean / 2e4))
    assert result["margin"].mean == pytest.approx(sign * angle, abs=0.01)


def test_an_integrator_that_is_driven_at_dc_has_no_operating_point(run):
    with pytest.raises(InputError, match="operating point"):
        run("V1 a 0 1\nE1 out 0 a 0 laplace=1/s")


def test_a_phase_is_not_interpolated_across_its_jump(run):
    cards = "V1 a 0 AC 1\nE1 out 0 a 0 laplace=exp(-s/2k)\n.ac lin 12 0 1320\n"
    result = run(cards + ".meas ac before find vp(out) at 990\n.meas ac after find 180+ph(v(out)) at 1010")
    assert [result["before"].mean, result["after"].mean] == pytest.approx([-178.2, 358.2])


@pytest.mark.parametrize("dialect", ["ltspice", None])
def test_the_phase_of_a_measure(run, backend, dialect):
    measures = """
        .ac dec 100 10 100k
        .meas ac z find v(b) at 1k
        .meas ac current find i(R1) at 1k
        .meas ac lag param ph(z)
        .meas ac resistive param re(z)
        .meas ac impedance param z/current
        .meas ac reactance param im(impedance)
        .meas ac rest param 1-z
        .meas ac half when mag(v(b))=z/2
    """
    result = run(LOW_PASS + measures, dialect=dialect, backend=backend.name)
    root = math.sqrt(0.5)
    rest = root if dialect else 1 - root
    expected = {"z": root, "lag": -45, "resistive": 0.5, "impedance": 1e3, "reactance": -1e3, "rest": rest}
    assert {name: result[name].mean for name in expected} == pytest.approx(expected, rel=1e-6)
    assert result["half"].mean == pytest.approx(1e3 * math.sqrt(7), rel=1e-3)
    assert not any("#" in name for name in result)


def test_a_measure_that_has_no_phase(run):
    with pytest.raises(InputError, match="the phase of peak is not known"):
        run(LOW_PASS + ".ac dec 10 10 100k\n.meas ac peak max v(b)\n.meas ac lag param ph(peak)")


@pytest.mark.parametrize("sweep", ["temp 0 50", "param x 0 50", "V2 1 1 temp 0 50"])
def test_a_sweep_of_a_parameter_without_a_step(run, sweep):
    result = run(f".param x=0\n.temp 0\nV1 a 0 {{x+temp}}\nV2 b 0 0\n.dc {sweep}\n.print dc v(a)")
    assert np.concatenate([curve.mean for curve in result.sweeps]) == pytest.approx(np.linspace(0, 50, 101))


@pytest.mark.parametrize("sweep", ["0 1.2 0.04", "1.2 0 0.04"])
def test_a_predicted_sweep_of_bsim_transistors_keeps_the_hysteresis_of_an_unpredicted_one(run, sweep):
    cards = f"""
        Vdd vdd 0 1.2
        Vin in 0 0
        R1 in a 100k
        R2 out a 400k
        M1 b a 0 0 n w=2u l=0.3u delvto={{agauss(0, 30m, 3)}}
        R3 vdd b 20k
        M2 out b 0 0 n w=2u l=0.3u
        R4 vdd out 20k
        .model n nmos level=54 version=4.8 toxe=2.2n vth0=0.4 k1=0.45 k2=-0.02 u0=0.03
        .dc Vin {sweep}
        .meas dc area integ v(out)
        .meas dc trip when v(out)=0.6
    """
    predicted, plain = (run(cards, 16, solver=solver).samples for solver in ("sparse", "dense"))
    for name in "area", "trip":
        np.testing.assert_allclose(predicted[name], plain[name], rtol=1e-6, equal_nan=False)
