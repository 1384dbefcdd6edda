"""ngspice's .control scripts: vectors as results, Monte-Carlo loops as draws, and a warning for all the rest."""

import math
import random
import re
import shutil
import subprocess
from contextlib import suppress
from textwrap import dedent

import numpy as np
import pytest

import rlx_mc
from rlx_mc import InputError
from rlx_mc.analyses.schedule import Schedule
from rlx_mc.circuit.circuit import Circuit

DIVIDER = "V1 in 0 dc 2 ac 1 sin(2 1 1k)\nR1 in out 1k\nR2 out 0 3k\nC1 out 0 100n\n"
RANDOM = "V1 in 0 2\nR1 in out 1k\nR2 out 0 {agauss(3k,30,1)}\n"
DEFINITIONS = "define unif(n,r) n*(1+r*sunif(0))\ndefine gauss(n,r,k) n*(1+r/k*sgauss(0))\n"


def scripted(cards, commands):
    return f"{dedent(cards)}\n.control\n{dedent(commands).strip()}\n.endc"


@pytest.fixture
def printed(tmp_path):
    """What ngspice prints as `name = value` for a netlist, in order."""
    if not shutil.which("ngspice"):
        pytest.skip("ngspice is not installed")

    def simulate(cards):
        deck = f"oracle\n.options reltol=1e-7\n{cards}\n.end\n"
        done = subprocess.run(["ngspice", "-b"], input=deck, cwd=tmp_path, capture_output=True, text=True)
        values = {}
        for name, value in re.findall(r"(?m)^(?:\w+\.)?(\w+)\s*=\s*([-+\d.e]+)\s", done.stdout):
            values.setdefault(name, []).append(float(value))
        return values

    return simulate


def others(result):
    return [text for text in result.warnings if "nothing varies" not in text]


def check_expressions(run, printed, before, expressions, rel, **options):
    lines = "".join(f"let r{k}x = {text}\nprint r{k}x\n" for k, text in enumerate(expressions))
    cards = scripted(DIVIDER, f"{dedent(before).strip()}\n{lines}")
    result = run(cards, **options)
    expected = printed(cards)
    assert not [text for text in others(result) if not re.search("real part|a curve cannot", text)]
    found = {text: result[f"r{k}x"].mean for k, text in enumerate(expressions)}
    assert found == pytest.approx({text: expected[f"r{k}x"][0] for k, text in enumerate(expressions)}, rel=rel)


def test_operators_and_functions_are_ngspice_s(run, printed, backend):
    expressions = """
        -in^2; 2^in^3; in^-1*4; (-in)^3; (-in)^2; in^0.5; 10^(out/20); (out*5)%in; (-7)%(in+1); 10/in/5; in*-3
        in gt 1; in lt 1+3; in ge 2; in le 1; in ne 2; 3 gt in eq 1; in or 0 and 0; out/5 and 1; out/5 | 0; in & 0
        not in-2+1; not in gt 2; in ? 2 : 0 ? 3 : 4; (out gt 2) ? 1 : in; min(in,out); max(in,out); pos(-in)
        abs(-in); mag(-in); db(out); ln(out); log(out); log10(out); exp(out); sqrt(out); floor(-out); ceil(out)
        nint(out+1); sin(out); cos(out); tan(out); atan(out); sinh(out); cosh(out); tanh(out); real(out)
        in*pi; in*e; in*c; in*kelvin; in*echarge*1e19; in*boltz*1e23; in*planck*1e34; in*yes+no+true+false
        in*(1meg+1m+1k); mag((in,out)); ph(in+j(out)); imag(in*i); imag(conj((1,out))); mean(in); vecmax(in)
        v(in,out); v1#branch; i(v1); @r1[i]; @r2[p]; @v1[p]; @r1[resistance]*in; @c1[capacitance]*1e6*in; @v1[dc]*in
        half(in); half(in, out); op1.out; op1.v(out); in*ck; $&out*2; $gain*out; out*{$gain}0
    """
    before = """
        define half(x) x/2
        define half(x,y) (x+y)/2
        let ck = 7
        set gain = 4
        op
    """
    check_expressions(run, printed, before, re.split(r"\s*[;\n]\s*", expressions.strip()), 2e-6, backend=backend.name)


@pytest.mark.parametrize("units", ["", "set units=degrees"])
def test_phasors_and_elements(run, printed, units):
    expressions = """
        vecmax(db(v(out))); vecmin(vm(out)); maximum(-ph(out)); minimum(cph(out^5)); real(v(out)[20]); vp(out)[20]
        mag(z[25]); imag(z)[length(z)-1]; vdb(in,out)[30]; real(frequency[10]); imag(exp(z/1k))[20]
        real(log10(z))[20]; imag(ln(z))[20]; vr(out)[19.6]; vi(out)[0]; sin(vp(out))[25]; atan(vm(out))[25]
        corner; peak-level; size; real_part; lag
    """
    before = f"""
        {units}
        ac dec 10 10 100k
        let z = -v(in)/i(v1)
        let gain = vdb(out)
        meas ac peak max gain
        let level = peak - 3
        meas ac corner when gain=level fall=1
        meas ac size find vm(out) at=2.2k
        meas ac real_part find v(out) at=2.2k
        meas ac lag find vp(out) when gain=level
    """
    check_expressions(run, printed, before, re.split(r"\s*[;\n]\s*", expressions.strip()), 1e-5)


def test_results_of_several_analyses_in_one_formula(run, printed):
    before = """
        op
        let bias = v(out)
        set first = $curplot
        tf v(out) v1
        set second = $curplot
        let source = v1#input_impedance + output_impedance_at_v(out)
        noise v(out) v1 dec 200 10 100k 1
        let total = onoise_total*1e6
        setplot previous
        let density = onoise_spectrum[0]*1e9
        let share = onoise_r1[0]*1e9
        dc v1 0 4 0.5
        let ratio = v(out) - "v-sweep"
        let end = ratio[8]
        tran 1u 3m 0 1u
        let swing = v(out) - {$first}.bias
        meas tran top max swing from=1m to=3m
        meas tran delay trig v(in) val=2 rise=2 targ swing val=0 rise=2
        let top = top*1000
    """
    expressions = [
        "top",
        "delay*1e6",
        "{$second}.transfer_function*top",
        "tf1.source",
        "noise2.total",
        "noise1.density",
    ]
    expressions += ["noise1.share", "dc2.end", "vecmax(swing)-vecmin(swing)", "swing[length(time)-1]", "v(out)[0]"]
    check_expressions(run, printed, before, expressions, 1e-3)


@pytest.mark.parametrize(
    ("before", "expression"),
    [
        ("set units=degrees\nac dec 10 10 100k", "vecmin(unwrap(ph(out^5)))"),
        ("set sqrnoise\nnoise v(out) v1 dec 200 10 100k", "onoise_total*1e12"),
        ("tran 1u 2m\nlet d = v(in,out)\nlinearize", "vecmax(d)"),
        ("alter r2 1k\nmc_source\nop", "out"),
        ("let level = 1\nunlet level\nop\nlet level = out", "op1.level"),
        ("op\ndc v1 0 1 1\nsetplot op1", "out"),
        ("op\ndc v1 0 1 1\ndestroy dc1", "out"),
        ("op\nlet out = 7", "v(out)*in"),
    ],
)
def test_commands_that_decide_what_a_name_means(run, printed, before, expression):
    check_expressions(run, printed, before, [expression], 1e-3)


def test_a_result_does_not_hide_a_parameter(run):
    cards = DIVIDER + ".param level=3\n.csparam factor={2*level}\n.meas op own param level"
    result = run(scripted(cards, "op\nlet level = out\nlet scaled = factor*out"))
    assert [result["own"].mean, result["scaled"].mean] == pytest.approx([3, 9])
    assert "a measure reads a parameter of that name" in result.warnings[0]


def test_a_vector_is_a_curve_beside_the_usual_ones(run):
    result = run(scripted(DIVIDER, "ac dec 2 10 1k\nlet gain = db(v(out))\nlet z = v(in)/v(out)\nlet unused = 5"))
    curves = {sweep.name: sweep.nominal for sweep in result.sweeps}
    assert [*curves] == ["gain", "mag_z", "vdb(in)", "vdb(out)"]
    assert curves["gain"] == pytest.approx(curves["vdb(out)"])
    assert 20 * np.log10(curves["mag_z"]) == pytest.approx(-curves["gain"])
    assert [*result] == ["v(in)", "v(out)"]


@pytest.mark.parametrize(
    ("cards", "commands", "stop"),
    [
        (".tran 10u 1m", "tran 10u 2m\nmeas tran last max time", 2e-3),
        (".tran 10u 1m", "run\ntran 10u 2m\nmeas tran last max time", 2e-3),
        ("", "tran 10u 1m\nplot out\ntran 10u 2m\nmeas tran last max time", 2e-3),
        (".tran 10u 1m\n.meas tran last max time", "tran 10u 2m\nmeas tran other max time", 1e-3),
    ],
)
def test_of_two_analyses_the_one_with_results_counts(run, cards, commands, stop):
    assert run(scripted(DIVIDER + cards, commands))["last"].mean == pytest.approx(stop)


@pytest.mark.parametrize(
    ("trigger", "target"), [("from=2.2m", ""), ("", "from=2.2m"), ("td=2.2m", ""), ("", "td=2.2m")]
)
def test_a_window_holds_for_both_events_and_a_delay_for_its_own(run, printed, trigger, target):
    measure = f"meas tran period trig v(in) val=2.5 rise=1 {trigger} targ v(in) val=2.5 rise=2 {target}"
    cards = scripted(DIVIDER, f"tran 1u 5m\n{measure}")
    assert run(cards)["period"].mean == pytest.approx(printed(cards)["period"][0], rel=1e-4)


def test_the_word_degrees_in_a_remark_changes_no_unit(run):
    result = run(scripted(DIVIDER, "echo phase in degrees\nac lin 3 0 2k\nmeas ac lag find vp(out) at=1k"))
    assert result["lag"].mean == pytest.approx(-math.atan(2 * math.pi * 1e3 * 750 * 1e-7))


def test_a_card_of_ngspice_s_measures_the_real_part_and_one_of_rlxmc_s_the_magnitude(run, netlist, printed):
    cards = DIVIDER + ".ac lin 3 0 2k\n.meas ac own find v(out) at=1k\n.save all\n.control\nrun\n.endc"
    result = run(cards)
    assert result["own"].mean == pytest.approx(printed(cards)["own"][0], rel=1e-6)
    assert "takes its real part" in result.warnings[0]
    with pytest.warns(rlx_mc.InputWarning):
        added = rlx_mc.run(netlist(cards), 1, cards=[".meas ac added find v(out) at=1k"])["added"]
    assert added.mean == pytest.approx(0.75 / math.hypot(1, 2 * math.pi * 1e3 * 750e-7))


LOOPS = {
    "repeat": ("repeat 300", "end"),
    "repeat a vector": ("let runs = 300\nrepeat $&runs", "end"),
    "repeat a variable": ("set runs = 300\nrepeat $runs", "end"),
    "dowhile": ("let runs = 300\nlet k = 0\ndowhile k < runs", "let k = k + 1\nend"),
    "dowhile from one": ("let k = 1\ndowhile k <= 300", "let k = k + 1\nend"),
    "dowhile unequal": ("let k = 0\ndowhile k <> 600", "let k = k + 2\nend"),
    "while": ("let k = 0\nwhile k lt 300\nlet k = k + 1", "end"),
    "while downward": ("let k = 300\nwhile k > 0", "let k = k - 1\ndestroy all\nend"),
    "nested": ("repeat 20\nlet k = 0\nwhile 15 > k", "let k = k + 1\nend\nend"),
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_s_count_is_the_draws(run, printed, loop):
    opening, closing = LOOPS[loop]
    cards = scripted(RANDOM, f"{opening}\nreset\nop\nlet drop = v(in) - v(out)\nprint drop\n{closing}")
    result = run(cards, None)
    assert result.draws == len(printed(cards)["drop"]) == 300
    assert result["drop"].std == pytest.approx(30 * 2e3 / 4e3**2, rel=0.15)
    assert not result.warnings
    assert run(cards, 12).draws == 12


MONTE_CARLO = """
    setseed 5
    let runs = 400
    let run = 0
    let nominal = @r2[resistance]
    set curplot = new
    set scratch = $curplot
    let levels = unitvec(runs)
    let corners = unitvec(runs)
    op
    dowhile run < runs
      let lot = sgauss(0)
      alter r1 = 1k*(1 + 0.02*lot)
      alter @r2[resistance] = unif(nominal, 0.05)*(1 + 0.02*lot)
      alter c1 capacitance = gauss(100n, 0.09, 3)
      alter v1 dc = 2 + 0.1*sunif(0)
      altermod clamp is = 1e-15*exp(sgauss(0)/2)
      op
      let level = v(out)
      let {$scratch}.levels[run] = level
      let high = 0
      if level gt 0.715
        let high = 1
      end
      print level high
      ac dec 20 100 100k
      let gain = db(v(out))
      let down = gain[0] - 3
      meas ac corner when gain=down
      set dt = $curplot
      set run = $&run
      setplot $scratch
      let corners[run] = {$dt}.corner
      let trace{$run} = {$dt}.gain
      destroy $dt
      let run = run + 1
    end
"""


def test_a_monte_carlo_loop_has_ngspice_s_statistics(run, printed, backend):
    cards = scripted(DIVIDER + "D1 out 0 clamp\n.model clamp d\n", DEFINITIONS + dedent(MONTE_CARLO))
    result = run(cards, 20_000, backend=backend.name)
    expected = printed(cards)
    for name in "level", "corner", "high":
        assert len(expected[name]) == 400
        error = result[name].std / math.sqrt(400)
        assert result[name].mean == pytest.approx(np.mean(expected[name]), abs=4 * error)
        assert result[name].std == pytest.approx(np.std(expected[name]), abs=4 * error)
    np.testing.assert_array_equal(result.samples["levels"], result.samples["level"])
    np.testing.assert_array_equal(result.samples["corners"], result.samples["corner"])
    assert {"gain", "trace"} <= {sweep.name for sweep in result.sweeps}
    assert len(result.variables) == 5
    (warning,) = result.warnings
    assert "op (line 21): it is of another variant" in warning


def test_parts_that_share_a_script_s_draw_track(run):
    loop = "repeat 2000\nlet x = sgauss(0)\nalter r1 = 1k+10*x\nalter r2 = 3k+30*x\nop\nlet current = -i(v1)\nend"
    result = run(scripted(DIVIDER, loop), None)
    assert result["v(out)"].std < 1e-14
    assert result["current"].std == pytest.approx(5e-6, rel=0.05)
    assert result.samples["current"] == pytest.approx(2 / (4e3 + 40 * result.samples["x"]))


@pytest.mark.parametrize(
    ("expression", "mean", "std"),
    [
        ("sunif(0)", 0, 3**-0.5),
        ("sgauss(0) - sgauss(0)", 0, 2**0.5),
        ("twice(sgauss(0))", 0, 2**0.5),
        ("rnd(4)", 1.5, 1.25**0.5),
        ("exponential(2)", 2, 2),
    ],
)
def test_random_functions(run, printed, expression, mean, std):
    loop = f"define twice(x) x+x\nsetseed 3\nrepeat 2000\nlet y = {expression}\nprint y\nend\nop"
    theirs = printed(scripted(DIVIDER, loop))["y"]
    ours = run(scripted(DIVIDER, loop), 2000).samples["y"]
    for samples in theirs, ours:
        assert [np.mean(samples), np.std(samples)] == pytest.approx([mean, std], abs=0.12 * std)


@pytest.mark.parametrize(
    "commands",
    [
        "alter r2 1k",
        "alter r2 = 2*500",
        "alter r2 r = 1k",
        "alter r2 resistance 1k",
        "let ohms = 1k\nalter @r2[r] = ohms",
        "set ohms = 1k\nalter r2 $ohms",
        "alter r2 = @r2[r]/3",
        "alter r.x1.r3 = 500",
        "alter v1 5",
        "alter r2 1k\nreset",
        "alterparam size = 5",
        "alterparam size = 5\nreset\nreset",
        "alter m1 w = 40",
        "altermod n kp = 2m",
        "altermod m1 vto = 0.2",
        "altermod @n[vto] = @n[vto]/2",
        "option temp=127",
        "set temp=127",
        "option temp=127\nreset",
        "let k = 2\nif k = 2\nalter r2 1k\nelse\nalter r2 2k\nend",
        "repeat 0\nalter r2 1k\nend",
    ],
)
def test_changes_of_the_circuit(run, printed, commands):
    cards = """
        .option scale=1u
        .param size=2
        V1 in 0 2
        R1 in out 1k tc1=0.01
        R2 out 0 3k
        X1 out load
        .subckt load a
        R3 a 0 {size*1k}
        .ends
        M1 out out 0 0 n w=10 l=10
        .model n nmos kp=1m vto=0.5
    """
    cards = scripted(cards, f"{commands}\nop\nlet level = v(out)\nprint level")
    result = run(cards)
    assert result["level"].mean == pytest.approx(printed(cards)["level"][0], rel=1e-5)
    assert not others(result)


def test_a_random_parameter_and_temperature(run):
    loop = "repeat 2000\nalterparam x = 1+sunif(0)\nreset\nlet t = 27+10*sunif(0)\noption temp=$&t\nop\nend"
    result = run(scripted(".param x=1\nV1 a 0 {x}\nV2 b a {x}\nI1 0 d 1\nR1 d 0 1 tc1=0.01", loop), None)
    assert result.samples["v(b)"] == pytest.approx(2 * result.samples["v(a)"])
    assert [result["v(a)"].std, result["v(d)"].std] == pytest.approx([3**-0.5, 0.1 * 3**-0.5], rel=0.05)


@pytest.mark.parametrize("analysis", ["ac lin 1 1k 1k", "dc v1 5 5 1"])
def test_vectors_of_one_point_are_results(run, printed, analysis):
    check_expressions(run, printed, analysis, ["mag(v(out))", "db(v(out)/v(in))", "real(v(in)/i(v1))"], 1e-5)


def test_a_loop_around_one_frequency(run):
    loop = "let k = 0\nlet all = vector(50)\nrepeat 50\nalter r1 = 1k+100*sunif(0)\nac lin 1 1k 1k\n"
    loop += "let ohms = @r1[r]\nlet all[k] = mag(v(out))\nlet k = k+1\nend"
    samples = run(scripted(DIVIDER, loop), None).samples
    assert samples["all"] == pytest.approx(1 / abs(1 + samples["ohms"] * (1 / 3e3 + 2e-4j * math.pi)))


def test_nothing_after_quit_is_followed(run, printed):
    cards = scripted(DIVIDER, "op\nlet y = v(out)\nprint y\nquit\nlet y = 2*y\nprint y")
    assert [run(cards)["y"].mean] == pytest.approx(printed(cards)["y"])


def test_a_first_pass_that_is_nominal(run):
    loop = "let k = 0\ndowhile k <= 500\nif k > 0\nalter v1 = 2+sunif(0)\nend\nop\nlet k = k+1\nend"
    result = run(scripted(DIVIDER, loop), None)
    assert (result.draws, result.warnings) == (501, [])
    assert result["v(in)"].std == pytest.approx(3**-0.5, rel=0.1)


def test_options_beside_a_script(run):
    cards = scripted(DIVIDER + "D1 0 out d\n.model d d", "alter r2 = 1k+sunif(0)\naltermod d n=2\nop\nlet x = v(out)")
    result = run(cards, tolerances={"R2": "0"}, corners={"R1": [1e3, 3e3]}, specs={"x": "0..2"})
    assert [result.at(r1=ohms)["x"].max for ohms in (1e3, 3e3)] == pytest.approx([1, 0.5], rel=1e-6)
    assert run(cards, values={"d:is": 1e-4})["x"].nominal == pytest.approx(0.95, rel=1e-3)


@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        ("repeat 9\nalter r2 = @r2[r]*(1+0.1*sgauss(0))\nop\nlet y = v(out)\nend", "changes from pass to pass"),
        ("repeat 9\nop\nlet y = v(out)\nalter r2 = 1k+sgauss(0)\nend", "changes from pass to pass"),
        ("alter r2 1k\nrepeat 9\nop\nlet y = v(out)\nreset\nend", "changes from pass to pass"),
        ("let r = 1k\nwhile r < 5k\nalter r2 = r\nop\nlet y = v(out)\nlet r = r+1k\nend", "changes from pass to pass"),
        ("foreach r 1k 2k\nalter r2 = $r\nop\nlet y = v(out)\nend", "$variable"),
        ("foreach t 0 50\nset temp = $t\nop\nlet y = v(out)\nend", "$variable"),
        ("alter r2 = 1k+sgauss(0)\nrepeat 9\nop\nlet y = v(out)\nend", "drawn once before the loop"),
        ("let y = 0\nrepeat 9\nreset\nop\nlet y = y + v(out)\nend", "changes from pass to pass"),
        ("let k = 0\nrepeat 9\nop\nlet y = k*v(out)\nlet k = k+1\nend", "changes from pass to pass"),
        ("let k = 0\nrepeat 9\nif k > 4\nalter r2 1k\nend\nop\nlet y = v(out)\nlet k = k+1\nend", "conditional"),
        (
            "let k = 0\nlet a = vector(9)\nrepeat 9\nop\nlet a[k] = v(out)\nlet k = k+1\nend\nlet y = mean(a)",
            "all passes",
        ),
        ("let k = 1\nlet a = vector(9)\nrepeat 8\nop\nlet a[k] = out\nlet y = a[k-1]\nlet k = k+1\nend", "one pass"),
        ("let y = vector(2)\nop\nlet y[0] = v(in)\nlet y[1] = v(out)", "element by element"),
        ("repeat 9\nreset\nop\nlet y = op1.v(out)\nend", "plot op1"),
        ("op\nlet a = v(out)\nreset\nop\nlet y = v(out) - op1.a", "two draws"),
        ("op\nlet a = out\nalter r2 1k\nop\nlet y = v(out)", "another variant"),
        ("op\nlet a = v(out)\nalter r2 = op1.a*1k\nop\nlet y = v(out)", "before any analysis"),
        ("alter r2 = @r1[r]\nop\nlet y = v(out)", "reads another parameter"),
        ("let r = @r2[r]\nalter r2 1k\nop\nlet y = v(out)/r", "before a change"),
        ("alter @v1[sin] = [ 0 1 2k ]\nop\nlet y = v(out)", "sin of v1"),
        ("alter v1 dc = 1 ac = 2\nop\nlet y = v(out)", "several parameters"),
        ("alter r9 1k\nop\nlet y = v(out)", "no part"),
        ("alter r2 0\nop\nlet y = v(out)", "a short"),
        ("altermod d file = other.mod\nop\nlet y = v(out)", "from a file"),
        ("source other.cir\nreset\nop\nlet y = v(out)", "cannot follow"),
        ("repeat 9\nop\nif out > 1\ncontinue\nend\nlet y = v(out)\nend", "follows the continue"),
        ("op\nif out > 1\nlet y = v(out)\nend", "conditional"),
        ("op\nlet y = 0\nif in > 1\nif out > 1\nlet z = 1\nend\nlet y = z\nend", "conditional"),
        ("op\nlet y = v(out) > 1", "write lt or gt"),
        ("op\nlet y = @r1[gm]", "gm of r1"),
        ("op\nlet y = missing + 1", "no vector"),
        ("op\nlet y = (1 +", "ends too early"),
        ("op\nlet y = out*poisson(3)", "calls poisson"),
        ("define f(x) f(x)\nop\nlet y = f(out)", "calls itself"),
        ("op\nlet y = out\n" + "let y = y*y+y\n" * 30, "longer than the limit"),
        ("tran 10u 1m\nlet y = mean(v(out))", "use meas avg"),
        ("tran 10u 1m\nlet y = vecmax(deriv(v(out)))", "use meas deriv"),
        ("tran 10u 1m\nlet y = v(out)[7]", "step control"),
        ("tran 10u 1m\nlinearize\nfft v(out)\nlet y = vecmax(mag(v(out)))", "after fft"),
        ("tran 10u 1m\nlet a = out\ntran 10u 2m\nmeas tran y max v(out)", "another tran analysis"),
        ("ac dec 2 1 10\nlet y = v(out)[0]", "complex"),
        ("ac dec 2 1 10\nlet y = vecmax(v(out))", "complex"),
        ("ac dec 2 1 10\nlet y = vm(out)[3]", "no point 3"),
    ],
)
def test_what_cannot_be_followed_is_named_and_gives_no_number(run, commands, reason):
    result = run(scripted(DIVIDER, commands))
    assert "y" not in result
    assert any(reason in text for text in result.warnings), result.warnings


@pytest.mark.parametrize(
    ("commands", "warning"),
    [
        ("repeat 50\nop\nend", "has no reset"),
        ("repeat 50\nreset\nop\nif out > 2\nbreak\nend\nend", "count of the loop"),
        ("let k = 1\nwhile k < 100\nreset\nop\nlet k = 2*k\nend", "count of the loop"),
        ("repeat 50\nreset\nalter r1 = gauss(1k,0.1,3)\nop\nend", "does not define"),
    ],
)
def test_a_loop_that_needs_a_word(run, commands, warning):
    (text,) = run(scripted(RANDOM, commands), None).warnings
    assert warning in text


def test_a_long_loop_is_not_gone_through(netlist):
    commands = "let k = 0\ndowhile k < 1e12\nreset\nop\nlet k = k+1\nend"
    assert Circuit(netlist(scripted(RANDOM, commands))).deck.draws == 10**12


@pytest.mark.parametrize("depth", [30, 500])
def test_loops_that_nest_without_end(netlist, depth):
    commands = "".join(f"let k{n} = 0\nrepeat 2\nlet k{n} = k{n}+1\n" for n in range(depth))
    with pytest.raises(InputError, match="limit"):
        Circuit(netlist(scripted(RANDOM, commands)))


def test_a_draw_of_a_script_replays(netlist, printed):
    commands = "repeat 9\nalter r2 = 3k+500*sunif(0)\ntran 1u 2m\nlet d = v(in)-v(out)\nmeas tran top max d\nend"
    study = rlx_mc.Study(netlist(scripted(DIVIDER, commands)))
    replayed = printed(rlx_mc.replay(study, 4).split("\n", 1)[1])
    assert study.run().samples["top"][4] == pytest.approx(replayed["top"][0], rel=1e-3)


def mutated_script(seed):
    choose = random.Random(seed)
    words = re.findall(r"\w+|\W", DEFINITIONS + dedent(MONTE_CARLO))
    extra = "else break goto while foreach reset unlet compose fft tf noise run option alterparam \n $ [ ] ( ) , = 0"
    for _ in range(choose.randint(1, 6)):
        start = choose.randrange(len(words))
        words[start : start + choose.randint(0, 3)] = [choose.choice([*words, *extra.split(" ") * 9])]
    return scripted(DIVIDER + "D1 out 0 clamp\n.model clamp d\n", "".join(words))


def test_a_damaged_script_raises_nothing_but_input_errors(netlist):
    for seed in range(150):
        with suppress(InputError):
            Schedule(Circuit(netlist(mutated_script(seed))))
