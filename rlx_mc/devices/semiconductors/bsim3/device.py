"""The BSIM3 transistor in a circuit: its terminals, the exchange of source and drain, and its replay."""

from typing import NamedTuple

from rlx_mc.devices.base import Device, Parameters
from rlx_mc.devices.ngspice.element import Element
from rlx_mc.devices.port import Port
from rlx_mc.devices.semiconductors.bsim.limiting import stepped
from rlx_mc.devices.semiconductors.bsim.replay import write_transistor
from rlx_mc.devices.semiconductors.bsim3 import INSTANCE_KEYS
from rlx_mc.devices.semiconductors.bsim3.charges import Charges, Storage
from rlx_mc.devices.semiconductors.bsim3.current import Drift
from rlx_mc.devices.semiconductors.bsim3.diffusions import Diffusion
from rlx_mc.devices.semiconductors.bsim3.noise import ChannelNoise, NoiseBias
from rlx_mc.devices.semiconductors.bsim3.parameters import MODEL, NEW_IN_3_2
from rlx_mc.devices.semiconductors.bsim3.setup import Process
from rlx_mc.devices.semiconductors.bsim3.threshold import Threshold
from rlx_mc.devices.semiconductors.common import NTypePort
from rlx_mc.jit import Dual, Num, primal, subroutine
from rlx_mc.jit import functions as f
from rlx_mc.jit.dual import chain, derivatives

_CONTROLS = "gdb"  # the terminals whose voltages over the source the channel depends on


class Coefficients(NamedTuple):
    """All that the intrinsic transistor needs besides its bias."""

    threshold: Threshold
    drift: Drift
    storage: Storage


class Intrinsic(NamedTuple):
    """The intrinsic transistor at one bias."""

    current: Num
    substrate: Num
    charges: Charges
    bias: NoiseBias


@subroutine
def evaluate(setup: Coefficients, vgs: Num, vds: Num, vbs: Num) -> Intrinsic:
    """The intrinsic n-channel transistor, where vds ≥ 0."""
    surface = setup.threshold.invert(vgs, vds, vbs)
    channel = setup.drift.conduct(surface, vds)
    charges = setup.storage.charges(surface, channel.abulk0, vds, vbs)
    bias = NoiseBias(
        vgs=vgs,
        vds=vds,
        current=channel.drain,
        conductance=0.0,
        inversion=charges.gate + charges.bulk,
        vth=surface.vth,
        overdrive=surface.overdrive,
        vdsat=channel.vdsat,
        vdseff=channel.vdseff,
        abulk=channel.abulk,
        at_drain=channel.at_drain,
        width=channel.width,
        mobility=channel.mobility,
        rds=channel.rds,
    )
    return Intrinsic(channel.drain, channel.substrate, charges, NoiseBias(*map(primal, bias)))


def _slopes(x: Num) -> list[Num]:
    return [derivatives(x).get(terminal, 0.0) for terminal in _CONTROLS]


class Bsim3(Device):
    """The BSIM3v3 MOSFET. Every voltage here is that of an n-channel part."""

    terminals = ("d", "g", "s", "b")

    def __init__(self, p: Parameters) -> None:
        self.p = p
        process = Process(p)
        threshold = Threshold(p, process)
        self.setup = Coefficients(threshold, Drift(p, process), Storage(p, process, threshold))
        self.drain = Diffusion(p, process, "d")
        self.source = Diffusion(p, process, "s")
        self.noise = ChannelNoise(p, process)
        self.bulk_overlap = p["cgbo"] * process.geometry.cv_length
        self.cold_vgs = process.vth0 + 0.1

    def load(self, net: Port) -> None:
        ntype = NTypePort(net, self.p, "s", "dgb")
        d = ntype.series("d", self.drain.conductance)
        s = ntype.series("s", self.source.conductance)
        vgs = stepped(ntype, "g", s, self.cold_vgs)
        vds = stepped(ntype, d, s, 0.1)
        vbs = stepped(ntype, "b", s, 0.0, self.source.junction)
        vbd = stepped(ntype, "b", d, -0.1, self.drain.junction)
        is_forward = vds >= 0
        low = f.where(is_forward, 0.0, vds)  # the lower end acts as the source
        controls = vgs - low, abs(vds), vbs - low
        seeds = [Dual(primal(v), {terminal: 1.0}) for terminal, v in zip(_CONTROLS, controls, strict=True)]
        intrinsic = evaluate(self.setup, *seeds)

        def in_circuit(x: Num) -> Num:
            return chain(primal(x), *zip(controls, _slopes(x), strict=True))

        qg, qd, qb = intrinsic.charges
        current = f.where(is_forward, intrinsic.current + intrinsic.substrate, -intrinsic.current)
        ntype.flow(d, s, in_circuit(current), in_circuit(f.where(is_forward, qd, -(qg + qd + qb))))
        ntype.flow("g", s, charge=in_circuit(qg) + self.source.overlap_charge(vgs))
        ntype.flow("g", d, charge=self.drain.overlap_charge(vgs - vds))
        ntype.flow("g", "b", charge=self.bulk_overlap * (vgs - vbs))
        ntype.flow("b", s, -in_circuit(intrinsic.substrate), in_circuit(qb))
        for name, node, diffusion, v in ("bs", s, self.source, vbs), ("bd", d, self.drain, vbd):
            charge, net.outputs[f"cap{name}"] = diffusion.depletion.charge(v)
            leakage = diffusion.diode.current(v) + ntype.gmin * v
            ntype.flow("b", node, leakage, charge)
            net.outputs[f"i{name}"] = primal(leakage)

        bias = intrinsic.bias._replace(conductance=sum(_slopes(intrinsic.current)))
        if self.p["version"] == "3.1":  # its flicker noise is that of the whole drain's current
            bias = bias._replace(current=f.where(is_forward, bias.current, -bias.current) - net.outputs["ibd"])
        net.noise(d, s, self.noise.thermal(bias), self.noise.flicker(bias), self.p["ef"])
        net.outputs |= {"vgs": primal(vgs), "vds": primal(vds), "vbs": primal(vbs)} | _figures(intrinsic)

    @classmethod
    def write(cls, element: Element) -> None:
        p = element.p
        is_first = p["version"] == "3.1"
        usual = MODEL | {"tnom": element.deck.tnom}
        values = {key: p[key] for key in usual if p[key] != usual[key] and not (is_first and key in NEW_IN_3_2)}
        if p["acm"] != "0":
            values["acm"] = p["acm"]
            if is_first:
                element.warn("acm in version 3.1 of BSIM3; the junctions and resistances differ")
        modes = {key: p[key] for key in ("version", "mobmod", "capmod", "noimod", "binunit", "paramchk", "xpart")}
        idle = {"delvto": 0.0, "mulu0": 1.0}
        own = {key: p[key] for key in INSTANCE_KEYS if p[key] != idle.get(key)}
        write_transistor(element, {"level": 49.0} | modes | values, own)


def _figures(intrinsic: Intrinsic) -> dict[str, Num]:
    """The figures of the operating point. As in ngspice, the lower end counts as the source."""
    figures = dict(zip(("gm", "gds", "gmbs"), _slopes(intrinsic.current), strict=True))
    figures |= {"id": primal(intrinsic.current), "vth": intrinsic.bias.vth, "vdsat": intrinsic.bias.vdsat}
    for terminal, charge in zip(_CONTROLS, intrinsic.charges, strict=True):
        by_gate, by_drain, by_bulk = _slopes(charge)
        figures |= {f"c{terminal}g": by_gate, f"c{terminal}d": by_drain, f"c{terminal}s": -by_gate - by_drain - by_bulk}
    return figures
