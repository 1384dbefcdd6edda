"""Forward-mode automatic differentiation, which gives every device's Jacobian."""

from __future__ import annotations

from collections.abc import Hashable

from rlx_mc.jit.trace import Num, apply, is_zero


class Dual:
    """A value with its `derivatives` by each independent variable. One that is missing is zero."""

    __slots__ = ("derivatives", "value")
    __array_ufunc__ = None

    def __init__(self, value: Num, derivatives: dict[Hashable, Num]) -> None:
        self.value = value
        self.derivatives = derivatives

    def __add__(self, other: Num) -> Num:
        return chain(self.value + primal(other), (self, 1.0), (other, 1.0))

    def __sub__(self, other: Num) -> Num:
        return chain(self.value - primal(other), (self, 1.0), (other, -1.0))

    def __rsub__(self, other: Num) -> Num:
        return chain(other - self.value, (self, -1.0))

    def __mul__(self, other: Num) -> Num:
        if is_zero(other):
            return 0.0
        return chain(self.value * primal(other), (self, primal(other)), (other, self.value))

    def __truediv__(self, other: Num) -> Num:
        return _quotient(self, other)

    def __rtruediv__(self, other: Num) -> Num:
        return _quotient(other, self)

    def __neg__(self) -> Num:
        return chain(-self.value, (self, -1.0))

    def __abs__(self) -> Num:
        return chain(abs(self.value), (self, apply("select", self.value < 0, -1.0, 1.0)))

    def __lt__(self, other: Num) -> Num:
        return self.value < primal(other)

    def __le__(self, other: Num) -> Num:
        return self.value <= primal(other)

    def __gt__(self, other: Num) -> Num:
        return self.value > primal(other)

    def __ge__(self, other: Num) -> Num:
        return self.value >= primal(other)

    def __bool__(self) -> bool:
        raise TypeError("a traced value has no truth while tracing: use `where` or `when`")

    __radd__ = __add__
    __rmul__ = __mul__


def primal(x: Num) -> Num:
    """The value of `x`, without its derivatives."""
    return x.value if isinstance(x, Dual) else x


def derivatives(x: Num) -> dict[Hashable, Num]:
    """The derivatives of `x`; none if it is not a `Dual`."""
    return x.derivatives if isinstance(x, Dual) else {}


def gradient_norm(x: Num) -> Num:
    """The 1-norm of the gradient of `x`."""
    return sum(map(abs, derivatives(x).values()), 0.0)


def chain(value: Num, *partials: tuple[Num, Num]) -> Num:
    """The chain rule: `value` with its derivatives, given each operand and the partial derivative by it."""
    total: dict[Hashable, Num] = {}
    for operand, partial in partials:
        for variable, slope in derivatives(operand).items():
            total[variable] = total.get(variable, 0.0) + partial * slope
    return Dual(value, total) if total else value


def _quotient(a: Num, b: Num) -> Num:
    if is_zero(a):
        return 0.0
    inverse = apply("div", 1.0, primal(b))  # one division serves the value and every slope
    value = primal(a) * inverse
    return chain(value, (a, inverse), (b, -value * inverse))
