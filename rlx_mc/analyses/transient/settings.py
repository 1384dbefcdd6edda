"""What a .tran card and the options ask of a transient."""

import math
from typing import NamedTuple

from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

MAX_SOLVES = 20_000_000  # in one draw's transient
FINEST = 1e-10  # a smaller relative error is lost in rounding
_SHORTEST_SHARE = 1e-10  # of the run
_SHORTEST_SECONDS = 1e-10


class Tolerances(NamedTuple):
    """The tolerances of the local truncation error."""

    relative: Num  # a step's error, against how far the quantity has swung
    volts: Num  # the error that is allowed however small the swing
    amperes: Num

    def scaled(self, scale: Num) -> "Tolerances":
        """The tolerances under which the steps are about `scale` times as long."""
        relative = f.maximum(self.relative * (scale * scale * scale), min(self.relative, FINEST))
        return Tolerances(relative, self.volts * (scale * scale), self.amperes * (scale * scale))


USUAL = Tolerances(relative=2e-5, volts=1e-7, amperes=1e-10)


class TransientSettings(NamedTuple):
    """The times and tolerances of one draw's transient."""

    scale: Num  # of the steps, against the usual ones
    stop: Num
    step: Num  # that of the .tran card, which must be resolved
    longest: Num
    shortest: Num  # a change that is faster than this is a jump
    is_gear: bool
    relative: Num
    volts: Num
    amperes: Num
    budget: Num = math.inf  # for the sum of the steps' errors, in tolerances
    tests_stability: bool = True

    @staticmethod
    def scaled(
        scale: Num, slack: Num, stop: Num, step: Num, longest: Num, is_gear: bool, tolerances: Tolerances
    ) -> "TransientSettings":
        # Shorter steps than this would drown a floating capacitor's nodes in rounding noise.
        shortest = f.minimum(_SHORTEST_SHARE * stop, _SHORTEST_SECONDS)
        return TransientSettings(
            scale, stop, step * scale, longest * scale, shortest * scale, is_gear, *tolerances.scaled(scale * slack)
        )
