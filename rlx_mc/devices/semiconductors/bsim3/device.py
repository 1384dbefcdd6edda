"""Connects BSIM3's equations to the circuit, and writes the transistor for ngspice."""

from collections.abc import Mapping

from rlx_mc.devices.base import Device, Parameters, Part
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.physics import thermal_noise
from rlx_mc.devices.port import Port
from rlx_mc.devices.semiconductors.bsim.limiting import stepped
from rlx_mc.devices.semiconductors.bsim.replay import write_transistor
from rlx_mc.devices.semiconductors.bsim.series import load_branch
from rlx_mc.devices.semiconductors.bsim3 import INSTANCE_KEYS, reading
from rlx_mc.devices.semiconductors.bsim3.equations import Bsim3Setup, evaluate
from rlx_mc.devices.semiconductors.bsim3.parameters import MODEL
from rlx_mc.devices.semiconductors.common import NTypePort
from rlx_mc.jit import primal


class Bsim3(Device):
    """The BSIM3v3 MOSFET. Every voltage here is that of an n-channel part."""

    terminals = ("d", "g", "s", "b")
    is_large = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.setup = Bsim3Setup(p)

    @classmethod
    def check(cls, p: Parameters) -> None:
        reading.check(p)

    @classmethod
    def link(cls, part: Part, parts: Mapping[str, Part]) -> None:
        part.parameters.update(reading.series_forms(part.parameters))

    def load(self, net: Port) -> None:
        setup = self.setup
        ntype = NTypePort(net, self.p, "s", "dgb")
        d, s = (
            load_branch(net, end, diffusion.ohms, self.p["temp"])
            if self.p[f"series {end}"] == "branch"
            else ntype.series(end, diffusion.conductance)
            for end, diffusion in (("d", setup.drain), ("s", setup.source))
        )
        vgs = stepped(ntype, "g", s, start=setup.vth0 + 0.1)
        vds = stepped(ntype, d, s, start=0.1)
        vbs = stepped(ntype, "b", s, start=0.0, junction=setup.source.junction)
        vbd = stepped(ntype, "b", d, start=-0.1, junction=setup.drain.junction)
        response = evaluate(setup, ntype.gmin, vgs, vds, vbs, vbd)
        ntype.flow(d, s, response.drain, response.drain_charge)
        ntype.flow("g", s, charge=response.gate_charge)
        ntype.flow("b", s, response.bulk, response.bulk_charge)
        net.noise(d, s, thermal_noise(response.noise_conductance, self.p["temp"]), response.flicker, self.p["ef"])
        net.outputs |= response.figures | {"vgs": primal(vgs), "vds": primal(vds), "vbs": primal(vbs)}

    @classmethod
    def write(cls, element: Element) -> None:
        p = element.p
        usual = MODEL | {"tnom": element.deck.tnom}
        values = {key: p[key] for key in usual if p[key] != usual[key]}
        if p["acm"] != "0":
            values["acm"] = p["acm"]
            if p["version"] == "3.1":
                element.warn("acm in version 3.1 of BSIM3; the junctions and resistances differ")
        modes = {key: p[key] for key in ("version", "mobmod", "capmod", "noimod", "binunit", "paramchk", "xpart")}
        idle = {"delvto": 0.0, "mulu0": 1.0}
        own = {key: p[key] for key in INSTANCE_KEYS if p[key] != idle.get(key)}
        write_transistor(element, {"level": 49.0} | modes | values, own)
