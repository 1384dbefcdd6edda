"""MOS level 1: Shichman and Hodges's square law."""

from typing import ClassVar

from rlx_mc.devices.semiconductors.common import defaults
from rlx_mc.devices.semiconductors.fet import square_law
from rlx_mc.devices.semiconductors.mos import Channel, Mosfet
from rlx_mc.jit import Num
from rlx_mc.jit import functions as f


class Level1(Mosfet):
    """The level 1 MOSFET."""

    model: ClassVar = defaults("lambda=0 tox=0 mjsw=0.5")

    def surface_root(self, vbs: Num) -> Num:
        """√(phi - vbs), which follows its tangent down to zero under forward bias."""
        root = f.sqrt(self.phi - f.minimum(vbs, 0.0)) - f.maximum(vbs, 0.0) * (0.5 / f.sqrt(self.phi))
        return f.maximum(root, 0.0)

    def channel(self, vgs: Num, vds: Num, vbs: Num) -> Channel:
        threshold = self.built_in + self.gamma * self.surface_root(vbs)
        current = self.beta * (1 + self.p["lambda"] * vds) * square_law(vgs - threshold, vds)
        return Channel(current, threshold, f.maximum(vgs - threshold, 0.0))
