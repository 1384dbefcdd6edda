"""Corners that change how the netlist reads: the sections of a library, and the bins of a model."""

import csv
import json
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner
from pdk import saturated, write_pdk

import rlx_mc
from rlx_mc import InputError
from rlx_mc.cli.commands import rlxmc

BIAS = "Vd d 0 2\nVg g 0 1\n"
ONE = f".lib pdk.lib tt_mm\n.param wn=2\n{BIAS}X1 d g 0 0 nfet l=1 w={{wn}}\n"
STAGE = ".lib pdk.lib tt_mm\nVdd vdd 0 2\nVg g 0 1\nX1 out g 0 0 nfet l=1 w=2\nXR vdd out poly l=20\n.op\n"
SECTIONS = {"lib": "tt_mm,ss_mm,ff_mm"}


@pytest.fixture(autouse=True)
def _pdk(tmp_path):
    write_pdk(tmp_path)


def test_each_section_gives_what_it_gives_alone_with_the_same_draws(run):
    result = run(ONE, 64, probes=["id(X1)"], corners=SECTIONS | {"vg": [1, 1.2]})
    assert result.corners[:2] == [{"lib": "tt_mm", "vg": 1.0}, {"lib": "tt_mm", "vg": 1.2}]
    for section in "tt", "ss", "ff":
        at = result.at(lib=f"{section}_mm", vg=1.2)["id(x1)"]
        assert at.nominal == pytest.approx(saturated(1, 2, 1.2, section), rel=1e-6)
        alone = run(ONE.replace("tt_mm", f"{section}_mm"), 64, probes=["id(X1)"], values={"vg": 1.2})
        rows = (result.samples["lib"] == f"{section}_mm") & (result.samples["vg"] == 1.2)
        np.testing.assert_allclose(result.samples["id(x1)"][rows], alone.samples["id(x1)"], rtol=1e-9)


def test_a_section_may_switch_the_mismatch_on_or_make_a_zero_small(run):
    result = run(ONE.replace("g 0 0", "g 0 b") + "Vb b 0 -1", 64, probes=["vth(X1)"], corners={"lib": "tt,tt_mm,body"})
    assert result.at(lib="tt")["vth(x1)"].std < 1e-15 < 1e-3 < result.at(lib="tt_mm")["vth(x1)"].std
    assert result.at(lib="body")["vth(x1)"].nominal == pytest.approx(0.5 + 0.4 * (1.6**0.5 - 0.6**0.5))


def test_every_kind_of_part_outlasts_the_merging(run):
    parts = """
        V1 a 0 pwl(0 0 1u 1 2u {vth_corner})
        V2 b 0 sin(0 1 1meg)
        B1 c 0 v=limit(v(a)*vth_corner + exp(v(b)), 0, 2) + idt(v(a))
        E1 e 0 laplace {v(a)} = {1/(1+s*1u)}
        E2 f 0 table {v(a)} = (0,0) (1,2)
        G1 h 0 poly(1) a 0 0 1m 1m
        R1 h 0 rm 1k
        L1 h i 1u
        L2 i 0 1u
        K1 L1 L2 0.5
        D1 a j dm
        S1 j 0 a 0 sm
        T1 b 0 k 0 z0=50 td=1u
        C1 k 0 1p
        .model dm d is=1f dev/gauss 5%
        .model rm r r=1 lot 1%
        .model sm sw
    """
    result = run(ONE + parts, corners=SECTIONS)
    assert result.at(lib="ss_mm")["v(c)"].nominal == pytest.approx(1, abs=1e-6)


def test_a_run_can_set_the_section(netlist):
    study = rlx_mc.Study(netlist(ONE), probes=["id(X1)"])
    for section in "ss", "ff":
        result = study.run(8, values={"lib": f"{section}_mm"})
        assert result["id(x1)"].nominal == pytest.approx(saturated(1, 2, section=section), rel=1e-6)


def test_of_several_cards_the_prefix_or_the_name_picks_one(run, tmp_path):
    sections = {"res_typical": 1000, "res_ss": 2000, "res_ff": 500}
    (tmp_path / "res.lib").write_text("".join(f".lib {n}\n.param load={x}\n.endl\n" for n, x in sections.items()))
    cards = ONE + ".lib res.lib res_typical\nI1 0 r 1m\nR1 r 0 {load}"
    together = run(cards, probes=["vth(X1)"], corners={"lib": "tt,ss+res_ss"}).at(lib="ss+res_ss")
    assert [together[name].nominal for name in ("vth(x1)", "v(r)")] == pytest.approx([0.6, 2])
    crossed = run(cards, probes=["vth(X1)"], corners={"lib": "tt,ss", "lib.res_typical": "res_ss,res_ff"})
    at = crossed.at(**{"lib": "ss", "lib.res_typical": "res_ff"})
    assert [at[name].nominal for name in ("vth(x1)", "v(r)")] == pytest.approx([0.6, 0.5])


def test_a_parameter_called_lib_still_takes_numbers(run):
    result = run(".param lib=1\nI1 0 a 1\nR1 a 0 {lib}", corners={"lib": "2,3"})
    assert result.at(lib=3)["v(a)"].nominal == pytest.approx(3)


@pytest.mark.parametrize(
    ("cards", "corners", "words"),
    [
        (ONE, {"lib": "tt,sss"}, "no section sss; it has tt, tt_mm"),
        (ONE, {"lib.typical": "ss"}, "name one, of lib.tt_mm"),
        (ONE, {"lib": "ss+ff"}, "two sections at once"),
        ("R1 a 0 1", {"lib": "ss"}, "needs a card like"),
        (ONE, {"lib": "tt,resistive"}, "rd of x1.mnfet is 0 in only some"),
        (ONE + ".op\n.meas op over param {1-vth_corner}", {"lib": "tt,ss"}, "reads vth_corner"),
        (ONE + ".if (vth_corner > 0.55)\nR1 d 0 1k\n.endif", {"lib": "tt,ss"}, "only some have the part r1"),
        (ONE + ".dc wn 1 6 1", {}, "at wn=4, the .dc sweep takes this from bin nshort.0 to nshort.2"),
        (ONE, {"wn": "2,30"}, "no bin for l = 1µ and w/nf = 30µ"),
    ],
)
def test_what_cannot_be_right_is_refused(run, cards, corners, words):
    with pytest.raises(InputError, match=words):
        run(cards, corners=corners)


@pytest.mark.parametrize(
    ("more", "corners", "at"),
    [
        ("", {"wn": [2, 6]}, {"wn": 6}),
        ("", {"wn": [6]}, {}),
        (".control\nalter @m.x1.mnfet[w] = 6\nop\n.endc", {}, {}),
        (".step param wn list 2 6", {}, {"wn": 6}),
        ("", {"x1.mnfet:w": ["2u", "6u"]}, {"x1.mnfet:w": "6u"}),
        ("", {"wn": [2, 6], "lib": "ss,tt"}, {"wn": 6, "lib": "tt"}),
    ],
)
def test_the_bin_follows_the_size(run, more, corners, at):
    result = run(ONE + more, probes=["id(X1)"], corners=corners)
    assert result.at(**at)["id(x1)"].nominal == pytest.approx(saturated(1, 6), rel=1e-6)


def test_a_study_compiles_again_only_for_another_bin(netlist):
    study = rlx_mc.Study(netlist(ONE), probes=["id(X1)", "vth(X1)"])
    results = {width: study.run(8, values={"wn": width}) for width in (2, 3, 8)}
    for width, result in results.items():
        assert result["id(x1)"].nominal == pytest.approx(saturated(1, width), rel=1e-6)
    assert results[2].run.compiled is results[3].run.compiled is not results[8].run.compiled
    np.testing.assert_allclose(results[2].samples["vth(x1)"] - 0.5, 2 * (results[8].samples["vth(x1)"] - 0.5))


def test_a_sweep_inside_one_bin_is_solved(run):
    sweep = run(ONE + ".dc wn 1 3 1", probes=["id(X1)"]).sweeps[0]
    assert sweep.nominal == pytest.approx([saturated(1, width) for width in (1, 2, 3)], rel=1e-6)


def test_yield_worst_case_and_workers_see_the_sections(netlist):
    study = rlx_mc.Study(netlist(STAGE), corners=SECTIONS, specs={"v(out)": "1.42.."})
    result = study.run(512, backend="cpu")
    assert result.specs[0].worst_corner == {"lib": "ff_mm"}
    assert 0 < result.yield_.failed == (result.samples["v(out)"].reshape(3, -1) < 1.42).any(axis=0).sum() < 512
    with ThreadPoolExecutor(1) as executor:
        assert study.run(512, backend="cpu", executor=executor).failing_draws == result.failing_draws
    worst = rlx_mc.worst(study)
    assert worst.of("v(out)", lib="ff_mm").nominal == pytest.approx(result.at(lib="ff_mm")["v(out)"].nominal)


def test_a_replay_has_the_values_of_its_section(netlist, ngspice):
    study = rlx_mc.Study(netlist(STAGE), corners=SECTIONS)
    deck = rlx_mc.replay(study, 3, corner={"lib": "ss_mm"})
    cards = "\n".join(line for line in deck.splitlines()[1:] if line != ".end")
    assert ngspice(cards)["v(out)"][0] == pytest.approx(study.run(8).samples["v(out)"][8 + 3], rel=1e-6)
    with pytest.raises(InputError, match="--corner lib=tt_mm"):
        rlx_mc.replay(study, 3)


def test_a_plan_its_baseline_and_every_report_name_the_sections(netlist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    netlist(STAGE)
    plan = "netlist: circuit.cir\ndraws: 64\ncorners: {lib: [tt_mm, ss_mm]}\nspecs: {v(out): 0..2}\n"
    (tmp_path / "plan.yaml").write_text(plan)

    def command(line):
        with warnings.catch_warnings():
            return CliRunner().invoke(rlxmc, line.split(), catch_exceptions=False)

    assert "at lib=ss_mm" in command("run plan.yaml --json r.json --html r.html --csv r.csv --samples s.csv").output
    assert json.loads((tmp_path / "r.json").read_text())["results"][-1]["corner"] == {"lib": "ss_mm"}
    assert all("lib=ss_mm" in (tmp_path / name).read_text(encoding="utf-8") for name in ("r.html", "r.csv"))
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    command("run plan.yaml --samples s.npz")
    with np.load(tmp_path / "s.npz") as table:
        assert [row["lib"] for row in rows] == table["lib"].tolist() == ["tt_mm", "ss_mm"] * 64
        assert [float(row["v(out)"]) for row in rows] == table["v(out)"].tolist()
    assert command("regress plan.yaml --update").exit_code == command("regress plan.yaml").exit_code == 0
    library = tmp_path / "pdk.lib"
    library.write_text(library.read_text().replace("vth_corner=0.6", "vth_corner=0.61"))
    moved = command("regress plan.yaml")
    assert (moved.exit_code, "lib=ss_mm" in moved.output, "lib=tt_mm" in moved.output) == (1, True, False)


def test_causes_are_summed_by_instance(run):
    causes = run(STAGE, 2000, tolerances={"Vdd": "1%"}).causes("v(out)")
    assert (len(causes.variables), set(causes.instances)) == (5, {"x1", "xr", "vdd"})
    shares = [cause.share for name, cause in causes.variables.items() if "x1." in name]
    assert causes.instances["x1"] == pytest.approx(sum(shares))
    assert list(causes.instances.values()) == sorted(causes.instances.values(), reverse=True)


def test_the_process_and_a_lone_variable_keep_their_names(run):
    assert list(run(STAGE.replace("tt_mm", "mc"), 500).causes("v(out)").instances) == ["param vth_die"]
    cards = "V1 a 0 2\nR1 a b 1k\nM1 b b 0 0 n\nM2 b b 0 0 n\n.model n nmos vto=0.5 kp=1m"
    result = run(cards, 500, tolerances={"M*:vto": "5%", "M1:kp": "5%"})
    assert set(result.causes("v(b)").instances) == {"m1", "m2:vto"}
