"""Specs, values, probes and measures that are easy to ask for in a way that means something else."""

import json

import pytest
from click.testing import CliRunner

import rlx_mc
from rlx_mc.cli.commands import rlxmc
from rlx_mc.montecarlo.specs import read_specs
from rlx_mc.study.plan import read_plan

DIVIDER = "V1 in 0 6 ac 1\nX1 in out upper\nR2 out 0 {r}\n.param r=1k\n.subckt upper p q\nR1 p q 2k\n.ends\n"


@pytest.mark.parametrize("sweep", [".tran 1u 10u", ".ac dec 1 1 10", ".dc v1 0 1 1"])
@pytest.mark.parametrize("signal", ["v(out)", "v(in,out)"])
def test_a_spec_beside_a_sweep_means_the_operating_point_only_with_op(run, sweep, signal):
    with pytest.raises(rlx_mc.InputError, match="Put the limits on a measure"):
        run(DIVIDER + sweep, specs={signal: "1..5"})
    assert run(f"{DIVIDER}{sweep}\n.op", specs={signal: "1..5"}).yield_.failed == 0


@pytest.mark.parametrize(("name", "volts"), [("X1.R1", [6, 3]), ("R2", [0, 2]), ("r", [0, 2])])
def test_a_resistor_can_be_set_to_zero(run, name, volts):
    assert run(DIVIDER, values={name: 0})["v(out)"].mean == pytest.approx(volts[0])
    for result in run(DIVIDER, corners={name: [0, 1e3]}), run(f"{DIVIDER}.step {name} list 0 1k"):
        assert [row.mean for row in result.results if row.name == "v(out)"] == pytest.approx(volts)
    assert run(f"{DIVIDER}.dc {name} 0 1k 1k", probes=["v(out)"]).sweeps[0].mean == pytest.approx(volts)


def test_a_part_inside_a_subcircuit_needs_its_whole_name(run):
    with pytest.raises(rlx_mc.InputError, match=r"whole name: x1\.r1"):
        run(DIVIDER, values={"R1": 1})


def test_find_may_be_left_out(run):
    assert run(DIVIDER + ".ac dec 1 1 10\n.meas ac g mag(v(out)/v(in)) at={5}")["g"].mean == pytest.approx(1 / 3)


def test_ddt_in_a_probe_is_refused_with_its_place(run):
    with pytest.raises(rlx_mc.InputError, match=r"probe 'ddt\(v\(out\)\)': ddt works only"):
        run(DIVIDER + ".tran 1u", probes=["ddt(v(out))"])


def test_the_impedance_of_an_open_port_is_no_crash(run):
    result = run("V1 a 0 1\nR1 a b 1k\nI1 b 0 1m\nG1 c 0 b 0 2m\nV2 c 0 0\n.tf i(v2) v1")
    assert result["transfer_function"].mean == pytest.approx(-2e-3)


@pytest.mark.parametrize("cards", [".model d d(rs={time})\nD1 out 0 d", "X2 in out upper m={v(in)}", ".temp {v(in)}"])
def test_only_a_value_may_read_a_signal(run, cards):
    with pytest.raises(rlx_mc.InputError, match=r"circuit.cir:\d+: .*reads a voltage"):
        run(DIVIDER + cards)


def test_a_misspelt_parameter_of_a_subcircuit_is_an_error(run):
    with pytest.raises(rlx_mc.InputError, match=r"no parameter gian\. Did you mean gain"):
        run("X1 a s gian=2\n.subckt s p gain=1\nV1 p 0 {gain}\n.ends")


@pytest.mark.parametrize(
    ("specs", "limits"),
    [
        (["v(out)>=1", "v(out) <= 5"], (1, 5)),
        (["v(out)=..5", "v(out)=1.."], (1, 5)),
        (["v(out)=0..3", "v(out)=1..5"], (1, 5)),
    ],
)
def test_two_halves_of_a_spec_join(specs, limits):
    assert [spec[:3] for spec in read_specs(specs)] == [("v(out)", *limits)]


def test_corners_of_temperature(run):
    assert run(DIVIDER, corners=["temp=-40 25, 85"]).corners == [{"temp": -40}, {"temp": 25}, {"temp": 85}]
    with pytest.raises(rlx_mc.InputError, match="absolute zero"):
        run(DIVIDER, corners=["temp=-400"])


def test_a_plan_pasted_from_a_page_and_one_with_an_empty_target(tmp_path):
    (path := tmp_path / "plan.yaml").write_text("seed:\xa07\n", encoding="utf-8")
    assert read_plan(path) == {"seed": "7"}
    path.write_text("min_yield:\n")
    with pytest.raises(rlx_mc.InputError, match="min_yield has no value"):
        read_plan(path)


def test_sensitivities_need_no_spec(netlist):
    arguments = ["run", str(netlist(DIVIDER)), "--tol", "R2=1%", "--sensitivities"]
    assert "variance of v(out): r2 100%" in CliRunner().invoke(rlxmc, arguments).stdout
    report = json.loads(CliRunner().invoke(rlxmc, [*arguments, "--json", "-"]).stdout)
    assert [(row["name"], *row["variables"]) for row in report["sensitivities"]] == [("v(out)", "r2")]
