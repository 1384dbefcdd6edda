"""Constants and laws that several devices share."""

from collections.abc import Mapping

from rlx_mc.jit import Num, is_constant, is_zero, primal
from rlx_mc.jit import functions as f

BOLTZMANN = 1.380649e-23
CHARGE = 1.602176634e-19
ZERO_CELSIUS = 273.15
ROOM = 27.0
_LEAST_POTENTIAL = 0.01  # volts


def thermal_voltage(celsius: Num) -> Num:
    return (celsius + ZERO_CELSIUS) * (BOLTZMANN / CHARGE)


def thermal_noise(conductance: Num, celsius: Num) -> Num:
    return 4 * BOLTZMANN * (celsius + ZERO_CELSIUS) * abs(conductance)


def shot_noise(current: Num) -> Num:
    return 2 * CHARGE * abs(current)


def flicker_noise(current: Num, p: Mapping[str, Num]) -> Num:
    """The flicker noise's density at 1 Hz, kf·|i|^af."""
    return 0.0 if is_zero(p["kf"]) else p["kf"] * f.power(abs(primal(current)), p["af"])


def channel_noise(transconductance: Num, celsius: Num) -> Num:
    return thermal_noise(transconductance * (2 / 3), celsius)


def band_gap(celsius: Num) -> Num:
    """The band gap of silicon in eV, by Varshni's law."""
    kelvin = celsius + ZERO_CELSIUS
    return 1.16 - 7.02e-4 * kelvin * kelvin / (kelvin + 1108)


def positive_power(base: Num, exponent: Num) -> Num:
    """`functions.power` without the cost of its tests, for a base above zero."""
    if is_constant(exponent) and (is_constant(base) or 2 * exponent == int(2 * exponent)):
        return f.power(base, exponent)
    return f.exp_within_range(exponent * f.log_within_range(base))


class TemperatureScaling:
    """Scales a model's parameters from `tnom`, at which they were measured, to the part's temperature."""

    def __init__(self, p: Mapping[str, Num]) -> None:
        self.celsius = p["temp"]
        self.nominal = p["tnom"]
        self.rise = self.celsius - self.nominal
        self.thermal = thermal_voltage(self.celsius)
        self.ratio = 1 + self.rise / (self.nominal + ZERO_CELSIUS)

    def factor(self, linear: Num, quadratic: Num = 0.0) -> Num:
        """The factor for a linear and a quadratic temperature coefficient."""
        return 1 + self.rise * (linear + self.rise * quadratic)

    def power(self, exponent: Num) -> Num:
        return positive_power(self.ratio, exponent)

    def saturation(self, gap: Num, exponent: Num, emission: Num = 1.0) -> Num:
        """The factor by which a saturation current grows."""
        return f.exp(((self.ratio - 1) * gap / self.thermal + exponent * f.log(self.ratio)) / emission)

    def potential(self, volts: Num) -> Num:
        """A built-in potential, which falls as the intrinsic carriers multiply."""
        gaps = band_gap(self.celsius) - self.ratio * band_gap(self.nominal)
        return volts * self.ratio - 3 * self.thermal * f.log(self.ratio) + gaps

    def capacitance(self, potential: Num, grading: Num) -> Num:
        """The factor by which a depletion capacitance grows. SPICE states the law from 27 °C."""
        at_room = TemperatureScaling({"temp": ROOM, "tnom": self.nominal}).potential(potential)

        def growth(celsius: Num, volts: Num) -> Num:
            return 1 + grading * (4e-4 * (celsius - ROOM) + 1 - volts / at_room)

        if is_zero(self.rise):
            return 1.0
        return growth(self.celsius, self.potential(potential)) / growth(self.nominal, potential)


class LinearScaling(TemperatureScaling):
    """HSPICE's `tlevc=1`: a depletion capacitance grows by `growth` a degree, and its potential falls by `fall`."""

    def __init__(self, p: Mapping[str, Num], growth: Num, fall: Num) -> None:
        super().__init__(p)
        self._growth = growth
        self._fall = fall

    def potential(self, volts: Num) -> Num:
        return f.maximum(volts - self._fall * self.rise, _LEAST_POTENTIAL)

    def capacitance(self, potential: Num, grading: Num) -> Num:
        return self.factor(self._growth)
