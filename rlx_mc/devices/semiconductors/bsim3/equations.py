"""Joins the parts of BSIM3's physics: the work that is done once a draw, and the function of the bias."""

from typing import NamedTuple

from rlx_mc.devices.base import Parameters
from rlx_mc.devices.semiconductors.bsim.orientation import Orientation
from rlx_mc.devices.semiconductors.bsim3.charges import Storage
from rlx_mc.devices.semiconductors.bsim3.current import Conduction, Drift
from rlx_mc.devices.semiconductors.bsim3.diffusions import Diffusion
from rlx_mc.devices.semiconductors.bsim3.noise import ChannelNoise
from rlx_mc.devices.semiconductors.bsim3.parameters import completed
from rlx_mc.devices.semiconductors.bsim3.process import Process
from rlx_mc.devices.semiconductors.bsim3.threshold import Inversion, Threshold
from rlx_mc.jit import Num, primal, subroutine
from rlx_mc.jit import functions as f


class Bsim3Setup:
    """All that the equations need of one transistor at its size and temperature."""

    def __init__(self, p: Parameters) -> None:
        p = completed(p)
        process = Process(p)
        self.is_first_version = p["version"] == "3.1"
        self.vth0 = process.vth0
        self.threshold = Threshold(p, process)
        self.drift = Drift(p, process)
        self.storage = Storage(p, process, self.threshold)
        self.drain = Diffusion(p, process, "d")
        self.source = Diffusion(p, process, "s")
        self.cgbo = p["cgbo"] * process.geometry.cv_length
        self.noise = ChannelNoise(p, process)


class Bsim3Response(NamedTuple):
    """What flows and is stored at one bias. What enters the drain, the gate or the bulk leaves by the source."""

    drain: Num
    bulk: Num
    drain_charge: Num
    gate_charge: Num
    bulk_charge: Num
    noise_conductance: Num
    flicker: Num  # the density at 1 Hz
    figures: dict[str, Num]  # of the operating point, under ngspice's names


@subroutine
def evaluate(setup: Bsim3Setup, gmin: Num, vgs: Num, vds: Num, vbs: Num, vbd: Num) -> Bsim3Response:
    """The response of an n-channel part. `vbd` biases the drain's junction alone, so that it can be limited."""
    own = Orientation(vgs, vds, vbs)
    surface = setup.threshold.invert(own.vgs, own.vds, own.vbs)
    channel = setup.drift.conduct(surface, own.vds)
    qg, qd, qb = setup.storage.charges(surface, channel.abulk0, own.vds, own.vbs)
    ibd = setup.drain.diode.current(vbd) + gmin * vbd
    ibs = setup.source.diode.current(vbs) + gmin * vbs
    qbd, capbd = setup.drain.depletion.charge(vbd)
    qbs, capbs = setup.source.depletion.charge(vbs)
    qgd = setup.drain.overlap_charge(vgs - vds)
    qgb = setup.cgbo * (vgs - vbs)

    gm, gds, gmbs = own.slopes(channel.drain)
    surface = Inversion(*map(primal, surface))
    still = Conduction(*map(primal, channel))
    noisy = still.drain
    if setup.is_first_version:  # its flicker noise is that of all the drain's current
        noisy = f.where(own.is_forward, noisy, -noisy) - primal(ibd)
    figures = {"id": still.drain, "vth": surface.vth, "vdsat": still.vdsat, "gm": gm, "gds": gds, "gmbs": gmbs}
    figures |= {"ibd": primal(ibd), "ibs": primal(ibs), "capbd": capbd, "capbs": capbs}
    for terminal, charge in ("g", qg), ("d", qd), ("b", qb):
        figures |= zip([f"c{terminal}{by}" for by in "gds"], own.capacitances(charge), strict=True)
    return Bsim3Response(
        drain=own.outward(f.where(own.is_forward, channel.drain + channel.substrate, -channel.drain)) - ibd,
        bulk=ibd + ibs - own.outward(channel.substrate),
        drain_charge=own.outward(f.where(own.is_forward, qd, -(qg + qd + qb))) - qgd - qbd,
        gate_charge=own.outward(qg) + qgd + setup.source.overlap_charge(vgs) + qgb,
        bulk_charge=own.outward(qb) + qbd + qbs - qgb,
        noise_conductance=setup.noise.conductance(surface, still, gm + gds + gmbs, primal(qg + qb)),
        flicker=setup.noise.flicker(surface, still, abs(noisy), primal(own.vgs), primal(own.vds)),
        figures=figures,
    )
