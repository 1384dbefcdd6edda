"""Double-float arithmetic, written for the tracer. Every operation in this file is meant in single precision.

A pair holds 48 bits, but only down to 1e-31, and circuits go far below: a squared admittance, a noise power, a
junction in reverse. So the pair is a significand, and a third word holds its exponent. That gives it a double's range,
infinities and NaN, and no step here overflows or depends on subnormal numbers, which GPUs flush to zero.

The sums and products must be rounded one by one, as written: a compiler may neither fuse nor reorder them.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from rlx_mc.jit import functions as f
from rlx_mc.jit.ir import Type
from rlx_mc.jit.trace import Num, apply, current

BEYOND = 2.0**16  # the exponent of infinity; that of zero is its negative


class DoubleFloat(NamedTuple):
    """The number (high + low)·2**exponent. `high` is that sum rounded: in ±[1, 2), zero, infinite or NaN."""

    high: Num
    low: Num
    exponent: Num


# The rounded product, and exactly what the rounding dropped.
ExactProduct = Callable[[Num, Num], tuple[Num, Num]]


def fused_product(a: Num, b: Num) -> tuple[Num, Num]:
    product = a * b
    return product, current().pure("fma", Type.REAL, (a, b, -product))


def split_product(a: Num, b: Num) -> tuple[Num, Num]:
    """Dekker's exact product, from halves of 12 bits."""

    def halves(x: Num) -> tuple[Num, Num]:
        spread = x * 4097.0
        head = spread - (spread - x)
        return head, x - head

    product = a * b
    a_head, a_tail = halves(a)
    b_head, b_tail = halves(b)
    return product, a_head * b_head - product + a_head * b_tail + a_tail * b_head + a_tail * b_tail


def _exact_sum(a: Num, b: Num) -> tuple[Num, Num]:
    """Knuth's two-sum: the rounded sum, and its error."""
    total = a + b
    of_b = total - a
    return total, (a - (total - of_b)) + (b - of_b)


def _ordered_sum(large: Num, small: Num) -> tuple[Num, Num]:
    """Dekker's fast two-sum, for |large| ≥ |small|."""
    total = large + small
    return total, small - (total - large)


def _normal(large: Num, small: Num, exponent: Num, rough: Num) -> DoubleFloat:
    """Normalises (large + small)·2**exponent. `rough` serves where that sum is NaN or has lost a zero's sign."""
    high, low = _ordered_sum(large, small)
    high = f.where(abs(high) > 0, high, rough)
    shift = apply("exponent", high)
    exponent += shift
    vanishes = (shift < -126) | (exponent < -1074)
    overflows = exponent > 1023
    scale = f.where(vanishes, 0.0, f.where(overflows, math.inf, apply("pow2", -shift)))
    exponent = f.where(vanishes, -BEYOND, f.where(overflows, BEYOND, exponent))
    return DoubleFloat(high * scale, f.where(vanishes | overflows, 0.0, low * scale), exponent)


def _scaled(x: DoubleFloat, exponent: Num) -> tuple[Num, Num]:
    scale = apply("pow2", exponent)
    return x.high * scale, x.low * scale


def negate(x: DoubleFloat) -> DoubleFloat:
    return DoubleFloat(-x.high, -x.low, x.exponent)


def absolute(x: DoubleFloat) -> DoubleFloat:
    return DoubleFloat(abs(x.high), f.where(x.high < 0, -x.low, x.low), x.exponent)


def add(a: DoubleFloat, b: DoubleFloat) -> DoubleFloat:
    """The sum, which is accurate however much cancels, as residuals need."""
    top = f.maximum(a.exponent, b.exponent)
    (a_high, a_low), (b_high, b_low) = (_scaled(x, f.maximum(x.exponent - top, -127.0)) for x in (a, b))
    highs, high_error = _exact_sum(a_high, b_high)
    lows, low_error = _exact_sum(a_low, b_low)
    large, small = _ordered_sum(highs, high_error + lows)
    return _normal(large, small + low_error, top, highs)


def subtract(a: DoubleFloat, b: DoubleFloat) -> DoubleFloat:
    return add(a, negate(b))


def multiply(a: DoubleFloat, b: DoubleFloat, exact: ExactProduct) -> DoubleFloat:
    product, error = exact(a.high, b.high)
    return _normal(product, error + (a.high * b.low + a.low * b.high), a.exponent + b.exponent, product)


def divide(a: DoubleFloat, b: DoubleFloat, exact: ExactProduct) -> DoubleFloat:
    quotient = a.high / b.high
    product, error = exact(quotient, b.high)
    remainder = (a.high - product - error) + (a.low - quotient * b.low)
    return _normal(quotient, remainder / b.high, a.exponent - b.exponent, quotient)


def sqrt(x: DoubleFloat, exact: ExactProduct) -> DoubleFloat:
    half = f.floor(x.exponent / 2)
    high, low = _scaled(x, x.exponent - 2 * half)
    root = f.sqrt(high)
    square, error = exact(root, root)
    return _normal(root, (high - square - error + low) / (2 * root), half, root)


def _unscaled(x: DoubleFloat) -> tuple[Num, Num, Num]:
    """The pair at its true size as far as whole numbers can tell, and the exponent that is left over."""
    return *_scaled(x, f.clamp(x.exponent, -4.0, 100.0)), f.maximum(x.exponent - 100, 0.0)


def _floors(high: Num, low: Num) -> tuple[Num, Num]:
    whole = f.floor(high)
    return whole, f.where(f.equal(whole, high), f.floor(low), 0.0)


def floor(x: DoubleFloat) -> DoubleFloat:
    high, low, exponent = _unscaled(x)
    whole, rest = _floors(high, low)
    return _normal(whole, rest, exponent, whole + rest)


def nearest(x: DoubleFloat) -> DoubleFloat:
    high, low, exponent = _unscaled(x)
    whole = f.nearest(high)
    excess = high - whole
    is_past_tie = f.equal(abs(excess), 0.5) & (excess * low > 0)
    rest = f.where(f.equal(excess, 0.0), f.nearest(low), f.where(is_past_tie, 2 * excess, 0.0))
    return _normal(whole, rest, exponent, whole + rest)


def pow2(k: DoubleFloat) -> DoubleFloat:
    whole = _unscaled(k)[0]
    one = f.where(f.equal(whole, whole), 1.0, math.nan)
    return _normal(one, 0.0, f.where(whole > -1023, whole, -BEYOND), one)


def exponent(x: DoubleFloat) -> DoubleFloat:
    is_just_below = f.equal(x.high, 1.0) & (x.low < 0)
    whole = f.clamp(f.where(is_just_below, x.exponent - 1, x.exponent), -1023.0, 1024.0)
    return _normal(whole, 0.0, 0.0, whole)


def to_real(n: Num) -> DoubleFloat:
    high = f.to_real(n)
    return _normal(high, f.to_real(n - f.to_int(high)), 0.0, high)


def to_int(x: DoubleFloat) -> Num:
    size = sum(map(f.to_int, _floors(*_unscaled(absolute(x))[:2])))
    return f.where(x.high < 0, -size, size)


def _precedes(a: DoubleFloat, b: DoubleFloat, by_lows: Num) -> Num:
    high = a.high * f.where(a.exponent < b.exponent, 0.25, f.where(a.exponent > b.exponent, 4.0, 1.0))
    return (high < b.high) | (f.equal(high, b.high) & by_lows)


def less(a: DoubleFloat, b: DoubleFloat) -> Num:
    return _precedes(a, b, a.low < b.low)


def at_most(a: DoubleFloat, b: DoubleFloat) -> Num:
    return _precedes(a, b, a.low <= b.low)


def equal(a: DoubleFloat, b: DoubleFloat) -> Num:
    return f.equal(a.high, b.high) & f.equal(a.low, b.low) & f.equal(a.exponent, b.exponent)
