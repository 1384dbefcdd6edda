"""Complex numbers as pairs of traced reals, so that a part known to be zero costs nothing."""

from __future__ import annotations

from rlx_mc.jit.memory import Array, Cell
from rlx_mc.jit.trace import Num, apply, is_zero


class Complex:
    """A complex number whose parts are traced values or constants."""

    __slots__ = ("imag", "real")
    __array_ufunc__ = None

    def __init__(self, real: Num, imag: Num = 0.0) -> None:
        self.real = real
        self.imag = imag

    @staticmethod
    def of(x: Num) -> Complex:
        return x if isinstance(x, Complex) else Complex(x)

    def __add__(self, other: Num) -> Complex:
        other = Complex.of(other)
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Num) -> Complex:
        return self + -Complex.of(other)

    def __rsub__(self, other: Num) -> Complex:
        return Complex.of(other) - self

    def __mul__(self, other: Num) -> Complex:
        return Complex(0.0).plus_product(self, other)

    def __truediv__(self, other: Num) -> Complex:
        return self * Complex.of(other).reciprocal()

    def __rtruediv__(self, other: Num) -> Complex:
        return Complex.of(other) / self

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __abs__(self) -> Num:
        return apply("sqrt", self.squared_magnitude())

    __radd__ = __add__
    __rmul__ = __mul__

    def plus_product(self, a: Num, b: Num) -> Complex:
        """self + a·b, ordered so that it takes four fused multiply-adds."""
        a = Complex.of(a)
        b = Complex.of(b)
        return Complex(self.real + a.real * b.real - a.imag * b.imag, self.imag + a.real * b.imag + a.imag * b.real)

    def squared_magnitude(self) -> Num:
        return self.real * self.real + self.imag * self.imag

    def reciprocal(self) -> Complex:
        if is_zero(self.imag):
            return Complex(apply("div", 1.0, self.real))
        scale = apply("div", 1.0, self.squared_magnitude())
        return Complex(self.real * scale, -self.imag * scale)


class ComplexCell:
    """A complex variable."""

    def __init__(self, value: Num, temporary: bool = False) -> None:
        value = Complex.of(value)
        self._real = Cell(value.real, temporary)
        self._imag = Cell(value.imag, temporary)

    @property
    def value(self) -> Num:
        return Complex(self._real.value, self._imag.value)

    @value.setter
    def value(self, value: Num) -> None:
        value = Complex.of(value)
        self._real.value = value.real
        self._imag.value = value.imag


class ComplexArray:
    """An array of complex numbers."""

    def __init__(self, size: int, fill: Num = None) -> None:
        self.size = size
        self.real = Array(size, fill)
        self.imag = Array(size, None if fill is None else 0.0)

    def __getitem__(self, index: Num) -> Num:
        return Complex(self.real[index], self.imag[index])

    def __setitem__(self, index: Num, value: Num) -> None:
        value = Complex.of(value)
        self.real[index] = value.real
        self.imag[index] = value.imag
