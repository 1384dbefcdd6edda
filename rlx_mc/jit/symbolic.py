"""Evaluates an equation to its own text, so that code which is traced can also be written out as a formula."""

from __future__ import annotations

from collections.abc import Callable


def _text(x: str | float) -> str:
    if isinstance(x, str):
        return x
    text = repr(float(x) + 0.0).removesuffix(".0")
    return f"({text})" if x < 0 else text


def _infix(operator: str, reflected: bool = False) -> Callable[[Symbolic, str | float], Symbolic]:
    def method(self: Symbolic, other: str | float) -> Symbolic:
        left, right = (other, self) if reflected else (self, other)
        if (operator, other) in (("*", 1), ("+", 0)) or (operator, right) in (("/", 1), ("-", 0)):
            return self
        result = Symbolic(f"({_text(left)} {operator} {_text(right)})")
        result.ordered = (left, right) if operator == "<" else None
        return result

    return method


class Symbolic(str):
    """A formula in C's infix notation. Arithmetic, `<`, `>` and the functions in `functions.py` give a longer one."""

    ordered: tuple[str | float, str | float] | None = None  # the two sides, if this is a comparison with <

    __add__ = _infix("+")
    __radd__ = _infix("+", reflected=True)
    __sub__ = _infix("-")
    __rsub__ = _infix("-", reflected=True)
    __mul__ = _infix("*")  # type: ignore[assignment]
    __rmul__ = _infix("*", reflected=True)  # type: ignore[assignment]
    __truediv__ = _infix("/")
    __rtruediv__ = _infix("/", reflected=True)
    __lt__ = _infix("<")  # type: ignore[assignment]
    __gt__ = _infix("<", reflected=True)  # type: ignore[assignment]

    def __neg__(self) -> Symbolic:
        return Symbolic(f"(-{self})")

    def __abs__(self) -> Symbolic:
        """As a choice, which has a derivative at 0 too."""
        return (self < 0).select(-self, self)

    def select(self, a: str | float, b: str | float) -> Symbolic:
        """`a` where this condition holds, and else `b`."""
        if self.ordered in ((a, b), (b, a)):
            return Symbolic.call("min" if self.ordered == (a, b) else "max", a, b)
        return Symbolic(f"({self} ? {_text(a)} : {_text(b)})")

    @staticmethod
    def call(function: str, *arguments: str | float) -> Symbolic:
        return Symbolic(f"{function}({', '.join(map(_text, arguments))})")
