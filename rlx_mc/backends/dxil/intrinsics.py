"""LLVM's mathematical intrinsics as DXIL's operations."""

import math

from rlx_mc.backends.dxil.module import OVERLOADS, Module
from rlx_mc.backends.dxil.reader import LlvmScalar, real, refusal

# DXIL's operation codes
_OF_SINGLES = {"cos": 12, "sin": 13, "tan": 14, "acos": 15, "asin": 16, "atan": 17, "cosh": 18, "sinh": 19, "tanh": 20}
_OF_SINGLES |= {"exp2": 21, "log2": 23, "sqrt": 24, "roundeven": 26, "rint": 26, "floor": 27, "ceil": 28, "trunc": 29}
_BINARY = {"maxnum": 35, "minnum": 36, "smax": 37, "smin": 38, "umax": 39, "umin": 40}
_FABS = 6
_FMA = 47


def intrinsic(module: Module, callee: str, operands: list[LlvmScalar]) -> LlvmScalar:
    """Writes the DXIL operation for `callee`, which is a name like llvm.sqrt.f32."""
    name = callee.split(".")[1]
    type = operands[0].type if operands else ""

    def operation(kind: str, code: int, *given: LlvmScalar) -> LlvmScalar:
        return module.let(type, module.operation(type, f"{kind}.{OVERLOADS[type]}", code, *given))

    def times(x: LlvmScalar, factor: float) -> LlvmScalar:
        return module.let(type, f"fmul {x}, {real(type, factor).text}")

    match name, operands if type in OVERLOADS else None:
        case "fabs", [x]:
            return operation("unary", _FABS, x)
        case _, [x] if name in _OF_SINGLES and type == "float":
            return operation("unary", _OF_SINGLES[name], x)
        case "exp", [x] if type == "float":
            return operation("unary", _OF_SINGLES["exp2"], times(x, math.log2(math.e)))
        case (("log" | "log10"), [x]) if type == "float":
            return times(operation("unary", _OF_SINGLES["log2"], x), math.log(2) if name == "log" else math.log10(2))
        case _, [a, b] if name in _BINARY:
            return operation("binary", _BINARY[name], a, b)
        case (("maximum" | "minimum"), [a, b]):  # these pass NaN on, and DXIL's drop it
            number = operation("binary", _BINARY[f"{name[:3]}num"], a, b)
            is_nan = module.let("i1", f"fcmp uno {a}, {b.text}")
            return module.let(type, f"select {is_nan}, {real(type, math.nan)}, {number}")
        case "abs", [x, _]:
            return operation("binary", _BINARY["smax"], x, module.let(type, f"sub {type} 0, {x.text}"))
        case "fma", [_, _, _] if type == "double":
            module.needs_double_extensions = True
            return operation("tertiary", _FMA, *operands)
        case "fma", _:
            raise refusal(callee, "it has no fused multiply-add of singles, so multiply and then add")
    raise refusal(callee)
