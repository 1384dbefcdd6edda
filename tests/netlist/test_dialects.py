"""Each simulator's habits: models, options, steps, draw counts, conditionals and .control blocks."""

import pytest
from reading import read_all, resistances

from rlx_mc import InputError
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.netlist.cards import Card
from rlx_mc.netlist.deck import Deck
from rlx_mc.netlist.expressions.terms import RuntimeParameter, leaves, nominal
from rlx_mc.netlist.fields import Fields

LOAD = "V1 a 0 1\nR1 a 0 {r}\n.param r=5\n"


@pytest.fixture
def deck(netlist):
    def read(text, **options):
        deck = Deck(netlist(LOAD + text), **options)
        read_all(deck)
        return deck

    return read


@pytest.fixture
def model(deck):
    def read(text):
        scope = deck(text).scope
        return Fields(Card.of("part m", None), scope).model("d", "npn", "vdmos").parameters

    return read


@pytest.mark.parametrize(
    ("cards", "dialect"),
    [
        (".backanno", "ltspice"),
        (".param x={mc(1,0.1)}", "ltspice"),
        (".options device temp=27", "xyce"),
        (".global_param x=1", "xyce"),
        (".option post", "hspice"),
        (".option post\n.control\n.endc", "ngspice"),
        (".lib nom.lib", "pspice"),
        (".probe64 v(alias(*))", "pspice"),
        ("", "unknown"),
        (".param x={agauss(1,1,1)}\n.step param r 1 2 1", "unknown"),
    ],
)
def test_the_dialect_is_told_from_the_file(deck, cards, dialect):
    assert str(deck(cards).scope.globals.dialect) == dialect


@pytest.mark.parametrize(
    ("card", "parameters"),
    [
        (".model m d is=1n, n = 2", {"is": 1e-9, "n": 2}),
        (".MODEL M D(Is 1n Iave=1 Vpk=75 mfg=Texas Instruments N 2 type=silicon)", {"is": 1e-9, "n": 2}),
        ('.model m npn(mfg="A (B)" Vceo=30 type= bf=50 Icrating=1 vce_max=3)', {"bf": 50}),
        (".model m vdmos(mfg=IR pchan Vto=-2 Ron=1 Qg=1n Vds=-60)", {"pchan": 1, "vto": -2}),
        (".model m d(Ron=1)", {"ron": 1}),
        (".model b npn(bf=1 br=2)\n.model c ako:b npn(bf=3)\n.model m AKO: c (nf=4)", {"bf": 3, "br": 2, "nf": 4}),
        (".model m d(t_measured=25)", {"tnom": 25}),
    ],
)
def test_models(model, card, parameters):
    assert model(card) == parameters


def test_an_ako_circle_is_refused(model):
    with pytest.raises(InputError, match="circle"):
        model(".model m ako:n\n.model n ako:m")


def test_ltspices_placeholder_yields_to_a_real_model(netlist):
    assert Circuit(netlist("D1 a 0 D\n.model D D(n=2)\n.model D D")).parts["d1"].parameters["n"] == 2


@pytest.mark.parametrize(
    ("setting", "celsius"), [("t_abs=80", 80), ("t_rel_global=10", 60), ("ako:b t_rel_local=5", 5)]
)
def test_a_models_temperature(run, setting, celsius):
    model = setting if "ako" in setting else f"res(tc1=0.01 {setting})"
    result = run(f"I1 0 a 1\nR1 a 0 m 100\n.model m {model}\n.model b res(tc1=0.01 t_abs=0)\n.temp 50")
    assert result["v(a)"].nominal == pytest.approx(100 + celsius - 27)


def test_orcad_aliases_optional_pins_and_text(netlist):
    parts = Circuit(
        netlist("""
        .subckt s a optional: p=$G_PWR q=0 params: r=1 text: file="a.jed"
        R1 p q {r}
        .ends
        X1 n s
        X2 n m s params: r=2 text: file="b.jed"
        .ALIASES
        R_R1 R1(1=a 2=b) CN @X.Y(sch_1):I1@ANALOG.R.Normal(chips)
        _ _(out=n)
        .ENDALIASES
    """)
    ).parts
    assert {name: [*part.nodes.values()] for name, part in parts.items()} == {
        "x1.r1": ["$g_pwr", "0"],
        "x2.r1": ["m", "0"],
    }


def test_xyce_replaces_ground(netlist):
    assert Circuit(netlist(".preprocess replaceground true\nR1 a GROUND 1")).parts["r1"].nodes["n"] == "0"


@pytest.mark.parametrize(
    ("cards", "options"),
    [
        (".options gmin=1n noacct itl1=500 RELTOL 1e-4 method=Gear", {"gmin": 1e-9, "reltol": 1e-4, "method": "gear"}),
        (".option scale=1u defl={r} list 2 rshunt=0", {"scale": 1e-6, "defl": 5, "rshunt": 0}),
        (".options device temp=50 debuglevel=-100\n.options timeint reltol=1 method=8", {"temp": 50, "method": "gear"}),
        (".options nonlin-tran abstol=1\n.options sensitivity times=1,2 direct=1", {}),
    ],
)
def test_options(deck, cards, options):
    read = deck(cards)
    assert read.scope.globals.options == options
    assert not read.notes


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("gmin=tiny", "gmin needs a number"),
        ("reltol", "needs a number"),
        ("tmep=50", "Did you mean temp"),
        ("device tnon=1", "Did you mean tnom"),
        ("method=euler", "gear or trap"),
        ("scalm=2", "not supported"),
        ("reltol=-1", "cannot be -1"),
        ("temp=-300", "absolute zero"),
        ("temp=hot", "no parameter hot"),
    ],
)
def test_bad_options(netlist, option, message):
    with pytest.raises(InputError, match=message):
        Circuit(netlist(f"{LOAD}.options {option}"))


def test_an_unknown_option_is_named(deck):
    assert "option frobnicate" in deck(".options frobnicate=3").notes[0]


@pytest.mark.parametrize("option", ["rshunt=1k", "gshunt=1m"])
def test_shunt_options(run, option):
    result = run(f"V1 a 0 2\nR1 a b 1k\n.options {option} cshunt=1p", tolerances={"V1": "0%"})
    assert result["v(b)"].nominal == pytest.approx(1)


@pytest.mark.parametrize(
    ("cards", "dialect", "temperature", "tnom"),
    [
        ("", "hspice", 25, 25),
        (".temp 30", "hspice", 30, 25),
        (".options tnom=20", "pspice", 20, 20),
        (".options tnom=20", "ngspice", 27, 20),
    ],
)
def test_default_temperatures(deck, cards, dialect, temperature, tnom):
    shared = deck(cards, dialect=dialect).scope.globals
    assert (shared.temperature, shared.options["tnom"]) == (temperature, tnom)


@pytest.mark.parametrize(("option", "ohms"), [("", 2), (".option post", 1), (".option post parhier=local", 2)])
def test_in_hspice_the_outermost_parameter_wins(netlist, option, ohms):
    assert resistances(netlist(f"{option}\n.param r=1\n.subckt s a r=3\nR1 a 0 r\n.ends\nX1 a s r=2")) == {
        "x1.r1": ohms
    }


@pytest.mark.parametrize(
    ("cards", "draws"),
    [
        ("", None),
        (".mc 50 dc v(a) ymax", 50),
        (".step param run 1 1e7 1", 10**7),
        (".step param a 0 20 1\n.print dc v(a)", 21),
        (".tran 1 2 sweep monte=30", 30),
        (".ac dec 1 1 10 monte = r firstrun=2", 5),
        (".dc monte=7", 7),
        (".sampling useExpr=true\n.options samples numsamples=9 outputs={v(a)},{R1:R} sample_type=lhs", 9),
    ],
)
def test_draw_counts(deck, cards, draws):
    read = deck(cards)
    assert (read.draws, read.steps) == (draws, {})
    assert not any("monte" in fields.card.text or fields.card.text == ".dc" for fields in read.directives)


@pytest.mark.parametrize(
    ("cards", "steps"),
    [
        (".step param r 0.1 0.3 0.1", {"r": [0.1, 0.2, 0.3]}),
        (".STEP LIN PARAM r 3 1 1", {"r": [3, 2, 1]}),
        (".step param r 1 4 2", {"r": [1, 3]}),
        (".step param r 1 4 2\n.backanno", {"r": [1, 3, 4]}),
        (".step dec param r 1 100 1", {"r": [1, 10, 100]}),
        (".step oct v1 1 4 1\n.step temp list -40 {25*2}", {"v1": [1, 2, 4], "temp": [-40, 50]}),
        (".step r list 1k, 2k", {"r": [1e3, 2e3]}),
        (".step x1:r1:r -1 1 1", {"x1.r1:r": [-1, 0, 1]}),
        (".temp -40 27 85", {"temp": [-40, 27, 85]}),
        (".tran 1 2 sweep r lin 3 1 2", {"r": [1, 1.5, 2]}),
        (".tran 1 2 sweep temp poi 2 0 9", {"temp": [0, 9]}),
        (".step npn q(bf) list 50 99\n.model q npn", {"q:bf": [50, 99]}),
        (".step param run 0 1 1\n.func wc(x) {if(run,x,2*x)}\nR2 a 0 {wc(1)}", {"run": [0, 1]}),
        (".step param t 1 2 1\n.param u={t}\n.meas tran m find v(a) at={u}", {"t": [1, 2]}),
    ],
)
def test_steps(deck, cards, steps):
    read = deck(cards)
    assert (read.steps, read.draws) == (steps, None)


@pytest.mark.parametrize(
    ("cards", "runtime_parameters", "defaults"),
    [
        (".step param r list 1 2", [], {"r": 5}),
        (".step param k list 3 4\nR2 a 0 {k}", [], {"k": 3}),
        (".temp 0 50", [], {"temp": 0}),
        (".step temp 10 20 10", [], {"temp": 10}),
        (".step temp 10 20 10\n.temp 15", [], {"temp": 15}),
        (".dc v1 0 r 1 temp 0 50 25", [], {"temp": 27}),
        (".dc lin param r 1 2 1", [], {"r": 5}),
        (".dc r 1 2 1", [], {"r": 5}),
        (".step res m(r) 1 2 1\n.model m res(r=7)\nR2 a 0 m 1", [], {"m:r": 7}),
        ("", ["R", "temp", "v1"], {"r": 5, "temp": 27}),
    ],
)
def test_runtime_parameters(netlist, cards, runtime_parameters, defaults):
    parts = read_all(Deck(netlist(LOAD + cards), runtime_parameters=runtime_parameters))
    found = leaves(value for part in parts.values() for value in part.parameters.values())
    assert {leaf.name: leaf.default for leaf in found if isinstance(leaf, RuntimeParameter)} == defaults


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        (".step param r 1 2 0", "too small"),
        (".step dec param r 0 1 1", "one sign"),
        (".step param r list", "list of"),
        (".step data=t", "not supported"),
        (".step r 1 2 1\n.step r 1 3 1", "already stepped"),
        (".mc 0", "number of draws"),
        (".step r 1 2 1\n.if (r>1)\n.endif", "changes later"),
        (".if (flat(1)>0)\n.endif", "same in every draw"),
        (".sampling param=r9 type=uniform lower_bounds=1 upper_bounds=2", "names r9"),
        (".sampling param=r1 type=gamma alpha=1 beta=1", "gamma is not supported"),
    ],
)
def test_bad_steps(netlist, cards, message):
    with pytest.raises(InputError, match=message):
        Circuit(netlist(LOAD + cards))


def test_an_added_analysis_replaces_steps_and_commands(deck):
    read = deck(".step param r 1 2 1\n.tran 1 2\n.control\nac dec 1 1 10\n.endc", cards=[".op"])
    assert ([fields.card.text for fields in read.directives], read.steps) == ([".op"], {})


def test_each_instance_takes_its_own_branches(netlist, ngspice):
    cards = """
        .param top=1
        .subckt s a k=0
        .if (k == 1)
        R1 a 0 10
        .elseif (k == 2)
        .if (top)
        R1 a 0 20
        .else
        R1 a 0 25
        .endif
        .else
        R1 a 0 30
        .endif
        I1 0 a 1
        .ends
        X1 a s k=1
        X2 b s k=2
        X3 c s
    """
    volts = ngspice(cards)
    assert [*resistances(netlist(cards)).values()] == pytest.approx([volts[f"v({node})"][0] for node in "abc"])


def test_a_branch_may_hold_parameters_and_models(netlist):
    cards = ".if (0)\n.param k=1\n.model m res(r=1)\n.else\n.param k=2\n.model m res(r=3)\n.endif\nR1 a 0 m {k}"
    assert resistances(netlist(cards)) == {"r1": 6}


@pytest.mark.parametrize(
    ("cards", "commands", "taken", "note"),
    [
        ("", "op\ntran 1 2\nplot v(a)\nmeas tran m max v(a)", [".op", ".tran 1 2", ".meas tran m max v(a)"], ""),
        (".tran 1 2", "run\nmeas tran m max v(a)", [".meas tran m max v(a)"], ""),
        (".tran 1 2", "tran 1 3", [], "another tran analysis counts"),
        (
            "",
            "tran 1 2\nalter r1 2\nmeas tran m max v(a)\nop",
            [".tran 1 2", ".meas tran m max v(a)"],
            "another variant",
        ),
        ("", "tran 1 2 $start", [], "$variable"),
        ("", "if $?batchmode\nop\nend\ntran 1 2 $ remark", [".tran 1 2"], "conditional"),
        ("", "tran 1 2\nlet g = fft(a)\nmeas tran m max g\nmeas tran n when v(a)=m", [".tran 1 2"], "calls fft"),
    ],
)
def test_control_blocks(deck, cards, commands, taken, note):
    read = deck(f"{cards}\n.control\n{commands}\n.endc")
    assert [fields.card.text for fields in read.directives if fields.from_control] == taken
    assert len(read.directives) == len(taken) + bool(cards)
    assert note in read.notes[0] if note else not read.notes


def test_a_control_block_sets_options_and_executes_nothing(deck, tmp_path):
    read = deck(f".end\n.control\noption temp=50\nshell touch {tmp_path}/made\nop\n.endc")
    assert nominal(read.scope.globals.temperature) == 50
    assert not (tmp_path / "made").exists()


def test_a_last_block_without_endc_does_not_swallow_added_cards(netlist):
    assert resistances(netlist(LOAD + ".control\nop\n.end"), cards=["R2 a 0 1", ".op"]) == {"r1": 5, "r2": 1}


def test_a_caret_that_is_no_power_is_named(deck):
    assert "exclusive or" in deck(".param x={1+(r^2)}\nR2 a 0 {x}", dialect="ltspice").notes[0]
