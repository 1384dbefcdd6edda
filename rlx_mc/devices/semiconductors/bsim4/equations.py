"""Joins the parts of the physics: the work that is done once a draw, and the function of the bias."""

from typing import Any, NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.orientation import Orientation
from rlx_mc.devices.semiconductors.bsim.sizing import at_size
from rlx_mc.devices.semiconductors.bsim4 import charges, resistances, stress
from rlx_mc.devices.semiconductors.bsim4.current import DrainCurrent, Transport
from rlx_mc.devices.semiconductors.bsim4.geometry import Dimensions
from rlx_mc.devices.semiconductors.bsim4.junctions import BodyJunction
from rlx_mc.devices.semiconductors.bsim4.leakage import GateTunnelling, InducedLeakage
from rlx_mc.devices.semiconductors.bsim4.materials import Materials, add_doping
from rlx_mc.devices.semiconductors.bsim4.noise import FlickerNoise, ThermalNoise
from rlx_mc.devices.semiconductors.bsim4.parameters import SIZED, with_defaults
from rlx_mc.devices.semiconductors.bsim4.temperature import scale_to_temperature
from rlx_mc.devices.semiconductors.bsim4.threshold import Surface, ThresholdVoltage
from rlx_mc.devices.semiconductors.common import given
from rlx_mc.jit import Num, primal, subroutine
from rlx_mc.jit import functions as f


class Bsim4Setup:
    """All that the equations need of one transistor at its size and temperature."""

    def __init__(self, p: Parameters) -> None:
        q = with_defaults(p)
        m = Materials(q)
        size = Dimensions(q)
        localise(q, m, size)
        self.threshold = ThresholdVoltage(q, m, size)
        self.channel = DrainCurrent(q, m, size, self.threshold)
        self.tunnelling = GateTunnelling(q, m, size, self.threshold)
        self.gidl = InducedLeakage(q, m, size, "gidl")
        self.gisl = InducedLeakage(q, m, size, "gisl")
        self.charge = charges.ChargeModel(q, m, size, self.threshold, self.channel.centroid)
        self.overlaps = {end: charges.overlap(q, m, size, end) for end in "ds"}
        self.cgbo = charges.body_overlap(q, m, size)
        self.junctions = {end: BodyJunction(q, m, size, end) for end in "ds"}
        self.series = {end: resistances.SeriesResistance(q, size, end) for end in "ds"}
        self.electrode = resistances.electrode_conductance(q, size)
        self.body = {} if q["rbodymod"] == "0" else resistances.body_conductances(q, size)
        self.xrcrg1 = q["xrcrg1"]
        self.xrcrg2_vt = q["xrcrg2"] * m.vt
        self.thermal = ThermalNoise(q, size)
        self.flicker = FlickerNoise(q, m, size)


def localise(q: dict[str, Any], m: Materials, size: Dimensions) -> None:
    """Turns the model's parameters in `q` into those of one transistor."""
    q |= {f"model {name}": q[name] for name in ("xj", "cgsl", "cgdl")}
    q["leff"] = size.leff
    q["cf"] = given(q["cf"], m.fringe)
    if q["gamma1"] is None:
        q["ndep"] = given(q["ndep"], 1.7e17)
    q |= at_size(q, SIZED, size.leff, size.weff, in_microns=q["binunit"] == "1")
    scale_to_temperature(q, m)
    add_doping(q, m)
    stress.apply_stress(q, m, size)
    if q["wpemod"] == "1":
        stress.apply_well_proximity(q)
    q["vth0"] += q["delvto"]
    q["vfb"] += m.sign * q["delvto"]


class Bsim4Response(NamedTuple):
    """What flows and is stored at one bias. What enters the drain, the gate or the body leaves by the source."""

    drain: Num
    gate: Num
    body: Num
    drain_charge: Num
    gate_charge: Num
    body_charge: Num
    # The gate's charges over its overlaps.
    overlap_d: Num
    overlap_s: Num
    # From the body into each diffusion.
    diode_d: Num
    diode_s: Num
    depletion_d: Num
    depletion_s: Num
    # Conductances: in series with each diffusion, and from the gate's electrode to the charge in the channel.
    series_d: Num
    series_s: Num
    gate_input: Num
    # Noise: the equivalent conductances, the density at 1 Hz, and the currents with shot noise.
    noise_channel: Num
    noise_series_d: Num
    noise_series_s: Num
    flicker: Num
    tunnelling_d: Num
    tunnelling_s: Num
    tunnelling_b: Num
    # The operating point. As in ngspice, the lower end of the channel counts as the source.
    id: Num
    vth: Num
    vdsat: Num
    gm: Num
    gds: Num
    gmbs: Num
    cgg: Num
    cgd: Num
    cgs: Num
    cdg: Num
    cdd: Num
    cds: Num
    cbg: Num
    cbd: Num
    cbs: Num
    capbd: Num
    capbs: Num


FIGURES = Bsim4Response._fields[Bsim4Response._fields.index("id") :]


@subroutine
def evaluate(setup: Bsim4Setup, vgs: Num, vds: Num, vbs: Num, vms: Num, vjd: Num, vjs: Num) -> Bsim4Response:
    """The response of an n-channel part. `vms` is vgs as the overlaps see it; `vjd` and `vjs` bias the junctions."""
    ends = Orientation(vgs, vds, vbs)
    is_forward = ends.is_forward
    outward = ends.outward
    surface = setup.threshold.surface(ends.vgs, ends.vds, ends.vbs)
    channel = setup.channel.transport(surface, ends.vds)
    igcs, igcd, igb = setup.tunnelling.intrinsic(surface, channel.vdseff)
    stored = setup.charge.charges(surface, channel, ends.vds, ends.vbs)
    vgd = vgs - vds
    vbd = vbs - vds
    igs = setup.tunnelling.overlap("s", vgs)
    igd = setup.tunnelling.overlap("d", vgd)
    gidl = setup.gidl.current(setup.threshold.poly, vds, vgs, vbd)
    gisl = setup.gisl.current(setup.threshold.poly, -vds, vgd, vbs)
    depletion_d, capbd = setup.junctions["d"].depletion.charge(vjd)
    depletion_s, capbs = setup.junctions["s"].depletion.charge(vjs)
    series_d = setup.series["d"].conductance(vgd, vbd)
    series_s = setup.series["s"].conductance(vgs, vbs)

    gm, gds, gmbs = ends.slopes(channel.ids)
    still_surface = Surface(*map(primal, surface))
    still_channel = Transport(*map(primal, channel))
    inversion = setup.charge.inversion_charge(still_surface, still_channel, primal(ends.vds))
    noise_channel, noise_series = setup.thermal.equivalents(still_surface, still_channel, inversion, gm + gmbs, gds)
    return Bsim4Response(
        outward(f.where(is_forward, channel.ids + channel.isub - igcd, -channel.ids - igcs)) + gidl - igd,
        outward(igcs + igcd + igb) + igs + igd,
        -(outward(channel.isub + igb) + gidl + gisl),
        outward(f.where(is_forward, stored.drain, stored.source)),
        outward(stored.gate),
        outward(stored.body),
        setup.overlaps["d"].charge(vms - vds),
        setup.overlaps["s"].charge(vms),
        setup.junctions["d"].current(vjd),
        setup.junctions["s"].current(vjs),
        depletion_d,
        depletion_s,
        series_d,
        series_s,
        outward(setup.xrcrg1 * (setup.xrcrg2_vt * channel.beta + channel.conductance)),
        noise_channel,
        setup.thermal.of_series(primal(series_d), f.where(is_forward, 0.0, noise_series)),
        setup.thermal.of_series(primal(series_s), f.where(is_forward, noise_series, 0.0)),
        setup.flicker.density(still_surface, still_channel, primal(ends.vds)),
        primal(igd) + f.where(is_forward, primal(igcd), primal(igcs)),
        primal(igs) + f.where(is_forward, primal(igcs), primal(igcd)),
        primal(igb),
        still_channel.ids,
        still_surface.vth,
        still_channel.vdsat,
        gm,
        gds,
        gmbs,
        *ends.capacitances(stored.gate),
        *ends.capacitances(stored.drain),
        *ends.capacitances(stored.body),
        capbd,
        capbs,
    )
