"""What MOS levels 1, 2 and 3 share: process, temperature, bulk junctions and terminals. A level adds a channel."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

from rlx_mc.devices.base import Device, Parameters
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.physics import CHARGE, TemperatureScaling, band_gap, channel_noise, flicker_noise, thermal_voltage
from rlx_mc.devices.port import Port
from rlx_mc.devices.semiconductors import fet, meyer
from rlx_mc.devices.semiconductors.common import (
    NTypePort,
    aliases,
    defaults,
    given,
    reciprocal,
    require_positive,
    write_with_model,
)
from rlx_mc.devices.semiconductors.junction import Depletion, Junction
from rlx_mc.errors import InputError
from rlx_mc.jit import Num, is_zero
from rlx_mc.jit import functions as f

_VACUUM = 8.854214871e-12  # F/m, as SPICE has it
SILICON = 11.7 * _VACUUM
_OXIDE = 3.9 * _VACUUM
DEFAULT_OXIDE = _OXIDE / 1e-7  # F/m²; it scales the flicker noise of a model without tox
INTRINSIC = 1.45e16  # carriers in a cubic metre of silicon

# What is None here follows from the process, if that is given.
MODEL = defaults(
    "vto kp gamma phi nsub rd rs cbd cbs l w tox=1e-7 uo=600 nss=0 tpg=1 ld=0 wd=0 xl=0 xw=0 delvto=0 is=1e-14 "
    "js=0 n=1 rsh=0 rg=0 rb=0 rds=0 tt=0 cj=0 mj=0.5 cjsw=0 mjsw=0.33 pb=0.8 pbsw fc=0.5 cgso=0 cgdo=0 cgbo=0 "
    "level=1 kf=0 af=1 nlev gdsnoi=1"
)
ALIASES = aliases("vt0=vto u0=uo delvt0=delvto php=pbsw tref=tnom t_measured=tnom")


class Channel(NamedTuple):
    """The state of a MOSFET's channel at one bias."""

    current: Num
    threshold: Num  # the vgs at which strong inversion begins
    saturation: Num  # the vds at which saturation does


def effective_size(p: Parameters) -> tuple[Num, Num]:
    """The channel's length and width."""
    return p["l"] + p["xl"] - 2 * p["ld"], p["w"] + p["xw"] - 2 * p["wd"]


def _channel_outputs(channel: Channel, vgs: Num, vds: Num, vbs: Num) -> dict[str, Num]:
    """The figures of the operating point. The end with the lower voltage counts as the source of gm, gds and gmbs."""
    gm, by_vds, gmbs = (fet.transconductance(channel.current, v) for v in (vgs, vds, vbs))
    gds = f.where(vds >= 0, by_vds, -by_vds - gm - gmbs)
    figures = {"gm": gm, "gds": gds, "gmbs": gmbs, "vth": channel.threshold}
    return figures | {"vdsat": channel.saturation, "vgs": vgs, "vds": vds, "vbs": vbs}


class _Diffusion:
    """The source or the drain: its resistance, and its junction with the bulk."""

    def __init__(self, p: Parameters, end: str, scaling: TemperatureScaling) -> None:
        self.conductance = reciprocal(given(p[f"r{end}"], p["rsh"] * p[f"nr{end}"]))
        saturation = p["is"] if is_zero(p["js"] * p["ad"] * p["as"]) else p["js"] * p[f"a{end}"]
        gaps = band_gap(p["tnom"]) / thermal_voltage(p["tnom"]) - band_gap(p["temp"]) / scaling.thermal
        self.junction = Junction(saturation * f.exp(gaps), p["n"] * scaling.thermal)
        self._bottom = Depletion(given(p[f"cb{end}"], p["cj"] * p[f"a{end}"]), p["pb"], p["mj"], p["fc"], scaling)
        self._sidewall = Depletion(p["cjsw"] * p[f"p{end}"], given(p["pbsw"], p["pb"]), p["mjsw"], p["fc"], scaling)
        self._transit = p["tt"]

    def connect(self, ntype: NTypePort, bulk: str, end: str, v: Num) -> Num:
        """Adds the junction, and returns its charge."""
        current = self.junction.current(v)
        charge = self._bottom.charge(v) + self._sidewall.charge(v) + self._transit * current
        ntype.flow(bulk, end, current + ntype.shared_gmin * v, charge)
        return charge


class Mosfet(Device):
    """The base class of MOS levels 1, 2 and 3. Every voltage here is that of an n-channel part."""

    terminals = ("d", "g", "s", "b")
    model: ClassVar[dict[str, float | None]]  # the level's own parameters
    omits_zeros = True

    @classmethod
    def check(cls, p: Parameters) -> None:
        require_positive(p, "l", "w", "phi", "pb")
        if min(effective_size(p)) <= 0:
            raise InputError("the model's ld or wd leaves no channel; give a larger l or w")

    def __init__(self, p: Parameters) -> None:
        self.p = p
        scaling = TemperatureScaling(p)
        sign = 1 if p["polarity"] == "n" else -1
        self.scaling = scaling
        self.thermal = scaling.thermal
        self.length, self.width = effective_size(p)
        self.oxide = _OXIDE * reciprocal(p["tox"])  # F/m²
        self.mobility = p["uo"] * 1e-4 * scaling.power(-1.5)
        kp = given(p["kp"], 2e-5 if is_zero(self.oxide) else p["uo"] * 1e-4 * self.oxide)
        self.beta = kp * scaling.power(-1.5) * self.width / self.length
        threshold, self.gamma, phi, self.depth = self._process(sign)
        self.phi = scaling.potential(phi)
        shift = (sign * (band_gap(p["tnom"]) - band_gap(p["temp"])) + self.phi - phi) / 2
        self.built_in = threshold + sign * p["delvto"] - self.gamma * f.sqrt(phi) + shift
        self.threshold = self.built_in + self.gamma * f.sqrt(self.phi)
        self.drain = _Diffusion(p, "d", scaling)
        self.source = _Diffusion(p, "s", scaling)
        self.gate = self.oxide * self.length * self.width

    def _process(self, sign: int) -> tuple[Num, Num, Num, Num]:
        """vto, gamma and phi at `tnom`, and the depletion layer's depth at 1 V."""
        p = self.p
        vto = None if p["vto"] is None else sign * p["vto"]
        if p["nsub"] is None or is_zero(self.oxide):
            return given(vto, 0.0), given(p["gamma"], 0.0), given(p["phi"], 0.6), 0.0
        doping = p["nsub"] * 1e6
        gap = band_gap(p["tnom"])
        phi = given(p["phi"], f.maximum(2 * thermal_voltage(p["tnom"]) * f.log(doping / self.intrinsic()), 0.1))
        gamma = given(p["gamma"], f.sqrt(2 * SILICON * CHARGE * doping) / self.oxide)
        gate_work = -sign * (0.05 + gap / 2) if is_zero(p["tpg"]) else -p["tpg"] * gap / 2  # aluminium or polysilicon
        flat_band = gate_work - phi / 2 - sign * p["nss"] * 1e4 * CHARGE / self.oxide
        depth = f.sqrt(2 * SILICON / (CHARGE * doping))
        return given(vto, flat_band + gamma * f.sqrt(phi) + phi), gamma, phi, depth

    def intrinsic(self) -> Num:
        return INTRINSIC

    def surface_root(self, vbs: Num) -> Num:
        """√(phi - vbs), which levels off under forward bias."""
        return f.sqrt(self.phi - f.minimum(vbs, 0.0)) / (1 + f.maximum(vbs, 0.0) * (0.5 / self.phi))

    @abstractmethod
    def channel(self, vgs: Num, vds: Num, vbs: Num) -> Channel:
        """The channel at this bias, where vds ≥ 0."""

    def load(self, net: Port) -> None:
        p = self.p
        ntype = NTypePort(net, self.p, "s", "dgb")
        d = ntype.series("d", self.drain.conductance)
        s = ntype.series("s", self.source.conductance)
        g = ntype.series("g", reciprocal(p["rg"]))
        b = ntype.series("b", reciprocal(p["rb"]))
        vgs, vds, vbs = self._voltages(ntype, d, g, s, b)
        is_forward = vds >= 0
        low = f.minimum(vds, 0.0)  # the lower end acts as the source
        channel = self.channel(vgs - low, abs(vds), vbs - low)
        current = f.where(is_forward, channel.current, -channel.current)
        ntype.flow(d, s, current)
        ntype.resistor("d", "s", reciprocal(p["rds"]))
        source_charge = self.source.connect(ntype, b, s, vbs)
        drain_charge = self.drain.connect(ntype, b, d, vbs - vds)

        voltages = vgs, vgs - vds, vgs - vbs
        farads = meyer.capacitances(self.gate, self.phi, voltages, channel.threshold, channel.saturation)
        overlaps = p["cgso"] * self.width, p["cgdo"] * self.width, p["cgbo"] * self.length
        for end, v, capacitance, overlap in zip((s, d, b), voltages, farads, overlaps, strict=True):
            ntype.flow(g, end, charge=meyer.charge(net, end, capacitance, v) + overlap * v)
        gm = conductance = fet.transconductance(current, vgs)
        if p["nlev"] == "3":
            conductance = fet.triode_conductance(self.beta * p["gdsnoi"], vgs - low - channel.threshold, abs(vds))
        net.noise(d, s, channel_noise(conductance, p["temp"]), *self._flicker(current, gm))
        if not net.conditions.limits:
            net.outputs |= {"id": current} | _channel_outputs(channel, vgs, vds, vbs)
            net.outputs |= {f"cg{end}": c + overlap for end, c, overlap in zip("sdb", farads, overlaps, strict=True)}
            net.outputs["cgg"] = sum(farads) + sum(overlaps)
            net.outputs["cbs"] = fet.transconductance(source_charge, vbs)
            net.outputs["cbd"] = fet.transconductance(drain_charge, vbs)

    def _flicker(self, current: Num, gm: Num) -> tuple[Num, Num]:
        """The flicker noise's density at 1 Hz, and its exponent of frequency. Without `nlev` they are SPICE3's."""
        p = self.p
        oxide = DEFAULT_OXIDE if is_zero(self.oxide) else self.oxide
        gate = oxide * self.length * (self.length if p["nlev"] == "0" else self.width)
        if p["nlev"] in ("2", "3"):
            return p["kf"] * gm * gm / gate, p["af"]
        return flicker_noise(current, p) / (gate * oxide if p["nlev"] is None else gate), 1.0

    def _voltages(self, ntype: NTypePort, d: str, g: str, s: str, b: str) -> tuple[Num, Num, Num]:
        """The limited vgs, vds and vbs."""
        if not ntype.port.conditions.limits:
            return ntype.v(g, s), ntype.v(d, s), ntype.v(b, s)
        drain = ntype.step(d, s)
        vbs, old_vbs = ntype.step(b, s)
        old_low = f.minimum(drain[1], 0.0)
        threshold = self.built_in + self.gamma * f.sqrt(f.maximum(self.phi - old_vbs + old_low, 0.0))
        vgs, vds = fet.limit_channel(ntype.step(g, s), drain, threshold)
        # Only the junction at the lower end can be the more forward biased.
        is_forward = vds >= 0
        lower = f.where(is_forward, vbs, vbs - drain[0])
        held = self.source.junction.limit(lower, f.where(is_forward, old_vbs, old_vbs - drain[1]))
        vbs += held - lower + f.where(is_forward, 0.0, vds - drain[0])
        return (
            ntype.limited(g, s, vgs, start=self.threshold),
            ntype.limited(d, s, vds, start=0.0),
            ntype.limited(b, s, vbs, start=-1.0),
        )

    @classmethod
    def write(cls, element: Element) -> None:
        p = element.p
        p["w"] = effective_size(p)[1]
        p["l"] += p["xl"]
        if p["vto"] is not None:
            p["vto"] = p["vto"] + p["delvto"]
            p["delvto"] = 0.0
        if p["rds"]:
            element.add(
                "r",
                element.nodes["d"],
                element.nodes["s"],
                p["rds"] / element.m,
                role="rds",
                **element.temperature_fields(),
            )
        for terminal in "gb":
            if ohms := p[f"r{terminal}"]:
                outer = element.nodes[terminal]
                element.nodes[terminal] = element.new_node()
                element.add(
                    "r",
                    outer,
                    element.nodes[terminal],
                    ohms / element.m,
                    role=f"r{terminal}",
                    **element.temperature_fields(),
                )
        folded: dict[str, Any] = dict.fromkeys(("xl", "xw", "wd", "rds", "rg", "rb"))
        unknown = ("n", "tt", "pbsw", "delvto", "nlev")
        write_with_model(element, "m", f"{p['polarity']}mos", MODEL | cls.model, unknown=unknown, **folded)
