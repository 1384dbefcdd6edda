"""Tunnelling through the gate's dielectric, and gate-induced leakage from the drain and the source."""

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.smoothing import bounded_exp, softplus, through
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.materials import Materials
from rlx_mc.devices.semiconductors.bsim4.threshold import PolyDepletion, Surface, ThresholdVoltage, accumulation
from rlx_mc.jit import Num, branch, is_zero
from rlx_mc.jit import functions as f

# The constants A and B of direct tunnelling, for the band that the carriers leave.
_CONDUCTION_ELECTRONS = 4.97232e-7, 7.45669e11
_VALENCE_ELECTRONS = 4.97232e-7 * 0.75610, 7.45669e11 * 1.31724
_VALENCE_HOLES = 3.42537e-7, 1.16645e12
_MAX_EXPONENT = 100.0


class Barrier:
    """The transparency of an area of dielectric to one kind of carrier. `name` ends those of its parameters."""

    def __init__(self, q: Parameters, name: str, carrier: tuple[float, float], area: Num, thickness: Num) -> None:
        self.gain = carrier[0] * area * f.power(q["toxref"] / thickness, q["ntox"]) / (thickness * thickness)
        self.height = carrier[1] * thickness
        a, b, c = (q[letter + name] for letter in "abc")
        self.exponent = tuple(self.height * coefficient for coefficient in (-a, b - a * c, b * c))

    def transparency(self, vox: Num) -> Num:
        """The current for each V² of supply, with `vox` across the dielectric."""
        return through(lambda v: self.gain * bounded_exp(f.polynomial(v, self.exponent)), vox)


class GateTunnelling:
    """The gate's currents into the channel and the overlaps (igcmod), and into the body (igbmod)."""

    def __init__(self, q: Parameters, m: Materials, size: Dimensions, threshold: ThresholdVoltage) -> None:
        self.igcmod = q["igcmod"]
        self.igbmod = q["igbmod"]
        self.vfbzb = threshold.vfbzb
        self.vth0 = threshold.vth0
        self.k1ox = q["k1ox"]
        width = size.weff * size.nf
        area = width * size.leff
        carrier = _CONDUCTION_ELECTRONS if m.sign > 0 else _VALENCE_HOLES
        self.channel = Barrier(q, "igc", carrier, area, m.toxe)
        self.accumulated = Barrier(q, "igbacc", _CONDUCTION_ELECTRONS, area, m.toxe)
        self.inverted = Barrier(q, "igbinv", _VALENCE_ELECTRONS, area, m.toxe)
        self.edges = {
            end: Barrier(q, f"ig{end}", carrier, width * q[name], m.toxe * q["poxedge"])
            for end, name in (("s", "dlcig"), ("d", "dlcigd"))
        }
        self.nigc, self.nigbacc, self.nigbinv = (m.barrier_vt * q[name] for name in ("nigc", "nigbacc", "nigbinv"))
        self.eigbinv = q["eigbinv"]
        self.pigcd = q["pigcd"]
        # Versions before 4.7 have the thickness twice, and the wrong sign, so that the current divides evenly.
        self.pigcd_volts = self.channel.height * (1.0 if q["version"] >= "4.7" else -m.toxe)
        self.edge_flat_band = q["vfbsd"] + q["vfbsdoff"]

    def intrinsic(self, surface: Surface, vdseff: Num) -> tuple[Num, Num, Num]:
        """Igcs, Igcd and Igb."""
        if self.igcmod == self.igbmod == "0":
            return 0.0, 0.0, 0.0
        layer = accumulation(surface, self.vfbzb)
        depleted, left = layer.depleted(surface.vgsteff, self.k1ox)
        vox = f.where(left < 0, -depleted, depleted) + surface.vgsteff
        igb = 0.0
        if self.igbmod == "1":
            vgb = surface.vgse - surface.vbseff
            electrons = _supply(self.vfbzb - vgb, self.nigbacc) * self.accumulated.transparency(layer.accumulated)
            valence = through(lambda v: _supply(v - self.eigbinv, self.nigbinv) * self.inverted.transparency(v), vox)
            igb = vgb * (electrons + valence)
        if self.igcmod == "0":
            return 0.0, 0.0, igb
        supply = _supply(surface.vgse - (self.vth0 if self.igcmod == "1" else surface.vth), self.nigc)
        igc = surface.vgse * supply * self.channel.transparency(vox)
        if (pigcd := self.pigcd) is None:
            inverse = 1 / (surface.vgsteff + 1e-20)
            pigcd = self.pigcd_volts * inverse * inverse * (1 - 0.5 * vdseff * inverse)
        x = -pigcd * vdseff
        to_source = through(lambda x: (bounded_exp(x) - 1 + 1e-4 - x) / (x * x + 2e-4), x)
        to_drain = through(lambda x: ((x - 1) * bounded_exp(x) + 1 + 1e-4) / (x * x + 2e-4), x)
        return igc * to_source, igc * to_drain, igb

    def overlap(self, end: str, v: Num) -> Num:
        """Igs or Igd, when the gate is `v` above that diffusion."""

        def current(v: Num) -> Num:
            vox = f.sqrt((v - self.edge_flat_band) * (v - self.edge_flat_band) + 1e-4)
            return v * vox * self.edges[end].transparency(vox)

        return 0.0 if self.igcmod == "0" else through(current, v)


def _supply(v: Num, thermal: Num) -> Num:
    """The voltage that measures how many carriers can tunnel: `v` if that is positive, and exponentially small else."""
    return through(lambda x: thermal * softplus(x * (1 / thermal)), v)


class InducedLeakage:
    """Band-to-band tunnelling in a diffusion under the gate: GIDL where `name` is gidl, and GISL where it is gisl."""

    def __init__(self, q: Parameters, m: Materials, size: Dimensions, name: str) -> None:
        self.mode = q["gidlmod"]
        a, b, c, e, r, self.k, self.f = (q[letter + name] for letter in "abcerkf")
        is_on = (b > 0) & (c > 0 if self.mode == "0" else c >= 0)
        depth = 3 * m.toxe if q["mtrlmod"] == "0" else q["epsrsub"] * m.toxe / m.epsrox
        self.gain = f.where(is_on, f.maximum(a, 0.0), 0.0) * size.weff_cj * size.nf / depth
        self.volts = b * depth
        self.c = c
        self.bending = e if q["mtrlmod"] == "0" else e - q["vfbsd"]
        self.by_gate = 1.0 if self.mode == "0" else r
        self.clamp = q["gidlclamp"] if q["version"] > "4.8" else None

    def current(self, poly: PolyDepletion, across: Num, gate: Num, body: Num) -> Num:
        """The current into the body, which is `body` above the diffusion.

        The diffusion is `across`, and the gate is `gate`, above the channel's other end.
        """
        if is_zero(self.gain):
            return 0.0

        def tunnelling() -> Num:
            drive = across - self.by_gate * poly.effective(gate) - self.bending
            return f.where(drive > 0, through(self._rate, drive) * through(self._by_body, body), 0.0)

        # The gate's depletion cannot take its voltage below the onset, so this holds wherever there is a current.
        may_leak = (across - self.by_gate * f.minimum(gate, poly.onset) > self.bending) | (self.by_gate < 0)
        return branch(may_leak, tunnelling, lambda: 0.0)

    def _rate(self, drive: Num) -> Num:
        exponent = self.volts / f.maximum(drive, self.volts * (1 / _MAX_EXPONENT))
        return self.gain * drive * f.exp_within_range(-exponent)

    def _by_body(self, body: Num) -> Num:
        if self.mode == "0":
            cube = f.power(f.maximum(-body, 0.0), 3)
            return f.divide(cube, self.c + cube)
        beyond = body - self.f if self.clamp is None else f.minimum(body - self.f, self.clamp)
        return f.exp(f.where(f.equal(beyond, 0.0), _MAX_EXPONENT, f.minimum(f.divide(self.k, beyond), _MAX_EXPONENT)))
