"""The junctions of the source and the drain with the body: diffusion, breakdown, tunnelling through traps, charge."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.diodes import BulkDepletion, BulkDiode, Wall
from rlx_mc.devices.semiconductors.bsim.smoothing import bounded_exp, through
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions, junction_size
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.junction import Junction, exponential
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_WALLS = ("", "sw", "swg")  # as the parameters' names have the bottom, the isolation's edge and the gate's edge


class BreakdownDiode:
    """A diode that breaks down at -bv. With diomod=2 it goes on as a straight line from a current on each side."""

    def __init__(self, q: Parameters, end: str, saturation: Num, thermal: Num) -> None:
        self.is_limited = q["diomod"] == "2"
        self.saturation = f.maximum(saturation, 0.0)
        self.per_volt = 1 / thermal
        gain = q[f"xjbv{end}"]
        self.gain = f.where(gain <= 0 if self.is_limited else gain < 0, 1.0, gain)
        self.bv = f.where(q[f"bv{end}"] > 0, q[f"bv{end}"], 10.0) * self.per_volt
        self.at_zero = self.gain * bounded_exp(-self.bv)
        if self.is_limited:
            forward, reverse = (_knee(q, end, way) / f.maximum(saturation, 1e-60) for way in ("fwd", "rev"))
            middle = 1 + forward - self.at_zero
            self.highest = f.log(0.5 * (middle + f.sqrt(middle * middle + 4 * self.at_zero)))
            self.lowest = -self.bv - f.log((f.where(reverse < 1, 10.0, reverse) - 1) / self.gain)

    def current(self, v: Num) -> Num:
        return self.saturation * through(self._relative, v * self.per_volt)

    def _relative(self, x: Num) -> Num:
        curved = f.clamp(x, self.lowest, self.highest) if self.is_limited else x
        forward = exponential(curved)
        reverse = self.gain * exponential(-self.bv - curved)
        return forward - reverse + self.at_zero - 1 + (forward + reverse) * (x - curved)


def _knee(q: Parameters, end: str, way: str) -> Num:
    amperes = q[f"ijth{end}{way}"]
    return f.where(amperes > 0, amperes, 0.1)


class TrapTunnelling:
    """The reverse current that tunnels through the traps of one wall."""

    def __init__(self, q: Parameters, m: Materials, end: str, wall: str, extent: Num) -> None:
        side = "d" if end == "d" else ""
        growth = bounded_exp(q[f"xts{wall}{end}"] * m.nominal_gap / m.vt * m.relative_rise)
        self.saturation = q[f"jts{wall}{end}"] * extent * growth
        ideality = q[f"njts{wall}{side}"] * (1 + q[f"tnjts{wall}{side}"] * m.relative_rise)
        self.per_volt = f.divide(1.0, ideality * m.nominal_vt)
        self.vts = q[f"vts{wall}{end}"]

    def current(self, v: Num) -> Num:
        steepening = f.divide(self.vts, f.maximum(self.vts - v, 1e-3 * self.vts + 1e-30))
        return self.saturation * (1 - bounded_exp(-self.per_volt * v * steepening))


class BodyJunction:
    """The junction from the body to the source or the drain."""

    def __init__(self, q: Parameters, m: Materials, size: Dimensions, end: str) -> None:
        area, perimeter = junction_size(q, size, end)
        edge = size.weff_cj * size.nf
        ideality = q[f"nj{end}"]
        gaps = m.nominal_gap / m.nominal_vt - m.gap / m.vt
        growth = f.exp((gaps + q[f"xti{end}"] * f.log(1 + m.relative_rise)) / ideality)
        extents = area, perimeter, edge
        densities = (f.maximum(q[name + end], 0.0) for name in ("js", "jsw", "jswg"))
        saturation = growth * sum(density * extent for density, extent in zip(densities, extents, strict=True))
        saturation = f.where((area > 0) | (perimeter > 0), saturation, 0.0 if q["version"] > "4.5" else 1e-14)
        thermal = ideality * m.vt
        self.limiter = Junction(saturation, thermal)
        self.diode = (
            BulkDiode(saturation, thermal, _knee(q, end, "fwd"))
            if q["diomod"] == "1"
            else BreakdownDiode(q, end, saturation, thermal)
        )
        narrow = 1 + f.sqrt(f.maximum(q["jtweff"], 0.0) / size.weff_cj)
        self.traps = tuple(
            TrapTunnelling(q, m, end, wall, extent)
            for wall, extent in zip(_WALLS, (area, perimeter, edge * narrow), strict=True)
        )
        self.depletion = BulkDepletion(
            [
                Wall(
                    q[f"cj{wall}{end}"] * extent * f.maximum(1 + q[f"tcj{wall}"] * m.rise, 0.0),
                    f.maximum(f.maximum(q[f"pb{wall}{end}"], 0.1) - q[f"tpb{wall}"] * m.rise, 0.01),
                    q[f"mj{wall}{end}"],
                )
                for wall, extent in zip(_WALLS, extents, strict=True)
            ]
        )

    def current(self, v: Num) -> Num:
        return through(lambda x: self.diode.current(x) + sum(trap.current(x) for trap in self.traps), v)
