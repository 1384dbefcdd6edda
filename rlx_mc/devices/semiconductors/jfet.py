"""The junction FET: Shichman and Hodges's model, with ngspice's doping tail and PSpice's gate currents."""

import math

from rlx_mc.devices.base import Device, Parameters, Part, model_parameters
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.physics import TemperatureScaling, channel_noise, flicker_noise, shot_noise
from rlx_mc.devices.port import Port
from rlx_mc.devices.semiconductors import fet
from rlx_mc.devices.semiconductors.common import (
    NTypePort,
    aliases,
    defaults,
    read_instance,
    reciprocal,
    require_level,
    require_positive,
    write_with_model,
)
from rlx_mc.devices.semiconductors.junction import Depletion, Junction, exponential, generation_factor
from rlx_mc.jit import Num, is_zero
from rlx_mc.jit import functions as f
from rlx_mc.netlist.fields import Fields

MODEL = defaults(
    "vto=-2 beta=0.0001 lambda=0 b=1 rd=0 rs=0 is=1e-14 n=1 isr=0 nr=2 alpha=0 vk=0 cgs=0 cgd=0 pb=1 mj=0.5 "
    "fc=0.5 tcv=0 vtotc=0 bex=0 betatce=0 eg=1.11 xti=0 level=1 area=1 kf=0 af=1 nlev gdsnoi=1"
)
_ALIASES = aliases("vt0=vto m=mj tref=tnom t_measured=tnom")


def read(fields: Fields) -> Part:
    nodes = fields.nodes("d", "g", "s")
    model = fields.model("njf", "pjf")
    require_level(model, (1,), {2: "Parker-Skellern"})
    parameters = model_parameters(fields, model, MODEL, _ALIASES) | read_instance(fields, ("area",), voltages=2)
    Jfet.check(parameters)
    form = {"polarity": model.kind[0], "nlev": fet.read_noise_level(parameters)}
    return Jfet.part(fields, nodes, parameters | form, model)


class Jfet(Device):
    """The level 1 junction FET."""

    terminals = ("d", "g", "s")
    omits_zeros = True

    @classmethod
    def check(cls, p: Parameters) -> None:
        require_positive(p, "area", "n", "nr", "pb")

    def __init__(self, p: Parameters) -> None:
        self.p = p
        scaling = TemperatureScaling(p)
        area = p["area"]

        def junction(saturation: Num, emission: Num) -> Junction:
            growth = scaling.saturation(p["eg"], p["xti"], emission)
            return Junction(saturation * area * growth, emission * scaling.thermal)

        self.threshold = p["vto"] + (p["vtotc"] - p["tcv"]) * scaling.rise
        self.beta = p["beta"] * area * scaling.power(p["bex"]) * f.exp(math.log(1.01) * p["betatce"] * scaling.rise)
        self.tail = (1 - p["b"]) / (p["pb"] - p["vto"])
        self.gd = reciprocal(p["rd"]) * area
        self.gs = reciprocal(p["rs"]) * area
        self.diffusion = junction(p["is"], p["n"])
        self.recombination = junction(p["isr"], p["nr"])
        self.layers = [Depletion(p[name] * area, p["pb"], p["mj"], p["fc"], scaling) for name in ("cgs", "cgd")]

    def load(self, net: Port) -> None:
        p = self.p
        ntype = NTypePort(net, self.p, "s", "dg")
        d = ntype.series("d", self.gd)
        s = ntype.series("s", self.gs)
        vgs = self._gate_voltage(ntype, s)
        vgd = self._gate_voltage(ntype, d)
        is_forward = vgs >= vgd
        overdrive = f.where(is_forward, vgs, vgd) - self.threshold
        vds = abs(vgs - vgd)
        channel = self._channel(f.maximum(overdrive, 0.0), vds)
        current = f.where(is_forward, channel, -channel)
        ntype.flow(d, s, current)
        ionised = self._ionisation(channel, vds - overdrive)
        for end, v, layer, share in (s, vgs, self.layers[0], 0.0), (d, vgd, self.layers[1], 1.0):
            leak = self.diffusion.current(v) - ionised * f.where(is_forward, share, 1 - share)
            if not is_zero(self.recombination.saturation):
                leak += self.recombination.current(v) * generation_factor(v, layer.potential, p["mj"])
            ntype.flow("g", end, leak + ntype.gmin * v, layer.charge(v))
            net.noise("g", end, shot_noise(leak))
        gm = fet.transconductance(current, vgs) + fet.transconductance(current, vgd)
        if p["nlev"] == "3":
            gm = fet.triode_conductance(self.beta * p["gdsnoi"], overdrive, vds)
        net.noise(d, s, channel_noise(gm, p["temp"]), flicker_noise(current, p))

    def _gate_voltage(self, ntype: NTypePort, end: str) -> Num:
        if not ntype.port.conditions.limits:
            return ntype.v("g", end)
        new, old = ntype.step("g", end)
        return ntype.limited("g", end, fet.limit_gate(self.diffusion.limit(new, old), old, self.threshold), start=-1.0)

    def _channel(self, overdrive: Num, vds: Num) -> Num:
        def pinched(volts: Num) -> Num:
            return volts * volts * (self.p["b"] + self.tail * volts)

        return (
            self.beta * (1 + self.p["lambda"] * vds) * (pinched(overdrive) - pinched(f.maximum(overdrive - vds, 0.0)))
        )

    def _ionisation(self, channel: Num, excess: Num) -> Num:
        """The gate current of impact ionisation, at `excess` volts beyond saturation."""
        if is_zero(self.p["alpha"]):
            return 0.0
        excess = f.maximum(excess, 1e-30)
        return channel * self.p["alpha"] * excess * exponential(-self.p["vk"] / excess)

    @classmethod
    def write(cls, element: Element) -> None:
        write_with_model(element, "j", f"{element.p['polarity']}jf", MODEL, unknown=("n", "isr", "alpha", "mj"))
