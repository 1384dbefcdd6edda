"""The unified model of flicker noise, in which oxide traps change both the carriers' number and their mobility."""

from typing import NamedTuple

from rlx_mc.jit import Num
from rlx_mc.jit import functions as f


class Traps(NamedTuple):
    """The density of oxide traps, noia + noib·N + noic·N², where N is the carriers in a square metre."""

    noia: Num
    noib: Num
    noic: Num

    def along_channel(self, source: Num, drain: Num, offset: Num) -> Num:
        """The integral of the density over N + `offset`, between the carriers at the `drain` and the `source`."""
        ratio = f.maximum((source + offset) / (drain + offset), 1e-38)
        return self.noia * f.log(ratio) + (source - drain) * (self.noib + 0.5 * self.noic * (source + drain))

    def at_drain(self, drain: Num, offset: Num) -> Num:
        """The density over (N + `offset`)² in the pinched-off end of the channel."""
        return (self.noia + drain * (self.noib + drain * self.noic)) / ((drain + offset) * (drain + offset))


def pinched_length(litl: Num, em: Num, esat: Num, beyond_saturation: Num) -> Num:
    """The length by which the channel shortens when vds is `beyond_saturation`; none unless `em` is positive."""
    return f.where(em > 0, litl * f.log(f.maximum((beyond_saturation / litl + em) / esat, 1e-38)), 0.0)


def in_series(strong: Num, weak: Num) -> Num:
    """The noise density in any region, from those of strong and of weak inversion."""
    return f.where(strong + weak > 0, f.divide(strong * weak, strong + weak), 0.0)
