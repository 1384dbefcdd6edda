"""A value that a run sets gives the result of the netlist that has it written in, or else a refusal."""

import warnings

import pytest

import rlx_mc

MODELS = {"BSIM3": "level=8 version=3.3.0 tox=4n", "BSIM4": "level=54 toxe=4n"}
BIAS = "vg g 0 1.8\nv1 d 0 0.2 ac 1\n"
each_bsim = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def squares(model, count="{sq}", default=0, analysis=".op"):
    part = f"m1 d g 0 0 n w=2u l=0.5u nrd={count} nrs={count}"
    return f".param sq={default}\n.model n nmos {model} rsh=500\n{BIAS}{part}\n{analysis}"


def amperes(run, cards, **options):
    return run(cards, 1, probes=["i(v1)"], **options)["i(v1)"].nominal


@each_bsim
def test_a_series_resistance_is_set_from_zero_and_to_zero(run, netlist, model):
    written = {count: amperes(run, squares(model, default=count)) for count in (0, 1)}
    assert abs(written[1]) < 0.9 * abs(written[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rlx_mc.InputWarning)
        study = rlx_mc.Study(netlist(squares(model)), probes=["i(v1)"])
        for count, want in written.items():
            assert study.run(1, values={"sq": count}, backend="cpu")["i(v1)"].nominal == pytest.approx(want, rel=1e-6)
    corners = run(squares(model, default=1), 1, probes=["i(v1)"], corners={"m1:nrd": [0, 1], "m1:nrs": [0, 1]})
    for count, want in written.items():
        assert corners.at(**{"m1:nrd": count, "m1:nrs": count})["i(v1)"].nominal == pytest.approx(want, rel=1e-6)


@each_bsim
def test_a_series_resistance_is_swept_from_zero_or_is_random_around_it(run, model):
    (sweep,) = run(squares(model, analysis=".dc sq 0 1 1"), 1, probes=["i(v1)"]).sweeps
    assert sweep.nominal[1] == pytest.approx(amperes(run, squares(model, default=1)), rel=1e-5)
    assert run(squares(model, count="{aunif(0,1)}"), 32, probes=["i(v1)"])["i(v1)"].std > 1e-6


@each_bsim
def test_a_size_is_checked_where_it_is_set(run, model):
    cards = f".param len={{}}\n.model n nmos {model} lint=0.1u\n{BIAS}m1 d g 0 0 n w=2u l={{{{len}}}}\n.op"
    want = amperes(run, cards.format("1u"))
    assert amperes(run, cards.format("0.1u"), values={"len": 1e-6}) == pytest.approx(want, rel=1e-6)
    by_name = {"corners": {"m1:l": [1e-6, 1e-7]}}
    for sweep, options in ("", {"values": {"len": 1e-7}}), ("", by_name), ("\n.dc len 1u 0.1u 0.3u", {}):
        with pytest.raises(rlx_mc.InputError, match="leave no channel"):
            run(cards.format("1u") + sweep, 1, **options)


def test_a_diodes_resistance_is_set_from_zero(run):
    cards = ".param r={}\n.model dd d level=3 rs={{r}}\nv1 a 0 0.8\nd1 a 0 dd\n.op"
    assert amperes(run, cards.format(0), values={"r": 10}) == pytest.approx(amperes(run, cards.format(10)), rel=1e-6)


@pytest.mark.parametrize(
    ("cards", "values", "message"),
    [
        (".model dd d bv={x}\nd1 d 0 dd", {"x": 0}, "cannot set bv to 0"),
        (".model dd d\nd1 d 0 dd area={x}", {"x": -1}, "area is -1"),
        (".model qq npn c2=100 ise={x*1f}\nq1 d g 0 qq", {"x": 0}, "cannot set ise to 0"),
        (".model qq npn subs={x}\nq1 d g 0 qq", {"x": -1}, "subs chooses between"),
        (".model n nmos level=54 xpart={x}\nm1 d g 0 0 n", {"x": 0}, "xpart chooses between"),
        (".model n nmos level=54\nm1 d g 0 0 n", {"n:xpart": 1}, "xpart chooses between"),
        (".model n nmos level=54\nm1 d g 0 0 n", {"n:mobmod": 1}, "mobmod chooses between"),
        (".model n nmos level=49 acm=2 hdif=1u\nm1 d g 0 0 n", {"m1:w": 1e-6}, "follow from w"),
        (".model rr r rsh=1 narrow=0.1\nr1 d 0 rr l=1 w={x}", {"x": 0.05}, "no length or width is left"),
    ],
)
def test_what_a_run_cannot_set_is_refused(run, cards, values, message):
    with pytest.raises(rlx_mc.InputError, match=message):
        run(f".param x=1\n{BIAS}{cards}\n.op", 1, values=values)


def test_a_size_that_is_set_by_name_is_in_metres_under_any_scale(run):
    cards = ".option scale=1u\nv1 d 0 1\nm1 d d 0 0 n w=2 l=1\n.model n nmos kp=1m"
    with pytest.raises(rlx_mc.InputError, match="m1:w=4 is in metres"):
        run(cards, values={"m1:w": 4})
    assert run(cards, values={"m1:w": "4u"}, probes=["i(v1)"])["i(v1)"].nominal == pytest.approx(-2e-3)


def test_a_zero_that_the_equations_divide_by_is_refused(run):
    with pytest.raises(rlx_mc.InputError, match=r"m1: a parameter that may not be zero"):
        run("v1 d 0 1\nm1 d d 0 0 n\n.model n nmos level=54 noff=0")
