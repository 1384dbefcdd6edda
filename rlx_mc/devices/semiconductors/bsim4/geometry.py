"""The effective size of the channel, and the areas, perimeters and resistances that follow from the layout."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.sizing import size_offset
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

# By geomod: whether an outermost source or drain is isolated, shared with a neighbour, or merged with one.
_OUTERMOST = {"s": "iissismmmis", "d": "isismmismsi"}


class Dimensions:
    """The lengths and widths of one finger: for the current, for the charges (cv) and for the junctions (cj)."""

    def __init__(self, p: Parameters) -> None:
        self.nf = p["nf"]
        self.length = p["l"] + p["xl"]
        self.width = p["w"] / p["nf"] + p["xw"]
        dl_cv = size_offset(p, "l", self.length, self.width, "c")
        dw_cv = size_offset(p, "w", self.length, self.width, "c")
        self.leff = self.length - 2 * (p["lint"] + size_offset(p, "l", self.length, self.width))
        self.weff = self.width - 2 * (p["wint"] + size_offset(p, "w", self.length, self.width))
        self.leff_cv = self.length - 2 * (given(p["dlc"], p["lint"]) + dl_cv)
        self.weff_cv = self.width - 2 * (p["dwc"] + dw_cv)
        self.weff_cj = self.width - 2 * (p["dwj"] + dw_cv)


def _diffusions(p: Parameters, end: str) -> tuple[Num, Num]:
    """How many fingers have their source or drain outermost, and how many share it with the next finger."""
    nf = p["nf"]
    if p["geomod"] in ("9", "10"):
        return (1.0, nf - 1) if _OUTERMOST[end][int(p["geomod"])] == "i" else (0.0, nf)
    is_odd = f.floor(nf) > 2 * f.floor(nf / 2)
    is_inside = f.equal(p["min"], 1.0) if end == "s" else f.not_(f.equal(p["min"], 1.0))
    outermost = f.where(is_odd, 1.0, f.where(is_inside, 0.0, 2.0))
    return outermost, f.maximum(nf - outermost, 0.0)


def junction_size(p: Parameters, size: Dimensions, end: str) -> tuple[Num, Num]:
    """The area of the source or drain, and its perimeter without the gate's edge."""
    outermost, inner = _diffusions(p, end)
    kind = _OUTERMOST[end][int(p["geomod"])]
    to_contact = p["dmcg"] - p["dmcgt"]
    reach = {"i": to_contact + p["dmci"], "s": to_contact, "m": p["dmdg"] - p["dmcgt"]}[kind]
    extent = outermost * reach + inner * to_contact
    if (perimeter := p[f"p{end}"]) is None:
        perimeter = 2 * extent + (outermost * size.weff_cj if kind == "i" else 0.0)
    elif p["permod"] == "1":
        perimeter = perimeter - size.weff_cj * size.nf
    area = given(p[f"a{end}"], extent * size.weff_cj)
    return (f.maximum(area, 0.0), f.maximum(perimeter, 0.0)) if p["version"] > "4.5" else (area, perimeter)


def diffusion_resistance(p: Parameters, size: Dimensions, end: str) -> Num:
    """The resistance of the source or drain between its wide contacts and the channel; zero if there is none."""
    if p[f"nr{end}"] is not None:
        return p["rsh"] * p[f"nr{end}"]
    if p["rgeomod"] == "0":
        return 0.0
    outermost, inner = _diffusions(p, end)
    kind = _OUTERMOST[end][int(p["geomod"])]
    width = size.weff_cj
    to_contact = p["dmcg"] - p["dmcgt"]
    if p["geomod"] in ("9", "10"):
        return p["rsh"] * to_contact / (width * size.nf)
    if kind == "m":
        squares = (p["dmdg"] - p["dmcgt"]) / width
        outermost = outermost if p["geomod"] in ("5", "7") else 1.0
    else:
        squares = to_contact / width
    in_parallel = _over(outermost, squares) + _over(inner, to_contact / width)
    return _over(p["rsh"], in_parallel)


def _over(a: Num, b: Num) -> Num:
    """a / b, or zero where `b` stands for a path that is absent."""
    return f.where(b > 0, f.divide(a, b), 0.0)
