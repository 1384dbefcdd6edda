"""The resistances of the source and drain, of the gate, and of the body's network."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.smoothing import smooth_ramp
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions, diffusion_resistance
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

_SHORT = 1e3  # siemens, of a resistor that the topology needs and the parameters make zero


class LightlyDoped:
    """The resistance of one finger's lightly doped extensions, which the gate lowers. `name` is rdsw, rsw or rdw."""

    def __init__(self, q: Parameters, size: Dimensions, name: str) -> None:
        per_width = f.power(size.weff_cj * 1e6, -q["wr"])
        self.least = f.maximum(q[f"{name}min"], 0.0) * per_width
        self.modulated = f.maximum(q[name], 0.0) * per_width
        self.prwg = f.maximum(q["prwg"], 0.0)
        self.prwb = q["prwb"]

    def resistance(self, gate: Num, body: Num) -> Num:
        return self.least + self.modulated * smooth_ramp(1 / (1 + self.prwg * gate) + self.prwb * body, 0.01)


class SeriesResistance:
    """What lies between the source or drain and the channel. With rdsmod=1 that includes the extension."""

    def __init__(self, q: Parameters, size: Dimensions, end: str) -> None:
        ohms = diffusion_resistance(q, size, end)
        self.diffusion = f.maximum(ohms, 0.0)
        self.ohms = f.where(ohms > 0, ohms, 1 / _SHORT)
        self.extension = LightlyDoped(q, size, f"r{end}w") if q["rdsmod"] == "1" else None
        self.vfbsd = q["vfbsd"]
        self.per_finger = 1 / size.nf

    def conductance(self, gate: Num, body: Num) -> Num:
        """The conductance when the gate and the body are so far above the channel's end."""
        if not self.extension:
            return 1 / self.ohms
        extension = self.extension.resistance(smooth_ramp(gate - self.vfbsd, 1e-4), -body)
        return 1 / (self.ohms + extension * self.per_finger)


def electrode_conductance(q: Parameters, size: Dimensions) -> Num:
    """The conductance of the gate's electrode."""
    squares = (q["xgw"] + size.weff_cj / (3 * q["ngcon"])) / (q["ngcon"] * size.nf * (size.length - q["xgl"]))
    ohms = q["rshg"] * squares
    return f.where(ohms > 0, f.divide(1.0, ohms), _SHORT)


def body_conductances(q: Parameters, size: Dimensions) -> dict[str, Num]:
    """The five conductances of the body's network, by the names of their resistances."""
    ohms = {name: q[name] for name in ("rbpb", "rbps", "rbpd", "rbsb", "rbdb")}
    if q["rbodymod"] == "1":
        return {name: _body_conductance(q, value) for name, value in ohms.items()}

    def scaled(at_one_micron: Num, name: str) -> Num:
        by_size = f.power(size.leff * 1e6, q[f"{name}l"]) * f.power(size.weff * 1e6, q[f"{name}w"])
        return at_one_micron * by_size * f.power(size.nf, q[f"{name}nf"])

    def both_ways(name: str, exponents: str) -> Num:
        x, y = (scaled(given(q[f"{name}{way}0"], 100.0), exponents + way) for way in "xy")
        return _body_conductance(q, x * y / (x + y))

    network = {"rbpb": both_ways("rbpb", "rbpb"), "rbps": _SHORT, "rbpd": _SHORT}
    network |= dict.fromkeys(("rbsb", "rbdb"), q["gbmin"])
    if q["rbps0"] is not None and q["rbpd0"] is not None:
        network |= {name: _body_conductance(q, scaled(q[f"{name}0"], name)) for name in ("rbps", "rbpd")}
        if all(q[f"{name}x0"] is not None or q[f"{name}y0"] is not None for name in ("rbsb", "rbdb")):
            network |= {name: both_ways(name, "rbsdb") for name in ("rbsb", "rbdb")}
    return network


def _body_conductance(q: Parameters, ohms: Num) -> Num:
    return f.where(ohms < 1 / _SHORT, _SHORT, q["gbmin"] + f.divide(1.0, ohms))
