"""Connects BSIM4's equations to the circuit, through its networks of resistors."""

from collections.abc import Mapping

from rlx_mc.devices.base import Device, Parameters, Part
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.physics import shot_noise, thermal_noise
from rlx_mc.devices.port import Port
from rlx_mc.devices.semiconductors.bsim.limiting import stepped
from rlx_mc.devices.semiconductors.bsim.replay import write_transistor
from rlx_mc.devices.semiconductors.bsim.series import load_branch
from rlx_mc.devices.semiconductors.bsim4 import parameters as tables
from rlx_mc.devices.semiconductors.bsim4 import reading
from rlx_mc.devices.semiconductors.bsim4.equations import FIGURES, Bsim4Response, Bsim4Setup, evaluate
from rlx_mc.devices.semiconductors.common import NTypePort
from rlx_mc.jit import primal

# An inner node is named after its terminal, at whose voltage it starts.
_BODY = "b'"  # under the channel
_DRAIN_BODY = "b''"
_SOURCE_BODY = "b'''"
_BODY_NETWORK = {
    "rbpb": (_BODY, "b"),
    "rbpd": (_BODY, _DRAIN_BODY),
    "rbps": (_BODY, _SOURCE_BODY),
    "rbdb": (_DRAIN_BODY, "b"),
    "rbsb": (_SOURCE_BODY, "b"),
}
# By rgatemod: the gate that the channel sees, and the one that the overlaps see.
_GATES = {"0": ("g", "g"), "1": ("g'", "g'"), "2": ("g'", "g'"), "3": ("g'", "g''")}


class Bsim4(Device):
    """A MOSFET of level 14 or 54. Every voltage here is that of an n-channel part."""

    terminals = ("d", "g", "s", "b")
    is_large = True

    def __init__(self, p: Parameters) -> None:
        self.p = p
        self.setup = Bsim4Setup(p)

    @classmethod
    def check(cls, p: Parameters) -> None:
        reading.check(p)

    @classmethod
    def link(cls, part: Part, parts: Mapping[str, Part]) -> None:
        part.parameters.update(reading.series_forms(part.parameters))

    def load(self, net: Port) -> None:
        p = self.p
        setup = self.setup
        ntype = NTypePort(net, p, "s", "dgb")
        d, s = (f"{end}'" if p[f"series {end}"] else end for end in "ds")
        g, middle = _GATES[p["rgatemod"]]
        b, db, sb = (_BODY, _DRAIN_BODY, _SOURCE_BODY) if setup.body else "bbb"

        vgs = stepped(ntype, g, s, start=setup.threshold.vth0 + 0.1)
        vds = stepped(ntype, d, s, start=0.1)
        vjd = stepped(ntype, db, d, start=-0.1, junction=setup.junctions["d"].limiter)
        vjs = stepped(ntype, sb, s, start=0.0, junction=setup.junctions["s"].limiter)
        vbs = vjs if b == sb else stepped(ntype, b, s, start=0.0)
        r = evaluate(setup, vgs, vds, vbs, vgs if middle == g else ntype.v(middle, s), vjd, vjs)

        # Flows between the same two nodes are summed, so that a transient integrates as few charges as it can.
        over_body = setup.cgbo * (vgs - vbs if middle == g else ntype.v(middle, b))
        diode_d = r.diode_d + ntype.gmin * vjd
        diode_s = r.diode_s + ntype.gmin * vjs
        currents = dict.fromkeys((d, g, b, middle, db, sb), 0.0)
        charges = dict(currents)
        for node, current, charge in (
            (d, r.drain - diode_d, r.drain_charge - r.overlap_d - r.depletion_d),
            (g, r.gate, r.gate_charge),
            (b, r.body, r.body_charge - over_body),
            (middle, 0.0, r.overlap_d + r.overlap_s + over_body),
            (db, diode_d, r.depletion_d),
            (sb, diode_s, r.depletion_s),
        ):
            currents[node] += current
            charges[node] += charge
        for node, current in currents.items():
            ntype.flow(node, s, current, charges[node])

        for end, node, conductance in ("d", d, r.series_d), ("s", s, r.series_s):
            if p[f"series {end}"] == "branch":
                load_branch(net, end, setup.series[end].diffusion, p["temp"])
            else:
                ntype.flow(end, node, conductance * ntype.v(end, node))
        for name, conductance in setup.body.items():
            ntype.resistor(*_BODY_NETWORK[name], conductance)
        self._connect_gate(ntype, r)
        self._add_noise(net, r, d, g, s, b)
        net.outputs |= {name: getattr(r, name) for name in FIGURES}
        net.outputs |= {"vgs": primal(vgs), "vds": primal(vds), "vbs": primal(vbs)}

    def _connect_gate(self, ntype: NTypePort, r: Bsim4Response) -> None:
        """Adds the electrode's resistance, and the one that stands for the delay of the channel's charge."""
        electrode = self.setup.electrode
        g, middle = _GATES[self.p["rgatemod"]]
        if self.p["rgatemod"] == "2":
            share = r.gate_input / (electrode + r.gate_input)
            ntype.flow("g", g, electrode * share * ntype.v("g", g))
            seen = share / (1 + share) if self.p["version"] > "4.5" else 1.0
            ntype.port.noise("g", g, thermal_noise(electrode * seen * seen, self.p["temp"]))
        else:
            ntype.resistor("g", middle, electrode)
            ntype.flow(middle, g, r.gate_input * ntype.v(middle, g))

    def _add_noise(self, net: Port, r: Bsim4Response, d: str, g: str, s: str, b: str) -> None:
        celsius = self.p["temp"]
        net.noise(d, s, thermal_noise(r.noise_channel, celsius), r.flicker, self.p["ef"])
        for terminal, node, conductance in ("d", d, r.noise_series_d), ("s", s, r.noise_series_s):
            if self.p[f"series {terminal}"] == "conductance":
                net.noise(terminal, node, thermal_noise(conductance, celsius))
        if self.p["igcmod"] != "0":
            net.noise(g, d, shot_noise(r.tunnelling_d))
            net.noise(g, s, shot_noise(r.tunnelling_s))
        if self.p["igbmod"] != "0":
            net.noise(g, b, shot_noise(r.tunnelling_b))

    @classmethod
    def write(cls, element: Element) -> None:
        p = element.p
        model = {"level": 54, "version": p["version"], "tnom": p["tnom"]}
        model |= {name: p[name] for name, values in tables.MODES.items() if p[name] != str(values[0])}
        model |= {name: p[name] for name, usual in tables.MODEL.items() if p[name] != usual}
        instance = {name: p[name] for name, usual in tables.INSTANCE.items() if p[name] != usual}
        write_transistor(element, model, instance)
