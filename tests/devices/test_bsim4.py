import re

import numpy as np
import pytest
from bias import (
    TIGHT,
    assert_admittances_agree,
    assert_close,
    assert_currents_agree,
    assert_noise_agrees,
    assert_refused,
    copies,
    grid,
    ngspice_constants,  # noqa: F401
)

import rlx_mc
from rlx_mc.circuit.circuit import Circuit
from rlx_mc.devices.port import Conditions, Port
from rlx_mc.jit.dual import derivatives, primal
from rlx_mc.netlist.expressions.terms import Formula, nominal

BASE = (
    "toxe=2.2n toxp=1.8n toxm=2.1n vth0=±0.4 k1=0.45 k2=-0.02 k3=2 k3b=0.5 ndep=1.5e18 xj=40n dvt0=1.2 dvt1=0.6 "
    "lpe0=30n lpeb=5n u0=0.03 ua=3e-10 ub=2e-18 uc=-2e-11 ud=0 vsat=1e5 ags=0.3 rdsw=180 pclm=0.5 pdiblc1=0.05 "
    "pdiblc2=0.01 lint=10n wint=5n eta0=0.05 etab=-0.02 cgso=0.2n cgdo=0.25n kt1=-0.2 ua1=2e-10 ub1=-2e-19 uc1=1e-11 "
    "ngate=2e20 cgsl=0.1n cgdl=0.15n jsws=1e-11 jswgs=1e-10 tnom=25"
)
SIZE = "l=0.15u w=3u nf=3 ad=0.5p as=0.4p pd=7u ps=6u"
FINE = (
    "minv=-0.25 pdiblcb=0.2 pvag=0.5 prwb=0.2 dwg=1e-8 dwb=2e-8 b0=1e-7 b1=1e-7 dvt0w=1 dvt1w=1e6 cdscb=1m cdscd=1m "
    "cit=1m dvtp0=1e-7 dvtp1=0.5 fprout=0.2 pdits=0.2 pditsd=0.23 pditsl=2.3e6 a1=0.1 a2=0.6 voffl=5n kt1l=1n "
    "alpha0=1e-6 alpha1=0.1 beta0=10 pscbe1=1e8 tvoff=1m noff=2 voffcv=-0.05 tcj=1m tpb=2m cjd=1m mjswgd=0.5"
)
TUNNELLING = "igcmod=1 igbmod=1 aigc=0.012 aigsd=0.011 bigsd=0.002 aigbinv=0.009 aigbacc=0.01 toxref=2n dlcig=15n"
GIDL = "agidl=1e-6 bgidl=5e8 egidl=0.3"
STRESS = "ku0=-3e-8 kvsat=0.4 tku0=0.1 lku0=1e-7 llodku0=1 kvth0=1e-8 stk2=1n steta0=2n wkvth0=2e-7 wlodvth=1 wlod=0.1u"
RELATIVE = "at=1m ua1=1m ub1=1m uc1=1m prt=1m"
MATERIAL = f"mtrlmod=1 eot=1.8n phig=4.1 epsrsub=12 ados=1.1 bdos=0.9 leffeot=1u weffeot=10u {GIDL}"
LAYOUT = "dmcg=0.1u dmci=0.05u dmdg=0.07u dmcgt=10n rsh=10"
UNDRAWN = "ad= as= pd= ps="


def merged(*tables):
    """The last value of each name. One without a value is left out."""
    values = dict(word.split("=") for word in " ".join(tables).split())
    return " ".join(f"{name}={value}" for name, value in values.items() if value)


def model(more="", sign=1, name="mm"):
    parameters = merged(BASE, more).replace("±", "" if sign > 0 else "-")
    return f".model {name} {'nmos' if sign > 0 else 'pmos'} level=54 {parameters}"


def biases(sign):
    """Accumulation to strong inversion, both ways along the channel, with the body's junctions off and on."""
    return [
        dict(zip("dgsb", (sign * np.array(point, float)).tolist(), strict=True))
        for point in [
            (1.4, -0.7, 0, -0.3),
            (0.6, 0.25, 0, -1.2),
            (0.05, 0.5, 0, 0.45),
            (0.1, 1.3, 0, -0.02),
            (1.5, 0.9, 0, -0.4),
            (0, 1.2, 0.9, 0.3),
            (0, -0.2, 1.3, -0.5),
        ]
    ]


class Linearised:
    """One part at fixed terminal voltages, solved in plain numbers so that nothing needs compiling."""

    def __init__(self, part, point):
        part.device.link(part, {})
        p = {key: nominal(value) if isinstance(value, Formula) else value for key, value in part.parameters.items()}
        device = part.device(p)
        volts = dict(point)

        def unknown(node):
            return volts.setdefault(node, volts[node[0]])

        for _ in range(30):
            self.net = Port(unknown, None, Conditions(limits=False))
            device.load(self.net)
            self.rows = {node: row for row, node in enumerate(volts)}
            currents, self.conductances = self._stamped("current")
            step = -np.linalg.solve(self.conductances[4:, 4:], currents[4:])
            if (abs(step) < 1e-11).all():
                break
            volts |= {node: volts[node] + float(change) for node, change in zip(list(volts)[4:], step, strict=True)}
        self.currents = (currents + self.conductances[:, 4:] @ step)[:4]
        self.capacitances = self._stamped("charge")[1]

    def _across(self, pair):
        return np.eye(len(self.rows))[self.rows[pair.a]] - np.eye(len(self.rows))[self.rows[pair.b]]

    def _stamped(self, kind):
        values = np.zeros(len(self.rows))
        slopes = np.zeros((len(self.rows),) * 2)
        for flow in self.net.flows:
            values += self._across(flow) * primal(getattr(flow, kind))
            for pair, slope in derivatives(getattr(flow, kind)).items():
                slopes += slope * np.outer(self._across(flow), self._across(pair))
        return values, slopes

    def _reduced(self, hertz):
        """The admittances, and the share of a current into each node that reaches each terminal."""
        y = self.conductances + 2j * np.pi * hertz * self.capacitances
        return y, np.hstack([np.eye(4), -y[:4, 4:] @ np.linalg.inv(y[4:, 4:])])

    def admittances(self, hertz):
        y, shares = self._reduced(hertz)
        return shares @ y[:, :4]

    def drain_noise(self, hertz):
        shares = self._reduced(hertz)[1][0]
        return sum(
            abs(shares @ self._across(source)) ** 2 * (source.white + source.flicker / hertz**source.exponent)
            for source in self.net.noises
        )


def assert_agrees(netlist, ngspice, version, more, instance="", sign=1):
    """Compares the currents, the capacitances and the drain's noise at 85 °C."""
    points = biases(sign)
    # The small-signal slopes of ngspice's BSIM4.5 by the body's voltage are not those of its own charges.
    driven = "g" if version == "4.5" else "gb"
    parts, names = copies(f"m mm {merged(SIZE, instance)}", points, driven)
    meters = "\n".join(f"f{k} sum 0 vd{k} 1" for k in range(len(points)))
    cards = f"{parts}\n{meters}\nrsum sum 0 1 noisy=0\n{model(f'version={version} {more}', sign)}\n.temp 85"
    noise = "noise v(sum) vg0 dec 1 1 1g 1"
    circuit = Circuit(netlist(f"{cards}\n.{noise}"))
    got = [Linearised(circuit.parts[f"m{k}"], point) for k, point in enumerate(points)]
    rounding = 1e-16 + 1e-14 * max(abs(each.conductances).max() for each in got)
    want = ngspice(cards, options=TIGHT)
    assert_close([-each.currents for each in got], [want[name][0] for name in names], points, 1e-5, rounding)
    want = ngspice(cards, "ac lin 1 1meg 1meg", TIGHT)
    drive = [terminal in driven for terminal in "dgsb"]
    susceptances = [-(each.admittances(1e6) @ drive).imag for each in got]
    assert_close(susceptances, [want[name][0].imag for name in names], points, 1e-4, 2e-14)
    want = ngspice(cards, f"{noise}\nsetplot previous", TIGHT)
    densities = [[each.drain_noise(hertz) for hertz in want["frequency"]] for each in got]
    assert_close(densities, [want[f"onoise.m{k}"] ** 2 for k in range(len(points))], points, 1e-4, 1e-34)


@pytest.mark.parametrize("version", ["4.5", "4.6.5", "4.7", "4.8", "4.8.2"])
@pytest.mark.parametrize(
    ("more", "instance", "sign"),
    [
        (f"{FINE} {TUNNELLING} {GIDL} ud= lambda=4e-10", "pd=1u ps=0 as=0", 1),
        (f"{STRESS} rsh=10 tnoimod=1 rbodymod=1", "sa=0.4u sb=1u sd=0.3u nrd=2 nrs=3 delvto=0.02 mulu0=0.9", -1),
        ("toxe= toxm= dtox=0.3n epsrox=5 rgatemod=2 rshg=50 mobmod=2 ua= ud=1e15 em=1e6 lintnoi=10n", "", 1),
    ],
    ids=["leakage", "stress", "oxide"],
)
def test_each_version(netlist, ngspice, version, more, instance, sign):
    assert_agrees(netlist, ngspice, version, more, instance, sign)


MODES = {
    "mobmod 1": "mobmod=1 uc= uc1= ud=1e15 up=0.1 lp=0.1u a1=-0.1 a2=0.8",
    "mobmod 3": "mobmod=3 ua=0.1 uc=0.01 ua1=0 uc1=0 ud=0.5",
    "mobmod 4": "mobmod=4 ud=1e15 ud1=1e14 vtl=1e5",
    "mobmod 5": "mobmod=5 uc= uc1= ud=1e15",
    "mobmod 6": "mobmod=6 ua= ua1=0 ud=1e15",
    "capmod 0": "capmod=0",
    "capmod 0, 0/100": "capmod=0 xpart=1",
    "capmod 1, 50/50": "capmod=1 xpart=0.5 cgso= cgdo= dlc=20n dwc=4n",
    "cvchargemod": "cvchargemod=1 minvcv=1 voffcvl=1n voffcv=-0.05 tvoffcv=1m xpart=1",
    "no intrinsic charge": "xpart=-1 fnoimod=0 kf=1e-25 af=1.2 ef=0.9 permod=0",
    "tempmod 1": f"tempmod=1 {RELATIVE} teta0=0.1 tnfactor=0.5 dvtp2=1n dvtp3=1 dvtp4=2 dvtp5=0.01",
    "tempmod 2": f"tempmod=2 {RELATIVE} {TUNNELLING} igcmod=2 pigcd=1.5 poxedge=1.1 ntox=1.5 vfbsdoff=0.05",
    "tempmod 3": "tempmod=3 at=1m ua1=0.5 ub1=-1 uc1=1 prt=1m",
    "unlike ends": f"{TUNNELLING} aigsd= bigsd= aigs=0.011 aigd=0.01 dlcigd=20n {GIDL} agisl=3e-6 egisl=0.1",
    "gidlmod 1": f"gidlmod=1 {GIDL} rgidl=0.9 kgidl=0.1 fgidl=0.6",
    "diomod 0": "diomod=0 bvs=1.3",
    "diomod 1": "ijthsfwd=1e-10 jtss=0.01 jtssws=1e-8 jtsswgs=1e-7 jtweff=1u njts=8 tnjts=0.3 vtss=3",
    "diomod 2": "diomod=2 bvs=1.2 ijthsrev=1n ijthsfwd=1n",
    "rdsmod 1": "rdsmod=1 prwb=0.1 rswmin=20 tnoimod=1 rgatemod=1",
    "rgatemod 3": "rgatemod=3 rshg=50 cgbo=1n ngcon=2 xgw=1u",
    "one body resistor": "rbodymod=2 rbpbxw=-0.5",
    "three body resistors": "rbodymod=2 rbps0=30 rbpd0=70 rbpsl=0.3",
    "five body resistors": "rbodymod=2 rbps0=30 rbpd0=70 rbsbx0=40 rbdby0=60 rbsdbxnf=-1",
    "from the doping": "vth0= k1= k2= nsub=3e18",
    "from gamma1": "ndep= gamma1=0.4 k1= k2=",
    "size": "ll=1e-15 lw=1e-15 wl=2e-16 wwl=1e-22 lln=0.9 xl=-5n xw=10n lvth0=0.01 wk1=0.02 pu0=1e-4 wr=0.9",
    "size in metres": "binunit=2 lvth0=1n wu0=1n pvsat=1n",
    "other materials": MATERIAL,
    "metal gate": f"{MATERIAL} epsrgate=0 vth0= mtrlcompatmod=1 epsrox=5",
}


@pytest.mark.parametrize("name", MODES)
def test_each_mode(netlist, ngspice, name):
    assert_agrees(netlist, ngspice, "4.8.2", MODES[name], sign=(-1) ** list(MODES).index(name))


@pytest.mark.parametrize("geomod", range(11))
def test_diffusions_follow_from_the_layout(netlist, ngspice, geomod):
    fingers = "nf=3" if geomod in (0, 4, 6, 8) else f"nf=4 min={int(geomod in (1, 5))}"
    assert_agrees(netlist, ngspice, "4.8", LAYOUT, f"{UNDRAWN} {fingers} geomod={geomod} rgeomod=1")


@pytest.mark.parametrize("instance", ["sc=0.3u", "sca=3 scb=0.1"])
def test_well_proximity(netlist, ngspice, instance):
    assert_agrees(netlist, ngspice, "4.8", "wpemod=1 kvth0we=0.01 k2we=0.002 ku0we=0.01 web=2 wec=3", instance)


def test_the_slopes_are_those_of_the_currents(netlist):
    """Also where ngspice's are not, so that it cannot be the judge."""
    more = f"version=4.5 {FINE} {TUNNELLING} {GIDL} ud=1e15 lambda=4e-10 vtl=1e5"
    part = Circuit(netlist(f"M1 d g s b mm {SIZE}\n{model(more)}")).parts["m1"]
    for point in biases(1):
        ends = [[Linearised(part, point | {t: point[t] + step}).currents for t in "dgsb"] for step in (1e-6, -1e-6)]
        differences = np.subtract(*ends).T / 2e-6
        assert_close(Linearised(part, point).conductances, differences, "dgsb", 1e-5, 1e-13)


KERNEL = f"{FINE} {TUNNELLING} {GIDL} rsh=10 rgatemod=1 rbodymod=1 lvth0=0.01"


@pytest.mark.parametrize(("sign", "celsius"), [(1, -40), (-1, 125)])
def test_currents_and_capacitances_in_a_kernel(run, ngspice, sign, celsius):
    card = f"m mm {SIZE} nrd=2 nrs=3 m=2"
    points = grid(sign, d=[-0.3, 0, 0.05, 1.5], g=[-0.6, 0.4, 1.3], s=[0], b=[-1, 0.3])
    assert_currents_agree(run, ngspice, card, model(KERNEL, sign), points, celsius, atol=1e-13)
    assert_admittances_agree(run, ngspice, card, model(KERNEL, sign), points[::3], "gd", celsius)


def test_parts_with_different_zeros_share_a_loop_and_keep_their_values(netlist, run):
    full = f"{KERNEL} cjs=1m cjsws=0.1n jss=1e-4 jtss=1e-4 lambda=1e-8 vtl=2e5 xpart=0.5"
    required = {"toxe", "toxp", "toxm", "ndep", "xj", "u0", "vsat", "pclm", "toxref", "rsh", "dvt1", "dvt1w", "noff"}
    names = [word.split("=")[0] for word in merged(BASE, full).split()]
    names = [name for name in names if name not in required and not name.endswith(("mod", "xpart"))]
    point = {"d": 0.9, "g": 0.8, "s": 0.0, "b": -0.3}
    cards = ["vg g 0 0.8 ac 1", "vb b 0 -0.3", ".op", ".ac lin 1 1g 1g"]
    for name in names:
        cards += [f"v{name} {name} 0 0.9", f"m{name} {name} g 0 b z{name} {SIZE} nrd=2 nrs=3"]
        cards += [model(f"{full} {name}=0", name=f"z{name}"), f".meas ac y{name} find ii(v{name}) at=1g"]
    result = run("\n".join(cards), 1, probes=[f"i(v{name})" for name in names])
    assert sum(group.parts[0].device.is_large for group in result.run.simulation.network.groups) < 4
    parts = Circuit(netlist("\n".join(cards))).parts
    for name in names:
        alone = Linearised(parts[f"m{name}"], point)
        assert result[f"i(v{name})"].mean == pytest.approx(-alone.currents[0], rel=1e-8), name
        assert result[f"y{name}"].mean == pytest.approx(-alone.admittances(1e9)[0, 1].imag, rel=1e-6), name


def test_noise_in_a_kernel(run, ngspice):
    cards = f"Vin g 0 0.7 ac 1\nVd d 0 1.5\nRd d out 2k\nM1 out g 0 0 mm {SIZE} m=2"
    assert_noise_agrees(run, ngspice, f"{cards}\n{model('version=4.5 tnoimod=1 ef=0.9')}")


def test_every_parameter_may_vary(run, ngspice):
    """A vanishing tolerance on every value sends the once-a-draw work through the kernel."""
    points = grid(d=[-0.2, 1.5], g=[0.9], s=[0], b=[-0.5])
    parts, names = copies(f"m mm {SIZE} sa=0.4u sb=1u sd=0.3u nrd=2 delvto=0.01", points)
    cards = f"{parts}\n{model(f'{KERNEL} {STRESS} rbodymod=0')}\n.temp 70"
    result = run(re.sub(r"\b(?!level|nf=|\w+mod=)(\w+)=(\S+)", r"\1={mc(\2,1e-12)}", cards), 3, probes=names)
    want = ngspice(cards, options=TIGHT)
    assert_close([result[name].mean for name in names], [want[name][0] for name in names], points, 1e-5, 1e-12)


def test_the_operating_point_has_ngspices_figures(run, ngspice):
    figures = "id vth vdsat gm gds gmbs vgs vds vbs cgg cgd cgs cdg cdd cds cbg cbd cbs capbd capbs"
    names = [f"@m{k}[{figure}]" for k in (0, 1) for figure in figures.split()]
    parts, _ = copies(f"m mm {SIZE}", biases(-1)[4:6])
    cards = f"{parts}\n{model(sign=-1)}"
    result = run(cards, 1, probes=names)
    want = ngspice(cards, f"save {' '.join(names)}\nop", TIGHT)
    want = [next(values[0] for key, values in want.items() if name in key) for name in names]
    np.testing.assert_allclose([result[name].nominal for name in names], want, rtol=1e-6)


RING = "\n".join(
    [
        "Vdd vdd 0 1.2\n.ic v(n0)=0 v(n1)=1.2\n.tran 1p 1n",
        ".meas tran period trig v(n1) val=0.6 rise=1 targ v(n1) val=0.6 rise=2",
        *[
            f"M{kind}{k} n{(k + 1) % 3} n{k} {rail} {rail} {kind} {SIZE} delvto={{agauss(0,0.03,1)}}"
            for k in range(3)
            for kind, rail in (("nch", "0"), ("pch", "vdd"))
        ],
        model("version=4.5 u0={agauss(0.03,0.002,1)} lvth0=0.01 capmod=1", 1, "nch"),
        model("version=4.5 u0=0.015", -1, "pch"),
    ]
)


def test_a_replayed_ring_oscillator_has_its_draws_period(netlist, ngspice):
    study = rlx_mc.Study(netlist(RING), sweeps=False)
    result = study.run(8, seed=1, backend="cpu")
    assert result.unsolved == result.retried == 0
    cards = [line for line in rlx_mc.replay(study, 5, 1).splitlines()[1:] if not line.startswith((".end", ".meas"))]
    want = ngspice("\n".join(cards), "set num_threads=1\ntran 0.5p 1n", "reltol=1e-5")
    time, volts = want["time"], want["v(n1)"] - 0.6
    rises = np.flatnonzero((volts[:-1] < 0) & (volts[1:] >= 0))[:2]
    first, second = (np.interp(0, volts[k : k + 2], time[k : k + 2]) for k in rises)
    assert result.samples["period"][5] == pytest.approx(second - first, rel=2e-3)
    assert np.std(result.samples["period"]) > 1e-2 * (second - first)


@pytest.mark.parametrize(("version", "sa"), [("4.5", 4e-7), ("4.8", 0.4)])
def test_the_scale_applies_to_the_distances_of_stress_in_version_4_5_alone(netlist, ngspice, version, sa):
    cards = f".option scale=1u\nV1 a 0 1\nM1 a a 0 0 mm l=0.15 w=1 sa=0.4 sb=0.4\n{model(f'version={version}')}"
    (want,) = (values for name, values in ngspice(cards, "save @m1[sa]\nop").items() if "[sa]" in name)
    assert Circuit(netlist(cards)).parts["m1"].parameters["sa"] == pytest.approx(sa) == want[0]


@pytest.mark.parametrize(
    ("more", "instance", "words"),
    [
        ("version=4.5 agisl=1u", "", "BSIM4.5 has no agisl"),
        ("ku0=1e-8", "sa=1u sb=1u nf=1", "ku0 does not change the mobility"),
        ("wpemod=1 ku0we=0.01", "sc=1u", "ku0we does not change the mobility"),
        ("minr=1m", "", "minr has no effect"),
    ],
)
def test_what_ngspice_leaves_out_is_named(netlist, more, instance, words):
    (note,) = Circuit(netlist(f"M1 a a 0 0 mm {merged(SIZE, instance)}\n{model(more)}")).notes
    assert words in note


@pytest.mark.parametrize(
    ("more", "instance", "words"),
    [
        ("trnqsmod=1", "", "trnqsmod=1"),
        ("", "acnqsmod=1", "acnqsmod=1"),
        ("tnoimod=2", "", "tnoimod=2"),
        ("", "rgeomod=4", "rgeomod=4"),
        ("capmod=3", "", "capmod=3 in BSIM4, only 0, 1, 2"),
        ("version=4.5 mobmod=4", "", "mobmod=4 needs version 4.8"),
        ("mobmod={flat(1)}", "", "mobmod .* cannot vary"),
        ("version=3.3", "", "no version 3.3"),
        ("nlx=1e-7", "", "nlx"),
        ("lint=0.1u", "", "no channel"),
        ("toxe=0", "", "toxe is 0"),
        ("", "nf=0", "nf is 0"),
        ("xj=0", "", "xj is 0"),
        ("lndep=-1e18", "", "ndep is -"),
        ("phin=-2", "", "phi is -"),
        ("at=1e6", "temp=125", "vsat is -"),
    ],
)
def test_refusals(run, more, instance, words):
    assert_refused(run, f"M1 a a 0 0 mm {merged(SIZE, instance)}\n{model(more)}", words)
