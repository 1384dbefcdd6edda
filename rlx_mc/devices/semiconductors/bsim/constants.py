"""The physical constants with the digits that BSIM defines, on which the fit of every model card rests."""

from rlx_mc.jit import Num
from rlx_mc.jit import functions as f

EPS0 = 8.85418e-12  # F/m
EPS_SILICON = 1.03594e-10
Q = 1.60219e-19
K_OVER_Q = 8.617087e-5  # V/K
ROOM_KELVIN = 300.15


def energy_gap(kelvin: Num, at_zero: Num = 1.16, alpha: Num = 7.02e-4, beta: Num = 1108.0) -> Num:
    """The band gap in eV, by Varshni's law. The defaults are those of silicon."""
    return at_zero - alpha * kelvin * kelvin / (kelvin + beta)


def intrinsic_density(kelvin: Num) -> Num:
    """The intrinsic carriers in a cubic centimetre of silicon."""
    exponent = 21.5565981 - energy_gap(kelvin) / (2 * K_OVER_Q * kelvin)
    return 1.45e10 * f.power(kelvin / ROOM_KELVIN, 1.5) * f.exp(exponent)
