"""BSIM3's source and drain: their resistance, their junction with the bulk, and the gate's overlap."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.constants import K_OVER_Q, energy_gap
from rlx_mc.devices.semiconductors.bsim.diodes import BulkDepletion, BulkDiode, Wall
from rlx_mc.devices.semiconductors.bsim.overlap import Overlap
from rlx_mc.devices.semiconductors.bsim3.process import Process
from rlx_mc.devices.semiconductors.junction import Junction
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_NO_AREA_AMPERES = 1e-14  # the saturation current of a junction whose size is not given
_STRAIGHT_FROM = 0.5  # volts, in version 3.1


class Diffusion:
    """The source (`end` is s) or the drain (d)."""

    def __init__(self, p: Parameters, process: Process, end: str) -> None:
        area = p[f"a{end}"]
        perimeter = p[f"p{end}"]
        self.conductance = 1 / resistance(p, end) if p[f"series {end}"] == "conductance" else 0.0
        self.ohms = f.maximum(resistance(p, end), 0.0) if p[f"series {end}"] == "branch" else 0.0

        thermal = p["nj"] * process.thermal
        saturation = (area * p["js"] + perimeter * p["jsw"]) * _leakage_growth(p, process)
        is_unsized = (area <= 0) & (perimeter <= 0) if p["acm"] == "0" else saturation <= 0
        saturation = f.where(is_unsized, _NO_AREA_AMPERES, saturation)
        if p["version"] == "3.1":
            knee = saturation * f.expm1(_STRAIGHT_FROM / thermal)
        else:
            knee = f.where(p["ijth"] > 0, p["ijth"], 1e9)
        self.diode = BulkDiode(saturation, thermal, knee)
        self.junction = Junction(self.diode.saturation, thermal)

        edge = process.geometry.width if p["acm"] == "0" else p["w"] + p["xw"]
        if p["acm"] == "3":  # its perimeter leaves out the gate's edge
            perimeter += edge
        along_gate = f.minimum(perimeter, edge)
        sizes = {"": area, "sw": perimeter - along_gate, "swg": along_gate}
        self.depletion = BulkDepletion([_wall(p, name, size) for name, size in sizes.items()])

        width = process.geometry.cv_width
        self.capmod = p["capmod"]
        self.fixed = (p[f"cg{end}o"] + process.sized["cf"]) * width
        self.overlap = Overlap(self.fixed, process.sized[f"cg{end}l"] * width, process.sized["ckappa"])

    def overlap_charge(self, v: Num) -> Num:
        """The gate's charge when it is `v` above the diffusion."""
        if self.capmod == "0":
            return self.fixed * v
        if self.capmod != "1":
            return self.overlap.charge(v)
        overlap = self.overlap
        negative = f.minimum(v, 0.0)
        depleted = overlap.half_kappa * (f.sqrt(1 - negative * overlap.per_volt) - 1)
        return overlap.total * v - overlap.lightly_doped * (negative + depleted)


def resistance(p: Parameters, end: str) -> Num:
    """The series resistance: the diffusion's squares, and with `acm` the contact and the lightly doped region."""
    return p["rsh"] * p[f"nr{end}"] + p[f"r{end}c"] + p[f"r{end}"] * (p["ld"] + p["ldif"]) / (p["w"] + p["xw"])


def _leakage_growth(p: Parameters, process: Process) -> Num:
    """The factor by which the junctions' saturation current grows from `tnom`."""
    gaps = energy_gap(process.nominal_kelvin) / process.nominal_kelvin - energy_gap(process.kelvin) / process.kelvin
    return f.exp((gaps / K_OVER_Q + p["xti"] * f.log(1 + process.warming)) / p["nj"])


def _wall(p: Parameters, name: str, size: Num) -> Wall:
    rise = p["temp"] - p["tnom"]
    capacitance = p[f"cj{name}"] * f.maximum(1 + p[f"tcj{name}"] * rise, 0.0) * size
    return Wall(capacitance, f.maximum(f.maximum(p[f"pb{name}"], 0.1) - p[f"tpb{name}"] * rise, 0.01), p[f"mj{name}"])
