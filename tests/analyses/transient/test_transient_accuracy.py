"""The tolerance follows the results, the report says what it cost, and a failure says where it was."""

import json

import numpy as np
import pytest
import random_circuits
from folders import ROOT

import rlx_mc
from rlx_mc.report import json_report, junit_report, wording

TANK = "L1 a 0 1\nC1 a 0 1 ic=1\n.tran 1 {stop} uic\n.meas tran last find v(a) at={stop}"


@pytest.mark.parametrize("stop", [7, 70, 700])
def test_a_tanks_phase_holds_and_its_error_is_told(run, stop):
    last = run(TANK.format(stop=stop))["last"]
    error = abs(last.mean - np.cos(stop))
    assert error < 1e-3 and error / 2 < last.solver_error < 2 * error


def test_waveforms_are_judged_where_there_is_no_measure(run):
    (sweep,) = run("L1 a 0 1\nC1 a 0 1 ic=1\n.tran 1 700 uic").sweeps
    np.testing.assert_allclose(sweep.mean, np.cos(sweep.points), atol=1e-2)


def test_a_sharp_resonance_builds_up(run):
    cards = "V1 in 0 sin(0 1m {1/(2*pi)})\nR1 in a 2m\nL1 a b 1\nC1 b 0 1\n.tran 1 3000\n.meas tran top max v(b)"
    assert run(cards)["top"].mean == pytest.approx(0.5 * (1 - np.exp(-3)), rel=2e-3)


def test_a_small_ripple_after_a_large_start(run):
    cards = "V1 in 0 sin(48 1m 1k)\nR1 in a 1k\nC1 a 0 1u\n.tran 40m uic\n.meas tran ripple pp v(a) from=38m"
    assert run(cards)["ripple"].mean == pytest.approx(2e-3 / np.hypot(1, 2 * np.pi), rel=3e-3)


def test_a_signal_of_a_microvolt(run):
    cards = TANK.replace("ic=1", "ic=1u").format(stop=70)
    assert run(cards)["last"].mean == pytest.approx(1e-6 * np.cos(70), rel=2e-2)


def test_a_draw_that_rings_where_the_pilots_rest_tightens_its_own_tolerance(run):
    cards = "V1 a 0 pwl(0 0 1 {flat(1)>0.9})\nL1 a b 1\nC1 b 0 1\n.tran 700\n.meas tran last find v(b) at=700"
    result = run(cards, 100)
    rings = result.run.variates(0, 100)[0] > 0.9
    assert result["last"].solver_error == 0 and rings.any()
    np.testing.assert_allclose(result.samples["last"], rings * (1 - np.sin(700) + np.sin(699)), atol=1e-2)


def test_the_worst_case_allows_for_the_solvers_error(netlist):
    path = netlist(TANK.format(stop=7))
    found = rlx_mc.worst(rlx_mc.Study(path, tolerances={"C1": "1%"})).of("last")
    for margin, passes in (0.5, False), (2, True):
        limit = found.max.value + margin * found.solver_error
        study = rlx_mc.Study(path, tolerances={"C1": "1%"}, specs={"last": (-1, limit)})
        assert rlx_mc.worst(study).passed == passes


def test_a_narrow_spread_gets_a_smaller_error(run):
    wide, narrow = (run(TANK.format(stop=7), tolerances={"C1": share}) for share in ("10%", "0.01%"))
    assert narrow["last"].solver_error < 0.1 * narrow["last"].std < wide["last"].solver_error


def test_the_tolerance_depends_on_the_study_alone(run):
    options = {"draws": 3}, {"draws": 40, "seed": 5, "threads": 1}, {"draws": 3, "solver": "dense"}
    results = [run(TANK.format(stop=30), tolerances={"C1": "1%"}, **each) for each in options]
    assert len({(r.transients[0].tolerance, r["last"].solver_error, r["last"].nominal) for r in results}) == 1


def test_each_corner_has_its_own_tolerance(run):
    result = run(TANK.format(stop=7), corners={"C1": [1, 1e-3]})
    assert result.transients[1].tolerance < result.transients[0].tolerance
    np.testing.assert_allclose([row.mean for row in result.results], np.cos([7, 7 * 1e3**0.5]), atol=1e-3)


def test_a_chaotic_result_is_named_and_cannot_pass(run):
    cards = """
        Bx 0 x i=10*(v(y)-v(x))
        By 0 y i=v(x)*(28-v(z))-v(y)
        Bz 0 z i=v(x)*v(y)-8/3*v(z)
        Cx x 0 1 ic=1
        Cy y 0 1
        Cz z 0 1
        .tran 0.1 60 uic
        .meas tran late find v(x) at=60
    """
    late = run(cards)["late"]
    result = run(cards, 100, specs={"late": (late.mean - 0.1, late.mean + 0.1)}, min_yield="90%")
    assert any("late changes by" in warning for warning in result.warnings)
    assert result.yield_.failed == 0 and not result.passed
    assert "within the solver's error" in wording.verdict(result)
    assert b'failures="1"' in junit_report.render(result)


def test_the_json_has_the_work_and_the_errors(run):
    report = json.loads(json_report.render(run("V1 a 0 sin(0 1 1)\nR1 a 0 1\n.tran 1\n.meas tran top max v(a)")))
    assert set(report["transients"][0]) == {"corner", "tolerance", "steps", "rejected_steps", "iterations"}
    node, top = (row["solver_error"] for row in report["results"])
    assert node is None and 0 < top < 1e-4


# Steps, rejected steps and iterations.
BUDGETS = {
    "benchmarks/circuits/supply.cir": (1450, 140, 2450),
    "netlists/buck.cir": (16_000, 1800, 28_000),
    "netlists/inverters.cir": (2100, 170, 2650),
    "netlists/oscillator.cir": (13_000, 320, 15_000),
    "netlists/sallen_key.cir": (550, 10, 1150),
}


@pytest.mark.filterwarnings("ignore::rlx_mc.InputWarning")
@pytest.mark.parametrize("name", BUDGETS)
def test_the_work_stays_within_its_budget(name):
    (work,) = rlx_mc.run(ROOT / name, 1, backend="cpu").transients
    assert np.all(np.array([work.steps, work.rejected_steps, work.iterations]) <= BUDGETS[name]), work


@pytest.mark.parametrize(
    "cards",
    [
        "V1 in 0 pulse(0 5 1m 1u 1u 1m 10)\nR1 in a 1k\nC1 a 0 1n",
        "V1 in 0 pulse(0 5 1m 1u 1u 1m 10)\nR1 in a 1k\nC1 a 0 1n\nD1 a 0 d\n.model d d",
    ],
    ids=["linear", "nonlinear"],
)
def test_a_circuit_at_rest_takes_long_steps(run, cards):
    assert run(cards + "\n.tran 1n 1").transients[0].iterations < 3000


def test_a_failure_names_the_time_the_place_and_a_remedy(run):
    cards = "V1 in 0 pwl(0 1 2m -1)\nB1 out 0 v=sqrt(v(in))\nR1 out 0 1k\n.tran 10u 2m"
    with pytest.raises(rlx_mc.InputError, match=r"cir:3: the transient .* 1ms at .*b1; look there"):
        run(cards)


def test_a_run_that_cannot_end_names_what_keeps_it_busy(run, monkeypatch):
    for module in "stepping", "failure":
        monkeypatch.setattr(f"rlx_mc.analyses.transient.{module}.MAX_SOLVES", 5000)
    with pytest.raises(rlx_mc.InputError, match=r"too many steps: .* only to .*ns. .* (node a|in l1), beside l1"):
        run("V1 b 0 1\nR1 b 0 1\nL1 a 0 1n\nC1 a 0 1p ic=1\n.tran 1m uic")


def test_unsolved_draws_are_set_apart_from_those_that_miss(run):
    cards = (
        "V1 in 0 pwl(0 1 1m {aunif(0.5,1)})\nB1 out 0 v=sqrt(v(in))\nR1 out 0 1\n.tran 1m\n.meas tran low min v(out)"
    )
    result = run(cards, 16, specs={"low": "0.8.."})
    ends = 0.5 + result.run.variates(0, 16)[0]
    unsolved = (ends < 0).sum()
    missed = ((ends > 0) & (ends < 0.64)).sum()
    assert (result.unsolved, result.missed, result.yield_.failed) == (unsolved, missed, unsolved + missed)
    assert wording.failures(result)[1].startswith(f"{missed} draws miss a spec; {unsolved} more are unsolved")
    assert wording.spec_rows(result)[0][3] == str(missed)


def test_a_long_nominal_solve_tells_its_progress(netlist, monkeypatch):
    monkeypatch.setattr("rlx_mc.threads._POLL_S", 1e-3)
    shares = []
    rlx_mc.Study(netlist(TANK.format(stop=700)), tolerances={"C1": "1%"}, nominal_progress=shares.append)
    assert any(0 < share < 1 for share in shares)


@pytest.mark.parametrize("seed", range(21))
def test_random_circuits_agree_with_ngspice(ngspice, seed):
    assert random_circuits.disagreements(seed) == []
